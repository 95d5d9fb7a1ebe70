"""The limits and small helpers that readers share."""

import importlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from probeaudit.data.columns import objects
from probeaudit.data.layout import is_annotation
from probeaudit.data.table import Origin
from probeaudit.support.errors import InputError

MAX_ARRAY_BYTES = 8 * 2**30
MAX_TEXT_BYTES = 2 * 2**30
MAX_ROWS = 50_000_000


def is_file(source: Any, suffixes: Collection[str]) -> bool:
    """Return whether `source` is the path of a file whose name ends in one of `suffixes`."""
    if not isinstance(source, Path):
        return False
    return source.name.lower().endswith(tuple(suffixes)) and not source.is_dir()


def import_extra(module: str, extra: str, source: Any) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise InputError(
            f"reading {source} needs {module}. Install probeaudit with its [{extra}] extra"
        ) from None


def read_text(path: Path) -> str:
    refuse_long_text(path)
    with naming(path):
        return path.read_text(encoding="utf-8-sig")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def columns_of(records: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Return records as columns, with None where a record lacks a field."""
    names = dict.fromkeys(name for record in records for name in record)
    return {name: objects([record.get(name) for record in records]) for name in names}


def choose_camera(names: Iterable[str]) -> tuple[str | None, tuple[str, ...]]:
    """Return the picture column to audit, and a note if another could have been chosen."""
    inputs = [name for name in names if not is_annotation(name) and "next_obs" not in name]
    chosen = next((name for name in inputs if name in ("image", "img")), next(iter(inputs), None))
    others = ", ".join(name for name in inputs if name != chosen)
    if not others:
        return chosen, ()
    return chosen, (f"the pictures are those of {chosen}. With --image, choose from: {others}",)


def row_origin(name: Any, rows: int) -> Origin:
    refuse_many_rows(name, rows)
    return Origin(f"{name} row", np.arange(rows))


def refuse_many_rows(name: Any, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} is too large: {rows:,} rows is over the limit of {MAX_ROWS:,}")


def refuse_long_text(path: Path) -> None:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(f"{path} is too large: it is over {MAX_TEXT_BYTES // 2**30} GiB")


def refuse_huge(what: Any, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} is too large: it unpacks to over {MAX_ARRAY_BYTES // 2**30} GiB. "
            "Only frames, in .npy, HDF5 and Parquet files, are read a few at a time"
        )


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Turn a failure to read a file into an `InputError` that names the file."""
    try:
        yield
    except Exception as error:  # Each format's library has its own exceptions for a damaged file.
        if isinstance(error, InputError) or not isinstance(source, Path):
            raise
        if isinstance(error, UnicodeDecodeError):
            raise InputError(f"{source} is not UTF-8 text. Save it as UTF-8") from None
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        raise InputError(f"cannot read {source}: {cause[:500]}") from error
