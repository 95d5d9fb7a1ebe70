"""NumPy, HDF5 and Parquet files, and arrays in memory. Nothing is ever unpickled."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.dataset import Origin
from probeaudit.data.table import Columns, Table
from probeaudit.support.errors import InputError

MAX_ARRAY_BYTES = 8 * 2**30
MAX_ROWS = 50_000_000
_READ_BYTES = 128 * 2**20


@dataclass(frozen=True)
class ArrayFile:
    """An array in a .npy file, or one `dataset` of an HDF5 file. Frames are read as needed."""

    path: Path
    dataset: str | None
    shape: tuple[int, ...]
    itemsize: int
    encoded: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        _refuse_huge(f"{self.path} {self.dataset or ''}", math.prod(self.shape) * self.itemsize)
        with self._open() as array:
            return np.array(array[()], dtype=dtype)

    def __iter__(self) -> Iterator[Any]:
        from probeaudit.data.pictures import Stored

        if self.ndim == 1 and not self.encoded:
            return iter(np.asarray(self).astype(np.bytes_))
        return (Stored(self, row) for row in range(len(self)))

    def read(self, rows: Sequence[int]) -> Iterator[Any]:
        from probeaudit.data.pictures import refuse_oversized

        if self.ndim >= 3:
            refuse_oversized(*sorted(self.shape[1:])[-2:])
        frame_bytes = math.prod(self.shape[1:]) * self.itemsize
        _refuse_huge("one frame", frame_bytes)
        step = max(1, _READ_BYTES // max(1, frame_bytes))
        for start in range(0, len(rows), step):
            wanted, order = np.unique(rows[start : start + step], return_inverse=True)
            # One slice decompresses each HDF5 chunk once; row by row would, for every row.
            with self._open() as array:
                if wanted[-1] - wanted[0] < min(step, 8 * len(wanted)):
                    frames = array[wanted[0] : wanted[-1] + 1][wanted - wanted[0]]
                else:
                    frames = array[wanted]
            yield from (frames[at].tobytes() if self.encoded else frames[at] for at in order)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        if self.dataset is None:
            yield np.load(self.path, mmap_mode="r", allow_pickle=False)
        else:
            import h5py

            with h5py.File(self.path, "r") as file:
                yield file[self.dataset]


def array_table(name: str, array: Any, origin: Origin | None = None) -> Table:
    """A bare array: frames if it has three axes or more, or else rows that are their own keys."""
    if array.ndim >= 3:
        return Table(name, {"image": array}, origin, defaults=Columns(image="image"))
    embedding = "key" if array.ndim == 2 and np.asarray(array).dtype.kind in "biuf" else None
    return Table(name, {"key": array}, origin, defaults=Columns(key="key", embedding=embedding))


def read_npy(path: Path) -> Table:
    array = np.load(path, mmap_mode="r", allow_pickle=False)
    if array.ndim == 0:
        raise InputError(f"{path} holds a single value, not rows")
    if array.dtype.names:
        return _file_table(path, {name: np.array(array[name]) for name in array.dtype.names})
    stored = ArrayFile(path.absolute(), None, array.shape, array.itemsize)
    return array_table(str(path), stored, _origin(path, len(array)))


def read_npz(path: Path) -> Table:
    with np.load(path, allow_pickle=False) as archive:
        _refuse_huge(str(path), sum(member.file_size for member in archive.zip.infolist()))
        arrays = {name: array for name, array in archive.items() if np.ndim(array)}
    if list(arrays) == ["arr_0"]:
        return array_table(str(path), arrays["arr_0"], _origin(path, len(arrays["arr_0"])))
    return _file_table(path, arrays)


def read_hdf5(path: Path) -> Table:
    import h5py

    columns = {}

    def collect(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape:
            encoded = h5py.check_vlen_dtype(node.dtype) == np.uint8
            shape, size = node.shape, node.dtype.itemsize
            columns[name] = ArrayFile(path.absolute(), name, shape, size, encoded)

    with h5py.File(path, "r") as file:
        file.visititems(collect)
    return _file_table(path, columns)


def read_parquet(path: Path) -> Table:
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(path)
    _refuse_long(path, about.num_rows)
    groups = map(about.row_group, range(about.num_row_groups))
    _refuse_huge(str(path), sum(group.total_byte_size for group in groups))
    table = pyarrow.parquet.read_table(path)
    return _file_table(path, dict(zip(table.column_names, table.columns, strict=True)))


def _file_table(path: Path, columns: Mapping[str, Any]) -> Table:
    rows = max(map(len, columns.values()), default=0)
    return Table(str(path), columns, _origin(path, rows), path.parent)


def _origin(path: Path, rows: int) -> Origin:
    _refuse_long(path, rows)
    return Origin(f"{path} row", np.arange(rows))


def _refuse_long(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path} is too large: {rows:,} rows is over the limit of {MAX_ROWS:,}")


def _refuse_huge(what: str, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise InputError(
            f"{what} is too large: it unpacks to over {MAX_ARRAY_BYTES // 2**30} GiB. "
            "Frames in .npy and HDF5 files are read a few at a time"
        )
