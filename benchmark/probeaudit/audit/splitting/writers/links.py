"""Filling a folder with links to the source's files, or with copies where links cannot be made."""

import os
import shutil
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from probeaudit.support.files import real_path


class LinkTree:
    """A new folder of pictures. No two get one name, even where letter case is ignored."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._names: set[str] = set()
        self._stems: dict[str, Any] = {}
        self._real_folders: dict[str, Path] = {}

    def add_picture(self, picture: Any, wanted: PurePosixPath) -> PurePosixPath:
        """Link a file, or write a picture that has none. Return its name: `wanted`, if free."""
        # Annotations go by the stem, so only pictures that shared one before may share one now.
        owner = Path(picture).with_suffix("") if isinstance(picture, str) else object()
        for number in count(1):
            name = wanted if number == 1 else wanted.with_stem(f"{wanted.stem}-{number}")
            stem = str(name.with_suffix("")).casefold()
            if str(name).casefold() not in self._names and self._stems.get(stem, owner) == owner:
                break
        self._stems[stem] = owner
        if isinstance(picture, str):
            self.link(picture, name)
        else:
            self._names.add(str(name).casefold())
            self.write(name, _encoded(picture))
        return name

    def link(self, source: str | Path, name: PurePosixPath) -> None:
        """Make `name` lead to `source`, unless it has been made already."""
        if str(name).casefold() in self._names:
            return
        self._names.add(str(name).casefold())
        target = self._path(name)
        folder, file = os.path.split(source)
        if folder not in self._real_folders:
            self._real_folders[folder] = real_path(folder)
        real = self._real_folders[folder] / file
        if real.is_symlink():  # So that an earlier tree of links can be deleted.
            real = real_path(real)
        try:
            target.symlink_to(os.path.relpath(real, target.parent))
        except (OSError, ValueError):  # No right to make links, or another Windows drive.
            with real.open("rb") as original, target.open("xb") as copy:
                shutil.copyfileobj(original, copy)

    def write(self, name: str | PurePosixPath, contents: str | bytes) -> None:
        if isinstance(contents, str):
            contents = contents.encode(errors="surrogateescape")
        with self._path(name).open("xb") as file:  # Never through a link, into the source.
            file.write(contents)

    def _path(self, name: str | PurePosixPath) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def inside(name: str) -> PurePosixPath:
    """Return a relative path that cannot lead out of its folder, whatever `name` holds."""
    parts = name.replace("\\", "/").split("/")
    return PurePosixPath(*(p for p in parts if p not in ("", ".", "..") and not p.endswith(":")))


def _encoded(picture: Any) -> bytes:
    from probeaudit.data.pictures import fetch

    return next(fetch([picture]))
