"""A split as a COCO data set: a folder of pictures and an annotation file for each set."""

import json
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any

from probeaudit.audit.splitting.writers.links import LinkTree
from probeaudit.audit.splitting.writers.sets import Run, Sets
from probeaudit.support.errors import InputError

Json = dict[str, Any]


def write(folder: Path, sets: Sets) -> list[str]:
    tree, runs = LinkTree(folder), sets.runs()
    documents = {id(run.table): run.table.details["document"] for run in runs}
    shared = {
        key: value
        for key, value in next(iter(documents.values())).items()
        if key not in ("images", "annotations")
    }
    if categories := _categories(list(documents.values())):
        shared["categories"] = categories
    remarks = []
    for name, own_runs in sets.by_set().items():
        entries = [entry for run in own_runs for entry in _entries(tree, run)]
        images = [image for image, _ in entries]
        if _number_if_repeated(images):
            remarks.append(f"Image ids in {name} are new, since its sources used the same ones")
        annotations = [each | {"image_id": image["id"]} for image, own in entries for each in own]
        _number_if_repeated([each for each in annotations if "id" in each])
        document = shared | {"images": images, "annotations": annotations}
        tree.write(f"annotations/instances_{name}.json", json.dumps(document))
    return remarks


def _entries(tree: LinkTree, run: Run) -> list[tuple[Json, list[Json]]]:
    """Link the run's pictures, and return the entry of each with its annotations."""
    document = run.table.details["document"]
    by_image = defaultdict(list)
    for annotation in document.get("annotations") or ():
        by_image[str(annotation["image_id"])].append(annotation)
    entries = []
    for row, picture in zip(run.rows.tolist(), run.pictures(), strict=True):
        image = document["images"][row]
        name = tree.add_picture(picture, PurePosixPath(run.set, Path(picture).name))
        entries.append((image | {"file_name": name.name}, by_image[str(image["id"])]))
    return entries


def _number_if_repeated(entries: list[Json]) -> bool:
    """Give the entries new ids if any two share one, and return whether they did."""
    if len({entry["id"] for entry in entries}) == len(entries):
        return False
    for number, entry in enumerate(entries, 1):
        entry["id"] = number
    return True


def _categories(documents: list[Json]) -> list[Json]:
    """Return the categories of all the files. Raise if they disagree on an id or a name."""
    by_id: dict[Any, Json] = {}
    for document in documents:
        own = {category["id"]: category for category in document.get("categories") or ()}
        moved = {c.get("name") for key, c in by_id.items() if key not in own}
        for key, category in own.items():
            name = category.get("name")
            renamed = key in by_id and by_id[key].get("name") != name
            if renamed or (key not in by_id and name in moved):
                raise InputError(
                    f"the COCO files number their categories differently, such as {name!r}, so "
                    "their annotations cannot be mixed. Write a .csv manifest instead"
                )
        by_id |= own
    return list(by_id.values())
