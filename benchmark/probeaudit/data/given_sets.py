"""Name the sets that the user gave one by one, and gather their shards."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from probeaudit.data import layout
from probeaudit.data.dataset import Data
from probeaudit.data.roles import own_names, role_in_name
from probeaudit.data.sources import is_file_list
from probeaudit.support.errors import InputError


def name_sets(train: Any, tests: Any) -> dict[str, Any]:
    """Return the source of each set by its name, training first."""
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
    """Return each set by its own name where those differ, or else by its path as given."""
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
    """Return each set's own name and its files. The shards of one split are one set."""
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
