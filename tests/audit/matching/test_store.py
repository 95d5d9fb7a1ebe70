"""The cache saves work, and never changes a result."""

import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import ImageOps

from probeaudit.audit import Data, audit
from probeaudit.audit.matching import comparing, entries, store


def test_a_second_audit_decodes_nothing(folders, monkeypatch):
    first = audit("train", "test", cache="kept").to_dict()
    for module in (entries, comparing):
        monkeypatch.setattr(module, "decode", None)
    assert audit("train", "test", cache="kept").to_dict() == first


def test_a_changed_file_is_seen_even_with_the_same_size_and_time(save):
    for seed in range(3):
        save(f"train/{seed}.bmp", seed)
    path = save("test/new.bmp", 9)
    before = path.stat()
    assert audit("train", "test", cache="kept").passed
    save("test/new.bmp", 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (path.stat().st_size, path.stat().st_mtime_ns) == (before.st_size, before.st_mtime_ns)
    assert audit("train", "test", cache="kept").check("duplicates").leaked == 1


@pytest.mark.parametrize("damage", ["entries swapped", "cut short", "not a database", "a folder"])
def test_a_damaged_cache_changes_nothing(folders, here, damage):
    first = audit("train", "test", cache="kept").to_dict()
    path = here / "kept" / store.FILE
    if damage == "entries swapped":
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(
                "UPDATE entries SET (checksum, value) = (SELECT checksum, value FROM entries)"
            )
    elif damage == "a folder":
        path.unlink()
        path.mkdir()
    else:
        path.write_bytes(path.read_bytes()[:20_000] if damage == "cut short" else b"mine")
    assert audit("train", "test", cache="kept").to_dict() == first


def test_only_our_own_database_is_written_or_cleared(folders, here, shell):
    path = here / "kept" / store.FILE
    audit("train", "test", cache="kept")
    assert shell("cache", "clear", "--probe-cache", "kept")[0] == 0
    assert not path.exists()
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE entries (mine)")
    content = path.read_bytes()
    audit("train", "test", cache="kept")
    shell("cache", "clear", "--probe-cache", "kept")
    assert path.read_bytes() == content


def test_no_cache_leaves_no_file(folders, here, shell, monkeypatch):
    monkeypatch.setenv("PROBEAUDIT_CACHE", str(here / "default"))
    assert shell("audit", "train", "test", "--no-cache")[0] == 1
    assert not (here / "default").exists()
    shell("audit", "train", "test")
    assert (here / "default" / store.FILE).stat().st_mode & 0o077 == 0


def test_the_oldest_entries_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 500_000)
    kept, keys = store.Store(tmp_path), [bytes([number]) for number in range(200)]
    for key in keys:
        kept.put([(key, bytes(10_000))])
    assert kept.size() < 600_000
    assert kept.get([keys[0], keys[-1]]).keys() == {keys[-1]}


def test_what_is_cached_changes_only_with_the_version(photo):
    """If this fails because descriptors or comparisons were changed on purpose, raise VERSION."""
    copy = ImageOps.mirror(photo(0).rotate(12)).resize((150, 120))
    result = audit(Data(images=[photo(0)]), Data(images=[copy]), cache=False)
    found = result.pool.descriptors
    sums = [found.views[field].astype(float).sum() for field in found.views.dtype.names]
    pair = np.array([1]), np.array([0])
    comparer = comparing.Comparer(found)
    mirror = np.array([[-1, 0, 1, 0, 1, 0]])
    warp = comparer.keypoints(*pair, np.ones(1))
    agreements = (
        comparer.rough(*pair, warp),
        comparer.fine(*pair, warp),
        comparer.fine(*pair, mirror),
    )
    figures = [
        *sums,
        *comparer.near(*pair),
        *(a[f][0] for a in agreements for f in ("whole", "detail")),
    ]
    sums = [253171, 129528, 523, 4, 186067, 26709, 620, 0.813, 269, 0]
    golden = {1: [*sums, 28.3, 0.003, 36.5, 0.002, 457, 0.002, 457]}
    assert figures == pytest.approx(golden[store.VERSION], rel=0.02, abs=0.004)
