"""A split as a YOLO data set: images and labels, a list for each set, and a data.yaml."""

from collections import defaultdict
from pathlib import Path, PurePosixPath

from probeaudit.audit.splitting.writers.columns import unused_name
from probeaudit.audit.splitting.writers.links import LinkTree
from probeaudit.audit.splitting.writers.sets import Sets
from probeaudit.data.readers.yolo import label_file
from probeaudit.data.reading import Side
from probeaudit.support.errors import InputError

# These say where the old sets were, or how to fetch them.
_OLD_KEYS = ("path", "train", "val", "validation", "test", "minival", "download")


def write(folder: Path, sets: Sets) -> list[str]:
    import yaml

    configs = [run.table.details["config"] for run in sets.runs()]
    if any(config.get("names") != configs[0].get("names") for config in configs):
        raise InputError("the YOLO data sets number their classes differently")
    remarks = []
    if not sets.named("validation") and not sets.named("fold"):
        if sets.named("test") != ["val"]:
            remarks.append("YOLO requires a val set, so the held-out set is named val")
        sets = _with_val_set(sets)
    tree = LinkTree(folder)
    _write_lists(tree, sets)
    kept = {key: value for key, value in configs[0].items() if key not in _OLD_KEYS}
    for name, lists in _configurations(sets).items():
        tree.write(name, yaml.safe_dump(lists | kept, sort_keys=False, allow_unicode=True))
    return remarks


def write_lists(folder: Path, sets: Sets) -> list[str]:
    """Write the pictures and lists alone, for a source that was only lists of paths."""
    _write_lists(LinkTree(folder), sets)
    return []


def _with_val_set(sets: Sets) -> Sets:
    sides: dict[str, Side] = {}
    roles = {}
    for name, side in sets.sides.items():
        is_test = sets.roles[name] == "test"
        own = unused_name("val", list(sides)) if is_test else name
        sides[own], roles[own] = side, "validation" if is_test else sets.roles[name]
    return Sets(sides, roles, sets.clusters)


def _write_lists(tree: LinkTree, sets: Sets) -> None:
    """Link the pictures and any YOLO labels, and write each set's list of paths."""
    lists = defaultdict(list)
    for run in sets.runs():
        for picture in run.pictures():
            name = tree.add_picture(picture, PurePosixPath("images", run.set, Path(picture).name))
            lists[run.set].append(f"./{name}\n")
            if (label := label_file(picture)).is_file():
                tree.link(label, PurePosixPath("labels", run.set, f"{name.stem}.txt"))
    for set_name, lines in lists.items():
        tree.write(f"{set_name}.txt", "".join(lines))


def _configurations(sets: Sets) -> dict[str, dict[str, str | list[str]]]:
    """Return, for each YAML file, its lists. Without `path`, they count from the file's folder."""

    def keys(train: list[str], *held_out: list[str]) -> dict[str, str | list[str]]:
        found = zip(("train", "val", "test"), (train, *filter(None, held_out)), strict=False)
        lists = {key: [f"{name}.txt" for name in names] for key, names in found}
        return {key: files[0] if len(files) == 1 else files for key, files in lists.items()}

    folds, tests = sets.named("fold"), sets.named("test")
    if not folds:
        return {"data.yaml": keys(sets.named("train"), sets.named("validation"), tests)}
    return {
        f"{fold}.yaml": keys([other for other in folds if other != fold], [fold], tests)
        for fold in folds
    }
