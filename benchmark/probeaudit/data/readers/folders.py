"""A folder of images. Its subfolders are the labels."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from probeaudit.data.table import Columns, Table
from probeaudit.support.errors import InputError

MAX_DEPTH = 32
# Some of these cannot be decoded. They are listed so as to be refused rather than passed over.
IMAGE_NAME = re.compile(
    r"\.(a?png|arw|avif|bmp|cr[23]|dcm|dng|exr|gif|hdr|hei[cf]|j2k|jfif|jp2|jpe|jpe?g|jxl|mpo|nef"
    r"|nii|p[bgnp]m|psd|qoi|svg|tga|tiff?|webp)$",
    re.IGNORECASE,
)


def read_folder(folder: Path) -> Table:
    files = list(_walk(str(folder), (), frozenset()))
    images = sorted(parts for parts, is_image in files if is_image)
    if not images:
        raise InputError(f"{folder} is empty: it holds no images ({len(files):,} other files)")
    columns = {"image": [os.sep.join(parts) for parts in images]}  # noqa: PTH118
    # Loose images beside class folders are audited too, as a class of their own.
    if any(len(parts) > 1 for parts in images):
        columns["label"] = [parts[0] if len(parts) > 1 else "(no folder)" for parts in images]
    defaults = Columns(image="image", label="label" if "label" in columns else None)
    return Table(str(folder), columns, None, folder, defaults, len(files) - len(images))


def _walk(
    folder: str, parents: tuple[str, ...], above: frozenset[Path]
) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Each file's path in parts, and whether it is an image. A hidden folder counts as a file."""
    real = Path(folder).resolve()
    if real in above:
        raise InputError(f"{folder} links back to a folder that contains it")
    if len(parents) > MAX_DEPTH:
        raise InputError(f"{folder} is nested more than {MAX_DEPTH} folders deep")
    with os.scandir(folder) as entries:
        for entry in entries:
            parts = (*parents, entry.name)
            if entry.name.startswith(".") or entry.name == "__MACOSX":
                yield parts, False
            elif entry.is_dir():
                yield from _walk(entry.path, parts, above | {real})
            elif IMAGE_NAME.search(entry.name):
                yield parts, True
            elif entry.is_symlink() and not entry.is_file():
                raise InputError(f"{entry.path} is a link to something that is missing")
            else:
                yield parts, entry.is_file() and _starts_like_an_image(entry.path)


def _starts_like_an_image(path: str) -> bool:
    """An image with no suffix, or a wrong one, can leak like any other."""
    from PIL import Image

    from probeaudit.data.pictures import FORMATS

    try:
        Image.open(path, formats=FORMATS).close()
    except Image.DecompressionBombError:
        return True
    except PermissionError:
        raise
    except (OSError, ValueError):
        return False
    return True
