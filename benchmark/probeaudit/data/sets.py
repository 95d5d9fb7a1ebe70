"""Find the training set and the held-out sets in what the user gave."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.dataset import Data
from probeaudit.data.readers.folders import IMAGE_NAME
from probeaudit.data.reading import Side, read_side
from probeaudit.data.roles import own_names, refuse_slips, role_in_name, words
from probeaudit.data.table import Columns
from probeaudit.data.text import canonical, display
from probeaudit.data.values import encode
from probeaudit.support.errors import InputError, unknown_name

MAX_SETS = 100
_TRAIN_VALUES = ("train", "training")


def read_sides(
    train: Any, tests: Any, columns: Columns, train_value: Any = None
) -> dict[str, Side]:
    """The training set (or the first fold), then each held-out set, by name."""
    if (tests is None) == (columns.split is None):
        raise InputError("give either test sets, or one table and the name of its split column")
    if columns.split is not None:
        sides = _by_split(read_side(train, columns), columns.split, train_value)
    else:
        sides = {name: read_side(source, columns) for name, source in _named(train, tests).items()}
    return {name: _without_blank_labels(side) for name, side in sides.items()}


def read_fitted(source: Any, columns: Columns) -> Data:
    """The rows that a scaler or model saw. Only the columns that identify a row are read."""
    if isinstance(source, Data):
        return source
    return read_side(source, replace(columns, label=None, group=(), time=None, split=None)).data


def _named(train: Any, tests: Any) -> dict[str, Any]:
    if isinstance(tests, str | os.PathLike):
        return _named_paths(train, [Path(tests)])
    if isinstance(tests, list | tuple) and tests and all(map(_is_data_path, tests)):
        return _named_paths(train, [Path(test) for test in tests])
    if isinstance(tests, list | tuple) and any(isinstance(test, Data) for test in tests):
        raise InputError("give several test sets as a mapping from their names")
    if isinstance(tests, Mapping | list | tuple) and not tests:
        raise InputError("the test side is empty")
    if not isinstance(tests, Mapping):
        return {"train": train, "test": tests}
    if "train" in tests:
        raise InputError("a test set cannot be named 'train'")
    return {"train": train} | {str(name): source for name, source in tests.items()}


def _is_data_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and not IMAGE_NAME.search(os.fspath(source))


def _named_paths(train: Any, paths: Sequence[Path]) -> dict[str, Any]:
    """Each set by its own name where those differ, or else by its path as given."""
    if _is_data_path(train):
        first, *names = own_names([Path(train), *paths])
    else:
        first, names = "train", own_names(paths)
    if role_in_name(first) != "fold" or "fold" not in map(role_in_name, names) or first in names:
        first = "train"
    named = {first: train}
    for name, path in zip(names, paths, strict=True):
        if name == first or names.count(name) > 1:
            name = f"./{path}" if str(path) == first else str(path)
        named[name] = path
    return named


def _by_split(whole: Side, column: str, train_value: Any) -> dict[str, Side]:
    table, cells = whole.table, whole.table.column(column)
    if not len(whole.data):
        raise InputError(f"{table.name} is empty")
    if cells.size != len(whole.rows):
        raise InputError(f"{table.name}: column {column!r} needs one value for each row")
    cells = cells.ravel()
    codes = encode([cells], "split", lambda row: f"the split at {whole.data.place(row)}")
    first = np.sort(np.unique(codes, return_index=True)[1])
    if len(first) > MAX_SETS:
        raise InputError(f"the split column {column!r} has over {MAX_SETS} values. Is it a group?")
    rows = {display(cells[row]): np.flatnonzero(codes == codes[row]) for row in first}
    wanted = _TRAIN_VALUES if train_value is None else [canonical(train_value).casefold()]
    train = [name for name in rows if canonical(name).casefold() in wanted]
    if len(rows) == max(1, len(train)):
        raise InputError(f"the split column {column!r} has only one value, {next(iter(rows))!r}")
    if not train and train_value is not None:
        raise InputError(unknown_name("split value", str(train_value), rows))
    refuse_slips({name: len(own) for name, own in rows.items()}, next(iter(train), ""), column)
    if folds := _fold_names(list(rows), column, train):
        rows = {folds[name]: rows[name] for name in folds} | {
            name: own for name, own in rows.items() if name not in folds
        }
    elif train:
        merged = np.sort(np.concatenate([rows.pop(name) for name in train]))
        rows = {train[0]: merged} | rows
    else:
        raise InputError(
            f"the split column {column!r} has no value 'train', only {', '.join(rows)}. "
            "Name the training value with --train-value"
        )
    return {name: whole.part(own) for name, own in rows.items()}


def _fold_names(values: Sequence[str], column: str, train: Sequence[str]) -> dict[str, str]:
    """A set's name for each value that is a cross-validation fold, if the column holds folds."""
    if "train" in map(role_in_name, values):
        return {}
    is_fold_column = any(word.removesuffix("s").endswith("fold") for word in words(column))
    folds = {}
    for value in values:
        role, text = role_in_name(value), canonical(value)
        is_number = text.lstrip("-").isdecimal()
        if role == "fold":
            folds[value] = value
        elif role is None and (is_fold_column or (is_number and not train)):
            folds[value] = f"fold_{text if is_number else value}"
    if len(folds) < 2 or (train and len(values) == 2):
        return {}
    return dict(sorted(folds.items(), key=lambda fold: (len(fold[1]), fold[1])))


def _without_blank_labels(side: Side) -> Side:
    """A set whose labels are all withheld is unlabelled. One blank among labels is an error."""
    labels = side.data.labels
    if labels is None or not len(labels) or any(map(canonical, labels)):
        return side
    data = side.data.take(slice(None))
    data.labels = None
    return replace(side, data=data)
