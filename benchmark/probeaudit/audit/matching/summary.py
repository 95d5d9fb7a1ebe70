"""What the searches need to know about a picture, computed from its pixels in one pass."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from probeaudit.audit.matching import signatures
from probeaudit.audit.matching.keypoints import KEYPOINT, find_keypoints
from probeaudit.audit.matching.padding import content_box, content_mask
from probeaudit.audit.matching.signatures import SIDE
from probeaudit.audit.matching.views import views, working_copy

MIN_SIDE = 16
THUMBNAIL_SIZE = SIDE**2 * 3 // 2
_SMALL_CODES = 32
# Shares of repeated keypoints and of boxy edges that photographs seldom reach.
_REPEATED, _BOXY = 0.2, 0.38

VIEW = np.dtype(
    [
        ("luma", "u1", (SIDE, SIDE)),
        ("chroma", "u1", (SIDE // 2, SIDE // 2, 2)),
        ("range", "<f4", 2),  # The true levels of the thumbnail's 0 and 255.
        ("box", "<f4", 4),  # The content's left, top, width and height, as shares.
        ("gradients", "u1", (2, signatures.GRADIENT_SIZE)),
        ("rings", "u1", signatures.RING_SIZE),
        ("size", "<i4", 2),  # Width and height.
        ("rendered", "<f4"),  # Over 1 if it looks built of tiles, sprites or boxes.
        ("keypoints", "<i4"),
        ("view", "<i4"),
    ]
)


class _View(NamedTuple):
    record: NDArray
    keypoints: NDArray
    content: NDArray


class Summariser:
    """Summarises pictures one at a time, and computes their signatures for all of them at once."""

    def __init__(self) -> None:
        self._pictures: list[list[_View]] = []

    def add(self, pixels: NDArray, size: tuple[int, int]) -> None:
        """Take decoded pixels, and the width and height of their picture at full scale."""
        shown = views(pixels) if is_comparable(pixels) else []
        found = (_summarise(view, number, size) for number, view in enumerate(shown))
        self._pictures.append([view for view in found if view])

    def finish(self) -> list[tuple[bytes, bytes]]:
        """Return each picture's `VIEW` records and its keypoints, as bytes."""
        if flat := [view for picture in self._pictures for view in picture]:
            gradients = signatures.gradient_signatures(np.array([view.content for view in flat]))
            luma, size = (np.array([v.record[field] for v in flat]) for field in ("luma", "size"))
            rings = signatures.ring_signatures(signatures.rings(luma, size[:, 0] / size[:, 1]))
            boxy = _boxy_share(luma.astype(np.int16)) / _BOXY
            for view, *values in zip(flat, gradients, rings, boxy, strict=True):
                view.record["gradients"], view.record["rings"] = values[:2]
                view.record["rendered"] = max(view.record["rendered"], values[2])
        return [
            (
                b"".join(view.record.tobytes() for view in picture),
                b"".join(view.keypoints.tobytes() for view in picture),
            )
            for picture in self._pictures
        ]


def is_comparable(pixels: NDArray) -> bool:
    """Return False for tiny arrays and arrays of small codes, which are compared only exactly.

    Codes, as in a mask or a symbolic grid, are few or jump about. A dark photograph's levels are
    as small, but shade into each other.
    """
    if min(pixels.shape[:2]) < MIN_SIDE:
        return False
    if pixels.dtype != np.uint8 or (peak := int(pixels.max())) >= _SMALL_CODES:
        return True
    steps = np.abs(np.diff(pixels.astype(np.int8), axis=1))
    levels = np.count_nonzero(np.bincount(pixels.ravel()))
    return bool(levels >= 8 and steps.sum() < np.count_nonzero(steps) * peak / 5)


def _summarise(view: NDArray, number: int, size: tuple[int, int]) -> _View | None:
    colour, lowest, highest = working_copy(view)
    if number and lowest == highest:  # A black shape on black says nothing of the picture.
        return None
    grey = cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)
    mask = content_mask(grey)
    left, top, width, height = content_box(grey.shape, mask)
    small = cv2.cvtColor(_shrunk(colour, SIDE), cv2.COLOR_RGB2YCrCb)
    luma = content = small[..., 0]
    if (height, width) != grey.shape:
        content = _shrunk(grey[top : top + height, left : left + width], SIDE)
    # Tiles match each other, so keypoints find nothing in a picture that is plainly built of them.
    is_plain = min(grey.shape) >= 2 * SIDE and _is_plainly_rendered(view, luma)
    keypoints, repeated = (np.empty(0, KEYPOINT), 0.0) if is_plain else find_keypoints(grey, mask)
    record = np.zeros((), VIEW)
    record["luma"] = luma + 0.5
    record["chroma"] = (_shrunk(small, SIDE // 2)[..., 1:] + 128).clip(0, 255)
    record["range"], record["size"], record["view"] = (lowest, highest), size, number
    record["box"] = np.divide((left, top, width, height), grey.shape[::-1] * 2)
    record["keypoints"], record["rendered"] = len(keypoints), repeated / _REPEATED
    return _View(record, keypoints, content)


def _is_plainly_rendered(view: NDArray, luma: NDArray) -> bool:
    is_boxy = _boxy_share(luma[None])[0] > 1.15 * _BOXY
    return bool(is_boxy and view.dtype == np.uint8 and Image.fromarray(view).getcolors(256))


def _boxy_share(luma: NDArray) -> NDArray:
    """Return the share of each thumbnail's edges that are exactly level or upright, in pairs."""
    falling, rising = luma[:, 1:, 1:] - luma[:, :-1, :-1], luma[:, :-1, 1:] - luma[:, 1:, :-1]
    across, down = np.abs(falling + rising), np.abs(falling - rising)
    edges = np.maximum(across, down) > 12
    upright, level = (
        (edges & (8 * a < b)).sum(axis=(1, 2)) for a, b in ((down, across), (across, down))
    )
    return 2 * np.minimum(upright, level) / (edges.sum(axis=(1, 2)) + 20)


def _shrunk(values: NDArray, side: int) -> NDArray:
    if values.shape[:2] == (side, side):
        return values
    if min(values.shape[:2]) < side:
        return cv2.resize(values, (side, side), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA)


def thumbnails(records: NDArray) -> NDArray[np.float32]:
    """Return the records' thumbnails as rows of true levels: brightness, then colour."""
    lowest, highest = records["range"].T[:, :, None]
    values = np.empty((len(records), THUMBNAIL_SIZE), np.float32)
    values[:, : SIDE**2] = records["luma"].reshape(len(records), -1)
    values[:, SIDE**2 :] = records["chroma"].reshape(len(records), -1)
    values[:, SIDE**2 :] -= 128
    values *= (highest - lowest) / 255
    values[:, : SIDE**2] += lowest
    return values
