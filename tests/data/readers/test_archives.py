"""Archives are read in place, within limits."""

import os
import pickle
import tarfile
import zipfile
from pathlib import Path

import pytest
import webdataset

from probeaudit.audit import Data, InputError, audit, read
from probeaudit.data.readers import archive_files


def test_an_archive_of_each_set_keeps_labels_names_and_links(folders, here, leaks):
    os.link("test/dog/new.png", "train/dog/linked")
    with tarfile.open("a.tar", "w") as tar:
        tar.add("test")
        tar.add("train")
    with tarfile.open("train.tgz", "w:gz") as tar:
        tar.add("train")
    before = sorted(here.rglob("*"))
    assert (
        leaks(audit("a.tar")) == leaks(audit("train.tgz", "test")) == leaks(audit("train", "test"))
    )
    data = read("train.tgz")
    assert (data.row_name(0), data.labels[0]) == ("train.tgz/train/cat/1.png", "cat")
    assert sorted(here.rglob("*")) == before


def test_a_samples_json_gives_columns(here, picture, leaks):
    for seed, name in enumerate(("a.tar", "b.tar")):
        with webdataset.TarWriter(name) as shard:
            shard.write({"__key__": "x/0", "png": picture(seed), "json": {"patient": 7}})
    assert leaks(audit("a.tar", "b.tar", group="patient")) == {"group:patient@b": [0]}


@pytest.mark.parametrize("name", ["bomb.zip", "bomb.tar.gz", "bomb.tar.xz"])
def test_an_archive_that_unpacks_too_far_is_refused(here, name, monkeypatch):
    monkeypatch.setattr(archive_files, "ALWAYS_ALLOWED_BYTES", 2**20)
    (here / "a.png").write_bytes(bytes(2**21))
    if name.endswith("zip"):
        with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write("a.png")
    else:
        with tarfile.open(name, f"w:{name[-2:]}") as tar:
            tar.add("a.png")
    with pytest.raises(InputError, match="too large"):
        read(name)


def test_an_archive_in_an_archive_is_not_passed_over(folders):
    with zipfile.ZipFile("outer.zip", "w") as archive:
        archive.write("test/cat/new.png", "a.png")
        archive.writestr("more.zip", "")
    with pytest.raises(InputError, match=r"another archive, more\.zip"):
        read("outer.zip")


def test_a_damaged_member_is_named_by_a_worker_process_too(folders, here):
    with zipfile.ZipFile("a.zip", "w") as archive:
        for path in sorted(Path("train").rglob("*.png")):
            archive.write(path)
    content = bytearray((here / "a.zip").read_bytes())
    content[200] ^= 1
    (here / "a.zip").write_bytes(content)
    here_and_there = read("a.zip").images, pickle.loads(pickle.dumps(read("a.zip").images))
    for images in here_and_there:
        with pytest.raises(InputError, match=r"CRC.*1\.png"):
            audit(Data(images=images), "test")
