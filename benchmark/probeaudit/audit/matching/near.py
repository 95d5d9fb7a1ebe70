"""The search for near copies: pictures that were only recompressed or resized."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.comparing import Comparer
from probeaudit.audit.matching.descriptors import Descriptors
from probeaudit.audit.matching.neighbours import (
    Projection,
    in_blocks,
    nearest,
    sample,
    true_distances,
)
from probeaudit.audit.matching.search import Accepted, Match, confirm
from probeaudit.audit.matching.summary import THUMBNAIL_SIZE, thumbnails
from probeaudit.data.values import Codes

CANDIDATES = 32
CLOSE_LOOKS = 12
# No copy's thumbnail is further than this from its original's: in root mean square, and anywhere.
THUMBNAIL_RMS, THUMBNAIL_PEAK = 8, 64
# A picture smaller than this averages less noise away, so it gets up to three times those limits.
SMALL_SIDE = 160
# Resampling noise can put a lookalike ahead of the original, but not by more than this factor.
_OVERTAKEN = 1.25
# For a resized picture, this many are tried if their distances are all within this factor.
_CROWD, _TIED = 256, 1.03
# A sparse, tiny or faint picture can have honest twins, as a handwritten 1 has. A copy of such a
# picture must be within mild noise, or nearer than all but one honest neighbour in this many.
_NOISE_RMS, _HONEST_ODDS = 2.0, 20_000
_FEW_KEYPOINTS, _BLANK, _TINY_SIDE, _FAINT = 70, 0.55, 48, 96
_MAX_SHARE = 0.4
_DIMENSIONS = 96
_UNPROJECTED_PAIRS = 1_000_000


class NearSearch:
    """Thumbnails propose originals for a picture, and the pictures themselves decide."""

    def __init__(
        self, found: Descriptors, codes: Codes, comparer: Comparer, accepted: Accepted
    ) -> None:
        self.codes = codes
        self._found, self._comparer, self._accepted = found, comparer, accepted

    def match(self, queries: Codes, references: Codes, joined: Codes | None = None) -> list[Match]:
        found, known = self._found, self._found.views_of(references)
        ours, theirs = self._propose(found.views_of(queries), known)
        matches = self._confirm(ours, theirs, joined)
        # A resampler's noise can hide which of a crowd of lookalikes is the original.
        resized = (found.views["size"][ours] != found.views["size"][theirs]).any(axis=1)
        crowded = np.flatnonzero(np.bincount(ours[resized]) == CLOSE_LOOKS)
        crowded = crowded[~np.isin(found.owners[crowded], [match.item for match in matches])]
        if len(crowded):
            matches += self._confirm(*self._propose(crowded, known, widely=True), joined)
        return matches

    def _confirm(self, ours: Codes, theirs: Codes, joined: Codes | None) -> list[Match]:
        found = self._found
        items, partners = found.owners[ours], found.owners[theirs]

        def judge(pairs: Codes) -> NDArray[np.bool_]:
            return self._comparer.near(ours[pairs], theirs[pairs]) <= 1

        sure = confirm(items, partners, judge, joined, self._accepted)
        pairs = zip(items[sure].tolist(), partners[sure].tolist(), strict=True)
        return [Match(*pair, "similar pixels") for pair in pairs]

    def _propose(
        self, queries: Codes, references: Codes, *, widely: bool = False
    ) -> tuple[Codes, Codes]:
        """Return the pairs of views that deserve a close look, each query's nearest first."""
        found = self._found
        candidates, least = self._neighbours(queries, references, _CROWD if widely else CANDIDATES)
        least[found.owners[candidates] == found.owners[queries, None]] = np.inf
        level = THUMBNAIL_SIZE**0.5
        slacks = SMALL_SIDE / found.views["size"].min(axis=1).clip(SMALL_SIDE / 3, SMALL_SIDE)
        slack = np.maximum(slacks[queries, None], slacks[candidates], dtype=np.float32)
        contrast = (np.ptp(found.views["range"][queries], axis=1) / 128).clip(0, 1)[:, None]
        reach = slack * THUMBNAIL_RMS * level

        simple = np.flatnonzero(
            in_blocks(self._is_simple, np.column_stack([queries, candidates[:, 0]]))
        )
        if least.shape[1] >= CANDIDATES // 2:
            noise = _NOISE_RMS * level * contrast[simple].clip(0.4)
            unusual = self._unusually_near(queries[simple], candidates[simple], least[simple])
            reach[simple] = np.minimum(reach[simple], np.maximum(unusual, noise))

        # The nearest few set a bound, which spares measuring most of the others.
        wanted = least <= reach
        first = wanted & (np.cumsum(wanted, axis=1) <= 2)
        distances, peaks = true_distances(self._thumbnails, queries, candidates, first)
        bound = (_TIED if widely else _OVERTAKEN) * distances.min(axis=1, keepdims=True) + (
            0 if widely else level * contrast
        )
        more = true_distances(
            self._thumbnails, queries, candidates, wanted & ~first & (least <= bound)
        )
        distances, peaks = np.minimum(distances, more[0]), np.minimum(peaks, more[1])
        distances[(distances > np.minimum(reach, bound)) | (peaks > slack * THUMBNAIL_PEAK)] = (
            np.inf
        )
        order = distances.argsort(axis=1, kind="stable")[:, : _CROWD if widely else CLOSE_LOOKS]
        rows, columns = np.nonzero(np.isfinite(np.take_along_axis(distances, order, axis=1)))
        return queries[rows], candidates[rows, order[rows, columns]]

    def _is_simple(self, pairs: Codes) -> NDArray[np.bool_]:
        """Return which queries, each beside its nearest neighbour, are sparse, tiny or faint."""
        views = self._found.views
        luma = views["luma"][pairs[:, 0], ::2, ::2].reshape(len(pairs), -1).astype(np.int16)
        blank = (np.abs(luma - np.median(luma, axis=1, keepdims=True)) < 16).mean(axis=1)
        # A rendered world's states are alike too, but never by less than a whole sprite.
        is_drawn = views["rendered"][pairs].max(axis=1) < 1
        size, span, keypoints = (views[f][pairs[:, 0]] for f in ("size", "range", "keypoints"))
        is_slight = (size.min(axis=1) < _TINY_SIDE) | (np.ptp(span, axis=1) < _FAINT)
        return is_drawn & (is_slight | ((blank > _BLANK) & (keypoints < _FEW_KEYPOINTS)))

    def _unusually_near(self, queries: Codes, candidates: Codes, least: NDArray) -> NDArray:
        """Return a distance within which each query is very unlikely to have an honest neighbour.

        Neighbours grow in number as the distance to the power of the data's dimension around the
        query, which their own distances reveal. The nearest few are left out: they may be copies.
        """
        spacing = np.log(np.sort(least, axis=1)[:, :-1].clip(1e-3, 1e9))
        rank, skipped = spacing.shape[1], spacing.shape[1] // 8
        ranks = np.log(np.arange(skipped + 1, rank + 1) / rank)
        inverse_dimension = (spacing[:, skipped:] - spacing[:, -1:]).sum(axis=1) / ranks.sum()
        share = np.minimum(_MAX_SHARE, (1 / (_HONEST_ODDS * rank)) ** inverse_dimension)
        far = candidates[:, rank - 1 : rank]
        return share[:, None] * true_distances(self._thumbnails, queries, far, far >= 0)[0]

    def _neighbours(self, queries: Codes, references: Codes, count: int) -> tuple[Codes, NDArray]:
        """Return each query's nearest references, and lower bounds of their distances.

        The projection keeps what varies among the references, so a copy's own noise drops out and
        the small differences between frames of one scene remain.
        """
        known = self._thumbnails(sample(references))
        is_few = len(queries) * len(references) <= _UNPROJECTED_PAIRS and len(known) == len(
            references
        )
        project = (
            partial(np.add, -known.mean(axis=0)) if is_few else Projection.fit(known, _DIMENSIONS)
        )
        ours, theirs = (
            in_blocks(lambda block: project(self._thumbnails(block)), views)
            for views in (queries, references)
        )
        places, least = nearest(ours, theirs, count)
        return references[places], least

    def _thumbnails(self, views: Codes) -> NDArray:
        return thumbnails(self._found.views[views])
