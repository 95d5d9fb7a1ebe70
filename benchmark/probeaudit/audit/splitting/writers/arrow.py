"""A split as Parquet files or a Hugging Face DatasetDict, with every column of the source."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from probeaudit.audit.splitting.writers import columns, manifest
from probeaudit.audit.splitting.writers.sets import Run, Sets
from probeaudit.data.readers.common import import_extra
from probeaudit.support.errors import InputError

_BATCH_ROWS = 256
_ROW_GROUP_BYTES = 32 * 2**20


def write_table(file: BinaryIO, sets: Sets, folder: Path) -> None:
    """Write one Parquet table with a `split` column. Paths to pictures count from `folder`."""
    import pyarrow as pa

    if any(run.table.format != "parquet" or run.table.frame_column for run in sets.runs()):
        table = manifest.manifest_columns(sets, folder)
        _write_parquet(file, [pa.table({name: _array(cells) for name, cells in table.items()})])
    else:
        _write_parquet(file, _labelled_batches(sets, folder))


def write_parquet_files(folder: Path, sets: Sets) -> list[str]:
    """Write a file for each set, named as Hugging Face's `load_dataset` expects."""
    data = folder / "data"
    data.mkdir()
    for name, runs in sets.by_set().items():
        batches = (_renamed(batch, run) for run in runs for batch in _batches(run, data))
        with (data / f"{name}-00000-of-00001.parquet").open("wb") as file:
            _write_parquet(file, batches)
    return []


def write_dataset_dict(folder: Path, sets: Sets) -> list[str]:
    datasets = import_extra("datasets", "huggingface", "a DatasetDict back")

    def rows_of(run: Run) -> Any:
        dataset = run.table.details.get("dataset")
        if dataset is None:
            dataset = datasets.Dataset.from_file(str(run.table.path))
        names = columns.carried_names(dataset.column_names, run.parts.split)
        chosen = dataset.with_format(None).select(run.rows, keep_in_memory=True)
        return chosen.rename_columns({old: new for old, new in names.items() if old != new})

    try:
        parts = {
            name: datasets.concatenate_datasets([rows_of(run) for run in runs])
            for name, runs in sets.by_set().items()
        }
    except ValueError as error:
        raise InputError(
            f"the data sets' features differ, so they cannot be mixed: {error}"
        ) from None
    datasets.DatasetDict(parts).save_to_disk(str(folder))
    return []


def _labelled_batches(sets: Sets, folder: Path) -> Iterator[Any]:
    """Yield the sources' rows in their order, with the columns that a manifest adds."""
    import pyarrow as pa

    for source in sets.sources():
        done = start = 0
        for piece in source.table.pieces:
            own = source.rows[(source.rows >= start) & (source.rows < start + piece.length)]
            for batch in _batches(Run("", "", piece, source.parts, own - start), folder):
                names = columns.carried_names(batch.column_names, source.parts.split)
                batch = batch.select(list(names)).rename_columns(list(names.values()))
                span = slice(done, done := done + len(batch))
                added = {
                    columns.SPLIT: source.set_names[span],
                    columns.SOURCE_ROW: source.rows[span],
                }
                if sets.clusters is not None:
                    name = columns.unused_name(columns.CLUSTER, batch.column_names)
                    added[name] = sets.clusters[source.rows[span]]
                for name, cells in added.items():
                    batch = batch.append_column(name, pa.array(cells))
                yield batch.replace_schema_metadata(_metadata(piece.path))
            start += piece.length


def _renamed(batch: Any, run: Run) -> Any:
    names = columns.carried_names(batch.column_names, run.parts.split)
    renamed = batch.rename_columns([names.get(name, name) for name in batch.column_names])
    return renamed.replace_schema_metadata(batch.schema.metadata)


def _metadata(path: Any) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.read_schema(path).metadata


def _batches(run: Run, folder: Path) -> Iterator[Any]:
    """Yield the run's rows from its Parquet file, a few at a time."""
    import pyarrow as pa
    import pyarrow.parquet

    image = run.parts.image and run.table.find(run.parts.image)
    # With a buffer and no read-ahead, a row group is read a page at a time rather than whole.
    with pyarrow.parquet.ParquetFile(run.table.path, buffer_size=2**20, pre_buffer=False) as file:
        start = 0
        size = _BATCH_ROWS if image else 256 * _BATCH_ROWS
        for batch in file.iter_batches(size, use_threads=False):
            first, last = np.searchsorted(run.rows, [start, start + len(batch)])
            rows = run.rows[first:last]
            chosen = pa.Table.from_batches([batch.take(rows - start)])
            start += len(batch)
            if not len(rows):
                continue
            if image and isinstance(run.all_pictures[rows[0]], str):
                chosen = _with_paths(
                    chosen, image, [run.all_pictures[r] for r in rows], run, folder
                )
            yield chosen


def _with_paths(table: Any, column: str, files: list[str], run: Run, folder: Path) -> Any:
    """Return `table` with picture paths that still lead to the files."""
    import pyarrow as pa

    field = table.schema.field(column)
    cells: list[Any]
    if pa.types.is_struct(field.type):  # Hugging Face opens these from the working folder.
        cells = [{"bytes": None, "path": str(Path(file).absolute())} for file in files]
    else:
        cells = columns.rebased_paths(files, run.table.folder, folder)
    return table.set_column(table.column_names.index(column), field, pa.array(cells, field.type))


def _write_parquet(file: BinaryIO, batches: Iterable[Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet

    batches = iter(batches)
    waiting = [next(batches)]
    schema, size = waiting[0].schema, waiting[0].nbytes
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        for batch in batches:
            if size > _ROW_GROUP_BYTES:
                writer.write_table(pa.concat_tables(waiting))
                waiting, size = [], 0
            waiting.append(_conforming(batch, schema))
            size += batch.nbytes
        writer.write_table(pa.concat_tables(waiting))


def _conforming(batch: Any, schema: Any) -> Any:
    import pyarrow as pa

    def features(of: Any) -> Any:
        about = json.loads((of.metadata or {}).get(b"huggingface", "{}"))
        return about.get("info", {}).get("features")

    if set(batch.column_names) == set(schema.names) and features(batch.schema) == features(schema):
        with suppress(pa.ArrowException):
            return batch.select(schema.names).cast(schema)
    raise InputError(
        "the Parquet files differ in their columns or classes, so their rows cannot be mixed. "
        "Write a .csv manifest instead"
    )


def _array(cells: list[Any]) -> Any:
    import pyarrow as pa

    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Values of several types.
        return pa.array([None if cell is None else str(cell) for cell in cells])
