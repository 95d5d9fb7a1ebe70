import h5py
import numpy as np
import pandas as pd
import pytest

from probeaudit.audit import InputError, audit, read
from probeaudit.data import frames
from probeaudit.data.readers import common
from probeaudit.data.reading import read_side
from probeaudit.data.table import Columns

CLEAN = "state,episode,split\na,1,train\nb,1,train\nb,2,test\nc,1,test\nd,3,test\n"
COLUMNS = {"split": "split", "key": "state", "group": "episode"}


def counts(result):
    return {check.name: check.leaked for check in result.checks if check.leaked}


def test_subfolders_are_labels_and_other_files_are_counted(folders, here, save):
    (here / "train/notes.txt").write_text("not a picture")
    (here / "train/cat/._1.png").write_text("a resource fork")
    save("train/.thumbnails/new.png", 11)
    result = audit("train", "test")
    assert counts(result) == {"duplicates": 1, "near_duplicates": 1}
    assert (result.sets[0]["rows"], result.sets[0]["ignored_files"]) == (6, 3)
    assert read("test").labels.tolist() == ["cat", "cat", "dog", "dog"]


def test_linked_folders_and_images_without_a_suffix_are_audited(folders, here, save):
    save("elsewhere/download", 11, format="PNG")
    (here / "train/more").symlink_to(here / "elsewhere")
    assert audit("train", "test").check("duplicates").leaked == 2
    (here / "elsewhere/loop").symlink_to(here / "train")
    with pytest.raises(InputError, match="links back"):
        read("train")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\r\n"),
        CLEAN.replace("\n", "\n,,\n\n"),
        CLEAN.upper(),
        CLEAN.replace("c,1,test", '"c","1.0",Test'),
        CLEAN.replace("c,", "state,episode,split\nc,"),
        "\ufeff" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Rollouts, by episode, saved in May, twice\nsplit\n\n" + CLEAN,
    ],
)
def test_a_manifest_saved_from_a_spreadsheet_reads_as_a_clean_one(text, here):
    (here / "m.csv").write_text(text, encoding="utf-8", newline="")
    result = audit("m.csv", **COLUMNS)
    assert counts(result) == {"duplicates": 1, "group:episode": 1}
    assert [entry["rows"] for entry in result.sets] == [2, 3]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_stray_quote_cannot_hide_rows(here, separator):
    (here / "m.csv").write_text('note,id\n"big,1\nplain,2\n5 inch",3\n'.replace(",", separator))
    with pytest.raises(InputError, match=r"line 2 .* runs on over the rows to line 4"):
        read("m.csv", key="id")
    pd.DataFrame({"note": ["two\nlines", "x"], "id": [1, 2]}).to_csv("m.csv", sep=separator)
    assert read("m.csv", key="id").keys["id"].tolist() == ["1", "2"]


def test_evidence_names_the_lines_of_the_file(here):
    (here / "m.csv").write_text("A title\n\n" + CLEAN)
    assert "m.csv line 6 matches m.csv line 5" in str(audit("m.csv", **COLUMNS))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_image_paths_are_relative_to_the_manifest(folders, here, suffix):
    paths = ["../train/dog/0.png", "..\\test\\dog\\copy.bmp", str(here / "test/dog/new.png")]
    table = pd.DataFrame({"file": paths, "set": ["train", "test", "test"]})
    (here / "lists").mkdir()
    if suffix == "parquet":
        table.to_parquet("lists/m.parquet")
    else:
        table.to_csv(f"lists/m.{suffix}", sep="," if suffix == "csv" else "\t")
    assert counts(audit(f"lists/m.{suffix}", split="set", image="file")) == {"duplicates": 1}


def test_a_table_can_hold_pictures_and_embeddings(here, picture, encoded):
    vectors = np.random.default_rng(0).normal(size=(4, 8))[[0, 1, 2, 1]]
    table = pd.DataFrame({"vector": list(vectors), "split": ["train"] * 2 + ["test"] * 2})
    frames = [picture(seed) for seed in (0, 1, 0, 3)]
    files = [{"bytes": encoded(frame, "PNG"), "path": None} for frame in frames]
    table.assign(image=files).to_parquet("m.parquet")
    for source in ("m.parquet", table.assign(image=frames)):
        result = audit(source, split="split", image="image", embedding="vector")
        assert counts(result) == {"duplicates": 1, "near_duplicates": 1}


@pytest.mark.parametrize("suffix", ["npz", "h5"])
def test_named_arrays_are_columns(here, picture, suffix, monkeypatch):
    monkeypatch.setattr(frames, "BATCH_BYTES", 30_000)
    columns = {
        "frames": np.array([picture(seed) for seed in (0, 1, 2, 1, 4)]),
        "episode": np.array([1, 1, 2, 2, 1]),
        "split": np.array([b"train", b"train", b"test", b"test", b"test"]),
    }
    if suffix == "npz":
        np.savez("d.npz", **columns)
    else:
        with h5py.File("d.h5", "w") as file:
            for name, values in columns.items():
                file.create_dataset(name, data=values, compression="gzip")
    result = audit(f"d.{suffix}", split="split", group="episode")
    assert result.check("duplicates").evidence["rows"] == [1]
    assert result.check("group:episode").evidence["rows"] == [2]


def test_hdf5_can_hold_encoded_images_and_text(here, picture, encoded):
    with h5py.File("d.h5", "w") as file:
        images = file.create_dataset("obs/jpeg", (2,), h5py.vlen_dtype(np.uint8))
        for row, quality in enumerate((95, 75)):
            images[row] = np.frombuffer(encoded(picture(0), quality=quality), np.uint8)
        file["split"] = ["train", "test"]
    assert counts(audit("d.h5", split="split", image="obs/jpeg")) == {"near_duplicates": 1}


def test_sources_of_different_kinds_meet(folders, picture):
    np.save("frames.npy", np.array([picture(20), picture(3)]) / 255)
    tests = {"file": "frames.npy", "array": picture(2)[None], "paths": ["test/dog/copy.bmp"]}
    result = audit("train", tests)
    assert [result.check("duplicates", name).leaked for name in tests] == [1, 1, 1]


def test_a_bare_array_of_states_is_its_own_key():
    states = np.arange(20).reshape(10, 2)
    assert audit(states[:6], states[5:].astype(float)).check("duplicates").leaked == 1


def test_withheld_labels_leave_the_leak_checks_running():
    table = pd.DataFrame({"id": [1, 1], "y": ["cat", None], "split": ["train", "test"]})
    result = audit(table, split="split", key="id", label="y")
    assert counts(result) == {"duplicates": 1}
    assert result.check("missing_classes").summary == "test has no labels"


@pytest.mark.parametrize("write", [np.save, np.savez])
def test_pickled_arrays_are_refused(here, write):
    write("d", np.array([{"a": 1}], dtype=object))
    with pytest.raises(InputError, match=r"(?i)cannot read .*objects? "):
        read(next(here.iterdir()))


def test_input_past_a_limit_is_refused(here, monkeypatch):
    with (here / "huge.csv").open("w") as file:
        file.truncate(3 * 2**30)
    pd.DataFrame({"id": range(9)}).to_parquet("long.parquet")
    monkeypatch.setattr(common, "MAX_ROWS", 8)
    here.joinpath(*"d" * 40).mkdir(parents=True)
    for name, cause in {
        "huge.csv": "too large",
        "long.parquet": "too large",
        "d": "nested",
    }.items():
        with pytest.raises(InputError, match=cause):
            read(name, key="id")


def test_a_file_that_claims_to_be_huge_is_refused_unread(here):
    with h5py.File("d.h5", "w") as file:
        file.create_dataset("frames", (2, 100_000, 100_000, 3), np.uint8, chunks=True)
    with pytest.raises(InputError, match="too large"):
        audit("d.h5", "d.h5")


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("categorical", [False, True])
def test_a_repeated_string_counts_at_its_unpacked_size(here, monkeypatch, categorical, nested):
    monkeypatch.setattr(common, "MAX_ARRAY_BYTES", 2**20)
    notes = pd.Series([["x" * 10_000] if nested else "x" * 10_000] * 200)
    notes = notes.astype("category") if categorical and not nested else notes
    pd.DataFrame({"id": range(200), "note": notes}).to_parquet("m.parquet")
    with pytest.raises(InputError, match="too large"):
        read("m.parquet", key="id")


def test_boxes_and_masks_are_not_taken_for_the_pictures(here, picture, encoded):
    cells = [{"bytes": encoded(picture(0), "PNG"), "path": None}]
    columns = {"boxes": [[[1, 2, 3, 4]]], "blob": [b"\0\1"], "mask": cells, "photo": cells}
    pd.DataFrame(columns).to_parquet("m.parquet")
    assert read_side("m.parquet", Columns()).parts.image == "photo"
    assert audit("m.parquet", {"ids": {"blob": [b"\0\1"]}}, key="blob").check("duplicates").leaked


def test_an_array_of_another_length_is_no_column(here, picture):
    stack = np.array([picture(0), picture(1)])
    np.savez("d.npz", frames=stack, id=[1, 2], classes=["a", "b", "c"], mean=picture(2))
    side = read_side("d.npz", Columns(key="id"))
    assert (list(side.table.columns), side.parts.image) == (["frames", "id"], "frames")
    with pytest.raises(InputError, match="differ in their number of rows"):
        read("d.npz", key="id", group="classes", image="frames")


def test_hdf5_links_are_followed(here, picture):
    with h5py.File("other.h5", "w") as file:
        file["patient"] = [5, 6]
    with h5py.File("d.h5", "w") as file:
        file["raw/frames"] = [picture(0), picture(1)]
        file["raw/loop"] = h5py.SoftLink("/")
        file["latest"] = h5py.SoftLink("/raw")
        file["patient"] = h5py.ExternalLink("other.h5", "/patient")
        file["gone"] = h5py.SoftLink("/nowhere")
    data = read("d.h5", group="patient")
    assert (len(data.images), data.groups["patient"].tolist()) == (2, [5, 6])
    assert "gone leads nowhere" in data.notes[0]
    assert len(read("d.h5", image="latest/frames")) == 2


def test_an_episode_in_two_masks_leaks_whole(here, picture, leaks, sizes):
    with h5py.File("d.hdf5", "w") as file:
        for demo in range(12):
            for name in ("obs/front_image", "obs/wrist_image", "next_obs/front_image"):
                file[f"data/demo_{demo}/{name}"] = [picture(3 * demo + n, 16) for n in range(3)]
            file[f"data/demo_{demo}/actions"] = np.zeros((3, 2))
        file["mask/train"] = np.array(["demo_0", "demo_10"], "S")
        file["mask/valid"] = np.array(["demo_1", "demo_10"], "S")
        file["mask/20_percent_train"] = np.array(["demo_0"], "S")
    result = audit("d.hdf5")
    assert sizes(result) == {"train": 6, "valid": 6}
    assert leaks(result) == {"duplicates@valid": [3, 4, 5], "group:episode@valid": [3, 4, 5]}
    notes = " ".join(result.pool.sets["train"].notes)
    assert "obs/wrist_image" in notes
    assert "9 of its episodes are in none" in notes
    assert len(set(read("d.hdf5").groups["episode"])) == 12


def test_episodes_with_no_pictures_are_known_by_their_states(here, leaks):
    for name, starts in {"a.h5": (0, 10), "b.h5": (20, 10)}.items():
        with h5py.File(name, "w") as file:
            for task, start in zip(("lift", "push"), starts, strict=True):
                file[f"{task}/obs"] = np.arange(start, start + 6.0).reshape(3, 2)
                file[f"{task}/actions"] = np.zeros(2)
    rows = [3, 4, 5]
    assert leaks(audit("a.h5", "b.h5")) == {"duplicates@b": rows, "group:episode@b": rows}
