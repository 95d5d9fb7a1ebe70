"""Saying in words what was done to a picture, from its warp and its thumbnails."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.matching.confidence import is_overlaid
from probeaudit.audit.matching.summary import SIDE, thumbnails


class Geometry(NamedTuple):
    """What a warp did to the reference, in the order mirror, turn, stretch and scale."""

    mirrored: NDArray
    degrees: NDArray
    """Anticlockwise, from -180 to 180."""
    scale: NDArray
    stretch: NDArray
    """The ratio of the two axes' scales, at least 1."""
    shear: NDArray

    @classmethod
    def of(cls, warps: NDArray, ours: NDArray, theirs: NDArray) -> "Geometry":
        """Take N x 6 warps, and the widths and heights of the queries and the references."""
        linear = warps.reshape(-1, 2, 3)[:, :, :2] * theirs[:, :, None] / ours[:, None, :]
        (a, b), (c, d) = np.linalg.inv(linear).transpose(1, 2, 0)
        mirrored = a * d < b * c
        a, c = np.where(mirrored, -a, a), np.where(mirrored, -c, c)
        across, down = np.hypot(a, c), np.hypot(b, d)
        stretch = np.maximum(across / down, down / across)
        shear = np.abs(a * b + c * d) / (across * down)
        return cls(
            mirrored, np.degrees(np.arctan2(b - c, a + d)), (a * d - b * c) ** 0.5, stretch, shear
        )

    @property
    def keeps_the_grid(self) -> NDArray[np.bool_]:
        """Return which warps only mirror, shift and turn by right angles."""
        square = np.abs((self.degrees + 45) % 90 - 45) < 2
        return square & (np.abs(self.scale - 1) < 0.03)


def describe_edit(pair: np.void, ours: np.void, theirs: np.void) -> tuple[str, dict[str, Any]]:
    """Return what turned the reference into the query, and the warp between their pixels."""
    warp, sizes = pair["warp"].astype(float), (ours["size"], theirs["size"])
    geometry = Geometry.of(warp[None], sizes[0][None], sizes[1][None])
    mirrored, degrees, scale, stretch, shear = (each[0] for each in geometry)
    edits = []
    if mirrored and abs(degrees) > 135:
        edits.append("flipped upside down")
        degrees -= np.copysign(180, degrees)
    elif mirrored:
        edits.append("mirrored")
    if turned := abs(degrees) >= 2:
        edits.append(f"rotated by {abs(degrees):.0f}° {'anti' if degrees > 0 else ''}clockwise")
    if shear > 0.04:
        edits.append("sheared")
    elif stretch > 1.05:
        edits.append("stretched")
    edits += _framing(pair, ours, theirs, turned=turned or shear > 0.04)
    if abs(scale - 1) > 0.04:
        edits.append(f"scaled to {scale:.0%}")
    edits += _colours(warp, ours, theirs)
    if pair["differing"]:
        what = "an overlay" if is_overlaid(pair) else "differences"
        edits.append(f"{what} on {max(0.01, pair['differing']):.0%} of it")
    matrix = warp.reshape(2, 3) * sizes[1][:, None] / [*sizes[0], 1]
    return ", ".join(edits) or "filtered or recompressed", {"transform": matrix.round(4).tolist()}


def _framing(pair: np.void, ours: np.void, theirs: np.void, *, turned: bool) -> list[str]:
    """Return the crop, shift or padding. A crop is given as a share of the side."""
    warp = pair["warp"].reshape(2, 3)
    shown, kept = pair["overlap"], pair["crop"]
    filled = (ours["box"][2:] / theirs["box"][2:]).prod()
    area = abs(np.linalg.det(warp[:, :2]))
    if kept < 0.93 and area < 0.93:
        return [f"cropped to {kept**0.5:.0%}"]
    if shown < 0.93 and area * filled > 1.07:
        return [f"the match is a crop of it, to {shown**0.5:.0%}"]
    if area > 1.07 and filled < 0.95:
        return ["padded"]
    offset = np.abs(warp @ [0.5, 0.5, 1] - 0.5).max()
    return [f"shifted by {offset:.0%}"] if offset >= (0.05 if turned else 0.01) else []


def _colours(warp: NDArray, ours: np.void, theirs: np.void) -> list[str]:
    """Return the change of colour or tone, by the median over the overlap."""
    side = SIDE // 2
    planes = []
    for values in thumbnails(np.array([ours, theirs])):
        luma = cv2.resize(values[: SIDE**2].reshape(SIDE, SIDE), (side, side))
        planes.append(np.dstack([luma, values[SIDE**2 :].reshape(side, side, 2)]))
    matrix = warp.reshape(2, 3).copy()
    matrix[:, 2] = side * matrix[:, 2] + (matrix[:, :2].sum(axis=1) - 1) / 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(planes[1], matrix, (side, side), flags=flags, borderValue=(np.nan,) * 3)
    both = np.isfinite(moved[..., 0])
    if not both.any():
        return []
    one, other = planes[0][both], moved[both]
    tone, *tint = np.median(np.abs(one - other), axis=0)
    greys = [np.abs(each[:, 1:]).max() < 2 for each in (one, other)]
    if greys[0] != greys[1]:
        return ["made grey" if greys[0] else "the match is a grey version"]
    if max(tint) > 4:
        return ["recoloured"]
    return ["brightness or contrast changed"] if tone > 7 else []
