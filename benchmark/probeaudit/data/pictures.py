"""Decoding any picture to pixels, in one form that does not depend on how it was stored."""

import io
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from probeaudit.data.jpeg import decode_jpeg, jpeg_size
from probeaudit.support.errors import InputError

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 512 * 2**20
# Pillow knows more formats, but some of its readers start other programs.
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "JPEG2000", "AVIF", "QOI")
# Bicubic and Lanczos resampling overshoot a sharp edge by up to this share of the range.
_OVERSHOOT = 0.35
_TIFF_PAGE_TYPE, _TIFF_THUMBNAIL_OR_MASK = 254, 0b101
_CHANNELS = (1, 2, 3, 4)
# EXIF orientation: whether to mirror, then how many quarter turns anticlockwise.
_UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


class Store(Protocol):
    """Frames that stay on disk until they are needed. It must pickle, to reach a cluster.

    One that pickles to a few bytes can set `portable = True`, to be read by several processes.
    """

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        """Yield the frames at these positions, in this order."""


class Stored(NamedTuple):
    """One frame in a store."""

    store: Store
    row: int


def anchored(pictures: Iterable[Any]) -> list[Any]:
    """Return the pictures with absolute paths, since a worker process may be in another folder."""
    here = str(Path.cwd())
    return [os.path.join(here, p) if isinstance(p, str) else p for p in pictures]  # noqa: PTH118


def is_portable(pictures: Iterable[Any]) -> bool:
    """Return whether the pictures are cheap to send to another process, as paths are."""
    return all(
        isinstance(p, str | bytes)
        or (isinstance(p, np.ndarray) and p.nbytes < 2**16)
        or (isinstance(p, Stored) and getattr(p.store, "portable", False))
        for p in pictures
    )


def fetch(pictures: Sequence[Any]) -> Iterator[Any]:
    """Yield each picture as encoded bytes, an array or a Pillow image."""
    for store, run in groupby(pictures, lambda p: p.store if isinstance(p, Stored) else None):
        if store is not None:
            yield from store.read([picture.row for picture in run])
        else:
            yield from (_read_file(p) if isinstance(p, str) else p for p in run)


def decode(picture: Any, long_side: int | None = None) -> NDArray:
    """Return a fetched picture as H x W x 3, or x 4 if it is translucent.

    The type is uint8 wherever that loses nothing, or else float32 on the same 0..255 scale. With
    `long_side`, a large JPEG is decoded faster, at a reduced scale that is no smaller than that.
    """
    if isinstance(picture, bytes):
        if size := jpeg_size(picture):
            refuse_oversized(*size)
            values = decode_jpeg(picture, size, long_side)
            if b"Exif\0" not in picture and b"tiff:Orientation" not in picture:
                return values
            with Image.open(io.BytesIO(picture), formats=["JPEG"]) as image:
                return np.ascontiguousarray(_upright(values, image))
        try:
            with Image.open(io.BytesIO(picture), formats=FORMATS) as image:
                values = _image_values(image, picture)
        except Image.DecompressionBombError:
            raise InputError(f"it is too large: it has over {MAX_PIXELS:,} pixels") from None
        except UnidentifiedImageError:
            raise InputError(f"it is damaged, or is none of {', '.join(FORMATS)}") from None
    elif isinstance(picture, Image.Image):
        values = _image_values(picture, None)
    else:
        values = np.asarray(picture)
    pixels = _on_byte_scale(_channels_last(values))
    if pixels.shape[2] in (2, 4) and pixels[..., -1].min() == 255:
        pixels = pixels[..., :-1]
    if pixels.shape[2] < 3:
        grey, *alpha = cv2.split(np.ascontiguousarray(pixels))
        pixels = cv2.merge([grey, grey, grey, *alpha])
    return np.ascontiguousarray(pixels)


def load(picture: Any) -> NDArray:
    """Return the pixels of one picture."""
    return decode(next(fetch([picture])))


def as_rgb(pixels: NDArray) -> NDArray[np.uint8]:
    """Return decoded pixels as 8-bit RGB, which is what most models are fed."""
    colour = pixels[..., :3]
    return colour if colour.dtype == np.uint8 else colour.round().clip(0, 255).astype(np.uint8)


def refuse_oversized(height: int, width: int) -> None:
    if height * width > MAX_PIXELS:
        raise InputError(f"it is too large: {width} x {height} is over {MAX_PIXELS:,} pixels")


def _read_file(name: str) -> bytes:
    status = os.stat(name)  # noqa: PTH116 (a Path costs as much as reading a small file)
    if not stat.S_ISREG(status.st_mode):
        raise InputError("it is not a file")
    if status.st_size > MAX_FILE_BYTES:
        raise InputError(f"it is too large: the file is over {MAX_FILE_BYTES // 2**20} MiB")
    with io.FileIO(name) as file:
        return file.readall()


def _image_values(image: Image.Image, encoded: bytes | None) -> NDArray:
    if encoded and getattr(image, "is_animated", False):
        _seek_only_picture(image)
    refuse_oversized(image.height, image.width)
    if encoded and image.mode in ("RGB", "RGBA") and _is_deep(image, encoded):
        values = _opencv_values(encoded)  # Pillow keeps only 8 bits of deeper colour.
    elif image.mode in ("L", "RGB", "I", "F") and "transparency" not in image.info:
        values = np.asarray(image)
    else:
        values = np.asarray(image if image.mode.startswith("I") else image.convert("RGBA"))
    # Both libraries turn a TIFF upright as they decode it.
    return values if image.format == "TIFF" else _upright(values, image)


def _seek_only_picture(image: Any) -> None:
    """Move to a file's one real picture. Previews and masks may lie beside it, but no others."""
    if image.format == "MPO":  # A camera's JPEG with previews.
        return
    pages = []
    if image.format == "TIFF":
        for page, frame in enumerate(ImageSequence.Iterator(image)):
            if not frame.tag_v2.get(_TIFF_PAGE_TYPE, 0) & _TIFF_THUMBNAIL_OR_MASK:  # type: ignore[attr-defined]
                pages.append(page)
    if len(pages) != 1:
        raise InputError("it holds several frames. Save each as its own image")
    image.seek(pages[0])


def _is_deep(image: Image.Image, encoded: bytes) -> bool:
    """Return whether a colour file has more than 8 bits in a channel."""
    if image.format == "JPEG2000":  # The SIZ segment gives the first channel's bits, less one.
        return encoded[encoded.index(b"\xff\x4f\xff\x51") + 42] & 0x7F > 7
    return ";16" in str(getattr(image, "tile", ""))


def _upright(values: NDArray, image: Image.Image) -> NDArray:
    mirror, turns = _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0))
    return np.rot90(values[:, ::-1] if mirror else values, turns) if mirror or turns else values


def _opencv_values(encoded: bytes) -> NDArray:
    values = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise InputError("it is damaged")
    swap = cv2.COLOR_BGRA2RGBA if values.shape[2] == 4 else cv2.COLOR_BGR2RGB
    return cv2.cvtColor(values, swap)


def _channels_last(values: NDArray) -> NDArray:
    if values.ndim == 2:
        values = values[..., None]
    if values.ndim == 3 and values.shape[2] not in _CHANNELS and values.shape[0] in _CHANNELS:
        values = values.transpose(1, 2, 0)
    if values.dtype.kind not in "biuf":
        raise InputError("it is empty, or is neither a path nor an array of numbers")
    if values.ndim != 3 or values.shape[2] not in _CHANNELS or not values.size:
        raise InputError(
            f"its shape {values.shape} is not H x W with 1 to 4 channels. Pass other arrays as keys"
        )
    refuse_oversized(*values.shape[:2])
    return values


def _on_byte_scale(values: NDArray) -> NDArray:
    highest = values.max()
    if values.dtype == np.uint8 and highest != 1:
        return values
    lowest, floating = values.min(), values.dtype.kind == "f"
    whole = not floating or bool((values == values.round()).all())
    spare = 0 if whole else _OVERSHOOT
    if lowest >= -spare and highest <= 1 + spare:
        full_scale = 1
    elif highest <= 255 * (1 + spare) and (lowest >= 0 or -lowest <= spare * (highest - 8)):
        full_scale = 255  # The 8 keeps out standardised frames, whose values stay under it.
    elif whole and lowest >= -(2**15) and highest < 2**16:
        full_scale = 2**16 - 1
    else:
        raise InputError(
            f"its values run from {lowest:g} to {highest:g}. Pass frames as they were before "
            "normalisation: in 0..1, in 0..255 or as 16-bit integers"
        )
    if not whole:
        values, lowest = values.clip(0, full_scale), 0
    scaled = values.astype(np.float32) * np.float32(255 / full_scale) + 0
    rounded = scaled.round()
    slack = 0.13 if values.dtype == np.float16 else 1e-3
    if lowest >= 0 and np.abs(scaled - rounded).max() <= slack:
        return rounded.astype(np.uint8)
    return scaled
