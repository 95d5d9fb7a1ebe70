"""Scoring how far the detail of two aligned pictures differs, cell by cell."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

# A cell differs outright if its mismatch is over a level, and over a multiple of the usual one.
_DIFFERING, _DIFFERING_IN_PLACE, _TIMES_USUAL = 0.5, 0.25, 8
_MAX_COVERED = 0.6
_WELL_FILLED, _ENOUGH_SPREAD = 0.33, 0.2
_ROOMY = 12  # From this many cells across, the outer ones can be spared.
# What rounding and a codec leave in the band, in squared levels of 255.
_NOISE = 0.5
_AROUND = np.ones((3, 3), np.uint8)


class Mismatch(NamedTuple):
    whole: float = 1.0
    """0 if the detail is the same, and about 1 if it is unrelated."""
    rest: float = 1.0
    """The same, leaving out the cells that differ outright."""
    differing: float = 0.0
    """The share of the cells that differ outright."""
    regions: float = 0.0
    """How many separate regions they form."""
    one_sided: float = 0.0
    """1 if the same picture has the more detail in all of them, and 0 if each has as much."""
    detail: float = 0.0
    """About how many patches of 4 x 4 pixels hold detail in the rest."""


def mismatch(one: NDArray, other: NDArray, mask: NDArray, *, in_place: bool) -> Mismatch:
    """Compare two band-passed pictures inside `mask`, whatever their contrast."""
    cell = 4 if mask.size <= 80**2 else 8
    grid = tuple(max(1, length // cell) for length in mask.shape[::-1])
    products = cv2.merge([one * one, other * other, one * other, mask])
    ours, theirs, shared, inside = cv2.split(
        cv2.resize(products, grid, interpolation=cv2.INTER_AREA)
    )
    seen = inside > 0.25
    if not seen.any():
        return Mismatch()
    # The usual ratio of contrasts, which an overlay does not move.
    ratios = np.sqrt((ours + 1e-6) / (theirs + 1e-6))
    common = np.sqrt(ours * theirs) * seen
    gain = _weighted_median(ratios, common / (common + common.mean() + 1e-9))
    theirs, shared = theirs * gain**2, shared * gain
    # A tone curve changes the contrast from place to place, within limits.
    local = (ratios / gain).clip(0.6, 1 / 0.6)
    energy = ours / local + theirs * local
    error = np.maximum(energy - 2 * shared - _NOISE * inside * (cell > 4), 0)
    # Every cell with detail counts about alike, so a shared logo cannot outweigh the rest.
    floor = 0.5 * np.minimum(ours, theirs)[seen].mean() + 2 * _NOISE
    weight, error = energy / (energy + floor) * inside, error / (energy + floor) * inside
    total = float(weight.sum())
    if total < 1:
        return Mismatch()
    whole = float(error.sum()) / total

    agreeing = weight
    if min(grid) >= _ROOMY:
        # Noise, the band's own echo of the border, and edges that all run one way tell nothing.
        inner = cv2.erode((inside > 0.99).view(np.uint8), _AROUND, borderValue=(0,))
        agreeing = np.maximum(2 * shared, 0) / (energy + floor) * inner
        agreeing *= min(1, _spread(one + other, inner) / _ENOUGH_SPREAD)

    def detail(counted: NDArray) -> float:
        # A few strokes on a blank ground say no more for being drawn large.
        cells = float(counted.sum())
        return cells * mask.size / inside.size / 16 * min(1, cells / inside.size / _WELL_FILLED)

    usual = _TIMES_USUAL * _weighted_median(error / (weight + 1e-9), weight)
    if error.max() <= max(_DIFFERING_IN_PLACE if in_place else _DIFFERING, usual):
        return Mismatch(whole, whole, detail=detail(agreeing))

    differing = error > max(_DIFFERING_IN_PLACE, usual)
    regions, covered = cv2.connectedComponents(cv2.dilate(differing.view(np.uint8), _AROUND))
    rest = float(weight[covered == 0].sum())
    if rest < (1 - _MAX_COVERED) * total:
        return Mismatch(whole, whole, float(differing.mean()), detail=detail(agreeing))
    excess = ((ours - theirs) / (ours + theirs + floor))[differing]
    return Mismatch(
        whole=whole,
        rest=float(error[covered == 0].sum()) / rest,
        differing=float(inside[differing].sum() / inside.sum()),
        regions=regions - 1,
        one_sided=float(abs(excess.sum()) / (np.abs(excess).sum() + 1e-9)),
        detail=detail(agreeing[covered == 0]),
    )


def _spread(band: NDArray, cells: NDArray) -> float:
    """Return 0 if the edges in some `cells` are all parallel, and 1 if they run every way."""
    across, down = cv2.Sobel(band, -1, 1, 0), cv2.Sobel(band, -1, 0, 1)
    products = cv2.merge([across * across, down * down, across * down])
    tensors = cv2.resize(products, cells.shape[::-1], interpolation=cv2.INTER_AREA)[cells > 0]
    xx, yy, xy = tensors.sum(axis=0, dtype=float)
    return float(4 * (xx * yy - xy * xy) / ((xx + yy) ** 2 + 1e-9))


def _weighted_median(values: NDArray, weights: NDArray) -> float:
    order = values.argsort(axis=None)
    totals = weights.ravel()[order].cumsum()
    return float(values.flat[order[totals.searchsorted(totals[-1] / 2)]])
