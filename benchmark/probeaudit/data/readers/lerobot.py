"""LeRobot data sets, versions 2 and 3: Parquet files of steps, with videos or pictures."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.frames import Frames
from probeaudit.data.readers import parquet
from probeaudit.data.readers.common import choose_camera, naming, read_json
from probeaudit.data.readers.episodes import episode_digest
from probeaudit.data.readers.video_files import Video
from probeaudit.data.table import Columns, Origin, Subsets, Table, join
from probeaudit.support.errors import InputError


def accepts(source: Any) -> bool:
    if not isinstance(source, Path) or not (info := source / "meta" / "info.json").is_file():
        return False
    return b'"codebase_version"' in info.read_bytes()


def read(root: Path, options: Columns) -> Table | dict[str, Table]:
    info = read_json(root / "meta" / "info.json")
    files = sorted((root / "data").rglob("*.parquet"))
    if not files:
        raise InputError(f"{root} is empty: it has no Parquet files in data")
    pieces = []
    for file in files:
        with naming(file):
            pieces.append(parquet.read(file, Columns()))
    table = join(str(root), pieces)
    table = table.take(np.arange(table.length))
    if table.length != info.get("total_frames", table.length):
        raise InputError(f"{root} has {table.length:,} of its {info['total_frames']:,} frames")
    kinds = {name: feature["dtype"] for name, feature in info["features"].items()}
    cameras = [name for name, kind in kinds.items() if kind in ("video", "image")]
    image, notes = choose_camera(cameras)
    if options.image is not None:
        image = Table(str(root), dict.fromkeys(cameras)).find(options.image)
    ids, steps = (table.column(name).ravel() for name in ("episode_index", "frame_index"))
    order = np.argsort(ids, kind="stable")
    episodes = np.split(order, np.flatnonzero(np.diff(ids[order])) + 1)
    if image is not None and kinds[image] == "video":
        table = table.with_columns({image: _video_frames(root, info, image, table, episodes)})
    elif image is not None:  # LeRobot names each picture by its step, the same in every episode.
        table = table.with_columns({image: Frames(table.pictures(image))})
    observed = [name for name in kinds if name.startswith("observation") and name not in cameras]
    table = replace(
        table.with_columns({"episode": _digests(table, image, observed, episodes)}),
        name=str(root),
        origin=Origin(np.array([f"{root} episode {id_} frame" for id_ in ids], object), steps),
        defaults=Columns(image=image, key=() if image else observed, group="episode"),
        path=root,
        format="lerobot",
        notes=notes,
        other_files=(*files, root / "meta" / "info.json"),
        frame_column="frame_index",
    )
    splits = info.get("splits") or {}
    if len(splits) < 2:
        return table
    sets = {}
    for name, span in splits.items():
        start, stop = map(int, span.split(":"))
        rows = np.flatnonzero((ids >= start) & (ids < stop))
        sets[name] = replace(table.take(rows), name=f"{root} episodes {span}")
    return Subsets(sets, table)


def _digests(table: Table, image: str | None, observed: list[str], episodes: list[Any]) -> Any:
    from probeaudit.data.pictures import fetch

    columns = [table.column(name) for name in [*observed, "action"] if name in table.columns]
    digests = np.empty(table.length, object)
    for rows in episodes:
        ends = [table.columns[image][row] for row in (rows[0], rows[-1])] if image else []
        digests[rows] = episode_digest([*(column[rows] for column in columns), *fetch(ends)])
    return digests


def _video_frames(
    root: Path, info: dict[str, Any], camera: str, table: Table, episodes: list[Any]
) -> Frames:
    """Return each step's frame. A video holds one episode in version 2, and several in 3."""
    import pyarrow.parquet

    from probeaudit.data.pictures import Stored

    places: dict[int, tuple[int, int, float]] = {}
    fields = [f"videos/{camera}/{f}" for f in ("chunk_index", "file_index", "from_timestamp")]
    for file in sorted((root / "meta" / "episodes").rglob("*.parquet")):
        about = pyarrow.parquet.read_table(file, columns=["episode_index", *fields]).to_pydict()
        rows = zip(*(about[field] for field in fields), strict=True)
        places |= dict(zip(about["episode_index"], rows, strict=True))
    video_at = cache(lambda path: Video.open(path, path))
    ids, times = table.column("episode_index").ravel(), table.column("timestamp").ravel()
    frames = Frames([None] * table.length)
    for own in episodes:
        episode = int(ids[own[0]])
        chunk, file_index, start = places.get(episode, (episode // info["chunks_size"], 0, 0.0))
        numbers = {"episode_index": episode, "file_index": file_index}
        numbers |= {"episode_chunk": chunk, "chunk_index": chunk}
        path = root / info["video_path"].format(video_key=camera, **numbers)
        video = video_at(str(path))
        shown, half = video.stamps * video.seconds_per_stamp, 0.5 / info["fps"]
        wanted = start + times[own].astype(float)
        found = np.searchsorted(shown, wanted - half)
        if found.max() >= len(shown) or (shown[found] > wanted + half).any():
            raise InputError(f"{path} lacks frames of episode {episode}")
        for row, number in zip(own.tolist(), found.tolist(), strict=True):
            frames[row] = Stored(video, number)
    return frames
