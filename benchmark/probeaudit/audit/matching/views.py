"""The opaque pictures that a stored picture can appear as."""

import cv2
import numpy as np
from numpy.typing import NDArray

WORKING_SIDE = 224
"""No descriptor or alignment needs a longer side than this, so JPEGs are decoded no larger."""


def views(pixels: NDArray) -> list[NDArray]:
    """Return the picture itself or, if it is translucent, it on white, on black and without alpha.

    Those are what programs make of it when they save it in a format that has no transparency.
    """
    if pixels.shape[2] == 3:
        return [pixels]
    colour, alpha = pixels[..., :3], pixels[..., 3:] / np.float32(255)
    on_black = colour * alpha
    flattened = [on_black + 255 * (1 - alpha), on_black]
    if pixels.dtype == np.uint8:
        flattened = [each.round().astype(np.uint8) for each in flattened]
    return [*flattened, np.ascontiguousarray(colour)]


def working_copy(view: NDArray) -> tuple[NDArray[np.float32], float, float]:
    """Return a view at under twice the working side, stretched to 0..255, and its true range.

    The stretch lets dark and narrow-band pictures be judged by the same rules as any other.
    """
    while (view.shape[0] * view.shape[1]) ** 0.5 >= 1.7 * WORKING_SIDE and min(
        view.shape[:2]
    ) >= 32:
        half = view.shape[1] // 2, view.shape[0] // 2
        view = cv2.resize(view, half, interpolation=cv2.INTER_LINEAR)
    lowest, highest, *_ = cv2.minMaxLoc(view.reshape(len(view), -1))
    values = view.astype(np.float32)
    values -= lowest
    values *= 255 / max(highest - lowest, 1e-9)
    return values, lowest, highest
