"""Telling a picture's content from the flat colour that pads, letterboxes or fills around it."""

import cv2
import numpy as np
from numpy.typing import NDArray

# Of the picture's range. It allows for a codec's noise in the flat part.
_TOLERANCE = 0.03
_MIN_BORDER_SHARE = 0.2


def content_mask(grey: NDArray) -> NDArray[np.uint8] | None:
    """Return the convex hull of all that is not padding, or None if the picture has no padding."""
    border = np.sort(np.concatenate([grey[0], grey[-1], grey[:, 0], grey[:, -1]]))
    run = int(len(border) * _MIN_BORDER_SHARE)
    spreads = border[run:] - border[: len(border) - run]
    lowest, highest, *_ = cv2.minMaxLoc(grey)
    tolerance = _TOLERANCE * (highest - lowest)
    flattest = spreads.argmin()
    if spreads[flattest] > tolerance / 4:
        return None
    differs = (np.abs(grey - border[flattest + run // 2]) > 2 * tolerance).view(np.uint8)
    if min(grey.shape) >= 64:  # Specks of ringing beside the content's edge would widen the hull.
        differs = cv2.medianBlur(differs, 3)
    outlines = cv2.findContours(differs, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not outlines:
        return None
    mask = np.zeros(grey.shape, np.uint8)
    cv2.fillConvexPoly(mask, cv2.convexHull(np.concatenate(outlines)), 255)
    return mask if cv2.countNonZero(mask) < 0.99 * mask.size else None


def content_box(shape: tuple[int, ...], mask: NDArray | None) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of the content, or of all if it is a sliver."""
    if mask is not None:
        left, top, width, height = cv2.boundingRect(mask)
        if 4 * width >= shape[1] and 4 * height >= shape[0]:
            return left, top, width, height
    return 0, 0, shape[1], shape[0]
