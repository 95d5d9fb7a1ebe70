"""JSON Lines manifests: an object on each line."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.readers.common import columns_of, is_file, read_text
from probeaudit.data.table import Columns, Origin, Table
from probeaudit.support.errors import InputError


def accepts(source: Any) -> bool:
    return is_file(source, (".jsonl", ".ndjson"))


def read(path: Path, options: Columns) -> Table:
    records = {}
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{path} line {number} is not valid JSON: {error.msg}") from None
        if not isinstance(records[number], dict):
            raise InputError(f"{path} line {number} is not a JSON object")
    if not records:
        raise InputError(f"{path} is empty")
    origin = Origin(f"{path} line", np.array(list(records)))
    columns = columns_of(list(records.values()))
    return Table(str(path), columns, origin, path.parent, path=path, format="jsonl")
