"""Measuring whether two pictures differ only by what compression and resizing do.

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

from probeaudit.audit.matching.views import views

WORKING_SIDE = 256
LARGE_SIDE = 3 * WORKING_SIDE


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
# No other resampler or palette brings a pair back from this much of the allowance.
_HOPELESS = 12
_NEIGHBOURHOOD = np.ones((11, 11), np.uint8)
_TO_YCRCB = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]])


def allowance_used(one: NDArray, other: NDArray, *, large: bool = False) -> float:
    """Return how much of the allowance two decoded pictures use. A near copy uses at most 1."""
    ours, theirs = views(one), views(other)
    used = _used if large else _least_used
    if len(ours) == len(theirs):  # Translucent pictures must look alike on white and on black.
        return max(map(used, ours[:2], theirs[:2]))
    # A view that is one flat colour would match any blank picture.
    pairs = [(a, b) for a in ours for b in theirs if np.ptp(a) and np.ptp(b)]
    return min((used(*pair) for pair in pairs), default=np.inf)


def _least_used(one: NDArray, other: NDArray) -> float:
    small, large = sorted((one, other), key=lambda pixels: pixels.shape[0] * pixels.shape[1])
    least = np.inf
    for version in _versions(large, *small.shape[:2]):
        least = min(least, _used(version, small))
        if least <= 1 or least > _HOPELESS:
            return least
    return min([least, *(_used(*pair) for pair in _on_one_palette(large, small))])


def _used(one: NDArray, other: NDArray) -> float:
    height, width = np.minimum(one.shape[:2], other.shape[:2])
    shrink = max(1, max(height, width) / WORKING_SIDE)
    size = (max(1, round(width / shrink)), max(1, round(height / shrink)))
    first, second = (_planes(pixels, size) for pixels in (one, other))
    # Dark and narrow-band pictures get less. With over 8 bits there is no rounding to excuse.
    deep = one.dtype != np.uint8 and other.dtype != np.uint8
    if deep:
        level = min(1, max(np.ptp(first[0]), 1e-3) / 128)
    else:
        level = float(np.clip(first[0].max() / 64, 0.5, 1))
    used = 0.0
    contrasts = []
    for is_colour, a, b in zip((False, True, True), first, second, strict=True):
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
    while pixels.shape[1] >= 4 * size[0] and pixels.shape[0] >= 4 * size[1]:  # Halving is fast.
        half = pixels.shape[1] // 2, pixels.shape[0] // 2
        pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_LINEAR)
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    return list(cv2.split(cv2.transform(small, _TO_YCRCB)))


def _versions(large: NDArray, height: int, width: int) -> Iterator[NDArray]:
    """Yield the larger picture, then what the resamplers that drop thin lines would make of it."""
    yield large
    if large.shape[:2] != (height, width):
        yield cv2.resize(large, (width, height), interpolation=cv2.INTER_LINEAR)
        yield cv2.resize(large, (width, height), interpolation=cv2.INTER_NEAREST)
        rows, columns = map(_pillow_nearest, large.shape[:2], (height, width))
        yield large[np.ix_(rows, columns)]


def _on_one_palette(one: NDArray, other: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    """Yield the pair with one picture reduced to the other's colours, if it has at most 256."""
    if one.shape != other.shape or one.dtype != np.uint8 or other.dtype != np.uint8:
        return
    images = Image.fromarray(one), Image.fromarray(other)
    colours = [image.getcolors(256) for image in images]
    for full, reduced in ((0, 1), (1, 0)):
        # A picture of a few colours is a drawing, and nearly anything would reduce to it.
        if colours[full] is None and len(colours[reduced] or ()) >= 16:
            palette = Image.new("P", (1, 1))
            palette.putpalette(np.ravel([colour for _, colour in colours[reduced] or ()]).tolist())
            for dither in (Image.Dither.NONE, Image.Dither.FLOYDSTEINBERG):
                version = images[full].quantize(palette=palette, dither=dither).convert("RGB")
                yield np.asarray(version), (one, other)[reduced]


def _pillow_nearest(length: int, wanted: int) -> NDArray:
    positions = Image.fromarray(np.arange(length, dtype=np.int32)[None])
    return np.asarray(positions.resize((wanted, 1), Image.Resampling.NEAREST))[0]
