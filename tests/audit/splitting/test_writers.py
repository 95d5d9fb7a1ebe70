"""A split is written in the form that it came in, and that form's own library loads it."""

import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pytest
import webdataset
import yaml
from PIL import Image
from pycocotools.coco import COCO
from torchvision.datasets import ImageFolder, VOCDetection

from probeaudit.audit import audit, repair, split
from probeaudit.support.errors import ProbeauditError

# Twelve rows. Both old sets name their files from 0, and the last row copies the first.
SEEDS = {"train": list(range(8)), "test": [8, 9, 10, 0]}
ROWS = [(old, number, seed) for old in SEEDS for number, seed in enumerate(SEEDS[old])]
ALL_SEEDS = sorted(seed for _, _, seed in ROWS)
CLASSES = ["cat", "dog"]


@pytest.fixture
def seed_of(picture):
    known = {picture(seed).tobytes(): seed for seed in range(12)}

    def find(image):
        image = Image.open(image) if isinstance(image, str | Path | io.BytesIO) else image
        return known[np.asarray(image.convert("RGB")).tobytes()]

    return find


@pytest.fixture
def write(shell, here, monkeypatch):
    """Split `data` into `out`. The input must not change, and the output must audit clean."""
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", here / "hf")
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)

    def run(source="data", *options, out="out", audited=()):
        before = {path: path.read_bytes() for path in here.glob("data/**/*") if path.is_file()}
        status, printed = shell("split", source, "--test-size=0.35", "--out", out, *options)
        assert status == 0, printed
        assert before == {p: p.read_bytes() for p in here.glob("data/**/*") if p.is_file()}
        status, found = shell("audit", out, *audited)
        assert status == 0, found
        return printed

    return run


def assert_whole_and_clean(sets):
    assert sorted(seed for seeds in sets for seed in seeds) == ALL_SEEDS
    assert sum(len(set(seeds)) for seeds in sets) == len(set(ALL_SEEDS))


def put(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.fixture
def class_folders(save):
    for old, number, seed in ROWS:
        save(f"data/{old}/{CLASSES[seed % 2]}/{number}.png", seed)


@pytest.mark.parametrize("form", ["links", "copies", "zip"])
def test_class_folders_load_with_torchvision(class_folders, write, seed_of, monkeypatch, form):
    def refuse(*_):
        raise PermissionError

    if form == "copies":
        monkeypatch.setattr(Path, "symlink_to", refuse)
    write(shutil.make_archive("data", "zip", "data") if form == "zip" else "data")
    sets = [ImageFolder(f"out/{name}") for name in ("train", "test")]
    assert_whole_and_clean([[seed_of(image) for image, _ in each] for each in sets])
    for each in sets:
        assert all(label == seed_of(image) % 2 for image, label in each)
        assert {Path(path).is_symlink() for path, _ in each.samples} == {form == "links"}


def test_a_set_that_lacks_a_class_keeps_the_class_numbers(save, seed_of):
    for name, seed in {"train/a/0": 0, "train/b/1": 1, "test/a/0": 0, "test/b/3": 3}.items():
        save(f"{name}.png", seed)
    [remark] = repair("train", "test").save("out")
    assert "allow_empty=True" in remark
    assert [(seed_of(i), label) for i, label in ImageFolder("out/test", allow_empty=True)] == [
        (3, 1)
    ]


@pytest.mark.parametrize("place", ["data/{old}/{kind}/{name}", "data/{kind}/{old}/{name}"])
def test_masks_and_notes_go_with_their_pictures(save, write, seed_of, place):
    for old, number, seed in ROWS:
        name = "_".join("1" * (number + 1))  # each name starts with all the earlier ones
        save(place.format(old=old, kind="images", name=f"{name}.png"), seed)
        save(place.format(old=old, kind="masks", name=f"{name}_mask.png"), 11 - seed)
        put(place.format(old=old, kind="images", name=f"{name}.txt"), str(seed))
    write()
    pictures = list(Path("out").glob("*/images/*.png"))
    assert sorted(map(seed_of, pictures)) == ALL_SEEDS
    assert len(list(Path("out").glob("*/masks/*"))) == len(ROWS)
    for path in pictures:
        assert path.with_suffix(".txt").read_text() == str(seed_of(path))
        assert seed_of(path.parents[1] / f"masks/{path.stem}_mask.png") == 11 - seed_of(path)


@pytest.fixture
def yolo(save):
    for old, number, seed in ROWS:
        save(f"data/{old}/images/{number}.png", seed)
        if seed != 5:  # a background picture
            put(f"data/{old}/labels/{number}.txt", f"{seed % 2} 0.5 0.5 0.{10 + seed} 0.2\n")
    put(
        "data/data.yaml",
        "train: ../train/images\nval: ../test/images\nnames: [cat, dog]\ndownload: exit 1\n",
    )


def test_yolo_lists_have_each_pictures_boxes(yolo, write, seed_of):
    write("data/data.yaml")
    config = yaml.safe_load(Path("out/data.yaml").read_text())
    assert config == {"train": "train.txt", "val": "val.txt", "names": CLASSES}
    lists = [Path("out", config[key]).read_text().split() for key in ("train", "val")]
    assert_whole_and_clean([[seed_of(f"out/{line}") for line in lines] for lines in lists])
    for line in lists[0] + lists[1]:
        label = Path("out", line.replace("images", "labels")).with_suffix(".txt")
        seed = seed_of(f"out/{line}")
        assert f" 0.{10 + seed} " in label.read_text() if seed != 5 else not label.exists()


@pytest.mark.parametrize(("options", "name"), [((), "data.yaml"), (("--folds=2",), "fold_1.yaml")])
def test_ultralytics_loads_the_yolo_lists(yolo, shell, here, seed_of, monkeypatch, options, name):
    """Ultralytics brings a second OpenCV and patches Pillow, so .ci/run gives it its own run."""
    monkeypatch.setenv("YOLO_OFFLINE", "true")
    monkeypatch.setenv("YOLO_CONFIG_DIR", str(here))
    monkeypatch.setenv("YOLO_AUTOINSTALL", "false")
    loading = pytest.importorskip("ultralytics.data")
    monkeypatch.setattr(loading.utils, "check_font", lambda *_: None)  # a download
    assert shell("split", "data/data.yaml", "--out=out", *options)[0] == 0
    config = loading.utils.check_det_dataset(f"out/{name}", autodownload=False)
    sets = [loading.YOLODataset(config[key], data=config).labels for key in ("train", "val")]
    assert_whole_and_clean([[seed_of(label["im_file"]) for label in each] for each in sets])
    for label in sets[0] + sets[1]:
        seed = seed_of(label["im_file"])
        assert label["bboxes"][:, 2].tolist() == pytest.approx(
            [] if seed == 5 else [0.1 + seed / 100]
        )


def write_coco(save, categories):
    for old, seeds in SEEDS.items():
        images = [{"id": n, "file_name": f"{n}.png"} for n in range(len(seeds))]
        boxes = [
            {"id": 2 * n + extra, "image_id": n, "category_id": 1 + seed % 2, "area": seed}
            for n, seed in enumerate(seeds)
            for extra in range(seed % 3)
        ]
        named = [{"id": n, "name": name} for n, name in enumerate(categories[old], 1)]
        document = {
            "info": {"year": 1},
            "images": images,
            "annotations": boxes,
            "categories": named,
        }
        put(f"data/annotations/instances_{old}.json", json.dumps(document))
        for number, seed in enumerate(seeds):
            save(f"data/{old}/{number}.png", seed)


def test_coco_files_load_with_pycocotools(save, write, seed_of):
    write_coco(save, {"train": CLASSES, "test": CLASSES})
    write()
    sets = []
    for name in ("train", "test"):
        coco = COCO(f"out/annotations/instances_{name}.json")
        assert coco.dataset["info"] == {"year": 1}
        sets.append([seed_of(f"out/{name}/{image['file_name']}") for image in coco.imgs.values()])
        for image, seed in zip(coco.imgs, sets[-1], strict=True):
            boxes = coco.loadAnns(coco.getAnnIds(imgIds=[image]))
            found = [(box["area"], coco.cats[box["category_id"]]["name"]) for box in boxes]
            assert found == [(seed, CLASSES[seed % 2])] * (seed % 3)
    assert_whole_and_clean(sets)


def test_a_failed_write_leaves_nothing(save, shell, here):
    write_coco(save, {"train": CLASSES, "test": CLASSES[::-1]})
    status, printed = shell("split", "data", "--out=out")
    assert status == 2
    assert "number their categories differently" in printed
    assert os.listdir(here) == ["data"]  # noqa: PTH208


def test_voc_lists_load_with_torchvision(save, write, seed_of):
    for old, number, seed in ROWS:
        save(f"data/JPEGImages/{old}{number}.jpg", seed, format="PNG")
        put(
            f"data/Annotations/{old}{number}.xml",
            f"<annotation><object><name>{seed}</name></object></annotation>",
        )
    for old, seeds in SEEDS.items():
        put(f"data/ImageSets/Main/{old}.txt", "".join(f"{old}{n}\n" for n in range(len(seeds))))
    write("data", "--validation-size=0.2", out="VOCdevkit/VOC2007")
    sets = {name: VOCDetection(".", "2007", name) for name in ("train", "val", "test", "trainval")}
    assert len(sets.pop("trainval")) == len(sets["train"]) + len(sets["val"])
    assert_whole_and_clean([[seed_of(image) for image, _ in each] for each in sets.values()])
    for image, target in (pair for each in sets.values() for pair in each):
        assert target["annotation"]["object"] == [{"name": str(seed_of(image))}]


@pytest.fixture
def dataset_dict(picture):
    features = {"image": datasets.Image(), "label": datasets.ClassLabel(names=CLASSES)}
    features = datasets.Features(features | {"boxes": datasets.List(datasets.Value("int64"))})

    def rows(seeds):
        images = [Image.fromarray(picture(seed)) for seed in seeds]
        columns = {
            "image": images,
            "label": [s % 2 for s in seeds],
            "boxes": [[s] * s for s in seeds],
        }
        return datasets.Dataset.from_dict(columns, features)

    return datasets.DatasetDict({old: rows(seeds) for old, seeds in SEEDS.items()})


def assert_rows_are_whole(loaded, seed_of):
    assert_whole_and_clean([[seed_of(row["image"]) for row in each] for each in loaded.values()])
    for each in loaded.values():
        assert each.features["label"].names == CLASSES
        for row in each:
            seed = seed_of(row["image"])
            assert (row["label"], row["boxes"]) == (seed % 2, [seed] * seed)


def test_a_saved_dataset_dict_loads_from_disk(dataset_dict, write, seed_of):
    dataset_dict.save_to_disk("data", num_shards={"train": 2, "test": 1})
    write()
    assert_rows_are_whole(datasets.load_from_disk("out"), seed_of)


def test_a_dataset_in_memory_is_saved_without_its_transform(dataset_dict, here, seed_of):
    shuffled = dataset_dict.shuffle(seed=1).with_transform(lambda batch: {"image": None})
    split(shuffled, test_size=0.35).save("out")
    assert_rows_are_whole(datasets.load_from_disk("out"), seed_of)


def test_parquet_shards_load_with_load_dataset(dataset_dict, write, seed_of):
    for name, shards in {"train": 2, "test": 1}.items():
        for n in range(shards):
            dataset_dict[name].shard(shards, n).to_parquet(
                f"data/{name}-{n:05}-of-{shards:05}.parquet"
            )
    write()
    assert_rows_are_whole(datasets.load_dataset("./out"), seed_of)
    write(out="one.parquet", audited=["--split=split"])
    whole = datasets.Dataset.from_parquet("one.parquet")
    assert whole.column_names[-3:] == ["split", "source_row", "cluster"]
    by_set = {name: whole.filter(lambda row, name=name: row["split"] == name) for name in SEEDS}
    assert_rows_are_whole(by_set, seed_of)


@pytest.mark.parametrize(("kind", "dash"), [("csv", ""), ("csv", "-"), ("jsonl", "-")])
def test_metadata_folders_load_as_an_imagefolder(save, write, seed_of, kind, dash):
    for old, seeds in SEEDS.items():
        for number, seed in enumerate(seeds):
            save(f"data/{old}/{number}.png", seed)
        table = pd.DataFrame(
            {
                "file_name": [f"{n}.png" for n in range(len(seeds))],
                "text": [f"{dash}a {s}" for s in seeds],
                "n": seeds,
            }
        )
        if kind == "csv":
            table.to_csv(f"data/{old}/metadata.csv", index=False)
        else:
            table.to_json(f"data/{old}/metadata.jsonl", orient="records", lines=True)
    write()
    loaded = datasets.load_dataset("imagefolder", data_dir="out")
    assert_whole_and_clean([[seed_of(row["image"]) for row in each] for each in loaded.values()])
    assert all(
        (row["text"], row["n"]) == (f"{dash}a {row['n']}", seed_of(row["image"]))
        for each in loaded.values()
        for row in each
    )


def test_shards_load_with_webdataset(picture, encoded, write, seed_of):
    Path("data").mkdir()
    for old, seeds in SEEDS.items():
        with webdataset.TarWriter(f"data/{old}-000000.tar") as shard:
            for number, seed in enumerate(seeds):
                sample = {"png": encoded(picture(seed), "PNG"), "cls": seed % 2, "txt": str(seed)}
                shard.write({"__key__": str(number), **sample})
    write()
    sets = [
        list(webdataset.WebDataset(f"out/{name}-000000.tar", shardshuffle=False).decode("pil"))
        for name in SEEDS
    ]
    assert_whole_and_clean([[seed_of(sample["png"]) for sample in each] for each in sets])
    for sample in sets[0] + sets[1]:
        assert (sample["cls"], sample["txt"]) == (
            seed_of(sample["png"]) % 2,
            str(seed_of(sample["png"])),
        )


def test_absolute_names_in_an_archive_are_written_inside_the_folder(picture, encoded, here):
    with tarfile.open("data.tar", "w") as tar:
        for seed in range(4):
            member = tarfile.TarInfo(f"/cat/a\\{seed}.png")
            member.size = len(contents := encoded(picture(seed), "PNG"))
            tar.addfile(member, io.BytesIO(contents))
    split("data.tar", test_size=0.5).save("out")
    assert len(list(here.glob("out/*/**/*.png"))) == 4
    assert pd.read_csv("out/manifest.csv").image_name.str.startswith("data.tar/").all()


def test_whole_videos_are_linked(picture, write):
    for clip in range(6):
        frames = [Image.fromarray(picture(10 * clip + n)) for n in range(3)]
        Path(f"data/{CLASSES[clip % 2]}").mkdir(parents=True, exist_ok=True)
        frames[0].save(
            f"data/{CLASSES[clip % 2]}/{clip}.gif", append_images=frames[1:], save_all=True
        )
    write()
    links = list(Path("out").glob("*/*/*.gif"))
    assert sorted(path.resolve() for path in links) == sorted(Path("data").resolve().glob("*/*"))
    assert sorted(path.parent.name for path in links if "test" in path.parts) == CLASSES


def test_arrays_get_row_numbers(picture, shell):
    np.save("frames.npy", [picture(seed) for seed in ALL_SEEDS])
    assert shell("split", "frames.npy", "--out=out")[0] == 0
    assert_whole_and_clean([np.take(ALL_SEEDS, np.load(f"out/{name}.npy")) for name in SEEDS])


def test_a_manifest_gives_a_manifest_for_each_set(class_folders, write, seed_of):
    files = [path.relative_to("data") for path in Path("data").rglob("*.png")]
    put("data/all.csv", "\n".join(["file", *map(str, files)]))
    write("data/all.csv", "--image=file", audited=["--image=file"])
    sets = [pd.read_csv(f"out/{name}.csv").file for name in SEEDS]
    assert_whole_and_clean([[seed_of(f"out/{file}") for file in each] for each in sets])


def test_any_source_can_be_one_parquet_table(class_folders):
    split("data").save("lists/new.parquet")
    assert audit("lists/new.parquet", split="split", image="image", label="label").passed
    assert set(pd.read_parquet("lists/new.parquet").label) == set(CLASSES)


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("data", "exists already"),
        ("mine", "exists already"),
        ("data/train/../clean", "would become part of that input"),
        ("new.xlsx", "must end in"),
    ],
)
def test_a_folder_that_would_change_the_users_files_is_refused(
    class_folders, shell, here, out, cause
):
    put("mine/notes.txt", "mine")
    before = sorted(here.rglob("*"))
    status, printed = shell("split", "data", "--out", out)
    assert (status, sorted(here.rglob("*"))) == (2, before)
    assert cause in printed
    with pytest.raises(ProbeauditError, match=cause):
        split("data").save(out)
