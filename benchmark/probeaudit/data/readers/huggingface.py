"""Hugging Face data sets, in memory or saved, and other Arrow tables and files.

The `datasets` library is never imported here: its files are plain Arrow.
"""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.frames import Frames, LocalStore
from probeaudit.data.readers import arrow
from probeaudit.data.readers.common import is_file, read_json, refuse_huge
from probeaudit.data.readers.spool import SpooledFrames
from probeaudit.data.table import Columns, Table, join
from probeaudit.support.errors import InputError


def accepts(source: Any) -> bool:
    if isinstance(source, Path):
        is_saved = (source / "state.json").is_file() and (source / "dataset_info.json").is_file()
        is_saved = is_saved or (source / "dataset_dict.json").is_file()
        return is_saved or is_file(source, (".arrow", ".feather", ".ipc"))
    if isinstance(source, Mapping):
        return bool(source) and all(map(_is_dataset, source.values()))
    return _is_dataset(source) or (type(source).__module__ == "pyarrow.lib" and _is_table(source))


def read(source: Any, options: Columns) -> Table | dict[str, Table]:
    if isinstance(source, Mapping):
        return {str(name): _in_memory(part, f"the {name} set") for name, part in source.items()}
    if not isinstance(source, Path):
        return _in_memory(source, "the data set")
    if not source.is_dir():
        return _arrow_file(source)
    if (index := source / "dataset_dict.json").is_file():
        sets = {name: _saved(source / name) for name in read_json(index)["splits"]}
        return {n: replace(t, other_files=(*t.other_files, index)) for n, t in sets.items()}
    return _saved(source)


def _is_dataset(source: Any) -> bool:
    return all(hasattr(type(source), name) for name in ("with_format", "num_rows", "features"))


def _is_table(source: Any) -> bool:
    return hasattr(source, "schema") and hasattr(source, "num_rows")


class _ColumnFrames(LocalStore):
    """A column of an Arrow table, which is in memory or mapped into it."""

    def __init__(self, column: Any) -> None:
        super().__init__(column.slice(0, 100).nbytes / max(1, min(100, len(column))))
        self._chunks = column.chunks  # A shuffled data set has one for each row.
        self._starts = np.cumsum([0, *map(len, self._chunks)]).tolist()

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        for row in rows:
            chunk = bisect_right(self._starts, row) - 1
            cell = self._chunks[chunk].slice(row - self._starts[chunk], 1)
            yield arrow.fetched(next(arrow.picture_cells(cell)), Path())


def _in_memory(source: Any, name: str) -> Table:
    import pyarrow as pa

    if _is_dataset(source):
        # The Arrow format gives what is stored: it replaces any transform, and decodes nothing.
        whole, schema = source.with_format("arrow")[:], source.features.arrow_schema
    else:
        whole = pa.table(source)
        schema = whole.schema
    frames = {
        column: Frames.of(_ColumnFrames(whole[column]), range(len(whole)), _names(whole[column]))
        for column in arrow.picture_columns(schema, whole.slice(0, 2))
    }
    table = arrow.arrow_table(name, schema, whole, frames, len(whole))
    if _is_dataset(source):
        return replace(table, format="huggingface", details={"dataset": source})
    return table


def _saved(folder: Path) -> Table:
    files = [
        folder / entry["filename"] for entry in read_json(folder / "state.json")["_data_files"]
    ]
    if not files:
        raise InputError(f"{folder} is empty")
    table = join(str(folder), [_arrow_file(file) for file in files])
    return replace(table, other_files=(*files, folder / "state.json", folder / "dataset_info.json"))


def _names(array: Any) -> list[Any] | None:
    import pyarrow as pa

    return arrow.file_names(array) if pa.types.is_struct(array.type) else None


def _open(path: Path) -> Any:
    """Open either Arrow format, on a memory map that lasts as long as its batches do."""
    import pyarrow as pa

    source = pa.memory_map(str(path))
    is_stream = source.read_at(6, 0) != b"ARROW1"
    return pa.ipc.open_stream(source) if is_stream else pa.ipc.open_file(source)


def _all_batches(reader: Any) -> Iterator[Any]:
    if hasattr(reader, "get_batch"):
        return map(reader.get_batch, range(reader.num_record_batches))
    return iter(reader)


def _one_batch(path: Path, column: str, index: int) -> Iterator[Any]:
    yield _open(path).get_batch(index)[column]


@dataclass(frozen=True, eq=False)
class _StreamFrames:
    """One column of an Arrow stream, which is not compressed and so can be read in place."""

    path: Path
    column: str
    portable = True

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        cells = _open(self.path).read_all()[self.column]
        for row in rows:
            yield arrow.fetched(next(arrow.picture_cells(cells.slice(row, 1))), self.path.parent)


def _arrow_file(path: Path) -> Table:
    import pyarrow as pa

    try:
        reader = _open(path)
        schema = reader.schema
        stored: list[str] | None = None
        names: dict[str, list[Any]] = {}
        plain, sizes, size = [], [], 0
        for batch in _all_batches(reader):
            if stored is None and len(batch):
                stored = arrow.picture_columns(schema, batch.slice(0, 2))
            for column in stored or ():
                names.setdefault(column, []).extend(_names(batch[column]) or [None] * len(batch))
            sizes.append(len(batch))
            if len(batch):
                size += sum(map(arrow.unpacked_size, batch.drop_columns(stored).columns))
                refuse_huge(path, size)
                # A copy, so that the pages of the pictures do not stay mapped.
                plain.append(batch.drop_columns(stored).take(np.arange(len(batch))))
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    frames = {}
    for column in stored or ():
        store: Any = _StreamFrames(path.absolute(), column)
        if hasattr(reader, "get_batch"):  # Feather files are compressed, a batch at a time.
            batches = partial(_one_batch, path.absolute(), column)
            store = SpooledFrames(batches, sizes, path.parent, path.stat().st_size)
        frames[column] = Frames.of(store, range(sum(sizes)), names[column])
    columns = pa.Table.from_batches(plain) if plain else schema.empty_table()
    table = arrow.arrow_table(str(path), schema, columns, frames, sum(sizes))
    return replace(table, folder=path.parent, path=path, format="huggingface")
