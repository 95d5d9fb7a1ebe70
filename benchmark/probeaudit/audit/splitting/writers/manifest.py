"""A split as a CSV or TSV manifest that the audit, pandas and a spreadsheet all read safely."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.audit.splitting.writers import columns
from probeaudit.audit.splitting.writers.sets import Sets
from probeaudit.data.frames import holds_frames
from probeaudit.data.table import Columns, Table, normalise_name
from probeaudit.data.text import escape_formula
from probeaudit.data.values import Codes
from probeaudit.support.errors import InputError

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def manifest_columns(sets: Sets, folder: Path) -> dict[str, list[Any]]:
    """Return the source's plain columns and then ours, with the rows in the source's order.

    Paths to pictures count from `folder`. A missing value is None.
    """
    table: dict[str, list[Any]] = {}
    sources = sets.sources()
    done = 0
    for source in sources:
        own = plain_columns(source.table, source.parts, source.rows, folder)
        # A later source may spell a column in its own way.
        known = {normalise_name(name): name for name in table if name not in own}
        own = {known.get(normalise_name(name), name): cells for name, cells in own.items()}
        for name in dict.fromkeys([*table, *own]):
            table.setdefault(name, [None] * done).extend(own.get(name, [None] * len(source.rows)))
        done += len(source.rows)
    names = columns.carried_names(table, sources[0].parts.split)
    table = {new: table[old] for old, new in names.items()}
    rows = np.concatenate([source.rows for source in sources])
    table[columns.SPLIT] = [name for source in sources for name in source.set_names]
    table[columns.SOURCE_ROW] = rows.tolist()
    if sets.clusters is not None:
        table[columns.unused_name(columns.CLUSTER, table)] = sets.clusters[rows].tolist()
    return table


def as_text(table: Mapping[str, list[Any]], separator: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerow(map(escape_formula, table))
    writer.writerows(zip(*(map(_text, cells) for cells in table.values()), strict=True))
    return text.getvalue()


def plain_columns(table: Table, parts: Columns, rows: Codes, folder: Path) -> dict[str, list[Any]]:
    """Return `rows` of each column that has one plain value a row, and the pictures' paths."""
    image = parts.image and table.find(parts.image)
    found = {}
    for name in table.columns:
        if name == image:
            pictures = table.pictures(name)
            files = [pictures[row] for row in rows]
            if all(isinstance(file, str) for file in files):
                found[name] = columns.rebased_paths(files, table.folder, folder)
            elif any(names := table.picture_names(name, whole=True)):
                # No file can be opened by these, but a person can find the picture.
                found[columns.unused_name(f"{name}_name", table.columns)] = [names[r] for r in rows]
        elif (cells := plain_cells(table, name)) is not None:
            # NumPy's own floats and times print at their own precision.
            found[name] = list(cells[rows]) if cells.dtype.kind in "fmM" else cells[rows].tolist()
    return found


def plain_cells(table: Table, name: str) -> NDArray | None:
    """Return a column of N or N x 1 values as N values, and None for any other."""
    column = table.columns[name]
    if holds_frames(column) or set(getattr(column, "shape", ())[1:]) - {1}:
        return None  # Known without loading it.
    try:
        cells = table.column(name)
    except InputError:  # Lists of several lengths.
        return None
    if cells.size != len(cells):
        return None
    nested = Mapping | list | tuple | np.ndarray
    if cells.dtype == object and any(isinstance(cell, nested) for cell in cells.flat):
        return None
    return cells.ravel()


def _text(cell: Any) -> str:
    if type(cell) is int or (type(cell) is str and cell[:1].isalnum()):  # Nearly every cell.
        return str(cell)
    if isinstance(cell, float | np.floating | np.datetime64 | np.timedelta64) and np.isnan(cell):
        return ""
    if isinstance(cell, bytes):
        try:
            cell = cell.decode()
        except UnicodeDecodeError:
            cell = cell.hex()
    return escape_formula(cell)
