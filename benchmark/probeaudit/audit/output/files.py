"""Writing results without ever writing over what was read."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from probeaudit.data.readers.minari_sets import data_folder
from probeaudit.support.errors import InputError
from probeaudit.support.files import real_path, replacing, writing_to

_STDOUT, _STDERR = 1, 2


def refuse_inputs(outputs: Sequence[Path], inputs: Iterable[str | Path]) -> None:
    """Raise if an output is one of the inputs under any name, or is given twice."""
    files = [path for path in outputs if not is_stream(path)]
    if len({_identity(real_path(path)) or real_path(path) for path in files}) < len(files):
        raise InputError("two outputs have the same path")
    # By the real path, since `missing/../a.csv` does not exist until its folder is made.
    existing = {_identity(real_path(path)): path for path in outputs if real_path(path).is_file()}
    if not existing:
        return
    for source in map(Path, inputs):
        clash = existing.get(_identity(source))
        if source.is_dir() and (minari := data_folder(source)):
            inside = (p for p in existing.values() if real_path(minari) in real_path(p).parents)
            clash = next(inside, None)
        if clash:
            raise InputError(f"{clash} is part of the input, and would be overwritten")


def is_stdout(path: Path) -> bool:
    """Return whether `path` leads to this process's standard output."""
    return _descriptor(path) == _STDOUT


def write_text(path: Path, text: str) -> None:
    """Replace a file with `text` in UTF-8, or add `text` to a stream such as /dev/stdout."""
    contents = text.encode(errors="surrogateescape")
    if not is_stream(path):
        with replacing(path) as file:
            file.write(contents)
        return
    # Opened afresh, a redirected stream would get a position of its own, and be written over.
    descriptor = _descriptor(path)
    with writing_to(path):
        sys.stdout.flush()
        stream = path.open("ab") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")
        with stream:
            stream.write(contents)


def _identity(file: Path | int) -> tuple[int, int] | None:
    """Return what all the names of one file share, or None if there is no such file."""
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _descriptor(path: Path) -> int | None:
    """Return the open file descriptor that `path` leads to, if any."""
    identity = _identity(path)
    known = [_STDOUT, _STDERR]
    if path.name.isdecimal() and real_path(path.parent) == real_path("/dev/fd"):
        known.append(int(path.name))
    return next((number for number in known if identity and identity == _identity(number)), None)


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, a device or a redirected output, which is added to."""
    if _descriptor(path) is not None:
        return True
    return _identity(path) is not None and not (path.is_file() or path.is_dir())
