"""One pass over the pictures: which have the same pixels, and a thumbnail of each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np
import xxhash
from numpy.typing import NDArray

from probeaudit.audit.matching.likeness import is_comparable
from probeaudit.data.pictures import Stored, anchored, as_rgb, decode, fetch
from probeaudit.data.values import Codes, factorise
from probeaudit.support.errors import InputError
from probeaudit.support.parallel import map_batches

THUMBNAIL_SIDE = 32


@dataclass(frozen=True)
class Fingerprints:
    """`codes` has an entry for each row. The other fields are indexed by those codes."""

    codes: Codes
    pictures: list[Any]
    thumbnails: NDArray[np.uint8]
    short_sides: NDArray[np.intp]
    """Zero for a picture that is compared only exactly."""


class _Print(NamedTuple):
    digest: bytes
    thumbnail: bytes
    short_side: int


def take_fingerprints(pictures: Sequence[Any], locate: Callable[[int], str]) -> Fingerprints:
    """Decode each distinct path, object and file content once. `locate` names a row in errors."""
    source_of_row, _ = factorise([p if isinstance(p, str | Stored) else id(p) for p in pictures])
    first_rows = np.unique(source_of_row, return_index=True)[1].tolist()
    sources = anchored(pictures[row] for row in first_rows)
    thumbnails = np.empty((len(sources), THUMBNAIL_SIDE**2 * 3), np.uint8)
    code_of: dict[bytes, int] = {}
    distinct: list[Any] = []
    codes, sides = [], []
    for source, found in enumerate(map_batches(_print_batch, sources, {}, title="Reading images")):
        if isinstance(found, str):
            raise InputError(f"cannot read the image {locate(first_rows[source])}: {found}")
        codes.append(code_of.setdefault(found.digest, len(code_of)))
        if codes[-1] == len(distinct):
            thumbnails[len(distinct)] = np.frombuffer(found.thumbnail, np.uint8)
            distinct.append(sources[source])
            sides.append(found.short_side)
    return Fingerprints(
        np.array(codes)[source_of_row], distinct, thumbnails[: len(distinct)], np.array(sides)
    )


def _print_batch(pictures: Sequence[Any], known: dict[bytes, _Print]) -> list[_Print | str]:
    """A print for each picture, ending at the cause of the first failure.

    `known` only saves time: threads share it, and a process has a copy of its own.
    """
    prints: list[_Print | str] = []
    try:
        for picture in fetch(pictures):
            if not isinstance(picture, bytes):
                prints.append(_print(decode(picture)))
                continue
            content = xxhash.xxh3_128_digest(picture)
            if content not in known:
                known[content] = _print(decode(picture))
            prints.append(known[content])
    except Exception as error:  # Decoders report a damaged file with nearly any exception.
        prints.append(getattr(error, "strerror", None) or str(error) or type(error).__name__)
    return prints


def _print(pixels: NDArray) -> _Print:
    digest = xxhash.xxh3_128_digest(pixels.data) + f"{pixels.shape}{pixels.dtype.char}".encode()
    short_side = min(pixels.shape[:2]) if is_comparable(pixels) else 0
    return _Print(digest, _thumbnail(as_rgb(pixels)).tobytes(), short_side)


def _thumbnail(rgb: NDArray) -> NDArray:
    """Block means. OpenCV is several times faster at whole ratios, so halve to one of those."""
    side = THUMBNAIL_SIDE
    height, width = rgb.shape[:2]
    while max(height, width) > 8 * side or (min(height, width) > 4 * side and height % side):
        height, width = (-(-length // (2 * side)) * side for length in (height, width))
        rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(rgb, (side, side), interpolation=cv2.INTER_AREA)
