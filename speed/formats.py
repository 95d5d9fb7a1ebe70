"""Time the audit of the same pictures in each format, beside plain folders.

    python speed/formats.py ROOT [--limit N] [--formats zip,parquet]

ROOT holds a training and a test folder of JPEG files in class folders. Each format is audited in a
process of its own, with an empty cache, and must name the same number of leaks as the folders.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# A child starts from its parent's peak memory, so this process leaves the heavy work to another.
FORMATS = "folders yolo coco voc zip tar tar.gz webdataset parquet saved episodes".split()  # noqa: SIM905


def write(kind, source, root, limit):
    import numpy as np

    from probeaudit.data.sets import read_sides
    from probeaudit.data.table import Columns

    sides = list(read_sides(source, None, Columns()).values())
    sets = {}
    for part, data in (("train", sides[0].data), ("test", sides[-1].data)):
        rows = range(0, len(data), max(1, len(sides[0].data) // limit))
        names = np.random.default_rng(0).permutation(len(data))
        sets[part] = [(f"{part}{names[r]}", data.labels[r], Path(data.images[r])) for r in rows]
    root.mkdir()
    if kind in ("parquet", "saved"):
        write_hugging_face(kind, sets, root)
    elif kind == "webdataset":
        import webdataset

        for part, rows in sets.items():
            with webdataset.ShardWriter(f"{root}/{part}-%06d.tar", 5000, verbose=0) as shards:
                for name, label, path in rows:
                    shards.write({"__key__": name, "jpg": path.read_bytes(), "cls": label.encode()})
    elif kind == "episodes":
        import h5py

        with h5py.File(root / "demos.hdf5", "w") as file:
            for part, rows in sets.items():
                starts = range(0, len(rows), 100)
                demos = [f"demo_{len(file.require_group('data')) + n}" for n in range(len(starts))]
                for demo, start in zip(demos, starts, strict=True):
                    frames = [path.read_bytes() for _, _, path in rows[start : start + 100]]
                    file[f"data/{demo}/obs/camera"] = np.array(frames, "S")
                file[f"mask/{part}"] = np.array(demos, "S")
    else:
        write_files(kind, sets, root)


def write_hugging_face(kind, sets, root):
    import datasets

    datasets.disable_progress_bars()
    parts = datasets.DatasetDict()
    for part, rows in sets.items():
        cells = [{"bytes": path.read_bytes(), "path": f"{name}.jpg"} for name, _, path in rows]
        table = datasets.Dataset.from_dict({"image": cells, "label": [row[1] for row in rows]})
        parts[part] = table.cast_column("image", datasets.Image())
        if kind == "parquet":
            parts[part].to_parquet(root / f"{part}-00000-of-00001.parquet")
    if kind == "saved":
        parts.save_to_disk(root)


def write_files(kind, sets, root):
    place = {"yolo": "images/{0}", "coco": "{0}", "voc": "JPEGImages"}.get(kind, "{0}/{1}")
    for part, rows in sets.items():
        for name, label, path in rows:
            (folder := root / place.format(part, label)).mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / f"{name}.jpg")
        if kind == "coco":
            images = [{"id": id_, "file_name": f"{row[0]}.jpg"} for id_, row in enumerate(rows)]
            (root / f"{part}.json").write_text(json.dumps({"images": images}))
        if kind == "voc":
            (root / "ImageSets/Main").mkdir(parents=True, exist_ok=True)
            (root / f"ImageSets/Main/{part}.txt").write_text("\n".join(row[0] for row in rows))
    if kind == "yolo":
        (root / "data.yaml").write_text("train: images/train\nval: images/test\n")
    if kind in ("zip", "tar", "tar.gz"):
        archive = shutil.make_archive(root, kind.replace("tar.gz", "gztar"), root)
        shutil.rmtree(root)
        root.mkdir()
        shutil.move(archive, root)


def measure(root):
    """Wall and CPU seconds, peak memory in MB, and the rows that copy a training picture."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [sys.executable, "-m", "probeaudit", "audit", root, "--json", report]
        environment = os.environ | {"XDG_CACHE_HOME": folder, "PROBEAUDIT_CACHE": folder}
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        usage = os.wait4(process.pid, 0)[2]
        wall = time.perf_counter() - start
        checks = json.loads(report.read_text())["checks"]
    leaks = sum(c["leaked"] for c in checks if c["name"] in ("duplicates", "near_duplicates"))
    return wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, leaks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument(
        "--limit", type=int, default=10**9, help="about this many training pictures"
    )
    parser.add_argument("--formats", default=",".join(FORMATS))
    parser.add_argument("--write", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write(arguments.write[0], arguments.root, Path(arguments.write[1]), arguments.limit)
        return
    print(
        "| Format | Wall, s | CPU, s | CPU, beside folders | Memory, MB | Copies |\n"
        + "|---" * 6
        + "|"
    )
    baseline = None
    for kind in dict.fromkeys(["folders", *arguments.formats.split(",")]):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder) / "data"
            subprocess.run([sys.executable, *sys.argv, "--write", kind, root], check=True)
            wall, cpu, memory, leaks = measure(root)
        baseline = baseline or (cpu, leaks)
        ratio = cpu / baseline[0]
        print(
            f"| {kind} | {wall:.1f} | {cpu:.1f} | {ratio:.2f} | {memory:.0f} | {leaks} |",
            flush=True,
        )
        assert leaks == baseline[1], f"{kind} gives another result than folders"


if __name__ == "__main__":
    main()
