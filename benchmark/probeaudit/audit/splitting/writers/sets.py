"""What every writer is given: the sets of a split, and where their rows came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from probeaudit.data.reading import Side
from probeaudit.data.table import Columns, Table
from probeaudit.data.values import Codes


@dataclass(frozen=True)
class Source:
    """The rows that one table gives to a split, in the table's order, and the set of each."""

    table: Table
    parts: Columns
    table_rows: int
    rows: Codes
    set_names: list[str]


@dataclass(frozen=True)
class Sets:
    sides: Mapping[str, Side]
    roles: Mapping[str, str]
    clusters: Codes | None

    def sources(self) -> list[Source]:
        """Return a `Source` for each table that was read."""
        found = []
        for first in {id(side.table): side for side in self.sides.values()}.values():
            own = {name: s.rows for name, s in self.sides.items() if s.table is first.table}
            rows = np.concatenate(list(own.values()))
            names = np.repeat(list(own), [len(each) for each in own.values()])
            order = np.argsort(rows)
            size = _table_rows(first) or int(rows.max()) + 1
            found.append(Source(first.table, first.parts, size, rows[order], names[order].tolist()))
        return found

    def input_files(self) -> Iterator[str | Path]:
        for source in self.sources():
            if source.table.path:
                yield source.table.path
            if source.parts.image:
                yield from (
                    p for p in source.table.pictures(source.parts.image) if isinstance(p, str)
                )


def _table_rows(side: Side) -> int | None:
    """Return the length of a column that was read, since a file may hold other arrays too."""
    for name in side.parts.names or side.table.columns:
        return len(side.table.columns[side.table.find(name)])
    return None
