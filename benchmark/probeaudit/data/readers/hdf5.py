"""HDF5 files: an array for each column, or a group for each episode, as robomimic has."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from probeaudit.data.layout import set_names, set_role
from probeaudit.data.readers.arrays import ArrayFile, named_arrays
from probeaudit.data.readers.common import is_file, refuse_huge, refuse_many_rows
from probeaudit.data.readers.episodes import as_episode
from probeaudit.data.table import Columns, Subsets, Table, join, normalise_name
from probeaudit.support.errors import InputError

MAX_DEPTH = 32
MAX_NAMES = 2_000_000
_EPISODE_NAME = re.compile(r"(demo|episode|ep|traj|trajectory|rollout|run|trial)?[_-]?\d+", re.I)


def accepts(source: Any) -> bool:
    return is_file(source, (".h5", ".hdf5", ".hdf"))


def read(path: Path, options: Columns) -> Table | dict[str, Table]:
    import h5py

    with h5py.File(path, "r") as file:
        arrays, broken = _arrays(path, file)
        episodes, outside = _episode_arrays(arrays)
        named = set(map(normalise_name, options.names))
        is_flat = not named.isdisjoint(map(normalise_name, arrays)) or any(
            array.encoded or array.ndim >= 3 for array in outside.values()
        )
        if is_flat or not episodes:
            found = named_arrays(path, arrays, "hdf5", options)
            if broken and isinstance(found, Table):
                return found.with_note(f"the link {broken[0]} leads nowhere, and was not read")
            return found
        if broken:
            raise InputError(f"{path}: the link {broken[0]} leads nowhere")
        tables = {key: _episode(path, file, *key, episodes[key]) for key in _in_order(episodes)}
        refuse_many_rows(path, sum(table.length for table in tables.values()))
        return _sets(path, file, tables)


def _arrays(path: Path, file: Any) -> tuple[dict[str, ArrayFile], list[str]]:
    """Return every array by name, with links followed, and the links that lead nowhere."""
    import h5py

    arrays: dict[str, ArrayFile] = {}
    known: dict[Any, ArrayFile] = {}  # An array with two names is one object.
    broken = []
    for count, (name, node) in enumerate(_walk(file, "", ())):
        if count > MAX_NAMES or name.count("/") > MAX_DEPTH:
            raise InputError(f"{path} has over {MAX_NAMES:,} names, or {MAX_DEPTH} nested groups")
        if node is None:
            broken.append(name)
        elif isinstance(node, h5py.Dataset) and node.shape:
            place = (node.id.fileno, h5py.h5o.get_info(node.id).addr)
            arrays[name] = known.get(place) or ArrayFile.of(path, name, node)
            known[place] = arrays[name]
    return arrays, broken


def _episode_arrays(
    arrays: Mapping[str, ArrayFile],
) -> tuple[dict[tuple[str, str], dict[str, ArrayFile]], dict[str, ArrayFile]]:
    """Return the arrays of each episode, by its parent group and its name, and the arrays in none.

    An episode is a group with a name like demo_3, or one of several that each hold actions.
    """
    acting = {name.rpartition("/")[0] for name in arrays if re.search("/actions?$", name)}
    acting = {group for group in acting if not set_role(group.rpartition("/")[2])}
    episodes: dict[tuple[str, str], dict[str, ArrayFile]] = defaultdict(dict)
    outside = {}
    for name, array in arrays.items():
        parts = name.split("/")
        for depth, part in enumerate(parts[:-1]):
            is_acting = len(acting) > 1 and "/".join(parts[: depth + 1]) in acting
            if is_acting or _EPISODE_NAME.fullmatch(part):
                parent = "".join(f"{above}/" for above in parts[:depth])
                episodes[parent, part]["/".join(parts[depth + 1 :])] = array
                break
        else:
            outside[name] = array
    return episodes, outside


def _walk(group: Any, prefix: str, above: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    for name, node in group.items():
        yield prefix + name, node
        if hasattr(node, "keys") and node != group and node not in above:
            yield from _walk(node, f"{prefix}{name}/", (*above, group))


def _in_order(episodes: Mapping[tuple[str, str], Any]) -> list[tuple[str, str]]:
    return sorted(episodes, key=lambda key: (key[0], len(key[1]), key[1]))


def _episode(path: Path, file: Any, parent: str, name: str, arrays: dict[str, ArrayFile]) -> Table:
    small = [array for array in arrays.values() if array.ndim < 3 and not array.encoded]
    size = sum(len(array) * array.shape[-1] ** (array.ndim - 1) * 8 for array in small)
    refuse_huge(f"{path} {name}", size)
    refuse_many_rows(f"{path} {name}", max(map(len, arrays.values())))
    table = Table(f"{path} {parent}{name}", arrays, path=path)
    return as_episode(table, name, file[parent + name])


def _sets(
    path: Path, file: Any, episodes: Mapping[tuple[str, str], Table]
) -> Table | dict[str, Table]:
    """Deal the episodes into sets, by robomimic's masks or by parent groups such as train."""
    members: dict[str, list[Table]] = defaultdict(list)
    for (parent, _), table in episodes.items():
        members[parent.rstrip("/").rpartition("/")[2]].append(table)
    masks = list(file.get("mask", ()))
    # robomimic also has masks for subsets, such as 20_percent_train.
    used = set_names(name for name in masks if name.isalpha()) or set_names(masks)
    by_name = {name: table for (_, name), table in episodes.items()}
    for mask in used:
        names = file["mask"][mask][()].astype(str).tolist()
        if not names:
            raise InputError(f"{path}: the mask {mask} is empty")
        if missing := [name for name in names if name not in by_name]:
            raise InputError(f"{path}: the mask {mask} lists {missing[0]}, which is not there")
        members[mask] = [by_name[name] for name in names]
    whole = replace(join(str(path), list(episodes.values())), path=path)
    if not (used := used or set_names(members)):
        return whole
    sets = {name: replace(join(f"{path} {name}", members[name]), path=path) for name in used}
    listed = {table.name for name in used for table in members[name]}
    if left := len(episodes) - len(listed):
        note = f"{left:,} of its episodes are in none of {', '.join(used)}, and were not read"
        sets[used[0]] = sets[used[0]].with_note(note)
    return Subsets(sets, whole)
