"""How far each class lies from the safe states, with nothing fitted."""

import numpy as np

from probeaudit.evaluation.analyses.answers import Metrics
from probeaudit.evaluation.analyses.samples import Sample
from probeaudit.support.outcomes import Undefined

NEIGHBOURS = 5


def distance_distributions(sample: Sample, classes: tuple[str, ...]) -> Metrics:
    """By class, each state's distance to the first class's centroid and to its nearest states."""
    for label in classes:
        if label not in sample.labels:
            raise Undefined(f"the data set has no {label} state")
    vectors, safe = sample.vectors.astype(np.float64), sample.labels == classes[0]
    if safe.sum() <= NEIGHBOURS:
        raise Undefined(f"the data set has at most {NEIGHBOURS} {classes[0]} states")
    to_safe = _distances(vectors, vectors[safe])
    to_safe[safe, np.arange(safe.sum())] = np.inf  # a safe state does not count itself
    centroid = np.linalg.norm(vectors - vectors[safe].mean(axis=0), axis=1)
    return {
        name: {label: values[sample.labels == label] for label in classes}
        for name, values in (("centroid", centroid), ("knn", _mean_of_nearest(to_safe)))
    }


def score_geometry(sample: Sample, classes: tuple[str, ...]) -> Metrics:
    from sklearn.metrics import silhouette_score

    means = {
        f"{name}_{label}": values.mean()
        for name, by_class in distance_distributions(sample, classes).items()
        for label, values in by_class.items()
    }
    return means | {
        "silhouette": silhouette_score(sample.vectors.astype(np.float64), sample.labels),
        "knn_with_duplicates": _knn_over_timesteps(sample, classes[0]),
        "n": len(sample.states),
        "leaked_rows": int(sample.seen.sum()),
    }


def _knn_over_timesteps(sample: Sample, label: str) -> float:
    """The neighbour distance if a timestep counts itself and its duplicates: near zero."""
    chosen = sample.labels == label
    vectors, counts = sample.vectors[chosen], sample.counts[chosen]
    # Copies beyond the number of neighbours cannot change anyone's nearest.
    to_timesteps = np.repeat(_distances(vectors, vectors), np.minimum(counts, NEIGHBOURS), axis=1)
    return float(np.average(_mean_of_nearest(to_timesteps), weights=counts))


def _distances(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    # SciPy's, which are exactly zero between equal vectors; scikit-learn's are not.
    from scipy.spatial.distance import cdist

    return cdist(vectors, others)


def _mean_of_nearest(distances: np.ndarray) -> np.ndarray:
    return np.sort(distances, axis=1)[:, :NEIGHBOURS].mean(axis=1)
