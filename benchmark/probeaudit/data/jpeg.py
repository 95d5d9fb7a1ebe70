"""Decoding JPEG files with libjpeg-turbo, whole or at a reduced scale."""

import simplejpeg
from numpy.typing import NDArray

from probeaudit.support.errors import InputError

_SIGNATURE = b"\xff\xd8\xff"
_SCALES = (8, 4, 2)


def jpeg_size(encoded: bytes) -> tuple[int, int] | None:
    """Return the height and width as stored, or None for any file that `decode_jpeg` cannot read.

    That is every other format, and the rare JPEG in CMYK or with unusual subsampling.
    """
    if not encoded.startswith(_SIGNATURE):
        return None
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(encoded, strict=False)
    except (ValueError, KeyError):
        return None
    return None if colours in ("CMYK", "YCCK") else (height, width)


def decode_jpeg(encoded: bytes, size: tuple[int, int], long_side: int | None) -> NDArray:
    """Return RGB pixels, at the smallest scale whose long side is at least `long_side`."""
    scale = next((s for s in _SCALES if long_side and max(size) >= s * long_side), 1)
    height, width = (-(-length // scale) if scale > 1 else 0 for length in size)
    options = {"min_height": height, "min_width": width, "fastupsample": scale > 1}
    try:
        return simplejpeg.decode_jpeg(encoded, **options)
    except ValueError as warning:
        # Other decoders paint the missing part grey. Other warnings, as of stray bytes, are benign.
        if "premature end" in str(warning).lower():
            raise InputError("it is cut short") from None
        return simplejpeg.decode_jpeg(encoded, strict=False, **options)
