"""One reader for each format, and the choice among them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.dataset import Origin
from probeaudit.data.readers import arrays, minari_sets
from probeaudit.data.readers.delimited import read_delimited
from probeaudit.data.readers.folders import read_folder
from probeaudit.data.table import Columns, Table
from probeaudit.support.errors import InputError

_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_FILE_READERS = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".h5": arrays.read_hdf5,
    ".hdf5": arrays.read_hdf5,
    ".parquet": arrays.read_parquet,
    ".pq": arrays.read_parquet,
}


def open_table(source: Any, columns: Columns) -> Table:
    if isinstance(source, str | os.PathLike):
        return replace(_open_path(Path(source), columns), path=Path(source))
    if hasattr(source, "iterate_episodes"):
        return minari_sets.read_minari(source)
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
        return arrays.array_table("the array", np.asarray(source))
    if isinstance(source, Sequence) or np.ndim(source) == 1:
        return Table("the list", {"image": source}, defaults=Columns(image="image"))
    raise InputError(f"cannot read data from a {type(source).__name__}. Pass a Data")


def _open_path(path: Path, columns: Columns) -> Table:
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            minari = minari_sets.data_folder(path)
            return minari_sets.read_minari_folder(minari) if minari else read_folder(path)
        if not path.exists():
            raise InputError(f"{path} does not exist")
        if suffix in _TEXT_SUFFIXES:
            return read_delimited(path, columns.names)
        if suffix in _FILE_READERS:
            return _FILE_READERS[suffix](path)
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8") from None
    except Exception as error:  # Each format's library has its own exceptions for a damaged file.
        raise InputError(f"cannot read {path}: {error}") from error
    known = ", ".join([*_TEXT_SUFFIXES, *_FILE_READERS])
    raise InputError(f"cannot read {path}: give a folder, or a file that ends in one of {known}")
