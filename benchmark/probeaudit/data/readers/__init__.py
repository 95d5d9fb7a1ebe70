"""One reader for each format, and the choice among them.

A reader is a module with two functions. `accepts(source)` says whether a path or an object is in
its format. `read(source, options)` returns a `Table`, or a dict of them by name if the source holds
several sets. A reader whose index file lies in a data root also has `find(folder)`, which lists
such files. To add a format, write the module and add it to `READERS`.
"""

from types import ModuleType
from typing import Any

from probeaudit.data.readers import (
    archives,
    arrays,
    coco,
    delimited,
    hdf5,
    huggingface,
    indexable,
    json_lines,
    lerobot,
    memory,
    minari_sets,
    parquet,
    path_lists,
    video,
    voc,
    yolo,
)
from probeaudit.data.readers.common import naming

# The first that accepts a source reads it.
READERS: tuple[ModuleType, ...] = (
    minari_sets,
    lerobot,
    huggingface,
    yolo,
    coco,
    voc,
    path_lists,
    delimited,
    json_lines,
    parquet,
    arrays,
    hdf5,
    archives,
    video,
    indexable,
    memory,
)


def reader_for(source: Any) -> ModuleType | None:
    """Return the reader of a path or an object, if there is one."""
    with naming(source):
        return next((reader for reader in READERS if reader.accepts(source)), None)
