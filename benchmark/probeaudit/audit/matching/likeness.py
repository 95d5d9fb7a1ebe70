"""Whether two pictures differ only by what compression and resizing do.

A perceptual hash sums up a whole picture, so it cannot see that one small agent has turned. This
looks everywhere instead. Codecs and resamplers err in fine detail, near edges, and more in colour
than in brightness, so the difference is blurred and held to an allowance that grows with the
local contrast. One place over its allowance makes the pictures distinct.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

MIN_SIDE = 16
MIN_PEAK = 32
WORKING_SIDE = 256


class _Allowance(NamedTuple):
    blur: float
    levels: float
    share_of_contrast: float


_BRIGHTNESS = _Allowance(blur=1.2, levels=6, share_of_contrast=0.145)
_COLOUR = _Allowance(blur=2.0, levels=8, share_of_contrast=0.19)
# Codecs seldom use much of the allowance everywhere at once. Two patches of sky do.
_MEAN_USE = 0.3
# Over blocks this wide, a codec keeps the pattern of light and shade to within a level.
_BLOCK_SIDE = 16
_SHADING_LEVELS = 0.7
_SHADING_SHARE = 0.03
_NEIGHBOURHOOD = np.ones((11, 11), np.uint8)
_TO_YCRCB = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]])


def is_comparable(pixels: NDArray) -> bool:
    """Tiny arrays and arrays of small codes (masks, symbolic grids) are compared only exactly."""
    return min(pixels.shape[:2]) >= MIN_SIDE and (
        pixels.dtype != np.uint8 or bool(pixels.max() >= MIN_PEAK)
    )


def is_near_copy(one: NDArray, other: NDArray) -> bool:
    """The verdict on two decoded pictures, in either order."""
    small, large = sorted((one, other), key=lambda pixels: pixels.shape[0] * pixels.shape[1])
    return any(difference(version, small) <= 1 for version in _versions(large, *small.shape[:2]))


def difference(one: NDArray, other: NDArray) -> float:
    """How much of the allowance the difference uses. A copy uses at most 1."""
    height, width = np.minimum(one.shape[:2], other.shape[:2])
    shrink = max(1, max(height, width) / WORKING_SIDE)
    size = (max(1, round(width / shrink)), max(1, round(height / shrink)))
    first, second = (_planes(pixels, size) for pixels in (one, other))
    # With over 8 bits there is no rounding to excuse a difference of a few levels in the dark.
    deep = one.dtype != np.uint8 and other.dtype != np.uint8
    level = min(1, max(np.abs(first[0]).max(), 1e-3) / 128) if deep else 1
    used = 0.0
    contrasts = []
    # Alpha is the fourth plane, and counts only if both pictures have one.
    for plane, a, b in zip(range(4), first, second, strict=False):
        is_colour = plane in (1, 2)
        rule = _COLOUR if is_colour else _BRIGHTNESS
        smooth = cv2.GaussianBlur((a + b) / 2, (0, 0), 0.8)
        contrasts.append(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _NEIGHBOURHOOD))
        contrast = np.maximum(contrasts[0], contrasts[-1]) if is_colour else contrasts[-1]
        error = np.abs(cv2.GaussianBlur(a - b, (0, 0), rule.blur))
        use = error / (rule.levels * level + rule.share_of_contrast * contrast)
        used = max(used, float(use.max()), float(use.mean()) / _MEAN_USE)
    blocks = tuple(max(1, length // _BLOCK_SIDE) for length in size)
    shading = cv2.resize(first[0] - second[0], blocks, interpolation=cv2.INTER_AREA).std()
    return max(used, shading / (_SHADING_LEVELS * level + _SHADING_SHARE * contrasts[0].mean()))


def _planes(pixels: NDArray, size: tuple[int, int]) -> list[NDArray]:
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    alpha = [small[..., 3]] if small.shape[2] == 4 else []
    return [*cv2.split(cv2.transform(small[..., :3], _TO_YCRCB)), *alpha]


def _versions(large: NDArray, height: int, width: int) -> Iterator[NDArray]:
    """The larger picture, then what the resamplers that drop thin lines would make of it."""
    yield large
    if large.shape[:2] != (height, width):
        yield cv2.resize(large, (width, height), interpolation=cv2.INTER_LINEAR)
        yield cv2.resize(large, (width, height), interpolation=cv2.INTER_NEAREST)
        rows, columns = map(_pillow_nearest, large.shape[:2], (height, width))
        yield large[np.ix_(rows, columns)]


def _pillow_nearest(length: int, wanted: int) -> NDArray:
    positions = Image.fromarray(np.arange(length, dtype=np.int32)[None])
    return np.asarray(positions.resize((wanted, 1), Image.Resampling.NEAREST))[0]
