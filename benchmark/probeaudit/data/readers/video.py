"""Video files and animations: a row for each frame, and each file as a group."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.frames import Frames
from probeaudit.data.layout import VIDEO_NAME
from probeaudit.data.readers.common import refuse_many_rows
from probeaudit.data.readers.video_files import ANIMATION_SUFFIXES, Animation, Video, is_animation
from probeaudit.data.table import Columns, Origin, Table


def accepts(source: Any) -> bool:
    if not isinstance(source, Path) or source.is_dir():
        return False
    return bool(VIDEO_NAME.search(source.name)) or is_animation(str(source), str(source))


def read(path: Path, options: Columns) -> Table:
    """Return one row for the file, which `expand_clips` turns into its frames."""
    defaults = Columns(image="image")
    return Table(str(path), {"image": [path.name]}, None, path.parent, defaults, path=path)


def expand_clips(table: Table, image: str) -> tuple[Table, NDArray | None]:
    """Give each frame of each video or animation in the `image` column a row of its own.

    Returns the new table and the row that each of its rows came from, or None if nothing changed.
    """
    pictures, stored = table.pictures(image), table.picture_names(image, whole=True)
    names = [p if isinstance(p, str) else n or "" for p, n in zip(pictures, stored, strict=True)]
    # A manifest's PNG and WebP files are not opened here, so that reading one stays quick.
    suffixes = ANIMATION_SUFFIXES if table.format in ("folder", "memory") else (".gif", ".apng")
    clips: dict[int, Any] = {}
    for row, (picture, name) in enumerate(zip(pictures, names, strict=True)):
        if VIDEO_NAME.search(name):
            clips[row] = Video.open(picture, name)
        elif name.lower().endswith(suffixes) and is_animation(picture, name):
            clips[row] = Animation.open(picture, name)
    if not clips:
        return table, None
    counts = np.array([len(clips[row]) if row in clips else 1 for row in range(len(pictures))])
    refuse_many_rows(table.name, int(counts.sum()))
    rows = np.repeat(np.arange(len(counts)), counts)
    numbers = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    frames = Frames()
    for row, picture in enumerate(pictures):
        frames += Frames.of(clips[row], range(counts[row])) if row in clips else [picture]
    files = np.array([os.path.realpath(name) for name in names], object)
    expanded = table.take(rows).with_columns({table.find(image): frames})
    expanded = replace(
        expanded.with_columns({"video_file": files[rows], "video_frame": numbers}),
        origin=Origin(np.array([f"{name} frame" for name in names], object)[rows], numbers),
        format="video",
        other_files=(*expanded.other_files, *(Path(names[row]) for row in clips)),
        frame_column="video_frame",
    )
    return expanded, rows
