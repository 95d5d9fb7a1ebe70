"""Columns of pictures that stay on disk until they are needed."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

# How much a store decodes or reads at once.
BATCH_BYTES = 32 * 2**20
_PORTABLE_BYTES = 2**17
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0\0\0\0|II\*\0|MM\0\*|qoif\0"
    rb"|P[56](\s\d+){3}\s|\0\0\0\x0cjP  |\xff\x4f\xff\x51|....ftypavi[fs]",
    re.DOTALL,
)


class Frames(list):
    """Stored frames, with the file name of each if it has one, and a `prefix` for those names."""

    ndim = 3

    def __init__(
        self, pictures: Iterable[Any] = (), names: list[Any] | None = None, prefix: str = ""
    ) -> None:
        super().__init__(pictures)
        self.names, self.prefix = names, prefix

    @classmethod
    def of(
        cls, store: Any, rows: Iterable[int], names: list[Any] | None = None, prefix: str = ""
    ) -> "Frames":
        from probeaudit.data.pictures import Stored
        from probeaudit.data.sent import Sent

        kind = Sent if isinstance(store, LocalStore) else Stored
        return cls((kind(store, row) for row in rows), names, prefix)

    def take(self, rows: NDArray) -> "Frames":
        names = None if self.names is None else [self.names[row] for row in rows]
        return Frames((self[row] for row in rows), names, self.prefix)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        """Read the frames whole, so that they can serve as a key."""
        from probeaudit.data.pictures import fetch

        return np.fromiter(fetch(self), object, len(self))


class LocalStore:
    """A base for stores that stay in this process, since they hold an open file or a large index.

    A worker process is sent the content of its frames. That pays only for small ones.
    """

    def __init__(self, mean_bytes: float) -> None:
        self.lock = threading.Lock()
        self.mean_bytes = mean_bytes

    @property
    def portable(self) -> bool:
        return self.mean_bytes <= _PORTABLE_BYTES


def holds_frames(column: Any) -> bool:
    """Return whether a column is a stack of frames, raw or encoded."""
    return getattr(column, "encoded", False) is True or getattr(column, "ndim", 1) >= 3


def starts_like_a_picture(content: bytes) -> bool:
    return _SIGNATURE.match(content) is not None


def read_in_any_order(
    rows: Sequence[int], read_sorted: Callable[[NDArray], Any], frame_bytes: int
) -> Iterator[Any]:
    """Yield the frames at `rows`, through a reader that takes them sorted and a batch at a time."""
    step = max(1, BATCH_BYTES // max(1, frame_bytes))
    for start in range(0, len(rows), step):
        wanted, order = np.unique(rows[start : start + step], return_inverse=True)
        frames = read_sorted(wanted)
        yield from (frames[at] for at in order)
