"""Read one source into `Data`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.dataset import Data
from probeaudit.data.readers import open_table
from probeaudit.data.table import Columns, Table
from probeaudit.data.values import Codes
from probeaudit.support.errors import InputError


@dataclass(frozen=True)
class Side:
    """A set's data, and the `parts` and `rows` of the `table` that it came from."""

    data: Data
    table: Table
    parts: Columns
    rows: Codes

    def part(self, rows: NDArray) -> "Side":
        return replace(self, data=self.data.take(rows), rows=self.rows[rows])


def read(source: Any, **columns: Any) -> Data:
    """Read a folder of images, a file, a DataFrame, an array or a Minari data set.

    `image`, `label`, `time` and `embedding` each name a column; `key` and `group` one or several.
    """
    return read_side(source, Columns(**columns)).data


def read_side(source: Any, columns: Columns) -> Side:
    if isinstance(source, Data):
        _refuse_choices(source, columns)
        parts = Columns(image=None if source.images is None else "image")
        return Side(source, Table.of(source), parts, np.arange(len(source)))
    table = open_table(source, columns)
    parts = table.parts(columns)
    data = table.to_data(parts)
    return Side(data, table, parts, np.arange(len(data)))


def _refuse_choices(data: Data, columns: Columns) -> None:
    """A column that is named for the other sets must not go unchecked in this one."""
    single = {"images": columns.image, "time": columns.time, "embeddings": columns.embedding}
    missing = [name for field, name in single.items() if name and field not in data.fields]
    missing += [name for name in columns.keys if name not in data.keys]
    missing += [name for name in columns.groups if name not in data.groups]
    if missing or columns.split:
        name = missing[0] if missing else columns.split
        raise InputError(f"the column {name!r} cannot be chosen from a Data: it is {data}")
