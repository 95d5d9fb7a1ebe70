"""The audit's cache: what was computed from pictures, kept under a digest of their content.

Every picture is read and hashed on every run, so no change to a file can hide behind the cache.
The cache only saves time: if it is missing, damaged, locked or read-only, the work is done again.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

VERSION = 1
"""Of everything that the cache keeps: descriptors, and the comparisons of pairs."""

FILE = Path("audit", "descriptors.sqlite")
MAX_BYTES = 2 * 2**30
_KEYS_A_QUERY = 900
_APPLICATION = int.from_bytes(b"prau")


def cache_key(*parts: bytes) -> bytes:
    return xxhash.xxh3_128_digest(b"".join(parts), VERSION)


@dataclass(frozen=True)
class Store:
    """Bytes by key, in an SQLite file in the cache `folder`. With no folder, nothing is kept."""

    folder: Path | None

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """Return the intact entries among `keys`."""
        found = {}
        if self.folder and (self.folder / FILE).is_file():
            with suppress(sqlite3.Error, OSError), self._connect(self.folder / FILE) as database:
                for start in range(0, len(keys), _KEYS_A_QUERY):
                    some = keys[start : start + _KEYS_A_QUERY]
                    query = f"SELECT * FROM entries WHERE key IN ({','.join('?' * len(some))})"
                    for key, checksum, value in database.execute(query, some):
                        if isinstance(value, bytes) and checksum == _checksum(key, value):
                            found[key] = value
        return found

    def put(self, entries: Iterable[tuple[bytes, bytes]]) -> None:
        """Add entries. Past `MAX_BYTES`, the oldest tenth makes room."""
        rows = [(key, _checksum(key, value), value) for key, value in entries]
        if not self.folder or not rows:
            return
        path = self.folder / FILE
        with suppress(sqlite3.Error, OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # It holds thumbnails of the user's pictures.
            with self._connect(path) as database, database:
                database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
                used = "SELECT (page_count - freelist_count) * page_size FROM "
                used += "pragma_page_count, pragma_freelist_count, pragma_page_size"
                if database.execute(used).fetchone()[0] > MAX_BYTES:
                    limit = "SELECT min(rowid) + (max(rowid) - min(rowid)) / 10 FROM entries"
                    database.execute(f"DELETE FROM entries WHERE rowid <= ({limit})")

    def size(self) -> int:
        """Return the bytes that the cache takes on disk."""
        return sum(path.stat().st_size for path in self._own_files())

    def clear(self) -> None:
        for path in self._own_files():
            path.unlink()

    def _own_files(self) -> list[Path]:
        if not self.folder or not (path := self.folder / FILE).is_file():
            return []
        with path.open("rb") as file:
            ours = int.from_bytes(file.read(72)[68:]) == _APPLICATION
        return [path] if ours else []

    @contextmanager
    def _connect(self, path: Path) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(path, timeout=10)) as database:
            database.execute("PRAGMA synchronous = OFF")  # A torn entry fails its checksum.
            if not database.execute("PRAGMA page_count").fetchone()[0]:
                database.executescript(
                    f"PRAGMA page_size = 16384; BEGIN; PRAGMA application_id = {_APPLICATION};"
                    "CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum, value); COMMIT"
                )
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise sqlite3.DatabaseError("another program's database")
            yield database


def _checksum(key: bytes, value: bytes) -> bytes:
    return xxhash.xxh3_64_digest(value, xxhash.xxh3_64_intdigest(key))
