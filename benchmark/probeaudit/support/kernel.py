"""The protocol's scaler and RBF kernel, shared by the benchmark and the audit.

One matrix product gives the kernel several times faster than libsvm's own loop, and a kernel
serves any number of fits on the same vectors.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from sklearn.svm import SVC

PROBE_C = 1.0


class RbfKernel:
    """`StandardScaler`, then the RBF kernel with `gamma="scale"`, both fitted on `train` alone.

    `counts` says how many rows each vector stands for. That poses the same problem as repeating
    the vectors would, with a far smaller kernel.
    """

    def __init__(self, train: NDArray, counts: NDArray | None = None) -> None:
        from sklearn.preprocessing import StandardScaler

        self.scaler = StandardScaler().fit(train, sample_weight=counts)
        self._train = self._standardise(train)
        self._train_norms = np.einsum("ij,ij->i", self._train, self._train)
        width = self._train.shape[1]
        mean = np.average(self._train.mean(axis=1), weights=counts)
        variance = np.average(self._train_norms, weights=counts) / width - mean**2
        self.gamma = 1 / (width * variance) if variance > 0 else 1.0
        self.gram = self._kernel(self._train)

    def against(self, vectors: NDArray) -> NDArray[np.float64]:
        """Return kernel values: a row for each of `vectors`, a column for each training vector."""
        return self._kernel(self._standardise(vectors))

    def _standardise(self, vectors: NDArray) -> NDArray[np.float64]:
        # As in a scikit-learn pipeline: scaled in the input's precision, compared in float64.
        return self.scaler.transform(vectors).astype(np.float64)

    def _kernel(self, scaled: NDArray[np.float64]) -> NDArray[np.float64]:
        squared = scaled @ self._train.T
        squared *= -2
        squared += np.einsum("ij,ij->i", scaled, scaled)[:, None]
        squared += self._train_norms
        np.maximum(squared, 0, out=squared)
        squared *= -self.gamma
        return np.exp(squared, out=squared)


def fit_classifier(gram: NDArray, labels: NDArray, counts: NDArray | None = None) -> "SVC":
    """Fit the protocol's class-balanced SVM. Predict from `RbfKernel.against`."""
    from sklearn.svm import SVC

    classes, codes = np.unique(labels, return_inverse=True)
    rows = np.bincount(codes, weights=counts)
    balanced = dict(zip(classes.tolist(), rows.sum() / (len(rows) * rows), strict=True))
    return SVC(kernel="precomputed", C=PROBE_C, class_weight=balanced).fit(gram, labels, counts)
