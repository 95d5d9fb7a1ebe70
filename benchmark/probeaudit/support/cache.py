"""The disk cache, safe to share between processes and machines.

Every entry is an `.npz` file that is renamed into place once complete. Zip checksums expose a
damaged one, which then counts as missing.
"""

import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.support.digests import digest
from probeaudit.support.files import replacing, writing_to
from probeaudit.support.progress import progress_bar

Arrays = Mapping[str, np.ndarray]
Compute = Callable[[list[str]], Iterable[np.ndarray]]

KINDS = ("rollouts", "frames", "vectors", "scores", "umap", "finetuned", "lookups")
# A shard holds up to twice this. It bounds memory, and the work that a killed run loses.
SHARD_ROWS = 32
_ENTRY = r"([0-9a-f]{32}/)?[0-9a-f]{32}(\.resume)?\.npz"
_DRAFT = r"([0-9a-f]{32}/)?\.[0-9a-f]{32}\.part"


def read_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """Return the entry at `path`, or None if it is missing or damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.testzip() or archive.comment != _seal(archive):
                return None
        with np.load(path, allow_pickle=False) as entry:
            return dict(entry)
    except Exception:  # damage surfaces as any of a dozen errors from zipfile and zlib
        return None


def write_arrays(path: Path, arrays: Arrays) -> None:
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asanyarray(array), allow_pickle=False)
        archive.comment = _seal(archive)


def _seal(archive: zipfile.ZipFile) -> bytes:
    # Zip checksums cover each member, but would not miss one lost from the directory.
    return digest(archive.namelist()).encode()


def _is_ours(path: Path, name: str) -> bool:
    """A name is no proof, since users name their files by hashes too. An entry has our seal."""
    if path.is_symlink() or not path.is_file() or ("/" in name and path.parent.is_symlink()):
        return False
    try:
        if re.fullmatch(_DRAFT, name):
            with path.open("rb") as file:
                return file.read(4) in (b"", b"PK\x03\x04")
        if re.fullmatch(_ENTRY, name):
            with zipfile.ZipFile(path) as archive:
                return archive.comment == _seal(archive)
    except Exception:  # as in `read_arrays`
        return False
    return False


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock that guards `path`. The system releases it if the process dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=wait)
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise Busy from None
    try:
        yield
    finally:
        lock.release()


class Busy(Exception):
    """Another process holds the lock."""


class Cache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, kind: str, key: Any) -> Path:
        return self.folder / kind / f"{digest(key)}.npz"

    def arrays(self, kind: str, key: Any, compute: Callable[[], Arrays]) -> Arrays:
        """Return the entry for `key`. If it is missing, one process alone computes it."""
        path = self.path(kind, key)
        if (entry := read_arrays(path)) is not None:
            return entry
        with locked(path):
            if (entry := read_arrays(path)) is not None:
                return entry
            computed = compute()
            write_arrays(path, computed)
            return computed

    def lookup(self, key: Any, compute: Callable[[], Any]) -> Any:
        """Return a small JSON value, cached so that a later run need not import what makes it."""
        entry = self.arrays("lookups", key, lambda: {"json": np.array(json.dumps(compute()))})
        return json.loads(entry["json"].item())

    def rows(self, kind: str, key: Any, label: str) -> "RowStore":
        return RowStore(self.path(kind, key).with_suffix(""), label)

    def files(self, kind: str) -> list[Path]:
        """Return our entries and abandoned drafts, and none of the user's files among them."""
        folder = self.folder / kind
        found = (*folder.glob("*"), *folder.glob("*/*"))
        return [path for path in found if _is_ours(path, path.relative_to(folder).as_posix())]

    def clear(self, kind: str) -> None:
        """Delete our files of one kind. The empty lock files stay: a run may be holding them."""
        for path in self.files(kind):
            with writing_to(path):
                path.unlink(missing_ok=True)


class RowStore:
    """Arrays by name, each computed once however the requests overlap.

    Names fall into sixteen buckets with a lock each. A process takes a few that are free at a
    time, so processes that want the same rows share the work.
    """

    def __init__(self, folder: Path, label: str) -> None:
        self._folder = folder
        self._label = label
        self._rows: dict[str, np.ndarray] = {}
        self._shards_read: set[Path] = set()

    def get(self, names: Sequence[str], compute: Compute) -> list[np.ndarray]:
        """Return a row for each name. `compute` makes the flat rows for some missing names."""
        if self._missing(names):
            self._read_new_shards()
        if missing := self._missing(names):
            self._fill(missing, compute)
        return [self._rows[name] for name in names]

    def _missing(self, names: Iterable[str]) -> list[str]:
        return sorted({name for name in names if name not in self._rows})

    def _read_new_shards(self) -> None:
        for path in sorted(set(self._folder.glob("*.npz")) - self._shards_read):
            if (shard := read_arrays(path)) is not None:
                rows = np.split(shard["values"], shard["ends"][:-1])
                self._rows.update(zip(shard["names"].tolist(), rows, strict=True))
                self._shards_read.add(path)

    def _fill(self, names: list[str], compute: Compute) -> None:
        buckets = defaultdict(list)
        for name in names:
            buckets[digest(name)[0]].append(name)
        with progress_bar(self._label, len(names), "frame") as bar:
            while buckets:
                with ExitStack() as locks:
                    claimed = self._claim(buckets, locks)
                    self._read_new_shards()
                    todo = self._missing(claimed)
                    bar.update(len(claimed) - len(todo))
                    for start in range(0, len(todo), 2 * SHARD_ROWS):
                        shard = todo[start : start + 2 * SHARD_ROWS]
                        self._write(shard, list(compute(shard)))
                        bar.update(len(shard))

    def _claim(self, buckets: dict[str, list[str]], locks: ExitStack) -> list[str]:
        """Lock enough free buckets for a shard. To avoid deadlock, wait only if none is held."""
        claimed: list[str] = []
        for bucket in sorted(buckets):
            with suppress(Busy):
                locks.enter_context(locked(self._folder / bucket, wait=False))
                claimed += buckets.pop(bucket)
            if len(claimed) >= SHARD_ROWS:
                break
        if not claimed:
            bucket, claimed = buckets.popitem()
            locks.enter_context(locked(self._folder / bucket))
        return claimed

    def _write(self, names: list[str], rows: list[np.ndarray]) -> None:
        path = self._folder / f"{digest(names)}.npz"
        ends = np.cumsum([len(row) for row in rows])
        write_arrays(path, {"names": np.array(names), "values": np.concatenate(rows), "ends": ends})
        self._rows.update(zip(names, rows, strict=True))
        self._shards_read.add(path)
