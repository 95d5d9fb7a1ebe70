"""CSV and TSV manifests, as programs and spreadsheets save them. Every cell stays text."""

import csv
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np

from probeaudit.data.dataset import Origin
from probeaudit.data.table import Table, normalise_name
from probeaudit.support.errors import InputError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50
MAX_BYTES = 2 * 2**30
_BLOCK = 512  # Few enough row lists alive at once to keep the garbage collector idle.


def read_delimited(path: Path, wanted: Sequence[str]) -> Table:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large: it is over {MAX_BYTES // 2**30} GiB")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            separator, header_line = _find_header(list(islice(file, HEADER_WITHIN)), wanted)
            file.seek(0)
            rows = _rows(file, separator, header_line, path)
            header = [name.strip() for name in next(rows, (0, []))[1]]
            if not header:
                raise InputError(f"{path} is empty")
            lines, cells = _columns(rows, header, path)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8") from None
    columns: dict[str, np.ndarray] = {}
    for index, (name, column) in enumerate(zip(header, cells, strict=True)):
        if name in columns and normalise_name(name) in map(normalise_name, wanted):
            raise InputError(f"{path} has more than one column named {name!r}")
        if name or any(column):
            unique = name if name and name not in columns else f"{name} (column {index + 1})"
            columns[unique.strip()] = np.array(column, dtype=object)
    return Table(str(path), columns, Origin(f"{path} line", np.array(lines)), path.parent)


def _find_header(lines: Sequence[str], wanted: Sequence[str]) -> tuple[str, int]:
    """The separator and line that name the most wanted columns. Titles above name none."""
    names = set(map(normalise_name, wanted))
    best, best_score = (",", 0), (0, 0)
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            split = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
            cells = {normalise_name(cell) for cell in next(split, [])} - {""}
            score = (len(names & cells), len(cells))
            if score > best_score and (
                score[0] > best_score[0] or not score[0] or index == best[1]
            ):
                best, best_score = (separator, index), score
    return best


def _rows(file: TextIO, separator: str, skip: int, path: Path) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with its line number."""
    lines = islice(file, skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if "".join(row).strip():
                yield skip + reader.line_num, row
    except csv.Error as error:
        where = f"{path} line {skip + reader.line_num}"
        raise InputError(f"{where} is not valid CSV: {error}. Check its quotes") from None


def _columns(
    rows: Iterator[tuple[int, list[str]]], header: list[str], path: Path
) -> tuple[list[int], list[list[str]]]:
    width = len(header)
    lines: list[int] = []
    columns: list[list[str]] = [[] for _ in header]
    while block := list(islice(rows, _BLOCK)):
        kept = []
        for line, row in block:
            if len(row) != width:
                if "".join(row[width:]).strip():
                    raise InputError(f"{path} line {line} has {len(row)} cells, not {width}")
                row = (row + [""] * width)[:width]
            if row != header:  # Files joined end to end repeat it.
                lines.append(line)
                kept.append(row)
        for column, cells in zip(columns, zip(*kept, strict=True), strict=False):
            column.extend(cells)
    return lines, columns
