"""What every writer is given: the sets of a split, and where their rows came from."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.audit.splitting.writers.columns import unused_name
from probeaudit.data.reading import Side
from probeaudit.data.table import Columns, Table
from probeaudit.data.values import Codes

MANIFEST_STEM = "manifest"


@dataclass(frozen=True)
class Source:
    """The rows that one table gives to a split, in the table's order, and the set of each."""

    table: Table
    parts: Columns
    rows: Codes
    set_names: list[str]


@dataclass(frozen=True)
class Run:
    """The rows that one file or folder gives to one set. `set` is safe as a file name."""

    set: str
    role: str
    table: Table
    parts: Columns
    rows: Codes

    @cached_property
    def all_pictures(self) -> list[Any]:
        return self.table.pictures(self.parts.image) if self.parts.image else []

    def pictures(self) -> list[Any]:
        return [self.all_pictures[row] for row in self.rows]

    def picture_names(self) -> list[str]:
        """Return each picture's path within its old set."""
        names = self.table.picture_names(str(self.parts.image))
        return [str(names[row]) for row in self.rows]


@dataclass(frozen=True)
class Sets:
    sides: Mapping[str, Side]
    roles: Mapping[str, str]
    clusters: Codes | None

    @cached_property
    def file_names(self) -> dict[str, str]:
        """Return a name for each set that is safe in a path, and as a Hugging Face split."""
        names: dict[str, str] = {}
        for name in self.sides:
            safe = re.sub(r"\W+", "_", name).strip("_") or "set"
            names[name] = unused_name(safe, [*names.values(), MANIFEST_STEM])
        return names

    def named(self, role: str) -> list[str]:
        """Return the file names of the sets that have a role."""
        return [safe for name, safe in self.file_names.items() if self.roles[name] == role]

    def sources(self) -> list[Source]:
        """Return a `Source` for each table that was read."""
        found = []
        for first in {id(side.table): side for side in self.sides.values()}.values():
            own = {name: s.rows for name, s in self.sides.items() if s.table is first.table}
            rows = np.concatenate(list(own.values()))
            names = np.repeat(list(own), [len(each) for each in own.values()])
            order = np.argsort(rows)
            found.append(Source(first.table, first.parts, rows[order], names[order].tolist()))
        return found

    def runs(self) -> list[Run]:
        """Return the runs of each set in turn."""
        found = []
        for name, side in self.sides.items():
            start, ordered = 0, np.sort(side.rows)
            for piece in side.table.pieces:
                first, last = np.searchsorted(ordered, [start, start + piece.length])
                if last > first:
                    rows = ordered[first:last] - start
                    found.append(
                        Run(self.file_names[name], self.roles[name], piece, side.parts, rows)
                    )
                start += piece.length
        return found

    def by_set(self) -> dict[str, list[Run]]:
        return {name: list(own) for name, own in groupby(self.runs(), lambda run: run.set)}

    def input_files(self) -> Iterator[str | Path]:
        for source in self.sources():
            yield from source.table.files()
            if source.parts.image:
                pictures = source.table.pictures(source.parts.image)
                yield from (picture for picture in pictures if isinstance(picture, str))
