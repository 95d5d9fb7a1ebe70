"""The search for near copies among the user's embeddings."""

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.neighbours import Projection, nearest, sample, true_distances
from probeaudit.audit.matching.search import Match, confirm
from probeaudit.data.values import Codes

CANDIDATES = 16
_DIMENSIONS = 128


class EmbeddingSearch:
    """Finds vectors that are far closer together than distinct training vectors ever are."""

    def __init__(self, vectors: NDArray, codes: Codes, train: Codes, radius: float | None) -> None:
        """`vectors` has a row for each code, and `train` lists the training set's codes."""
        self.codes = codes
        self._vectors = vectors
        everything = np.arange(len(vectors))
        self._points = Projection.fit(vectors[sample(everything)], _DIMENSIONS)(vectors)
        self.radius = self._natural_radius(train) if radius is None else radius

    def match(self, queries: Codes, references: Codes, joined: Codes | None = None) -> list[Match]:
        candidates, distances = self._nearest(queries, references, self.radius)
        rows, columns = np.nonzero(distances <= self.radius)
        items, partners = queries[rows], candidates[rows, columns]
        sure = confirm(items, partners, lambda pairs: np.ones(len(pairs), bool), joined)
        pairs = zip(items[sure].tolist(), partners[sure].tolist(), strict=True)
        return [Match(*pair, "embedding") for pair in pairs]

    def _nearest(self, queries: Codes, references: Codes, reach: float) -> tuple[Codes, NDArray]:
        """Return each query's nearest other references and their true distances, in order."""
        places, least = nearest(self._points[queries], self._points[references], CANDIDATES)
        candidates = references[places]
        # The nearest two are always measured, since rounding blurs the bounds near zero.
        wanted = (least <= 1.1 * reach) | (np.arange(least.shape[1]) < 2)
        wanted &= np.isfinite(least) & (candidates != queries[:, None])
        distances = true_distances(self._vectors.__getitem__, queries, candidates, wanted)[0]
        order = distances.argsort(axis=1, kind="stable")
        return np.take_along_axis(candidates, order, 1), np.take_along_axis(distances, order, 1)

    def _natural_radius(self, train: Codes) -> float:
        """Return a distance within which about one independent vector in a million has a neighbour.

        The number of neighbours within r grows as r to the power of the data's own dimension,
        which two ranks of neighbour reveal. The fourth and eighth are not fooled by a few copies.
        """
        rounding = 1e-5 * float(np.median(np.linalg.norm(self._vectors[train[:1000]], axis=1)))
        if len(train) < 3:
            return rounding
        rank = min(8, len(train) - 1)
        spacing = self._nearest(np.random.default_rng(0).permutation(train)[:500], train, np.inf)[1]
        inner, outer = spacing[:, rank // 2 - 1], spacing[:, rank - 1]
        inverse_dimension = np.log(np.median(outer / inner)) / np.log(rank / (rank // 2))
        share = min(0.25, (1e-6 / (rank // 2)) ** inverse_dimension)
        return max(rounding, float(share * np.median(inner)))
