"""Random access to the pictures in Parquet and Feather files, through a temporary file."""

import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.frames import LocalStore
from probeaudit.data.readers.arrow import fetched, picture_cells


class SpooledFrames(LocalStore):
    """Frames from a file that can only be read a whole part, such as a row group, at a time.

    The search for copies reads frames again, in any order. So a part is streamed once into a
    temporary file, which has no name and goes when the frames do.
    """

    def __init__(
        self,
        batches: Callable[[int], Iterable[Any]],
        sizes: Sequence[int],
        folder: Path,
        total_bytes: int,
    ) -> None:
        """`batches(part)` yields Arrow arrays, and `sizes` has the number of rows in each part."""
        super().__init__(total_bytes / max(1, sum(sizes)))
        self._spooled: dict[int, tuple[_Spool, list[Any]]] = {}
        self._batches, self._folder = batches, folder.absolute()
        self._starts = np.cumsum([0, *sizes]).tolist()

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        for row in rows:
            part = bisect_right(self._starts, row) - 1
            with self.lock:
                if part not in self._spooled:
                    spool = _Spool.shared()
                    cells = (c for batch in self._batches(part) for c in picture_cells(batch))
                    self._spooled[part] = spool, [spool.put(cell) for cell in cells]
            spool, places = self._spooled[part]
            yield fetched(spool.get(places[row - self._starts[part]]), self._folder)


class _Spool:
    """One temporary file for all the shards, since there can be more than a process may open."""

    _current: Callable[[], "_Spool | None"] = staticmethod(lambda: None)

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    @classmethod
    def shared(cls) -> "_Spool":
        spool = cls._current() or cls()
        cls._current = weakref.ref(spool)
        return spool

    def put(self, cell: Any) -> Any:
        if not isinstance(cell, bytes | np.ndarray) or getattr(cell, "dtype", None) == np.object_:
            return cell
        form = None if isinstance(cell, bytes) else (cell.shape, cell.dtype)
        content = cell if isinstance(cell, bytes) else cell.tobytes()
        with self._lock:
            return self._file.seek(0, 2), self._file.write(content), form

    def get(self, place: Any) -> Any:
        if not isinstance(place, tuple):
            return place
        offset, size, form = place
        with self._lock:
            self._file.seek(offset)
            content = self._file.read(size)
        return content if form is None else np.frombuffer(content, form[1]).reshape(form[0])
