"""Find the training set and the held-out sets in what the user gave."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data import layout
from probeaudit.data.columns import objects
from probeaudit.data.dataset import Data
from probeaudit.data.reading import Side, every_frame, with_stride
from probeaudit.data.roles import assign_roles, own_names, refuse_slips, role_in_name, words
from probeaudit.data.sources import is_file_list, open_source
from probeaudit.data.table import Columns, Table
from probeaudit.data.text import canonical, display
from probeaudit.data.values import encode
from probeaudit.support.errors import InputError, unknown_name

MAX_SETS = 100
_TRAIN_VALUES = ("train", "training")


def read_sides(
    train: Any, tests: Any, columns: Columns, train_value: Any = None
) -> dict[str, Side]:
    """The training set (or the first fold), then each held-out set, by name."""
    if tests is not None and columns.split is not None:
        raise InputError("give either test sets, or one table and the name of its split column")
    if columns.split is not None:
        sides = _by_split(every_frame(train, columns), columns.split, train_value)
    elif tests is None:
        sides = _from_root(train, columns, train_value)
    else:
        sources = _named(train, tests)
        sides = {name: every_frame(source, columns) for name, source in sources.items()}
    roles = assign_roles(list(sides))
    # Held-out videos keep every frame. A clip would otherwise fall between the training frames.
    return {
        name: _without_blank_labels(
            with_stride(side, columns.stride if roles[name] == "train" else 1)
        )
        for name, side in _with_shared_fields(sides, columns).items()
    }


def read_fitted(source: Any, columns: Columns) -> Data:
    """The rows that a scaler or model saw. Only the columns that identify a row are read."""
    if isinstance(source, Data):
        return source
    identity = replace(columns, label=None, group=(), group_pattern=(), time=None, split=None)
    return every_frame(source, identity).data


def _from_root(root: Any, columns: Columns, train_value: Any) -> dict[str, Side]:
    """The sets that one source holds."""
    if isinstance(root, Mapping) and layout.set_names(map(str, root)):
        opened: Any = {str(name): source for name, source in root.items()}
    elif isinstance(root, Data):
        opened = {}
    else:
        opened = open_source(root, columns, search=True)
    if isinstance(opened, Table):
        if opened.has("split") or (opened := _with_set_folders(opened)).has("split"):
            whole = every_frame(opened, replace(columns, split="split"))
            whole.data.read_as = f"the split column of {opened.name}"
            return _by_split(whole, "split", train_value)
        opened = {}
    if len(opened) < 2:
        name = root if isinstance(root, str | os.PathLike) else "the data"
        raise InputError(
            f"found no training and held-out sets in {name}. Give the test sets after the training "
            "set, or name the column that says where each row belongs with --split. To see the "
            "copies within one set, run `probeaudit split DATA --out FILE` and read its "
            "cluster column"
        )
    names = layout.set_names(opened)
    first = str(train_value) if train_value is not None else next(iter(names or opened))
    if first not in opened:
        raise InputError(unknown_name("training set", first, opened))
    if train_value is None and layout.set_role(first) not in ("train", "trainval", "fold"):
        raise InputError(
            f"none of the sets {', '.join(opened)} is named train. Name it with --train-value"
        )
    sides = {
        name: every_frame(opened[name], columns) for name in dict.fromkeys([first, *names, *opened])
    }
    for side in sides.values():
        if side.table.files():
            side.data.read_as = side.table.name
    return sides


def _with_set_folders(table: Table) -> Table:
    """Give a metadata file a split column, if it lists pictures in folders named like sets."""
    if table.format != "metadata" or table.defaults.image is None:
        return table
    names = table.picture_names(table.defaults.image)
    folders = [str(name).removeprefix("./").partition("/")[0] for name in names]
    if set(layout.set_names(set(folders))) != set(folders):
        return table
    if table.has("label") and set(table.column("label").tolist()) == set(folders):
        table = replace(table, defaults=replace(table.defaults, label=None))
    return table.with_columns({"split": objects(folders)})


def _with_shared_fields(sides: Mapping[str, Side], chosen: Columns) -> Mapping[str, Side]:
    """Drop what only some formats imply, such as the video that a frame is from.

    What the user named stays, so that a set which lacks it is an error.
    """
    everywhere = set.intersection(*(set(side.data.fields) for side in sides.values()))
    for side in sides.values():
        data = side.data
        if side.table.name == "the Data":
            continue
        for name in [name for name in data.groups if f"group {name!r}" not in everywhere]:
            if name not in chosen.groups and len(data.fields) > 1:
                del data.groups[name]
        is_optional = side.table.format in ("parquet", "huggingface") and chosen.is_checkable
        if "images" not in everywhere and chosen.image is None and is_optional and data.images:
            data.images = None
            data.notes += ("its pictures were not compared, as another set has none",)
    return sides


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
    return isinstance(source, str | os.PathLike) and not layout.IMAGE_NAME.search(os.fspath(source))


def _named_paths(train: Any, paths: Sequence[Path]) -> dict[str, Any]:
    """Each set by its own name where those differ, or else by its path as given."""
    if not _is_data_path(train):
        return _with_names("train", train, _group_shards(paths))
    sets = _group_shards([Path(train), *paths])
    if len(sets) == 1:  # A file against itself, or one shard against the next.
        sets = _group_shards([Path(train)]) + _group_shards(paths)
    roles = [role_in_name(name) for name, _ in sets]
    # A wildcard lists test before train. With more sets, that order would leave a pair unchecked.
    is_sorted = len(sets) > 2 or len(sets) <= len(paths)
    if is_sorted and roles[0] in ("test", "validation") and "train" in roles:
        sets.insert(0, sets.pop(roles.index("train")))
    (first, files), *others = sets
    names = [name for name, _ in others]
    if role_in_name(first) != "fold" or "fold" not in map(role_in_name, names) or first in names:
        first = "train"
    return _with_names(first, files[0] if len(files) == 1 else files, others)


def _group_shards(paths: Sequence[Path]) -> list[tuple[str, list[Path]]]:
    """Each set's own name and its files. The shards of one split are one set."""
    sets: dict[Any, list[Path]] = {}
    named = []
    for position, path in enumerate(paths):
        shard = layout.SHARD_NAME.fullmatch(path.name) if is_file_list([path]) else None
        key = (path.parent, shard[1]) if shard else position
        if key not in sets:
            named.append(path.with_name(f"{shard[1]}.shards") if shard else path)
        sets.setdefault(key, []).append(path)
    return list(zip(own_names(named), sets.values(), strict=True))


def _with_names(first: str, train: Any, others: list[tuple[str, list[Path]]]) -> dict[str, Any]:
    names = [name for name, _ in others]
    named = {first: train}
    for name, files in others:
        if name == first or names.count(name) > 1:
            name = f"./{files[0]}" if str(files[0]) == first else str(files[0])
        named[name] = files[0] if len(files) == 1 else files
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
