"""Video files and animations: a row for each frame, and each file as a group."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.frames import Frames, read_in_any_order
from probeaudit.data.layout import VIDEO_NAME
from probeaudit.data.readers.common import import_extra, refuse_many_rows
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError

_ANIMATION_SUFFIXES = (".gif", ".apng", ".png", ".webp")
# FFmpeg also reads playlists, which can name other files and addresses, whatever the suffix.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,flv,mpeg,mpegts,mpegvideo,ogg,asf"}


def accepts(source: Any) -> bool:
    if not isinstance(source, Path) or source.is_dir():
        return False
    return bool(VIDEO_NAME.search(source.name)) or _is_animation(str(source), str(source))


def read(path: Path, options: Columns) -> Table:
    """One row for the file, which `expand_clips` turns into its frames."""
    defaults = Columns(image="image")
    return Table(str(path), {"image": [path.name]}, None, path.parent, defaults, path=path)


def expand_clips(table: Table, image: str) -> tuple[Table, NDArray | None]:
    """Give each frame of each video or animation in the `image` column a row of its own.

    Returns the new table and the row that each of its rows came from, or None if nothing changed.
    """
    pictures, stored = table.pictures(image), table.picture_names(image, whole=True)
    names = [p if isinstance(p, str) else n or "" for p, n in zip(pictures, stored, strict=True)]
    # A manifest's PNG and WebP files are not opened here, so that reading one stays quick.
    suffixes = _ANIMATION_SUFFIXES if table.format in ("folder", "memory") else (".gif", ".apng")
    clips: dict[int, Any] = {}
    for row, (picture, name) in enumerate(zip(pictures, names, strict=True)):
        if VIDEO_NAME.search(name):
            clips[row] = Video.open(picture, name)
        elif name.lower().endswith(suffixes) and _is_animation(picture, name):
            clips[row] = Animation.open(picture, name)
    if not clips:
        return table, None
    counts = np.array([len(clips[row]) if row in clips else 1 for row in range(len(pictures))])
    refuse_many_rows(table.name, int(counts.sum()))
    rows = np.repeat(np.arange(len(counts)), counts)
    numbers = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    frames = Frames()
    for row, picture in enumerate(pictures):
        frames += Frames.of(clips[row], range(counts[row])) if row in clips else [picture]
    files = np.array([os.path.realpath(name) for name in names], object)
    expanded = table.take(rows).with_columns({table.find(image): frames})
    expanded = replace(
        expanded.with_columns({"video_file": files[rows], "video_frame": numbers}),
        origin=Origin(np.array([f"{name} frame" for name in names], object)[rows], numbers),
        format="video",
        other_files=(*expanded.other_files, *(Path(names[row]) for row in clips)),
        frame_column="video_frame",
    )
    return expanded, rows


@dataclass(frozen=True, eq=False)
class Video:
    """A video file, or one in an archive. Its frames are numbered in the order they are shown."""

    source: Any
    stamps: NDArray
    key_stamps: NDArray
    seconds_per_stamp: float
    frame_bytes: int

    @classmethod
    def open(cls, source: Any, name: str) -> "Video":
        """List the frames from the file's packets, which takes no decoding."""
        from probeaudit.data.pictures import refuse_oversized

        av = import_extra("av", "video", name)
        source = os.path.abspath(source) if isinstance(source, str) else source  # noqa: PTH100
        try:
            with _container(source) as (container, stream):
                refuse_oversized(stream.height, stream.width)
                packets = [
                    (_stamp(p), p.is_keyframe, p.is_corrupt, p.is_discard)
                    for p in container.demux(stream)
                    if p.size
                ]
                declared, size = stream.frames, 3 * stream.height * stream.width
                unit, is_counted = float(stream.time_base), "mov" in container.format.name
        except (av.FFmpegError, OSError, InputError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read the video {name}: {cause}") from None
        if not packets or any(p[2] for p in packets) or (is_counted and len(packets) < declared):
            raise InputError(f"cannot read the video {name}: it is damaged or cut short")
        keys = np.unique([stamp for stamp, is_key, _, _ in packets if is_key] or packets[0][0])
        stamps = np.unique([stamp for stamp, _, _, is_hidden in packets if not is_hidden])
        return cls(source, stamps[stamps >= keys[0]], keys, unit, size)

    def __len__(self) -> int:
        return len(self.stamps)

    def read(self, rows: Sequence[int]) -> Iterator[NDArray]:
        with _container(self.source) as (container, stream):
            decoded: Iterator[Any] = iter(())
            position = None

            def read_sorted(wanted: NDArray) -> list[NDArray]:
                nonlocal decoded, position
                frames = []
                for stamp in self.stamps[wanted].tolist():
                    key = np.searchsorted(self.key_stamps, stamp, "right") - 1
                    if position is None or not self.key_stamps[key] <= position + 1 <= stamp:
                        decoded = self._decode_from(container, stream, int(key), stamp)
                    frame = next((f for f in decoded if _stamp(f) >= stamp), None)
                    if frame is None or frame.is_corrupt or _stamp(frame) != stamp:
                        raise InputError("the video is damaged there")
                    position = stamp
                    # A phone stores its frames sideways, with a turn that players apply.
                    frames.append(np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90))
                return frames

            yield from read_in_any_order(rows, read_sorted, self.frame_bytes)

    def _decode_from(self, container: Any, stream: Any, key: int, stamp: int) -> Iterator[Any]:
        """Frames from `stamp` or before. Some containers seek too far, so try earlier keys too."""
        for start in [*self.key_stamps[key::-1][:3].tolist(), min(0, int(self.key_stamps[0]))]:
            container.seek(start, stream=stream)
            frames = container.decode(stream)
            first = next(frames, None)
            if first is not None and _stamp(first) <= stamp:
                yield first
                yield from frames
                return


@dataclass(frozen=True, eq=False)
class Animation:
    """An animated GIF, PNG or WebP file."""

    source: Any
    count: int
    frame_bytes: int

    @classmethod
    def open(cls, source: Any, name: str) -> "Animation":
        from probeaudit.data.pictures import refuse_oversized

        source = os.path.abspath(source) if isinstance(source, str) else source  # noqa: PTH100
        try:
            with _animation(source) as image:
                refuse_oversized(image.height, image.width)
                return cls(source, image.n_frames, 4 * image.height * image.width)
        except Exception as error:  # Pillow reports a damaged file with nearly any exception.
            raise InputError(f"cannot read the animation {name}: {error}") from None

    def __len__(self) -> int:
        return self.count

    def read(self, rows: Sequence[int]) -> Iterator[NDArray]:
        def read_sorted(wanted: NDArray) -> list[NDArray]:
            frames = []
            with _animation(self.source) as image:
                for row in wanted.tolist():
                    image.seek(row)
                    frames.append(np.asarray(image.convert("RGBA")))
            return frames

        return read_in_any_order(rows, read_sorted, self.frame_bytes)


def _stamp(item: Any) -> int:
    """When a packet or a frame is shown. AVI files record only when it is decoded."""
    return item.dts if item.pts is None else item.pts


def _as_file(source: Any) -> Any:
    from probeaudit.data.pictures import fetch

    return source if isinstance(source, str) else io.BytesIO(next(fetch([source])))


@contextmanager
def _container(source: Any) -> Iterator[tuple[Any, Any]]:
    import av

    with av.open(_as_file(source), "r", options=_OPTIONS, metadata_errors="ignore") as container:
        if not container.streams.video:
            raise InputError("it has no pictures")
        yield container, container.streams.video[0]


def _animation(source: Any) -> Any:
    from PIL import Image

    return Image.open(_as_file(source), formats=("GIF", "PNG", "WEBP"))


def _is_animation(source: Any, name: str) -> bool:
    if not name.lower().endswith(_ANIMATION_SUFFIXES):
        return False
    try:
        if isinstance(source, str) and not name.lower().endswith(".gif"):
            with io.FileIO(source) as file:  # Far quicker than Pillow, for the many stills.
                start = file.read(4096)
            if b"acTL" not in start and b"ANIM" not in start:
                return False
        with _animation(source) as image:
            return bool(image.is_animated)
    except Exception:  # The audit names a damaged or missing picture when it decodes it.
        return False
