"""NumPy files, and what they share with HDF5 files. Nothing is ever unpickled."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.frames import Frames, holds_frames, read_in_any_order, starts_like_a_picture
from probeaudit.data.layout import set_names
from probeaudit.data.readers.common import is_file, refuse_huge, row_origin
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError

_ENCODED_BYTES = 2**18  # A guess at the size of an encoded frame of variable length.
_SET_IN_NAME = re.compile(r"(?:^|[/_])(train(?:ing)?|val|valid|validation|test)(?:[/_]|$)", re.I)


def accepts(source: Any) -> bool:
    return is_file(source, (".npy", ".npz"))


def read(path: Path, options: Columns) -> Table | dict[str, Table]:
    if path.suffix.lower() == ".npz":
        with np.load(path, allow_pickle=False) as archive:
            refuse_huge(path, sum(member.file_size for member in archive.zip.infolist()))
            arrays = {name: array for name, array in archive.items() if np.ndim(array)}
        if list(arrays) != ["arr_0"]:
            return named_arrays(path, arrays, "npz", options)
        array = arrays["arr_0"]
    else:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        if array.ndim == 0:
            raise InputError(f"{path} holds a single value, not rows")
        if array.dtype.names:
            fields = {name: np.array(array[name]) for name in array.dtype.names}
            return named_arrays(path, fields, "npy", options)
        array = ArrayFile.of(path, None, array)
    table = bare_array(str(path), array, row_origin(path, len(array)))
    return replace(table, path=path, format=path.suffix.lower()[1:])


def bare_array(name: str, array: Any, origin: Origin | None = None) -> Table:
    """Read an array as frames if it has three axes or more, or else as a key for each row."""
    if array.ndim >= 3 or getattr(array, "encoded", False):
        return Table(name, {"image": array}, origin, defaults=Columns(image="image"))
    embedding = "key" if array.ndim == 2 and array.dtype.kind in "biuf" else None
    return Table(name, {"key": array}, origin, defaults=Columns(key="key", embedding=embedding))


def named_arrays(
    path: Path, arrays: Mapping[str, Any], file_format: str, options: Columns
) -> Table | dict[str, Table]:
    """Read arrays as columns: of several sets, if they are named like x_train and x_test."""

    def table(name: str, columns: Mapping[str, Any]) -> Table:
        origin = row_origin(name, max(map(len, columns.values()), default=0))
        return Table(name, columns, origin, path.parent, path=path, format=file_format)

    whole = table(str(path), arrays)
    sets: dict[str, dict[str, Any]] = defaultdict(dict)
    for name, array in arrays.items():
        if match := _SET_IN_NAME.search(name):
            sets[match[1]][_SET_IN_NAME.sub("/", name, 1).strip("/") or "image"] = array
    has_frames = any(holds_frames(a) for n, a in arrays.items() if not _SET_IN_NAME.search(n))
    if has_frames or any(map(whole.has, options.names)) or not set_names(sets):
        return whole
    tables = {name: table(f"{path} {name}", sets[name]) for name in set_names(sets)}
    for name, own in tables.items():
        label = next(filter(own.has, ("label", "labels", "y")), None)
        if label and np.prod(own.columns[own.find(label)].shape[1:]) == 1:
            tables[name] = replace(own, defaults=Columns(label=label))
    return tables


@dataclass(frozen=True, eq=False)
class ArrayFile:
    """An array in a .npy file, or one `dataset` of an HDF5 file. Frames are read as needed.

    It is `encoded` if each row is an image file: of variable length, or padded with zeros.
    """

    path: Path
    dataset: str | None
    shape: tuple[int, ...]
    dtype: np.dtype
    encoded: bool = False
    portable = True

    @classmethod
    def of(cls, path: Path, dataset: str | None, array: Any) -> "ArrayFile":
        return cls(path.absolute(), dataset, array.shape, array.dtype, _holds_files(array))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        size = math.prod(self.shape) * self.dtype.itemsize
        refuse_huge(f"{self.path} {self.dataset or ''}", size)
        with self._open() as array:
            return np.array(array[()], dtype=dtype)

    def __iter__(self) -> Iterator[Any]:
        if self.ndim == 1 and not self.encoded:
            return iter(np.asarray(self).astype(np.bytes_))
        return iter(Frames.of(self, range(len(self))))

    def take(self, rows: NDArray) -> Any:
        if self.encoded or self.ndim >= 3:
            return Frames.of(self, rows.tolist())
        return np.asarray(self)[rows]

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        from probeaudit.data.pictures import refuse_oversized

        if self.ndim >= 3:
            refuse_oversized(*sorted(self.shape[1:])[-2:])
        frame_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        refuse_huge("one frame", frame_bytes)
        size = _ENCODED_BYTES if self.dtype == object else frame_bytes
        frames = read_in_any_order(rows, self._read_sorted, size)
        return map(_unpadded, frames) if self.encoded else frames

    def _read_sorted(self, rows: NDArray) -> Any:
        # One slice decompresses each HDF5 chunk once; row by row would, for every row.
        with self._open() as array:
            if rows[-1] - rows[0] < 2 * len(rows):
                return array[rows[0] : rows[-1] + 1][rows - rows[0]]
            return array[rows] if self.dataset is None else [array[row] for row in rows]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        if self.dataset is None:
            yield np.load(self.path, mmap_mode="r", allow_pickle=False)
        else:
            import h5py

            with h5py.File(self.path, "r") as file:
                yield file[self.dataset]


def _holds_files(array: Any) -> bool:
    shape, kind = array.shape, array.dtype
    is_padded = len(shape) == 2 and kind == np.uint8 and 64 <= shape[1] <= 2**28
    is_string = len(shape) == 1 and not kind.names and (kind.kind == "O" or kind.itemsize >= 64)
    if not shape[0] or not (is_padded or is_string):
        return False
    # The last row too, so that one damaged frame cannot hide the column.
    return any(starts_like_a_picture(np.asarray(array[row]).tobytes()) for row in (0, -1))


def _unpadded(cell: Any) -> bytes:
    content = bytes(cell) if isinstance(cell, bytes) else cell.tobytes()
    # JPEG and PNG files never end in a zero. Other formats may, and their decoders ignore padding.
    return content.rstrip(b"\0") if content[:2] in (b"\xff\xd8", b"\x89P") else content
