"""Minari data sets: a row for each observation, so T + 1 rows for an episode of T actions."""

import io
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.frames import Frames
from probeaudit.data.readers.arrays import ArrayFile
from probeaudit.data.readers.common import import_extra, read_json
from probeaudit.data.readers.episodes import episode_digest
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError

_SMALLEST_JPEG_SIDE = 32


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


def data_folder(folder: Path) -> Path | None:
    """Return where Minari's files are, if `folder` is a data set or its data folder."""
    for candidate in (folder / "data", folder):
        metadata = candidate / "metadata.json"
        if metadata.is_file() and b'"minari_version"' in metadata.read_bytes():
            return candidate
    return None


def accepts(source: Any) -> bool:
    if isinstance(source, Path):
        return data_folder(source) is not None
    return hasattr(source, "iterate_episodes")


def read(source: Any, options: Columns) -> Table:
    import h5py

    if isinstance(source, Path):
        dataset = _open(data_folder(source) or source)
    else:
        dataset = _open(Path(source.storage.data_path), source.episode_indices)
    path = Path(dataset.storage.data_path).absolute() / "main_data.hdf5"
    with h5py.File(path, "r") if path.exists() else nullcontext({}) as file:
        return _read(dataset, path, file)


def _read(dataset: Any, path: Path, file: Any) -> Table:
    frames: dict[str, Frames] = defaultdict(Frames)
    pieces: dict[str, list[np.ndarray]] = defaultdict(list)
    places: list[str] = []
    for episode in dataset.iterate_episodes():
        steps = np.arange(len(episode) + 1)
        observed = dict(_leaves("observations", episode.observations))
        extra = {"episode": np.full(len(steps), _digest(dataset, episode, observed)), "step": steps}
        extra["episode_id"] = np.full(len(steps), episode.id)
        for name, values in _leaves("infos", episode.infos or {}):
            if values.shape[:1] == steps.shape:
                extra[name] = values
        for name, values in (observed | extra).items():
            if name in observed and _is_picture(values):
                stored = f"episode_{episode.id}/{name}"
                store: Any = EpisodeFrames(path.parent, int(episode.id), name)
                if stored in file:  # Then frames can be read one by one, and still encoded.
                    store = ArrayFile.of(path, stored, file[stored])
                frames[name] += Frames.of(store, steps.tolist())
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
    defaults = Columns(key=state, group="episode")
    return Table(
        dataset.id, frames | columns, origin, defaults=defaults, path=path.parent, format="minari"
    )


def _digest(dataset: Any, episode: Any, observed: Mapping[str, np.ndarray]) -> str:
    """Return an episode's identity, whether or not its frames were stored as JPEG."""
    contents = [values for _, values in _leaves("actions", episode.actions)] + [episode.rewards]
    for name, values in sorted(observed.items()):
        if not _may_be_jpeg(values):
            contents.append(values)
        elif dataset.storage.jpeg_encoding and _is_stored_as_jpeg(dataset, name):
            contents += list(values[[0, len(values) // 2, -1]])
        else:
            contents += map(_through_jpeg, values[[0, len(values) // 2, -1]])
    return episode_digest(contents)


def _may_be_jpeg(values: np.ndarray) -> bool:
    shape = values.shape[1:]
    is_picture = values.dtype == np.uint8 and len(shape) >= 2 and shape[2:] in ((), (3,))
    return is_picture and min(shape[:2]) >= _SMALLEST_JPEG_SIDE


def _is_stored_as_jpeg(dataset: Any, name: str) -> bool:
    from minari.dataset.minari_storage import is_image_space

    space = dataset.observation_space
    for key in name.split("/")[1:]:
        space = space[key] if isinstance(space, Mapping) else space[int(key)]
    return is_image_space(space)


def _through_jpeg(frame: np.ndarray) -> np.ndarray:
    """Return the frame as Minari gives it back after storing it as JPEG."""
    from PIL import Image

    Image.fromarray(frame).save(stored := io.BytesIO(), "JPEG")
    return np.asarray(Image.open(stored))


def _open(data_path: Path, episodes: Any = None) -> Any:
    minari = import_extra("minari", "minari", data_path)
    # Without its spaces Minari would build the environment, and so run code that the file names.
    metadata = read_json(data_path / "metadata.json")
    if not {"observation_space", "action_space"} <= metadata.keys():
        raise InputError(f"{data_path} does not record its observation and action spaces")
    dataset = minari.MinariDataset(data_path, episodes)
    if "jpeg_encoding" not in metadata:
        # Minari assumes JPEG here, though its older versions wrote raw frames and no such key.
        try:
            next(dataset.iterate_episodes(), None)
        except (OSError, TypeError, ValueError):
            spaces = dataset.observation_space, dataset.action_space
            raw = type(dataset.storage)(data_path, *spaces, jpeg_encoding=False)
            return minari.MinariDataset(raw, episodes)
    return dataset


def _leaves(name: str, value: Any) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the arrays in a nested observation, with names like "observations/image"."""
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
