"""Writing a file or a folder whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from probeaudit.support.errors import ProbeauditError


def real_path(path: str | os.PathLike[str]) -> Path:
    """Return the absolute path with links and `..` resolved, whether or not it exists."""
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links before 3.13.


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is complete.

    An existing file keeps its mode, and a link keeps pointing at the new contents.
    """
    target = real_path(path)
    draft = target.parent / f".{uuid4().hex}.part"
    with writing_to(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                if target.is_file():  # First, so that private contents are never readable.
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def refuse_occupied(path: Path) -> None:
    """Raise unless `path` is absent or an empty folder."""
    target = real_path(path)
    with writing_to(path):
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ProbeauditError(f"{path} exists already. Remove it, or choose another folder")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `path` once it is complete.

    `path` must be absent or empty. The draft lies beside it, so relative links stay right.
    """
    refuse_occupied(path)
    target = real_path(path)
    draft = target.parent / f".{uuid4().hex}.part"
    with writing_to(path):
        try:
            draft.mkdir(parents=True)
            yield draft
            if target.is_dir():
                shutil.copymode(target, draft)
                target.rmdir()  # Windows cannot rename onto a folder, even an empty one.
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn a full disk or a lack of permission into a message that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ProbeauditError(f"cannot write {path}: {error.strerror or error}") from error
