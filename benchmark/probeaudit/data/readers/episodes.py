"""Rollouts: a row for each step, and the episode as a group."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xxhash

from probeaudit.data.frames import holds_frames
from probeaudit.data.readers.common import choose_camera
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError

_SMALLEST_SIDE = 16


def episode_digest(contents: Iterable[Any]) -> str:
    """Return an episode's identity. Ids restart at 0 in every file, so they cannot serve."""
    digest = xxhash.xxh3_64()
    for content in contents:
        if isinstance(content, bytes):
            digest.update(content)
        elif np.asarray(content).dtype == object:
            digest.update(repr(np.asarray(content).tolist()).encode())
        else:
            digest.update(np.asarray(content).tobytes())
    return digest.hexdigest()


def as_episode(table: Table, episode_id: str, loaded: Mapping[str, Any] | None = None) -> Table:
    """Return a table of one episode's arrays, with the columns `episode`, `episode_id` and `step`.

    `loaded` has the arrays from an open file, which is faster than opening it for each.
    """
    arrays = table.columns
    if not arrays:
        raise InputError(f"{table.name} is empty")
    loaded = loaded or arrays
    image, notes = choose_camera(name for name in sorted(arrays) if _is_camera(arrays[name]))
    observed = [name for name in arrays if name.startswith("obs")]
    observed = observed or [name for name in arrays if name.startswith("state")]
    lengths = [len(arrays[name]) for name in ([image] if image else observed or arrays)]
    steps = Counter(lengths).most_common(1)[0][0]
    columns = {name: array for name, array in arrays.items() if len(array) == steps}
    # Frames are many, so three stand for them. The duplicate checks compare them all.
    contents = [np.asarray(loaded[n]) for n in sorted(arrays) if not holds_frames(arrays[n])]
    if image and steps:
        rows, camera = [0, steps // 2, steps - 1], arrays[image]
        contents += list(camera.read(rows)) if hasattr(camera, "read") else list(camera[rows])
    columns["episode"] = np.full(steps, episode_digest(contents), object)
    columns.setdefault("episode_id", np.full(steps, episode_id, object))
    columns.setdefault("step", np.arange(steps))
    keys = [] if image else sorted(name for name in observed if name in columns)
    return replace(
        table,
        columns=columns,
        origin=Origin(f"{table.name} step", np.arange(steps)),
        defaults=Columns(image=image, key=keys, group="episode"),
        format="episodes",
        notes=(*table.notes, *notes),
    )


def _is_camera(array: Any) -> bool:
    if array.ndim < 3:
        return holds_frames(array)
    *small, height, _ = sorted(array.shape[1:])
    is_frame = array.ndim <= 4 and all(side <= 4 for side in small)
    return is_frame and height >= (5 if array.dtype == np.uint8 else _SMALLEST_SIDE)
