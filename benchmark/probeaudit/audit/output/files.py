"""Writing results without ever writing over what was read."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from probeaudit.data.readers.minari_sets import data_folder
from probeaudit.support.errors import InputError
from probeaudit.support.files import replacing, writing_to


def refuse_inputs(outputs: Sequence[Path], inputs: Iterable[str | Path]) -> None:
    """Raise if an output is one of the inputs under any name, or is given twice."""
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("two outputs have the same path")
    existing = [path for path in outputs if path.exists()]
    for source in map(Path, inputs) if existing else ():
        minari = source.is_dir() and data_folder(source)
        for path in existing:
            inside = minari and path.resolve().is_relative_to(minari.resolve())
            if inside or (source.exists() and path.samefile(source)):
                raise InputError(f"{path} is part of the input, and would be overwritten")


def write_text(path: Path, text: str) -> None:
    # Renaming a draft into place would replace a device such as /dev/stdout, or a link.
    special = path.exists() and not path.is_file()
    with writing_to(path), path.open("wb") if special else replacing(path.resolve()) as file:
        file.write(text.encode(errors="surrogateescape"))
