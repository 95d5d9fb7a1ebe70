"""Writing a split: as one table, or in the form that its data came in."""

from pathlib import Path

from probeaudit.audit.output.files import refuse_inputs, write_text
from probeaudit.audit.splitting.writers import manifest
from probeaudit.audit.splitting.writers.sets import Sets
from probeaudit.support.errors import InputError


def check_target(path: Path) -> None:
    """Raise if a split could not be written to `path`."""
    if path.suffix.lower() not in manifest.SEPARATORS:
        raise InputError(f"{path} must end in {' or '.join(manifest.SEPARATORS)}")


def write(path: Path, sets: Sets) -> list[str]:
    check_target(path)
    refuse_inputs([path], sets.input_files())
    table = manifest.manifest_columns(sets, path.parent)
    write_text(path, manifest.as_text(table, manifest.SEPARATORS[path.suffix.lower()]))
    return []
