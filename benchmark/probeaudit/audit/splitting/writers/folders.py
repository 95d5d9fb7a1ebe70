"""A split as a folder of pictures for each set, with their masks and annotations."""

import os
import re
from collections import defaultdict
from functools import cache
from pathlib import Path, PurePosixPath

from probeaudit.audit.splitting.writers.links import LinkTree, inside
from probeaudit.audit.splitting.writers.sets import Run, Sets
from probeaudit.data.layout import is_annotation, is_image_folder
from probeaudit.data.roles import role_in_name

_NAME_BREAK = re.compile(r"[._-]")


def write(folder: Path, sets: Sets) -> list[str]:
    tree, companions = LinkTree(folder), Companions()
    runs = sets.runs()
    places = [(run, *_places(run)) for run in runs]
    # Where masks have a folder of their own, each set gets "images" beside it.
    has_siblings = any(siblings for _, _, siblings in places)
    classes: dict[str, set[str]] = defaultdict(set)
    for run, wanted, siblings in places:
        home = PurePosixPath(run.set, "images" if has_siblings else "")
        for picture, place in zip(run.pictures(), wanted, strict=True):
            name = tree.add_picture(picture, home / place)
            classes[run.set].update(place.parts[:-1][:1])
            if not isinstance(picture, str):
                continue
            beside = [(Path(picture).parent, name.parent)] + [
                (source / place.parent, PurePosixPath(run.set, kind, place.parent))
                for kind, source in siblings.items()
            ]
            for source, target in beside:
                for file, ending in companions.find(run, picture, source):
                    tree.link(file, target / (name.stem + ending))
    return [] if has_siblings else keep_class_numbers(folder, classes)


class Companions:
    """Finds the files that belong to a picture: a.txt, a.png.json or a_mask.png for a.png."""

    def __init__(self) -> None:
        self._index = cache(self._by_picture)
        self._pictures: dict[Path, set[str]] = defaultdict(set)
        self._tables: set[int] = set()

    def find(self, run: Run, picture: str, folder: Path) -> list[tuple[Path, str]]:
        """Return the files of `picture` in `folder`, each with what follows the stem."""
        if id(run.table) not in self._tables:
            self._tables.add(id(run.table))
            for path in map(Path, run.all_pictures):
                self._pictures[path.parent].add(path.name)
        path = Path(picture)
        return self._index(path.parent, folder).get(path.stem, [])

    def _by_picture(self, home: Path, folder: Path) -> dict[str, list[tuple[Path, str]]]:
        pictures = self._pictures[home]
        stems = {os.path.splitext(name)[0] for name in pictures}  # noqa: PTH122
        found = defaultdict(list)
        for file in sorted(folder.iterdir()) if folder.is_dir() else ():
            if (folder == home and file.name in pictures) or not file.is_file():
                continue
            # The longest stem wins, so that a_1.txt goes with a_1.png rather than with a.png.
            breaks = [match.start() for match in _NAME_BREAK.finditer(file.name)]
            if end := next((at for at in reversed(breaks) if file.name[:at] in stems), None):
                found[file.name[:end]].append((file, file.name[end:]))
        return found


def _places(run: Run) -> tuple[list[PurePosixPath], dict[str, Path]]:
    """Return each picture's path below its set's pictures, and the folders of their annotations.

    Those are such as train/masks beside train/images, or masks/train beside images/train.
    """
    places = [inside(name) for name in run.picture_names()]
    own = run.table.folder.absolute()
    tops = {name.partition("/")[0] for name in map(str, run.table.picture_names("image"))}
    if len(tops) == 1 and _is_wrapper(top := tops.pop(), own.name):
        places, own = [place.relative_to(top) for place in places], own / top
    for images, below in ((own, ""), (own.parent, own.name)):
        if run.table.format == "folder" and is_image_folder(images.name):
            return places, {
                sibling.name: sibling / below
                for sibling in sorted(images.parent.iterdir())
                if is_annotation(sibling.name) and (sibling / below).is_dir()
            }
    return places, {}


def _is_wrapper(name: str, set_folder: str) -> bool:
    """Return whether a folder that holds all of a set's pictures is no class."""
    return is_image_folder(name) or (name == set_folder and role_in_name(name) is not None)


def keep_class_numbers(folder: Path, classes: dict[str, set[str]]) -> list[str]:
    """Give every set a folder for every class, since trainers number the classes by them."""
    every = set().union(*classes.values())
    remarks = []
    for name, own in classes.items():
        if own and (missing := sorted(every - own)):
            for each in missing:
                (folder / name / each).mkdir(exist_ok=True)
            remarks.append(
                f"{name} has an empty folder for {len(missing):,} of the classes, such as "
                f"{missing[0]}, so that class numbers agree. ImageFolder needs allow_empty=True"
            )
    return remarks
