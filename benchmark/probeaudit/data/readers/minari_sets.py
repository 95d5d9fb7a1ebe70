"""Minari data sets: a row for each observation, so T + 1 rows for an episode of T actions."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from probeaudit.data.dataset import Origin
from probeaudit.data.table import Columns, Table
from probeaudit.support.errors import InputError


@dataclass(frozen=True)
class EpisodeFrames:
    """The frames of one episode, which stay on disk until they are needed."""

    data_path: Path
    episode: int
    column: str

    def read(self, rows: Sequence[int]) -> Iterator[np.ndarray]:
        episode = next(_open(self.data_path).iterate_episodes([self.episode]))
        frames = dict(_leaves("observations", episode.observations))[self.column]
        return (frames[row] for row in rows)


class _Frames(list):
    """Stored frames that can also serve as a key, for which they are read whole."""

    ndim = 3

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        from probeaudit.data.pictures import fetch

        return np.array(list(fetch(self)), dtype=dtype)


def data_folder(folder: Path) -> Path | None:
    """Where Minari's files are, if `folder` is a data set or its data folder."""
    for candidate in (folder / "data", folder):
        metadata = candidate / "metadata.json"
        if metadata.is_file() and b'"minari_version"' in metadata.read_bytes():
            return candidate
    return None


def read_minari_folder(data_path: Path) -> Table:
    return read_minari(_open(data_path))


def read_minari(dataset: Any) -> Table:
    from probeaudit.data.pictures import Stored

    data_path = Path(dataset.storage.data_path).absolute()
    frames: dict[str, _Frames] = defaultdict(_Frames)
    pieces: dict[str, list[np.ndarray]] = defaultdict(list)
    places: list[str] = []
    for episode in dataset.iterate_episodes():
        steps = np.arange(len(episode) + 1)
        observed = dict(_leaves("observations", episode.observations))
        # Ids restart at 0 in every data set, so an episode is known by what happened in it.
        content = xxhash.xxh3_64()
        for _, values in [*sorted(observed.items()), *_leaves("actions", episode.actions)]:
            content.update(values.tobytes())
        extra = {"episode": np.full(len(steps), content.hexdigest()), "step": steps}
        extra["episode_id"] = np.full(len(steps), episode.id)
        for name, values in _leaves("infos", episode.infos or {}):
            if values.shape[:1] == steps.shape:
                extra[name] = values
        for name, values in (observed | extra).items():
            if name in observed and _is_picture(values):
                store = EpisodeFrames(data_path, int(episode.id), name)
                frames[name].extend(Stored(store, step) for step in steps.tolist())
            else:
                pieces[name].append(values)
        places.extend(f"{episode.id} step {step}" for step in steps)
    if not places:
        raise InputError(f"the Minari data set {dataset.id} is empty")
    columns: dict[str, Any] = {
        name: _flat(np.concatenate(parts))
        for name, parts in pieces.items()
        if sum(map(len, parts)) == len(places)
    }
    state = [] if frames else [name for name in columns if name.startswith("observations")]
    origin = Origin(f"{dataset.id} episode", np.array(places))
    return Table(dataset.id, frames | columns, origin, defaults=Columns(key=state, group="episode"))


def _open(data_path: Path) -> Any:
    try:
        from minari import MinariDataset
    except ImportError:
        raise InputError(
            f"{data_path} is a Minari data set. Install probeaudit with its [minari] extra"
        ) from None
    # Without its spaces Minari would build the environment, and so run code that the file names.
    metadata = json.loads((data_path / "metadata.json").read_bytes())
    if not {"observation_space", "action_space"} <= metadata.keys():
        raise InputError(f"{data_path} does not record its observation and action spaces")
    return MinariDataset(data_path)


def _leaves(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays in a nested observation, with names like "observations/image"."""
    if isinstance(value, Mapping | tuple):
        for key, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(f"{name}/{key}", inner)
    else:
        yield name, np.asarray(value)


def _is_picture(values: np.ndarray) -> bool:
    shape = values.shape[1:]
    channels = len(shape) == 2 or (len(shape) == 3 and min(shape[0], shape[2]) <= 4)
    return channels and values.dtype == np.uint8


def _flat(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1) if values.ndim > 2 else values
