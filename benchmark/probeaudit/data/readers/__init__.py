"""From whatever the user has to `Data`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.dataset import Data, Origin
from probeaudit.data.readers import arrays, minari_sets
from probeaudit.data.readers.delimited import read_delimited
from probeaudit.data.readers.folders import IMAGE_NAME, read_folder
from probeaudit.data.readers.table import Columns, Table
from probeaudit.data.spelling import shown, spelling
from probeaudit.data.values import Codes, encode
from probeaudit.support.errors import InputError, unknown_name

MAX_SETS = 100
_TRAIN_VALUES = ("train", "training")
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt")
_FILE_READERS = {
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".h5": arrays.read_hdf5,
    ".hdf5": arrays.read_hdf5,
    ".parquet": arrays.read_parquet,
    ".pq": arrays.read_parquet,
}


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
    table = _open(source, columns)
    parts = table.parts(columns)
    data = table.to_data(parts)
    return Side(data, table, parts, np.arange(len(data)))


def read_sides(
    train: Any, tests: Any, columns: Columns, train_value: Any = None
) -> dict[str, Side]:
    """The training set, then each held-out set, by name."""
    if (tests is None) == (columns.split is None):
        raise InputError("give either test sets, or one table and the name of its split column")
    if columns.split is not None:
        sides = _by_split(read_side(train, columns), columns.split, train_value)
    else:
        sources = {"train": train} | _name_tests(tests)
        sides = {name: read_side(source, columns) for name, source in sources.items()}
    return {name: _without_blank_labels(side) for name, side in sides.items()}


def _refuse_choices(data: Data, columns: Columns) -> None:
    """A column that is named for the other sets must not go unchecked in this one."""
    single = {"images": columns.image, "time": columns.time, "embeddings": columns.embedding}
    missing = [name for field, name in single.items() if name and field not in data.fields]
    missing += [name for name in columns.keys if name not in data.keys]
    missing += [name for name in columns.groups if name not in data.groups]
    if missing or columns.split:
        name = missing[0] if missing else columns.split
        raise InputError(f"the column {name!r} cannot be chosen from a Data: it is {data}")


def _open(source: Any, columns: Columns) -> Table:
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
    except Exception as error:  # Each format's library has its own exceptions for a damaged file.
        raise InputError(f"cannot read {path}: {error}") from error
    known = ", ".join([*_TEXT_SUFFIXES, *_FILE_READERS])
    raise InputError(f"cannot read {path}: give a folder, or a file that ends in one of {known}")


def _name_tests(tests: Any) -> dict[str, Any]:
    if isinstance(tests, Mapping):
        named = {str(name): source for name, source in tests.items()}
    elif isinstance(tests, str | os.PathLike):
        named = _name_paths([Path(tests)])
    elif isinstance(tests, list | tuple) and all(map(_is_data_path, tests)):
        named = _name_paths([Path(test) for test in tests])
    elif isinstance(tests, list | tuple) and any(isinstance(test, Data) for test in tests):
        raise InputError("give several test sets as a mapping from their names")
    else:
        named = {"test": tests}
    if not named:
        raise InputError("the test side is empty")
    if "train" in named:
        raise InputError("a test set cannot be named 'train'")
    return named


def _is_data_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and not IMAGE_NAME.search(os.fspath(source))


def _name_paths(paths: Sequence[Path]) -> dict[str, Path]:
    """Short names where they differ, or else the paths as given."""
    names = [path.absolute().name if path.is_dir() else path.stem for path in paths]
    if len({*names, "train"}) <= len(names):
        names = [f"./{path}" if str(path) == "train" else str(path) for path in paths]
    return dict(zip(names, paths, strict=True))


def _by_split(whole: Side, column: str, train_value: Any) -> dict[str, Side]:
    table, cells = whole.table, whole.table.column(column)
    if not len(whole.data):
        raise InputError(f"{table.name} is empty")
    if cells.shape != whole.rows.shape:
        raise InputError(f"{table.name}: column {column!r} needs one value for each row")
    codes = encode([cells], "split", lambda row: f"the split at {whole.data.place(row)}")
    first = np.sort(np.unique(codes, return_index=True)[1])
    if len(first) > MAX_SETS:
        raise InputError(f"the split column {column!r} has over {MAX_SETS} values. Is it a group?")
    names = {shown(cells[row]): codes[row] for row in first}
    wanted = _TRAIN_VALUES if train_value is None else [spelling(train_value).casefold()]
    train = [name for name in names if spelling(name).casefold() in wanted]
    if len(names) == max(1, len(train)):
        raise InputError(f"the split column {column!r} has only one value, {next(iter(names))!r}")
    if not train:
        if train_value is not None:
            raise InputError(unknown_name("split value", str(train_value), names))
        raise InputError(
            f"the split column {column!r} has no value 'train', only {', '.join(names)}. "
            "Name the training value with --train-value"
        )
    rows = {train[0]: np.flatnonzero(np.isin(codes, [names[name] for name in train]))}
    rows |= {name: np.flatnonzero(codes == names[name]) for name in names if name not in train}
    return {name: whole.part(own) for name, own in rows.items()}


def _without_blank_labels(side: Side) -> Side:
    """A set whose labels are all withheld is unlabelled. One blank among labels is an error."""
    labels = side.data.labels
    if labels is None or not len(labels) or any(map(spelling, labels)):
        return side
    data = side.data.take(slice(None))
    data.labels = None
    return replace(side, data=data)
