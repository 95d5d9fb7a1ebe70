"""Reading an earlier split, and finding its rows in today's data."""

import os
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from probeaudit.audit.splitting.result import Split
from probeaudit.audit.splitting.writers import MANIFEST, columns
from probeaudit.audit.splitting.writers.manifest import plain_cells
from probeaudit.data.reading import Side
from probeaudit.data.sets import read_sides
from probeaudit.data.sources import open_set
from probeaudit.data.table import Columns, normalise_name
from probeaudit.data.text import canonical
from probeaudit.data.values import Codes
from probeaudit.support.errors import InputError

_ADDED = (columns.SPLIT, columns.SOURCE_ROW, columns.CLUSTER)


@dataclass(frozen=True)
class OldSplit:
    """An earlier split, set against today's data.

    Attributes:
        sides: its sets.
        found: for each set, where each of its rows is in today's data, or -1.
        is_whole: whether it holds all that the audit compares. A manifest holds no arrays.
        is_addition: whether today's data is only what has come since.
        matched_by: what its rows were recognised by.
    """

    sides: dict[str, Side]
    found: dict[str, Codes]
    is_whole: bool
    is_addition: bool
    matched_by: str


def read_old_split(old: Any, today: Side, options: Columns) -> OldSplit:
    sides = dict(old.sides) if isinstance(old, Split) else _read(old, today, options)
    is_whole = all(_has_fields(side, today) for side in sides.values())
    if is_whole and today.data.images is not None:
        found, by = _by_picture(list(sides.values()), today)
    elif today.data.keys:
        found, by = _paired(_keys(sides.values()), _keys([today])), "key"
    else:
        found, by = _by_values(list(sides.values()), today, is_whole)
    is_addition = bool(np.mean(found >= 0) < 0.5)
    if is_addition and not is_whole:
        raise InputError(
            "most rows of the old split are not in the data, and it does not hold their pictures "
            "or embeddings. Give the old and the new rows together"
        )
    ends = np.cumsum([len(side.rows) for side in sides.values()])
    by_set = dict(zip(sides, np.split(found, ends[:-1]), strict=True))
    return OldSplit(sides, by_set, is_whole, is_addition, by)


def _has_fields(old: Side, today: Side) -> bool:
    return set(old.data.fields) - {"labels"} == set(today.data.fields) - {"labels"}


def _read(old: Any, today: Side, options: Columns) -> dict[str, Side]:
    """Read a data root like today's data, or else a table with a `split` column."""
    is_folder = isinstance(old, str | os.PathLike) and Path(old).is_dir()
    if is_folder and not (Path(old) / MANIFEST).is_file():
        return read_sides(old, None, replace(options, image_root=None))
    if is_folder:
        try:
            sides = read_sides(old, None, replace(options, image_root=None))
            if all(_has_fields(side, today) for side in sides.values()):
                return sides
        except InputError:
            pass  # Row numbers, or links to pictures that have gone: its manifest says as much.
        old = Path(old) / MANIFEST
    table = open_set(old, Columns())
    parts = today.parts
    image, label, time, embedding = (
        name if name and table.has(name) else None
        for name in (parts.image, parts.label, parts.time, parts.embedding)
    )
    keys, groups = list(today.data.keys), [g for g in today.data.groups if table.has(g)]
    if not (image or time or embedding or keys or groups):
        keys = [columns.SOURCE_ROW]
    named = Columns(image, label, keys, groups, time, embedding, columns.SPLIT)
    return read_sides(table, None, named)


def _paired(old: Sequence[Hashable], today: Sequence[Hashable]) -> Codes:
    """Return, for each of `old`, a position in `today` with the same value, each used once."""
    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for row, value in enumerate(today):
        places[value].append(row)
    return np.array([places[value].popleft() if places[value] else -1 for value in old], np.intp)


def _by_picture(sides: list[Side], today: Side) -> tuple[Codes, str]:
    old = [picture for side in sides for picture in side.data.images or ()]
    new = today.data.images or []
    paths = (
        [os.path.realpath(p) if isinstance(p, str) else object() for p in side]
        for side in (old, new)
    )
    found = _paired(*paths)
    # Pictures that have moved, or that have no file of their own, are known by their contents.
    lost = [row for row in np.flatnonzero(found < 0) if is_present(old[row])]
    free = np.setdiff1d(np.arange(len(new)), found)
    if not lost or not len(free):
        return found, "file"
    again = _paired(_digests([old[row] for row in lost]), _digests([new[row] for row in free]))
    completed = found.copy()
    completed[lost] = np.where(again >= 0, free[again], -1)
    if 2 * np.count_nonzero(completed >= 0) < len(old):  # Then these are new copies of old rows.
        return found, "file"
    return completed, "picture"


def is_present(picture: Any) -> bool:
    return not isinstance(picture, str) or Path(picture).is_file()


def _digests(pictures: list[Any]) -> list[bytes]:
    from probeaudit.data.pictures import decode, fetch

    contents = (p if isinstance(p, bytes) else decode(p).tobytes() for p in fetch(pictures))
    return [xxhash.xxh3_128_digest(each) for each in contents]


def _keys(sides: Iterable[Side]) -> list[Hashable]:
    return [row for side in sides for row in _rows(list(side.data.keys.values()), len(side.rows))]


def _rows(cells: list[Any], count: int) -> list[Hashable]:
    """Return each row's values in these columns, in the form that every file type agrees on."""
    return [
        tuple(canonical(value) for column in cells for value in np.ravel(column[row : row + 1]))
        for row in range(count)
    ]


def _by_values(sides: list[Side], today: Side, is_whole: bool) -> tuple[Codes, str]:
    """Match rows by all the columns that both have, or where those say too little, by position."""
    shared = [
        name
        for name in today.table.columns
        if normalise_name(name) not in map(normalise_name, _ADDED)
        and all(side.table.has(name) for side in sides)
        and plain_cells(today.table, name) is not None
    ]

    def values(side: Side) -> list[Hashable]:
        cells = [side.table.column(name)[side.rows] for name in shared]
        if is_whole and side.data.embeddings is not None:
            cells.append(side.data.embeddings)
        return _rows(cells, len(side.rows))

    old, new = [row for side in sides for row in values(side)], values(today)
    if is_whole or (len(set(old)) == len(old) and len(set(new)) == len(new)):
        return _paired(old, new), "their values"
    found = np.concatenate([_positions(side) for side in sides])
    if found.max() >= len(new) or any(own != new[row] for own, row in zip(old, found, strict=True)):
        raise InputError(
            "the old split's rows are no longer at their positions, and no column tells them "
            "apart. Add new rows only at the end, or name a key"
        )
    return found, "position, so new rows must come after them"


def _positions(side: Side) -> Codes:
    if side.table.has(columns.SOURCE_ROW):
        return side.table.column(columns.SOURCE_ROW)[side.rows].astype(np.intp)
    return side.rows
