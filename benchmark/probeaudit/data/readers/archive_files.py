"""The members of a zip or tar file, read in place and in any order."""

import io
import posixpath
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from probeaudit.data.frames import LocalStore, read_in_any_order
from probeaudit.support.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_MEMBERS = 20_000_000
MAX_MEMBER_BYTES = 512 * 2**20
# An archive may unpack to this much, or to this many times its own size if that is more.
ALWAYS_ALLOWED_BYTES, MAX_RATIO = 2**30, 200
# bzip2 and xz can only be read from the start, so these are held in memory.
MAX_UNSEEKABLE_BYTES = 256 * 2**20


class Archive(LocalStore):
    """The files in an archive. As a store of frames, its rows are positions in `names`."""

    is_sequential = False
    """Whether members are far quicker to read in the order in which they are stored."""

    def __init__(self, path: Path) -> None:
        super().__init__(mean_bytes=0)
        self.opened: dict[str, Any] = {}
        self.path = path.absolute()
        self.names: list[str] = []
        self.sizes: list[int] = []
        self._limit = max(ALWAYS_ALLOWED_BYTES, MAX_RATIO * path.stat().st_size)
        self._total = 0

    def read(self, rows: Sequence[int]) -> Iterator[bytes]:
        with self._open() as file:
            for row in rows:
                yield self._member(file, row, self._size(row))

    def start_of(self, row: int) -> bytes:
        with self._open() as file:
            return self._member(file, row, min(32, self.sizes[row]))

    def _size(self, row: int) -> int:
        if self.sizes[row] > MAX_MEMBER_BYTES:
            raise InputError(f"it is too large: it is over {MAX_MEMBER_BYTES // 2**20} MiB")
        return self.sizes[row]

    def _add(self, name: str, size: int) -> None:
        self.names.append(name)
        self.sizes.append(size)
        self._total += size
        self.mean_bytes = self._total / len(self.names)
        if self._total > self._limit or len(self.names) > MAX_MEMBERS:
            raise InputError(
                f"{self.path} is too large: it unpacks to over {self._limit // 2**30:,} GiB, "
                f"or to over {MAX_MEMBERS:,} files"
            )

    def _open(self) -> Any:
        raise NotImplementedError

    def _member(self, file: Any, row: int, size: int) -> bytes:
        raise NotImplementedError


class _Zip(Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open() as file:
            for member in file.infolist():
                if member.flag_bits & 1:
                    raise InputError(f"{path} is encrypted. Unpack it first")
                self._add("" if member.is_dir() else member.filename, member.file_size)

    @contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        # Opening reads the whole list of members, which can take seconds, so it stays open.
        with self.lock:
            if not self.opened:
                self.opened["file"] = zipfile.ZipFile(self.path)
        yield self.opened["file"]

    def _member(self, file: zipfile.ZipFile, row: int, size: int) -> bytes:
        with self.lock:  # ZipFile counts its open members without a lock.
            member = file.open(file.filelist[row])
        try:
            return member.read(size)
        finally:
            with self.lock:
                member.close()


class _Tar(Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._offsets: list[int] = []
        with path.open("rb") as raw:
            self._signature = raw.read(6)
        self.is_sequential = self._signature.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ"))
        links = {}
        with self._open() as file, tarfile.open(fileobj=file, mode="r:") as tar:
            while (member := tar.next()) is not None:
                tar.members.clear()  # type: ignore[attr-defined]
                if member.issparse():
                    raise InputError(f"{path} holds a sparse file, {member.name}. Unpack it first")
                if member.issym() or member.islnk():
                    start = posixpath.dirname(member.name) if member.issym() else ""
                    links[member.name] = posixpath.normpath(posixpath.join(start, member.linkname))
                elif member.isfile():
                    self._add(member.name, member.size)
                    self._offsets.append(member.offset_data)
            # tarfile takes a damaged or missing header for the end of the archive.
            file.seek(tar.offset)
            if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                last = self.names[-1] if self.names else "its start"
                raise InputError(f"{path} is damaged or cut short after {last}")
        rows = {
            posixpath.normpath(name): row for row, name in enumerate(self.names if links else ())
        }
        for name, target in links.items():
            if target not in rows:
                raise InputError(f"{name} in {path} is a link to {target}, which is no file in it")
            self._add(name, self.sizes[rows[target]])
            self._offsets.append(self._offsets[rows[target]])

    def read(self, rows: Sequence[int]) -> Iterator[bytes]:
        if not self.is_sequential or not rows:
            return super().read(rows)
        return read_in_any_order(rows, self._read_run, max(self.sizes[row] for row in rows))

    def _read_run(self, rows: Any) -> list[bytes]:
        # Threads that took turns member by member would unpack each stretch many times.
        with self._open() as file, self.lock:
            return [self._member(file, row, self._size(row)) for row in rows.tolist()]

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        if not self.is_sequential:
            with self.path.open("rb") as file:
                yield file
            return
        with self.lock:
            if not self.opened:
                self.opened["file"] = _decompressed(self.path, self._signature)
        yield self.opened["file"]

    def _member(self, file: IO[bytes], row: int, size: int) -> bytes:
        file.seek(self._offsets[row])
        return file.read(size)


def open_archive(path: Path) -> Archive:
    return _Zip(path) if path.suffix.lower() == ".zip" else _Tar(path)


def _decompressed(path: Path, signature: bytes) -> IO[bytes]:
    if signature.startswith(b"\x1f\x8b"):
        from indexed_gzip import IndexedGzipFile

        # It keeps 32 KiB for each place from which it can resume.
        spacing = max(2**20, path.stat().st_size // 2048)
        return IndexedGzipFile(str(path), spacing=spacing, buffer_size=2**18, readbuf_size=2**17)
    import bz2
    import lzma

    with (bz2 if signature.startswith(b"BZ") else lzma).open(path) as file:
        content = file.read(MAX_UNSEEKABLE_BYTES + 1)
    if len(content) > MAX_UNSEEKABLE_BYTES:
        raise InputError(
            f"{path} is too large to read in place: bzip2 and xz archives may unpack to "
            f"{MAX_UNSEEKABLE_BYTES // 2**20} MiB. Unpack it, or use zip, tar or tar.gz"
        )
    return io.BytesIO(content)
