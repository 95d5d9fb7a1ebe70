"""A split as a CSV or TSV manifest that the audit, pandas and a spreadsheet all read safely."""

import csv
import io
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from probeaudit.audit.output.files import refuse_inputs, write_text
from probeaudit.data.reading import Side
from probeaudit.data.table import Columns, Table, normalise_name
from probeaudit.data.text import escape_formula
from probeaudit.support.errors import InputError

SEPARATORS = {".csv": ",", ".tsv": "\t"}
ADDED_COLUMNS = ("split", "source_row")


def separator(path: Path) -> str:
    if path.suffix.lower() not in SEPARATORS:
        raise InputError(f"{path} must end in {' or '.join(SEPARATORS)}")
    return SEPARATORS[path.suffix.lower()]


def write_manifest(path: Path, sides: Mapping[str, Side]) -> None:
    """The source's plain columns, then `split` and `source_row`, in the order of the source."""
    delimiter = separator(path)
    tables = {id(side.table): side.table for side in sides.values()}
    refuse_inputs([path], [table.path for table in tables.values() if table.path])
    header: dict[str, str] = {}
    blocks = []
    for table in tables.values():
        own = {name: side for name, side in sides.items() if side.table is table}
        rows = np.concatenate([side.rows for side in own.values()])
        order = np.argsort(rows)
        names = np.repeat(list(own), [len(side.rows) for side in own.values()])
        block = _cells(table, rows[order], next(iter(own.values())).parts, path)
        block |= dict(zip(ADDED_COLUMNS, map(_texts, (names[order], rows[order])), strict=True))
        # A later source may spell a column in its own way.
        known = {normalise_name(name): name for name in header}
        block = {n if n in header else known.get(normalise_name(n), n): c for n, c in block.items()}
        header |= dict.fromkeys(block, "")
        blocks.append(block)
    columns = [*(name for name in header if name not in ADDED_COLUMNS), *ADDED_COLUMNS]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(escape_formula, columns))
    for block in blocks:
        blank = [""] * len(block["split"])
        writer.writerows(zip(*(block.get(name, blank) for name in columns), strict=True))
    write_text(path, text.getvalue())


def _cells(table: Table, rows: np.ndarray, parts: Columns, path: Path) -> dict[str, list[str]]:
    image = parts.image and table.find(parts.image)
    replaced = {*map(normalise_name, ADDED_COLUMNS), normalise_name(parts.split or "split")}
    block = {}
    for name, column in table.columns.items():
        if name == image:
            pictures = table.pictures(name)
            if all(isinstance(picture, str) for picture in pictures):
                refuse_inputs([path], pictures)
                block[name] = _paths([pictures[row] for row in rows], table.folder, path.parent)
        elif normalise_name(name) not in replaced and getattr(column, "ndim", 1) == 1:
            cells = np.asarray(column, dtype=None if hasattr(column, "__array__") else object)
            if cells.ndim == 1 and len(cells) > rows.max() and np.ndim(cells[0]) == 0:
                block[name] = _texts(cells[rows])
    return block


def _paths(files: Sequence[str], source: Path, target: Path) -> list[str]:
    """Paths that lead to the same files from the `target` folder."""

    @cache
    def moved(folder: str) -> str:
        if Path(folder).is_absolute() and not Path(folder).is_relative_to(source):
            return Path(folder).as_posix()
        relative = Path(os.path.relpath(Path(folder).resolve(), target.resolve())).as_posix()
        # A leading "./" stops a spreadsheet from running a name, and still leads to the file.
        return relative if relative[0].isalnum() or relative[0] == "." else f"./{relative}"

    return [f"{moved(folder)}/{name}" for folder, name in map(os.path.split, files)]


def _texts(cells: np.ndarray) -> list[str]:
    return [
        escape_formula(cell) for cell in (cells if cells.dtype.kind in "Mmf" else cells.tolist())
    ]
