"""Pascal VOC: lists of ids in ImageSets, and the pictures in JPEGImages."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.layout import IMAGE_NAME
from probeaudit.data.readers.common import is_file, read_text
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError

_LISTS = ("train", "trainval", "val", "valid", "validation", "test")


def accepts(source: Any) -> bool:
    if not isinstance(source, Path) or _root(source) is None:
        return False
    return is_file(source, (".txt",)) or bool(_lists(source))


def find(folder: Path) -> list[Path]:
    """Return one task's folder of lists, Main if it has any. Each task has a split of its own."""
    sets = folder / "ImageSets"
    tasks = [sets / "Main", sets, *sorted(sets.iterdir())] if sets.is_dir() else []
    return [task for task in tasks if _lists(task)][:1]


def read(source: Path, options: Columns) -> Table | dict[str, Table]:
    root = _root(source) or source
    folder = Path(options.image_root or _picture_folder(root))
    with os.scandir(folder) as entries:
        names = sorted((e.name for e in entries if IMAGE_NAME.search(e.name)), reverse=True)
    files = {name.rpartition(".")[0]: name for name in names} | {name: name for name in names}
    if not source.is_dir():
        return _read_list(source, root, folder, files)
    sets = {path.stem: _read_list(path, root, folder, files) for path in _lists(source)}
    if (both := sets.pop("trainval", None)) is not None:
        # It is train and val together, so it only supplies what those two leave out.
        known = [table.columns["image"] for name, table in sets.items() if name != "test"]
        rest = both.take(
            np.flatnonzero(~np.isin(both.columns["image"], np.concatenate([[], *known])))
        )
        missing = "train" if "train" not in sets else "val" if len(known) == 1 else "train_extra"
        if rest.length:
            note = "these are the rest of trainval"
            sets[missing] = rest.with_note(note) if known else rest
    others = [
        task.name for task in sorted(source.parent.iterdir()) if task != source and _lists(task)
    ]
    if others and "train" in sets:
        note = f"to audit the split of {others[0]} instead, give {source.parent / others[0]}"
        sets["train"] = sets["train"].with_note(note)
    read_files = tuple(_lists(source))
    return {name: replace(table, other_files=read_files) for name, table in sets.items()}


def _root(path: Path) -> Path | None:
    for depth, part in enumerate(reversed(path.absolute().parts[-3:])):
        if part == "ImageSets":
            return Path(os.path.normpath(path.joinpath(*[".."] * (depth + 1))))
    return None


def _lists(folder: Path) -> list[Path]:
    paths = (folder / f"{name}.txt" for name in _LISTS)
    return [path for path in paths if path.is_file() and path.stat().st_size]


def _picture_folder(root: Path) -> Path:
    for name in ("JPEGImages", "PNGImages", "images", "Images"):
        if (root / name).is_dir():
            return root / name
    raise InputError(f"{root} has no JPEGImages. Say where the pictures are with --image-root")


def _read_list(path: Path, root: Path, folder: Path, files: dict[str, str]) -> Table:
    ids, pictures, numbers = [], [], []
    for number, line in enumerate(map(str.strip, read_text(path).splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        name = line if line in files else line.split()[0]  # A class's list adds 1 or -1.
        if name not in files and not (folder / f"{name}.jpg").is_file():
            raise InputError(f"{path} line {number} is {name[:100]!r}, which is not in {folder}")
        ids.append(name)
        pictures.append(files.get(name, f"{name}.jpg"))
        numbers.append(number)
    return Table(
        str(path),
        {"image": pictures, "id": ids},
        Origin(f"{path} line", np.array(numbers)),
        folder,
        Columns(image="image"),
        path=path,
        format="voc",
        details={"root": root},
    )
