"""YOLO data sets: a data.yaml that names a folder or a list for each set.

Paths are found as Ultralytics finds them. The file's `download` script is never run.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from probeaudit.data.readers import path_lists
from probeaudit.data.readers.common import is_file, read_json, read_text
from probeaudit.data.readers.folders import Listing
from probeaudit.data.table import Columns, Table, join
from probeaudit.support.errors import InputError

MAX_BYTES = 2**24
_SETS = ("train", "val", "valid", "validation", "test")


def accepts(source: Any) -> bool:
    return is_file(source, (".yaml", ".yml"))


def find(folder: Path) -> list[Path]:
    found: list[Path] = []
    for name in sorted(n for n in os.listdir(folder) if n.endswith((".yaml", ".yml"))):  # noqa: PTH208
        is_usual = Path(name).stem in ("data", "dataset")
        try:
            config = _load(folder / name)
        except InputError:
            if is_usual:
                raise
            continue
        # Most other YAML files are settings.
        if isinstance(config, dict) and isinstance(config.get("train"), str | list):
            found.insert(0 if is_usual else len(found), folder / name)
    return found


def read(path: Path, options: Columns) -> dict[str, Table]:
    config = _config(path)
    roots = _roots(path, config) if options.image_root is None else [Path(options.image_root)]
    sets: dict[str, Table] = {}
    for name in (name for name in _SETS if config.get(name)):
        entries = [config[name]] if isinstance(config[name], str) else config[name]
        found = [_find(str(entry), roots) for entry in entries]
        if None in found and config[name] in ("../valid/images", "../test/images"):
            # Roboflow writes both of these, whichever sets it exported.
            note = f"{path.name} names {config[name]}, which is not there"
            sets["train"] = sets["train"].with_note(note)
            continue
        pieces = []
        for entry, place in zip(entries, found, strict=True):
            if place is None:
                raise InputError(
                    f"{path} says that {name} is {entry}, which is not in {roots[0]} or beside "
                    "that file. Say where the data set is with --image-root"
                )
            table = _read_entry(place, roots)
            if moved := _moved(config, str(entry), place, options):
                table = table.with_note(f"{moved} is not here, so looked beside {path.name}")
            details = {"yaml": path, "config": config}
            pieces.append(replace(table, format="yolo", details=details, other_files=(path,)))
        sets[name] = join(", ".join(piece.name for piece in pieces), pieces)
    return sets


def label_file(image: str | os.PathLike[str]) -> Path:
    """Return the file of a picture's boxes, where the last `images` folder becomes `labels`."""
    text = os.path.abspath(image)  # noqa: PTH100 (it also drops "..", without following links)
    return Path(
        f"{os.sep}labels{os.sep}".join(text.rsplit(f"{os.sep}images{os.sep}", 1))
    ).with_suffix(".txt")


def _load(path: Path) -> Any:
    import yaml

    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large: it is over {MAX_BYTES // 2**20} MiB")
    try:
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _config(path: Path) -> dict[str, Any]:
    config = _load(path)
    if not isinstance(config, dict) or not config.get("train"):
        raise InputError(f"{path} is not a YOLO data set: it has no 'train'")
    for name in _SETS:
        entries = config.get(name) or []
        if not isinstance(entries, str | list) or not all(isinstance(e, str) for e in entries):
            raise InputError(f"{path}: {name!r} needs a path or a list of paths")
    return config


def _roots(path: Path, config: dict[str, Any]) -> list[Path]:
    """Return where the sets may be: first where Ultralytics looks, and then beside the file."""
    if not config.get("path"):
        return [path.parent]
    given = Path(str(config["path"]).replace("\\", "/"))
    if given.is_absolute():
        return [given, path.parent, path.parent / given.name]
    from platformdirs import user_config_path

    roots = [given] if given.parts else [path.parent, given]
    with suppress(OSError, InputError, KeyError):
        settings = read_json(user_config_path("Ultralytics", False) / "settings.json")
        roots.append(Path(settings["datasets_dir"]) / given)
    return [*roots, path.parent / given, path.parent, path.parent / given.name]


def _find(entry: str, roots: list[Path]) -> Path | None:
    entry = entry.replace("\\", "/")
    # Roboflow writes ../train/images for a folder beside the file.
    forms = [entry, entry[3:]] if entry.startswith("../") else [entry]
    places = [root / form for root in roots for form in forms]
    parts = entry.strip("/").split("/")
    # The tail of a path from another machine, down to the part that tells the sets apart.
    shortest = 2 if parts[-1] == "images" else 1
    tails = ["/".join(parts[start:]) for start in range(1, len(parts) - shortest + 1)]
    places += [root / tail for tail in tails for root in roots]
    return next((place for place in places if os.path.exists(place)), None)  # noqa: PTH110


def _moved(config: dict[str, Any], entry: str, place: Path, options: Columns) -> str | None:
    """Return the path in the file that leads nowhere here, if `place` stands in for one."""
    named = Path(str(config.get("path") or "")) / entry
    if options.image_root is None and config.get("path") and not named.exists():
        is_as_named = place.as_posix().endswith(named.as_posix())
        return None if is_as_named else f"the path {config['path']}"
    is_as_named = place.as_posix().endswith(Path(entry.removeprefix("../")).as_posix())
    return None if is_as_named else entry


def _read_entry(place: Path, roots: list[Path]) -> Table:
    if not place.is_dir():
        table = path_lists.read(place, Columns(), roots)
        return replace(table, defaults=Columns(image="image"))
    # Ultralytics takes every picture under the folder, and its subfolders are no classes.
    listing = Listing.of(place)
    if not listing.pictures:
        raise InputError(f"{place} is empty: it holds no images")
    return Table(
        str(place),
        {"image": [os.sep.join(parts) for parts in listing.pictures]},  # noqa: PTH118
        folder=place,
        defaults=Columns(image="image"),
        ignored_files=len(listing.others),
        path=place,
    )
