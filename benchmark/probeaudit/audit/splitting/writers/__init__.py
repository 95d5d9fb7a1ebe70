"""Writing a split: as one table, or as a folder in the form that its data came in."""

from collections.abc import Callable
from pathlib import Path

from probeaudit.audit.output.files import is_stream, refuse_inputs, write_text
from probeaudit.audit.splitting.writers import (
    arrow,
    coco,
    folders,
    listings,
    manifest,
    videos,
    voc,
    webdataset,
    yolo,
)
from probeaudit.audit.splitting.writers.sets import MANIFEST_STEM, Sets
from probeaudit.support.errors import InputError
from probeaudit.support.files import new_folder, real_path, refuse_occupied, replacing

MANIFEST = f"{MANIFEST_STEM}.csv"
_TABLE_SUFFIXES = (*manifest.SEPARATORS, ".parquet")

# By the format that was read, what fills an empty folder with the sets and returns its remarks.
WRITERS: dict[str, Callable[[Path, Sets], list[str]]] = {
    "folder": folders.write,
    "archive": folders.write,
    "yolo": yolo.write,
    "paths": yolo.write_lists,
    "coco": coco.write,
    "voc": voc.write,
    "huggingface": arrow.write_dataset_dict,
    "parquet": arrow.write_parquet_files,
    "webdataset": webdataset.write,
    "metadata": listings.write_metadata_folders,
    "video": videos.write,
    "jsonl": listings.write_json_lines,
    "csv": listings.write_manifests,
}


def check_target(path: Path, inputs: list[Path]) -> None:
    """Raise if a split could not be written to `path`, or would change one of the `inputs`."""
    refuse_inputs([path], inputs)
    if _is_table(path):
        return
    if path.suffix[1:].isalpha() and not path.is_dir():
        raise InputError(f"{path} must end in {', '.join(_TABLE_SUFFIXES)}, or name a new folder")
    refuse_occupied(path)
    for source in inputs:
        if real_path(source) in (real_path(path), *real_path(path).parents):
            raise InputError(f"{path} lies inside {source}, and would become part of that input")


def write(path: Path, sets: Sets) -> list[str]:
    """Write `sets` to `path`, whole or not at all. Return remarks for the user."""
    check_target(path, [file for source in sets.sources() for file in source.table.files()])
    if not _is_table(path):
        with new_folder(path) as draft:
            remarks = _writer(sets)(draft, sets)
            write_text(draft / MANIFEST, manifest.as_text(manifest.manifest_columns(sets, draft)))
        return remarks
    refuse_inputs([path], sets.input_files())
    folder = Path() if is_stream(path) else path.parent
    if path.suffix.lower() != ".parquet":
        separator = manifest.SEPARATORS.get(path.suffix.lower(), ",")
        write_text(path, manifest.as_text(manifest.manifest_columns(sets, folder), separator))
    else:
        with replacing(path) as file:
            arrow.write_table(file, sets, folder)
    return []


def _is_table(path: Path) -> bool:
    return is_stream(path) or (path.suffix.lower() in _TABLE_SUFFIXES and not path.is_dir())


def _writer(sets: Sets) -> Callable[[Path, Sets], list[str]]:
    tables = [piece for source in sets.sources() for piece in source.table.pieces]
    found = {WRITERS.get(table.format) for table in tables}
    if len(found) > 1:
        return listings.write_manifests
    return found.pop() or listings.write_row_numbers
