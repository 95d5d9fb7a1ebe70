"""COCO annotation files: a row for each entry of `images`, whose fields are the columns."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.readers.common import columns_of, is_file, read_json
from probeaudit.data.readers.path_lists import folder_above, locate
from probeaudit.data.roles import role_in_name
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError

_KEY = re.compile(rb'"(images|annotations|categories|licenses)"\s*:\s*\[')


class NotCocoError(InputError):
    """A valid JSON file of some other kind."""


def accepts(source: Any) -> bool:
    if not is_file(source, (".json",)):
        return False
    with source.open("rb") as file:
        start = file.read(2**20)
    return start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and _KEY.search(start) is not None


def read(path: Path, options: Columns) -> Table:
    document = read_json(path)
    images = document.get("images") if isinstance(document, dict) else None
    if not isinstance(images, list) or not images or not isinstance(images[0], dict):
        raise NotCocoError(f"{path} is not a COCO data set: it lists no images")
    for index, image in enumerate(images):
        if not isinstance(image, dict) or not isinstance(image.get("file_name"), str):
            raise InputError(f"{path}: image {index} has no file_name")
    columns: dict[str, Any] = columns_of(images)
    folder = path.parent
    notes: tuple[str, ...] = ()
    if options.image_root is None:
        folder, columns["file_name"], notes = locate(
            list(columns["file_name"]), _starts(path), path
        )
    return Table(
        str(path),
        columns,
        Origin(f"{path} image", np.arange(len(images))),
        folder,
        Columns(image="file_name"),
        path=path,
        format="coco",
        details={"document": document},
        notes=notes,
    )


def _starts(path: Path) -> list[Path]:
    """List where the pictures may be: a set's own folder first, as names repeat in others."""
    roots = [path.parent, folder_above(path)]
    own = [path.stem, *(word for word in re.split(r"[_.-]", path.stem) if role_in_name(word))]
    role = role_in_name(path.stem)
    starts = []
    for root in roots:
        for parent in (root, root / "images"):
            folders = sorted(filter(Path.is_dir, parent.iterdir())) if parent.is_dir() else []
            alike = [folder for folder in folders if role and role_in_name(folder.name) == role]
            for folder in [*(parent / name for name in own), *alike]:
                starts += [folder, folder / "images"]
    shared = [root / name for root in roots for name in ("", "images", "data", "JPEGImages")]
    # In a set's own folder, as Roboflow exports it, the pictures lie beside the file.
    return [*shared[:2], *starts, *shared[2:]] if role is None else [*starts, *shared]
