"""A split as a CSV or TSV manifest that the audit, pandas and a spreadsheet all read safely."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.audit.splitting.writers import columns
from probeaudit.audit.splitting.writers.sets import Sets, Source
from probeaudit.data.table import normalise_name
from probeaudit.data.text import escape_formula

SEPARATORS = {".csv": ",", ".tsv": "\t"}


def manifest_columns(sets: Sets, folder: Path) -> dict[str, list[Any]]:
    """Return the source's plain columns and then ours, with the rows in the source's order.

    Paths to pictures count from `folder`. A missing value is None.
    """
    table: dict[str, list[Any]] = {}
    sources = sets.sources()
    done = 0
    for source in sources:
        own = _plain_columns(source, folder)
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


def _plain_columns(source: Source, folder: Path) -> dict[str, list[Any]]:
    table = source.table
    image = source.parts.image and table.find(source.parts.image)
    found = {}
    for name, column in table.columns.items():
        if name == image:
            pictures = table.pictures(name)
            files = [pictures[row] for row in source.rows]
            if all(isinstance(file, str) for file in files):
                found[name] = columns.rebased_paths(files, table.folder, folder)
        elif _has_one_value_a_row(column, source.table_rows):
            cells = _cells(column, source.rows)
            if not any(isinstance(cell, Mapping | list | tuple | np.ndarray) for cell in cells):
                found[name] = cells
    return found


def _has_one_value_a_row(column: Any, rows: int) -> bool:
    """Return whether a column is of N or N x 1 values, without loading a large array to see."""
    if hasattr(column, "shape"):
        return tuple(column.shape[:1]) == (rows,) and set(column.shape[1:]) <= {1}
    return hasattr(column, "__len__") and not isinstance(column, str) and len(column) == rows


def _cells(column: Any, rows: np.ndarray) -> list[Any]:
    """Return the values of `rows` unchanged. NumPy would round integers beside a null."""
    if hasattr(column, "to_pylist"):  # Arrow
        return _unwrapped(column.take(rows).to_pylist(), is_single=str(column.type) == "float")
    if hasattr(column, "iloc"):  # pandas
        picked = column.iloc[rows]
        return _unwrapped(
            [None if gap else c for c, gap in zip(picked.array, picked.isna(), strict=True)]
        )
    if hasattr(column, "__array__"):
        return list(np.asarray(column).reshape(-1)[rows])
    return _unwrapped([column[row] for row in rows])


def _unwrapped(cells: list[Any], *, is_single: bool = False) -> list[Any]:
    """Return cells with any list of one value opened, and single-precision floats kept short."""
    lists = [cell for cell in cells if isinstance(cell, list | tuple | np.ndarray)]
    if lists and all(len(cell) == 1 for cell in lists):
        return [cell[0] if isinstance(cell, list | tuple | np.ndarray) else cell for cell in cells]
    return [cell if cell is None else np.float32(cell) for cell in cells] if is_single else cells


def _text(cell: Any) -> str:
    if isinstance(cell, float | np.floating | np.datetime64) and np.isnan(cell):
        return ""
    if isinstance(cell, bytes):
        try:
            cell = cell.decode()
        except UnicodeDecodeError:
            cell = cell.hex()
    return escape_formula(cell)
