"""Local features, which propose copies at any rotation, crop and scale.

A keypoint is a blob or saddle at one level of a pyramid. Its code is the signs of the 64 lowest
cosine coefficients of its patch, turned upright. Unlike ORB's, those bits are nearly independent,
so they hash well, and a mirror only flips some of them, so a picture is described once.
"""

from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.alignment import is_plausible

KEYPOINT = np.dtype([("code", "<u8"), ("x", "<f2"), ("y", "<f2"), ("level", "u1"), ("turn", "u1")])
"""`x` and `y` are shares of the width and height, and `turn` is in 256ths of a circle."""

MIN_SIDE = 48
_MATCHING_BITS = 16
_TOP_SIDE, _LEAST_TOP_SIDE, _BOTTOM_SIDE, _STEP = 160, 80, 30, 2 ** (1 / 3)
_PATCH, _SPACING, _MARGIN = 12, 1.5, 7
_MIN_INLIERS, _TURN_TOLERANCE = 7, 0.5
_TWIN_BITS = 9
# The finest band against the next: about 0.5 in a smooth picture, and 1 or more at hard edges.
_SHARP = 0.8


def _patch_basis() -> tuple[NDArray, NDArray, NDArray, np.uint64]:
    """Return a patch's offsets, its weights for the direction and the code, and the mirror mask."""
    steps = np.arange(_PATCH) - (_PATCH - 1) / 2
    offsets = (steps[None, :] + 1j * steps[:, None]).ravel()
    window = np.exp(-((np.abs(offsets) / (_PATCH / 2.2)) ** 2))
    disc = np.clip(_PATCH / 2 + 0.5 - np.abs(offsets), 0, 1)
    waves = np.cos(np.pi * np.arange(_PATCH)[:, None] * (np.arange(_PATCH) + 0.5) / _PATCH)
    # Turning a patch upright fixes its first three coefficients, so they say nothing.
    orders = sorted(np.ndindex(_PATCH, _PATCH), key=lambda order: np.hypot(*order))[3:67]
    taper = disc * window**0.5
    basis = np.array([np.outer(waves[down], waves[across]).ravel() for down, across in orders])
    basis = (basis - (basis @ taper / taper.sum())[:, None]) * taper
    mirror = sum((down % 2) << bit for bit, (down, _) in enumerate(orders))
    direction = np.stack([offsets.real, offsets.imag], axis=1) * (disc * window)[:, None]
    return (
        (offsets * _SPACING).astype("c8"),
        direction.astype("f4"),
        np.ascontiguousarray(basis.T, "f4"),
        np.uint64(mirror),
    )


_OFFSETS, _DIRECTION, _BASIS, MIRROR = _patch_basis()


@lru_cache(64)
def _pyramid(width: int, height: int) -> tuple[NDArray, NDArray, NDArray]:
    """Lay the levels out one under another, so that each filter is one call for all of them.

    Returns each level's top, width and height, the level of each row, and where keypoints may lie.
    """
    levels, top = [], 0
    while (width * height) ** 0.5 >= _BOTTOM_SIDE and min(width, height) > 2 * _MARGIN + 2:
        levels.append((top, width, height))
        top, width, height = top + height, round(width / _STEP), round(height / _STEP)
    allowed = np.zeros((top, levels[0][1] if levels else 0), bool)
    for start, across, down in levels:
        allowed[start + _MARGIN : start + down - _MARGIN, _MARGIN : across - _MARGIN] = True
    table = np.array(levels, int).reshape(-1, 3)
    return table, np.repeat(np.arange(len(table)), table[:, 2]), allowed


def find_keypoints(grey: NDArray, content: NDArray | None) -> tuple[NDArray, float]:
    """Return up to about 140 keypoints inside a picture's `content`, and the share that repeat."""
    shrink = min(max(grey.size**0.5, _LEAST_TOP_SIDE), _TOP_SIDE) / grey.size**0.5
    levels, level_of_row, allowed = _pyramid(*(round(n * shrink) for n in grey.shape[::-1]))
    if grey.size < MIN_SIDE**2 or not len(levels):
        return np.empty(0, KEYPOINT), 0
    atlas: NDArray = np.zeros(allowed.shape, np.float32)
    allowed = allowed if content is None else allowed.copy()
    for top, width, height in levels.tolist():
        method = cv2.INTER_LINEAR if top or shrink > 1 else cv2.INTER_AREA
        grey = cv2.resize(grey, (width, height), interpolation=method)
        atlas[top : top + height, :width] = grey
        if content is not None:
            inside = cv2.erode(cv2.resize(content, (width, height)), np.ones((9, 9), np.uint8))
            allowed[top : top + height, :width] &= inside > 0
    raw, atlas = atlas, cv2.GaussianBlur(atlas, (5, 5), 0.9)
    smooth = cv2.GaussianBlur(atlas, (7, 7), 1.3)
    finest = np.s_[_MARGIN : levels[0, 2] - _MARGIN]
    is_sharp = cv2.norm(raw[finest], atlas[finest]) > _SHARP * cv2.norm(
        atlas[finest], smooth[finest]
    )
    xx, yy, xy = (cv2.Sobel(smooth, -1, *order) for order in ((2, 0), (0, 2), (1, 1)))
    response = cv2.absdiff(cv2.multiply(xx, yy, xx), cv2.multiply(xy, xy, xy), xx)
    peaks = np.flatnonzero(
        response >= cv2.max(cv2.dilate(response, np.ones((5, 5), np.uint8), yy), 1.0, yy)
    )
    y, x = np.divmod(peaks[allowed.ravel()[peaks]], allowed.shape[1])

    # The strongest of each level, so that a copy at another scale has some in common.
    order = np.lexsort((-response[y, x], level_of_row[y]))
    level = level_of_row[y[order]]
    rank = np.arange(len(level)) - np.searchsorted(level, level)
    kept = rank < np.sqrt(levels[:, 1] * levels[:, 2])[level] / 4.5
    x, y, level = x[order[kept]], y[order[kept]], level[kept]
    found = np.empty(len(x), KEYPOINT)
    if not len(x):
        return found, 0
    centres = x + _vertex(response[y, x - 1], response[y, x], response[y, x + 1])
    centres = centres + 1j * (y + _vertex(response[y - 1, x], response[y, x], response[y + 1, x]))

    def patches(offsets: NDArray) -> NDArray:
        places = (centres.astype("c8")[:, None] + offsets).view("f4").reshape(len(x), -1, 2)
        return cv2.remap(atlas, places, None, cv2.INTER_LINEAR)

    angles = np.angle((patches(_OFFSETS) @ _DIRECTION).view("c8"))
    waves = patches(_OFFSETS * np.exp(1j * angles)) @ _BASIS
    found["code"] = np.packbits(waves > 0, axis=1, bitorder="little").view("<u8")[:, 0]
    found["x"] = (centres.real + 0.5) / levels[level, 1]
    found["y"] = (centres.imag - levels[level, 0] + 0.5) / levels[level, 2]
    found["level"], found["turn"] = level, np.round(angles[:, 0] * 128 / np.pi).astype(int) % 256
    # Smooth blobs all look alike, in any picture.
    return found, _repeated_share(found) if is_sharp else 0


def _vertex(before: NDArray, peak: NDArray, after: NDArray) -> NDArray:
    return (after - before) / (4 * peak - 2 * before - 2 * after + 1e-6)


def _repeated_share(keypoints: NDArray) -> float:
    """Return the share of keypoints with a twin in the same picture, as in tiles and sprites."""
    codes, levels = keypoints["code"], keypoints["level"]
    gaps = codes[:, None] ^ codes
    twins = np.minimum(np.bitwise_count(gaps), np.bitwise_count(gaps ^ MIRROR)) <= _TWIN_BITS
    return float(((twins & (levels[:, None] == levels)).sum(axis=1) > 1).mean())


def fit_warp(query: NDArray, reference: NDArray, *, mirrored: bool) -> NDArray | None:
    """Return the affine map that enough matching keypoints agree on, or None."""
    codes = query["code"] ^ MIRROR if mirrored else query["code"]
    distances = np.bitwise_count(codes[:, None] ^ reference["code"])
    best = distances.argmin(axis=1)
    close = np.flatnonzero(distances[np.arange(len(query)), best] <= _MATCHING_BITS)
    if len(close) < _MIN_INLIERS:
        return None
    ours, theirs = (
        np.stack([each["x"], each["y"]], axis=1).astype("f4")
        for each in (query[close], reference[best[close]])
    )
    warp, inliers = cv2.estimateAffine2D(ours, theirs, ransacReprojThreshold=0.02, maxIters=300)
    if warp is None:
        return None
    # Any three points fit some map, but a copy's keypoints have also all turned by one angle.
    agreeing = close[inliers[:, 0] > 0]
    own, their = query["turn"][agreeing], reference["turn"][best[agreeing]]
    turns = np.exp(1j * np.pi / 128 * (their + own if mirrored else their - own))
    agreeing = agreeing[np.abs(np.angle(turns * turns.sum().conj())) < _TURN_TOLERANCE]
    return warp if len(np.unique(best[agreeing])) >= _MIN_INLIERS and is_plausible(warp) else None
