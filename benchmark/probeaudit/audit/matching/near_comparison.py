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
_MAX_BANDING = 8
_NEIGHBOURHOOD = np.ones((11, 11), np.uint8)
_TO_YCRCB = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]])


def allowance_used(one: NDArray, other: NDArray, *, large: bool, rendered: bool) -> float:
    """Return how much of the allowance two decoded pictures use. A near copy uses at most 1.

    `large` pictures show no resampler's marks at the working size. `rendered` ones have few
    colours by nature, and not because they were reduced to a palette.
    """

    def used(first: NDArray, second: NDArray) -> float:
        small, big = sorted((first, second), key=lambda pixels: pixels.shape[0] * pixels.shape[1])
        least = np.inf
        for version in [big] if large else _versions(big, *small.shape[:2]):
            least = min(least, _used(version, small))
            if least <= 1 or least > _HOPELESS:
                return least
        banding = 0 if rendered else max(_banding(small, big), _banding(big, small))
        return _used(big, small, min(1 + banding / 1.5, _MAX_BANDING)) if banding else least

    ours, theirs = views(one), views(other)
    if len(ours) == len(theirs):  # Translucent pictures must look alike on white and on black.
        return max(map(used, ours[:2], theirs[:2]))
    # A view that is one flat colour would match any blank picture.
    pairs = [(a, b) for a in ours for b in theirs if np.ptp(a) and np.ptp(b)]
    return min((used(*pair) for pair in pairs), default=np.inf)


def _used(one: NDArray, other: NDArray, leniency: float = 1) -> float:
    height, width = np.minimum(one.shape[:2], other.shape[:2])
    shrink = max(1, max(height, width) / WORKING_SIDE)
    size = (max(1, round(width / shrink)), max(1, round(height / shrink)))
    first, second = (_planes(pixels, size) for pixels in (one, other))
    # Dark and narrow-band pictures get less. With over 8 bits there is no rounding to excuse.
    deep = one.dtype != np.uint8 and other.dtype != np.uint8
    if deep:
        level = min(1, max(np.ptp(first[0]), 1e-3) / 128)
    else:
        level = leniency * float(np.clip(first[0].max() / 64, 0.5, 1))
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


def _banding(reduced: NDArray, full: NDArray) -> float:
    """Return the error of giving `full` the colours of `reduced`, or 0 if those are no palette."""
    if reduced.dtype != np.uint8 or full.dtype != np.uint8:
        return 0
    colours = np.array([colour for _, colour in Image.fromarray(reduced).getcolors(256) or ()])
    image = Image.fromarray(full)
    if len(colours) < 16 or not np.ptp(colours, axis=1).any() or image.getcolors(256):
        return 0
    if np.ptp(colours, axis=0).max() < 96:  # A patch of sky has few colours by nature.
        return 0
    palette = Image.new("P", (1, 1))
    palette.putpalette(colours.ravel().tolist())
    nearest = image.quantize(palette=palette, dither=Image.Dither.NONE).convert("RGB")
    return cv2.norm(np.asarray(nearest), full) / full.size**0.5


def _pillow_nearest(length: int, wanted: int) -> NDArray:
    positions = Image.fromarray(np.arange(length, dtype=np.int32)[None])
    return np.asarray(positions.resize((wanted, 1), Image.Resampling.NEAREST))[0]
