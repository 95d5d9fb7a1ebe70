"""The search for near copies, among pictures and among embeddings."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.fingerprints import Fingerprints
from probeaudit.audit.matching.likeness import is_near_copy
from probeaudit.audit.matching.neighbours import nearest, sketch
from probeaudit.data.pictures import decode, fetch
from probeaudit.data.values import Codes
from probeaudit.support.parallel import map_batches

CANDIDATES = 8
CLOSE_LOOKS = 3
# No copy's thumbnail is further than this from its original's: in root mean square, and anywhere.
THUMBNAIL_RMS = 8
THUMBNAIL_PEAK = 64
# A picture smaller than this averages less noise away, so it gets up to three times those limits.
SMALL_SIDE = 160


class Search(Protocol):
    """Near copies in one space. `codes` gives each row's item there, or -1 if it has none."""

    codes: Codes

    def match(self, queries: Codes, references: Codes, families: Codes | None = None) -> Codes:
        """For each query item, a reference item of another family that it copies, or -1."""


class PictureSearch:
    """Thumbnails propose a few originals for a picture, and the pictures themselves decide."""

    def __init__(self, prints: Fingerprints, codes: Codes) -> None:
        self.codes = np.where((codes >= 0) & (prints.short_sides[codes] > 0), codes, -1)
        self._prints = prints
        self._points = sketch(prints.thumbnails)
        self._verdicts: dict[tuple[int, int], bool] = {}

    def match(self, queries: Codes, references: Codes, families: Codes | None = None) -> Codes:
        thumbnails = self._prints.thumbnails
        candidates, rough = nearest(self._points, queries, references, CANDIDATES, families)
        slacks = SMALL_SIDE / self._prints.short_sides.clip(SMALL_SIDE / 3, SMALL_SIDE)
        slack = np.maximum(slacks[queries, None], slacks[candidates])
        reach = slack * THUMBNAIL_RMS * thumbnails.shape[1] ** 0.5
        distances, peaks = _distances(thumbnails, queries, candidates, rough < 1.3 * reach)
        distances[(distances > reach) | (peaks > slack * THUMBNAIL_PEAK)] = np.inf
        matches = np.full(len(queries), -1)
        rows = np.arange(len(queries))
        for column in np.argsort(distances, axis=1).T[:CLOSE_LOOKS]:
            asking = np.flatnonzero((matches < 0) & np.isfinite(distances[rows, column]))
            proposed = candidates[asking, column[asking]]
            confirmed = self._confirm(queries[asking], proposed)
            matches[asking[confirmed]] = proposed[confirmed]
        return matches

    def _confirm(self, ones: Codes, others: Codes) -> NDArray[np.bool_]:
        ordered = np.sort([ones, others], axis=0).tolist()
        pairs = list(zip(*ordered, strict=True))
        new = sorted(set(pairs) - self._verdicts.keys())
        pictures = [[self._prints.pictures[item] for item in pair] for pair in new]
        verdicts = map_batches(_compare_batch, pictures, title="Comparing images") if new else ()
        self._verdicts.update(zip(new, verdicts, strict=True))
        return np.array([self._verdicts[pair] for pair in pairs], dtype=bool)


class EmbeddingSearch:
    """Vectors that are far closer together than distinct training vectors ever are."""

    def __init__(self, vectors: NDArray, codes: Codes, train: Codes, radius: float | None) -> None:
        """`vectors` has a row for each code, and `train` lists the training set's codes."""
        self.codes = codes
        self._vectors = vectors
        self._points = sketch(vectors)
        self.radius = self._natural_radius(train) if radius is None else radius

    def match(self, queries: Codes, references: Codes, families: Codes | None = None) -> Codes:
        candidates, rough = nearest(self._points, queries, references, CANDIDATES, families)
        # The nearest is always measured, since rounding blurs the rough distances near zero.
        plausible = rough <= np.maximum(1.5 * self.radius, rough.min(axis=1, keepdims=True))
        plausible &= np.isfinite(rough)
        distances, _ = _distances(self._vectors, queries, candidates, plausible)
        best = candidates[np.arange(len(queries)), distances.argmin(axis=1)]
        return np.where(distances.min(axis=1) <= self.radius, best, -1)

    def _natural_radius(self, train: Codes) -> float:
        """A distance within which about one independent vector in a million has a neighbour.

        The number of neighbours within r grows as r to the power of the data's own dimension,
        which two ranks of neighbour reveal. The fourth and eighth are not fooled by a few copies.
        """
        rounding = 1e-5 * float(np.median(np.linalg.norm(self._vectors[train[:1000]], axis=1)))
        if len(train) < 3:
            return rounding
        sample = np.random.default_rng(0).permutation(train)[:500]
        rank = min(8, len(train) - 1)
        found, rough = nearest(self._points, sample, train, rank, np.arange(len(self._points)))
        spacing = np.sort(_distances(self._vectors, sample, found, np.isfinite(rough))[0], axis=1)
        inner, outer = spacing[:, rank // 2 - 1], spacing[:, rank - 1]
        inverse_dimension = np.log(np.median(outer / inner)) / np.log(rank / (rank // 2))
        share = min(0.25, (1e-6 / (rank // 2)) ** inverse_dimension)
        return max(rounding, float(share * np.median(inner)))


def _distances(
    vectors: NDArray, queries: Codes, candidates: Codes, wanted: NDArray
) -> tuple[NDArray, NDArray]:
    """The true distances, and the largest gaps in any one value. Infinity where not `wanted`."""
    distances, peaks = np.full((2, *candidates.shape), np.inf)
    for pairs in np.array_split(np.argwhere(wanted), wanted.sum() // 64 + 1):
        rows, columns = pairs.T
        gaps = np.subtract(vectors[queries[rows]], vectors[candidates[rows, columns]], dtype="f4")
        distances[rows, columns] = np.sqrt(np.einsum("ij,ij->i", gaps, gaps))
        peaks[rows, columns] = np.abs(gaps).max(axis=1)
    return distances, peaks


def _compare_batch(pairs: Sequence[Sequence[Any]]) -> list[bool]:
    ones, others = (map(decode, fetch(side)) for side in zip(*pairs, strict=True))
    return list(map(is_near_copy, ones, others))
