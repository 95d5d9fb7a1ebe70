"""Lists of pictures with no header: a path on each line, and perhaps a class after it."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.layout import IMAGE_NAME, VIDEO_NAME, is_picture_or_video
from probeaudit.data.readers.common import is_file, read_text
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError

_SUFFIX = f"(?:{IMAGE_NAME.pattern[:-1]}|{VIDEO_NAME.pattern[:-1]})"
_LINE = re.compile(rf'"?(?P<path>[^\t]+?{_SUFFIX})"?(?:[\s,;]+(?P<rest>.*))?', re.IGNORECASE)


def accepts(source: Any) -> bool:
    """Accept a text file whose first line names a picture, since that is no header."""
    if not is_file(source, (".txt", ".lst", ".list", ".csv", ".tsv")):
        return False
    with source.open(encoding="utf-8-sig") as file:
        lines = (line.strip() for line in file.read(2**16).splitlines())
        first = [line for line in lines if line and not line.startswith("#")][:2]
    return (
        bool(first)
        and all(_LINE.fullmatch(line[:4096]) for line in first[:1])
        and (source.suffix.lower() not in (".csv", ".tsv") or all(map(_starts_with_a_path, first)))
    )


def read(path: Path, options: Columns, folders: Sequence[Path] = ()) -> Table:
    """Read a list. `folders` are further places where its relative paths may start."""
    numbers, paths, rests = [], [], []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        match = _LINE.fullmatch(line)
        if match is None:
            raise InputError(f"{path} line {number} is not the path of a picture: {line[:100]!r}")
        numbers.append(number)
        paths.append(match["path"])
        rests.append((match["rest"] or "").strip('" '))
    if not paths:
        raise InputError(f"{path} is empty")
    columns = {"image": paths}
    # What follows a path can also be a mask, or boxes.
    if all(re.fullmatch(r"[\w-]+", rest) for rest in rests):
        columns["label"] = rests
    folder = path.parent
    notes: tuple[str, ...] = ()
    if options.image_root is None:
        beside = [path.parent / name for name in (path.stem, "images", "JPEGImages")]
        beside.append(folder_above(path))
        # Ultralytics and Darknet start a path with no "./" at the folder where they are run.
        starts = [path.parent, *folders, Path(), *beside]
        folder, columns["image"], notes = locate(paths, starts, path)
    return Table(
        str(path),
        columns,
        Origin(f"{path} line", np.array(numbers)),
        folder,
        Columns(image="image", label="label" if "label" in columns else None),
        path=path,
        format="paths",
        notes=notes,
    )


def locate(
    paths: list[str], starts: Sequence[Path], index: Path
) -> tuple[Path, list[str], tuple[str, ...]]:
    """Return the folder where an `index` file's paths start, the paths from there, and notes.

    Paths from another machine lose as few leading folders as it takes to find them here.
    """
    sample = [path.replace("\\", "/") for path in paths[:: max(1, len(paths) // 8)]]
    for start in starts:
        if any((start / path).is_file() for path in sample):
            return start, paths, ()
    parts = sample[0].split("/")
    for depth in range(1, len(parts)):
        prefix = "/".join(parts[:depth]) + "/"
        for start in starts:
            if (start / "/".join(parts[depth:])).is_file():
                moved = [path.replace("\\", "/").removeprefix(prefix) for path in paths]
                return start, moved, (f"{prefix} in {index.name} is not here, so {start} was used",)
    raise InputError(
        f"{index} lists {paths[0]}, which is not in {starts[0]}. "
        "Say where the pictures are with --image-root"
    )


def folder_above(path: Path) -> Path:
    """Return the folder above the one that holds a file."""
    return path.parent / ".." if path.parent.name in ("", "..") else path.parent.parent


def _starts_with_a_path(line: str) -> bool:
    return is_picture_or_video(re.split(r"[,;\t]", line)[0].strip('" '))
