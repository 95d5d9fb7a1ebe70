"""Parquet files. Pictures stay on disk until they are needed."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from probeaudit.data.frames import Frames
from probeaudit.data.readers import arrow
from probeaudit.data.readers.common import is_file, refuse_huge, refuse_many_rows
from probeaudit.data.readers.spool import SpooledFrames
from probeaudit.data.table import Columns, Table

_BATCH_ROWS = 32
_VALUE_BYTES = {"BOOLEAN": 1, "INT64": 8, "DOUBLE": 8, "INT96": 12}


def accepts(source: Any) -> bool:
    return is_file(source, (".parquet", ".pq"))


def read(path: Path, options: Columns) -> Table:
    import pyarrow as pa

    with _open(path) as file:
        about, schema = file.metadata, file.schema_arrow
        refuse_many_rows(path, about.num_rows)
        candidates = [field.name for field in schema if arrow.may_hold_pictures(field.type)]
        stored = []
        if candidates and about.num_rows:
            refuse_huge(path, _packed_size(file, candidates) // about.num_rows)
            first_rows = next(file.iter_batches(2, columns=candidates, use_threads=False))
            stored = arrow.picture_columns(schema, first_rows)
        sizes = [about.row_group(group).num_rows for group in range(about.num_row_groups)]
        frames = {}
        for name in stored:
            batches = partial(_batches, path.absolute(), name)
            store = SpooledFrames(batches, sizes, path.parent, _packed_size(file, [name]))
            names = None
            if pa.types.is_struct(schema.field(name).type):
                names = arrow.file_names(file.read([f"{name}.path"])[name])
            frames[name] = Frames.of(store, range(about.num_rows), names)
        plain = _read_plain(path, file, [name for name in schema.names if name not in stored])
    table = arrow.arrow_table(str(path), schema, plain, frames, about.num_rows)
    return replace(table, folder=path.parent, path=path, format="parquet")


def _open(path: Path, **options: Any) -> Any:
    import pyarrow.parquet

    # With a buffer and no read-ahead, a row group is read a page at a time rather than whole.
    return pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False, **options)


def _batches(path: Path, name: str, group: int) -> Iterator[Any]:
    with _open(path) as file:
        for batch in file.iter_batches(_BATCH_ROWS, [group], [name], use_threads=False):
            yield batch[name]


def _leaves(file: Any, names: list[str]) -> list[int]:
    """Return the positions of the Parquet columns that make up the named Arrow columns."""
    wanted = set(names)
    return [index for index, parts in enumerate(file.reader.column_paths) if parts[0] in wanted]


def _packed_size(file: Any, names: list[str]) -> int:
    """Return the least that the columns unpack to. Repeated values take no room in the file."""
    total, leaves = 0, _leaves(file, names)
    for group in map(file.metadata.row_group, range(file.metadata.num_row_groups)):
        for index in leaves:
            chunk = group.column(index)
            width = max(file.schema.column(index).length, _VALUE_BYTES.get(chunk.physical_type, 4))
            total += max(chunk.total_uncompressed_size, chunk.num_values * width)
    return total


def _read_plain(path: Path, file: Any, names: list[str]) -> Any:
    refuse_huge(path, _packed_size(file, names))
    # A long string that every row repeats is stored once, so measure it before it is repeated.
    leaves = [file.schema.column(index) for index in _leaves(file, names)]
    strings = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    with _open(path, read_dictionary=strings) as packed:
        batches = packed.iter_batches(2**20, columns=strings) if strings else ()
        size = sum(arrow.unpacked_size(column) for batch in batches for column in batch.columns)
    refuse_huge(path, size)
    return file.read(names)
