"""Each format finds a planted leak, passes its clean twin, and names a damaged file.

Every writer saves the same pictures, so every format must give the result of plain folders.
"""

import io
import json
import pickle
import shutil
import tarfile
from pathlib import Path

import datasets
import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import webdataset
from PIL import Image

from probeaudit.audit import InputError, audit, read
from probeaudit.data.pictures import load

CLASSES = ["cat", "dog"]
WRITERS = {}


def writer(function):
    """A writer saves `sets` under root/, and returns what to audit and a file to damage."""
    WRITERS[function.__name__] = function
    return function


def put(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_all(sets, pattern):
    for part, rows in sets.items():
        for name, label, content in rows:
            last = put(pattern.format(part=part, name=name, label=CLASSES[label]), content)
    return last


def pixels(rows):
    return np.array([np.asarray(Image.open(io.BytesIO(content))) for _, _, content in rows])


def dataset_dict(sets):
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=CLASSES))
    return datasets.DatasetDict(
        {
            part: datasets.Dataset.from_list(
                [{"image": {"bytes": c, "path": name}, "label": label} for name, label, c in rows],
                features,
            )
            for part, rows in sets.items()
        }
    )


@writer
def class_folders(sets):
    return "root", save_all(sets, "root/{part}/{label}/{name}")


@writer
def images_then_set(sets):
    save_all(sets, "root/masks/{part}/{name}")
    return "root", save_all(sets, "root/images/{part}/{name}")


@writer
def set_then_images(sets):
    save_all(sets, "root/download/{part}/masks/{name}")
    return "root", save_all(sets, "root/download/{part}/images/{name}")


@writer
def yolo(sets):
    save_all(sets, "root/pictures/{part}/{name}")
    return "root", put(
        "root/data.yaml", "names: [a, b]\ntrain: pictures/train\ntest: pictures/test"
    )


@writer
def path_lists(sets):
    save_all(sets, "root/all/{name}")
    for part, rows in sets.items():
        path = put(f"root/{part}.txt", "".join(f"all/{name} {label}\n" for name, label, _ in rows))
    return "root", path


@writer
def coco(sets):
    save_all(sets, "root/{part}2017/{name}")
    for part, rows in sets.items():
        images = [{"id": index, "file_name": row[0]} for index, row in enumerate(rows)]
        document = {"images": images, "annotations": [], "categories": []}
        put(f"root/annotations/captions_{part}.json", json.dumps(document))
        path = put(f"root/annotations/instances_{part}.json", json.dumps(document))
    return "root", path


@writer
def voc(sets):
    save_all(sets, "root/VOC2007/JPEGImages/{name}")
    for part, rows in sets.items():
        path = put(f"root/VOC2007/ImageSets/Main/{part}.txt", "\n".join(r[0][:-4] for r in rows))
    shutil.copy(path.with_name("train.txt"), path.with_name("trainval.txt"))
    return "root", path


@writer
def metadata_csv(sets):
    save_all(sets, "root/{part}/{name}")
    for part, rows in sets.items():
        lines = [f"{name},{CLASSES[label]}" for name, label, _ in rows]
        path = put(f"root/{part}/metadata.csv", "\n".join(["file_name,label", *lines]))
    return "root", path


@writer
def metadata_jsonl(sets):
    save_all(sets, "root/{part}/{name}")
    for part, rows in sets.items():
        lines = [json.dumps({"file_name": name, "label": label}) for name, label, _ in rows]
        path = put(f"root/{part}/metadata.jsonl", "\n".join(lines))
    return "root", path


@writer
def saved_dataset_dict(sets):
    dataset_dict(sets).save_to_disk("root", num_shards=dict.fromkeys(sets, 2))
    return "root", Path("root/test/data-00001-of-00002.arrow")


@writer
def parquet_shards(sets):
    Path("root/data").mkdir(parents=True)
    for part, dataset in dataset_dict(sets).items():
        for index in range(2):
            path = Path(f"root/data/{part}-0000{index}-of-00002.parquet")
            dataset.shard(2, index).to_parquet(path, batch_size=2)
    return "root", path


@writer
def nested_lists(sets):
    features = datasets.Features(pixels=datasets.Array3D((64, 64, 3), "uint8"))
    Path("root").mkdir()
    for part, rows in sets.items():
        dataset = datasets.Dataset.from_dict({"pixels": pixels(rows)}, features)
        dataset.to_parquet(path := Path(f"root/{part}.parquet"))
    return "root", path


@writer
def tensors(sets):
    Path("root").mkdir()
    for part, rows in sets.items():
        table = pa.table({"frame": pa.FixedShapeTensorArray.from_numpy_ndarray(pixels(rows))})
        pyarrow.parquet.write_table(table, path := Path(f"root/{part}.parquet"))
    return "root", path


@writer
def feather(sets):
    Path("root").mkdir()
    for part, rows in sets.items():
        table = pa.table({"file": [content for _, _, content in rows]})
        pyarrow.feather.write_feather(table, path := Path(f"root/{part}.feather"), chunksize=3)
    return "root", path


def archived(sets, kind):
    save_all(sets, "loose/pets/{part}/{label}/{name}")
    put("loose/__MACOSX/pets/train/cat/._0.png", "a resource fork")
    path = Path(shutil.make_archive("root", kind, "loose"))
    shutil.rmtree("loose")
    return path.name, path


for kind in ("zip", "tar", "gztar", "xztar"):
    WRITERS[kind] = lambda sets, kind=kind: archived(sets, kind)


@writer
def webdataset_shards(sets):
    Path("root").mkdir()
    for part, rows in sets.items():
        with webdataset.ShardWriter(f"root/{part}-%06d.tar", maxcount=3, verbose=0) as shards:
            for name, label, content in rows:
                key, suffix = name.split(".")
                mask = np.zeros((8, 8), np.uint8)
                shards.write({"__key__": key, suffix: content, "cls": label, "seg.png": mask})
    return "root", Path("root/test-000001.tar")


def episode_groups(sets, store):
    with h5py.File("root.hdf5", "w") as file:
        for part, rows in sets.items():
            names = []
            for half in (rows[:2], rows[2:]):
                names.append(f"demo_{len(file.require_group('data'))}")
                file[f"data/{names[-1]}/actions"] = np.zeros((len(half), 7))
                store(file, f"data/{names[-1]}/obs/camera", half)
            file[f"mask/{part}"] = np.array(names, "S")
    return "root.hdf5", Path("root.hdf5")


def as_strings(rows):
    return np.array([content for _, _, content in rows], "S")


@writer
def robomimic(sets):
    return episode_groups(
        sets, lambda file, name, rows: file.create_dataset(name, data=pixels(rows))
    )


@writer
def fixed_length_strings(sets):
    return episode_groups(sets, lambda f, name, rows: f.create_dataset(name, data=as_strings(rows)))


@writer
def a_file_for_each_episode(sets):
    for part, rows in sets.items():
        Path(f"root/{part}").mkdir(parents=True)
        for index, half in enumerate((rows[:2], rows[2:])):
            with h5py.File(path := Path(f"root/{part}/episode_{index}.hdf5"), "w") as file:
                padded = as_strings(half).view(np.uint8).reshape(len(half), -1)
                file["observations/images/top"] = np.pad(padded, ((0, 0), (0, 9)))
                file["action"] = np.zeros((len(half), 14))
                file["compress_len"] = np.ones((1, len(half)))
    return "root", path


@writer
def arrays_named_by_set(sets):
    arrays = {f"x_{part}": pixels(rows) for part, rows in sets.items()}
    np.savez("root.npz", **arrays, **{f"y_{p}": [r[1] for r in rows] for p, rows in sets.items()})
    return "root.npz", Path("root.npz")


@writer
def lerobot_pictures(sets):
    rows = [*sets["train"], *sets["test"]]
    features = {"observation.image": {"dtype": "image"}, "action": {"dtype": "float32"}}
    info = {"codebase_version": "v2.1", "features": features, "total_frames": len(rows)}
    put("root/meta/info.json", json.dumps(info | {"splits": {"train": "0:3", "test": "3:5"}}))
    for episode in range(5):
        cells = [{"bytes": row[2], "path": "frame.png"} for row in rows[2 * episode :][:2]]
        table = {"observation.image": cells, "action": [[0.0], [0.0]], "frame_index": [0, 1]}
        path = put(f"root/data/chunk-000/episode_{episode:06}.parquet", "")
        pd.DataFrame(table).assign(episode_index=episode).to_parquet(path)
    return "root", path


@pytest.fixture
def make_sets(here, picture, encoded):
    datasets.disable_progress_bars()

    def make(leaky):
        train = [(f"{'abcdef'[n]}.png", n // 3, encoded(picture(n), "PNG")) for n in range(6)]
        seeds = (20, 1, 4, 21) if leaky else (20, 22, 23, 21)
        test = [
            (f"{name}.{kind}", row // 2, encoded(picture(seeds[row]), kind.replace("jpg", "jpeg")))
            for row, (name, kind) in enumerate(
                zip("wxyz", ("png", "png", "jpg", "png"), strict=True)
            )
        ]
        return {"train": train, "test": test}

    return make


@pytest.mark.parametrize("name", WRITERS)
def test_a_planted_leak_is_found(name, make_sets, leaks):
    result = audit(WRITERS[name](make_sets(leaky=True))[0])
    assert [(entry["role"], entry["rows"]) for entry in result.sets] == [("train", 6), ("test", 4)]
    found = {check.partition("@")[0]: rows for check, rows in leaks(result).items()}
    assert found == {"duplicates": [1], "near_duplicates": [2]}
    assert all("root" in entry["read_as"] for entry in result.sets)


@pytest.mark.parametrize("name", WRITERS)
def test_the_clean_twin_passes_and_holds_the_same_pictures(name, make_sets):
    sets = make_sets(leaky=False)
    root = WRITERS[name](sets)[0]
    assert audit(root).passed
    # Read as one set, and through a pickle, as a worker on a cluster gets it.
    pictures = pickle.loads(pickle.dumps(read(root).images))
    wanted = sorted(load(row[2]).tobytes() for rows in sets.values() for row in rows)
    assert sorted(load(picture).tobytes() for picture in pictures) == wanted


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_file_is_named(name, make_sets):
    root, path = WRITERS[name](make_sets(leaky=False))
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 3] + b'\n"\xff')
    with pytest.raises(InputError, match=path.name):
        audit(root)


def test_data_sets_in_memory_are_read_as_stored(make_sets, leaks):
    sets = dataset_dict(make_sets(leaky=True))
    sets.set_transform(lambda batch: pytest.fail("a transform was run"))
    assert leaks(audit(sets)) == {"duplicates@test": [1], "near_duplicates@test": [2]}
    chosen = sets["test"].select([3, 1])
    assert leaks(audit(sets["train"], chosen)) == {"duplicates@test": [1]}
    data = read(chosen)
    assert (data.labels.tolist(), data.row_name(0)) == (["dog", "cat"], "z.png")


def test_withheld_classes_leave_a_data_set_unlabelled(make_sets):
    sets = make_sets(leaky=False)
    sets["test"] = [(name, -1, content) for name, _, content in sets["test"]]
    assert audit(dataset_dict(sets)).check("missing_classes").summary == "test has no labels"


@pytest.mark.parametrize("name", ["zip", "webdataset_shards", "parquet_shards", "metadata_csv"])
def test_labels_come_with_the_pictures(name, make_sets):
    labels = read(WRITERS[name](make_sets(leaky=False))[0]).labels.tolist()
    classes = ["0", "1"] if name == "webdataset_shards" else CLASSES
    assert labels == [classes[label] for label in [0, 0, 0, 1, 1, 1, 0, 0, 1, 1]]


def test_shards_that_a_wildcard_lists_are_one_set(make_sets, leaks, sizes):
    parquet_shards(make_sets(leaky=True))
    first, *others = sorted(Path("root/data").iterdir())
    result = audit(first, others)
    assert sizes(result) == {"train": 6, "test": 4}
    assert leaks(result)["duplicates@test"] == [1]
    others[-1].unlink()
    with pytest.raises(InputError, match="only 1 of the 2 shards of train"):
        audit("root")


def test_a_tar_that_ends_between_two_members_is_refused(make_sets):
    path = archived(make_sets(leaky=False), "tar")[1]
    with tarfile.open(path) as tar:
        end = tar.getmembers()[-1].offset
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(InputError, match="cut short"):
        audit(path)


@pytest.mark.parametrize("name", ["yolo", "coco", "voc", "path_lists", "parquet_shards"])
def test_no_report_replaces_a_file_that_the_root_led_to(name, make_sets, shell):
    root, path = WRITERS[name](make_sets(leaky=False))
    before = path.read_bytes()
    assert shell("audit", root, "--json", path)[0] == 2
    assert path.read_bytes() == before
