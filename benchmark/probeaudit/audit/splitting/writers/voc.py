"""A split as a Pascal VOC data set: the same files, with new lists under ImageSets."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from probeaudit.audit.splitting.writers.links import LinkTree
from probeaudit.audit.splitting.writers.sets import Sets

# VOC's loaders know only these names.
_LIST_NAMES = {"validation": "val", "valid": "val"}
_ANNOTATIONS = {"Annotations": ".xml", "SegmentationClass": ".png", "SegmentationObject": ".png"}


def write(folder: Path, sets: Sets) -> list[str]:
    tree = LinkTree(folder)
    lists: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for run in sets.runs():
        names = [_LIST_NAMES.get(run.set, run.set)]
        if run.role in ("train", "validation") and sets.named("validation"):
            names.append("trainval")
        for picture in run.pictures():
            new_id = tree.add_picture(picture, PurePosixPath("JPEGImages", Path(picture).name)).stem
            tasks = ["Main"]
            for kind, suffix in _ANNOTATIONS.items():
                file = run.table.details["root"] / kind / (Path(picture).stem + suffix)
                if file.is_file():
                    tree.link(file, PurePosixPath(kind, new_id + suffix))
                    if kind == "SegmentationClass":
                        tasks.append("Segmentation")
            for task in tasks:
                for name in names:
                    lists[task][name].append(f"{new_id}\n")
    for task, by_name in lists.items():
        for name, ids in by_name.items():
            tree.write(f"ImageSets/{task}/{name}.txt", "".join(ids))
    return []
