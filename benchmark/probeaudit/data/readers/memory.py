"""Data in memory: a DataFrame, a mapping of columns, an array or a list of pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.readers.arrays import bare_array
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError


def accepts(source: Any) -> bool:
    if isinstance(source, Path | bytes):
        return False
    return isinstance(source, Mapping | Sequence) or hasattr(source, "__array__")


def read(source: Any, options: Columns) -> Table:
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        if source.columns.has_duplicates:
            raise InputError("the DataFrame has two columns with the same name")
        cells = {str(name): column for name, column in source.items()}
        return Table("the DataFrame", cells, Origin("index", source.index.to_numpy()))
    if isinstance(source, Mapping):
        return Table("the table", source)
    if isinstance(source, np.ndarray) and source.dtype.names:
        return Table("the array", {name: source[name] for name in source.dtype.names})
    if hasattr(source, "__array__") and np.ndim(source) and np.asarray(source).dtype.kind in "biuf":
        return bare_array("the array", np.asarray(source))
    if isinstance(source, Sequence) or np.ndim(source) == 1:
        return Table("the list", {"image": source}, defaults=Columns(image="image"))
    raise InputError(f"cannot read data from a {type(source).__name__}. Pass a Data")
