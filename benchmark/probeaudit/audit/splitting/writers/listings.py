"""A split as a list for each set: a manifest, a Hugging Face metadata file, or row numbers."""

import io
import json
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.audit.splitting.writers import columns, manifest
from probeaudit.audit.splitting.writers.links import LinkTree, inside
from probeaudit.audit.splitting.writers.sets import Run, Sets
from probeaudit.data.columns import take_rows
from probeaudit.data.text import escape_formula


def write_manifests(folder: Path, sets: Sets) -> list[str]:
    """Write the manifest's rows of each set as a CSV file."""
    table = manifest.manifest_columns(sets, folder)
    set_names = np.array(table[columns.SPLIT])
    for name, safe in sets.file_names.items():
        rows = np.flatnonzero(set_names == name)
        own = {column: [cells[row] for row in rows] for column, cells in table.items()}
        LinkTree(folder).write(f"{safe}.csv", manifest.as_text(own))
    return []


def write_row_numbers(folder: Path, sets: Sets) -> list[str]:
    for name, safe in sets.file_names.items():
        np.save(folder / f"{safe}.npy", sets.sides[name].rows.astype(np.int64))
    return ["Each .npy file holds a set's row numbers in the input, as manifest.csv does"]


def write_json_lines(folder: Path, sets: Sets) -> list[str]:
    tree = LinkTree(folder)
    for name, runs in sets.by_set().items():
        records = []
        for run in runs:
            own = _records(run)
            if run.parts.image and isinstance(run.all_pictures[0], str):
                paths = columns.rebased_paths(run.pictures(), run.table.folder, folder)
                for record, path in zip(own, paths, strict=True):
                    record[run.table.find(run.parts.image)] = path
            records += own
        tree.write(f"{name}.jsonl", _json_lines(records))
    return []


def write_metadata_folders(folder: Path, sets: Sets) -> list[str]:
    """Write a folder of pictures for each set, with a metadata file such as its source has."""
    tree = LinkTree(folder)
    by_set: dict[str, list[dict[str, Any]]] = {}
    for name, runs in sets.by_set().items():
        records = by_set[name] = []
        for run in runs:
            image = run.table.find(str(run.parts.image))
            for record in _records(run):
                # Hugging Face reads a picture from each column that is named like this.
                for column in (c for c in record if c == image or c.endswith("_file_name")):
                    if record[column]:
                        file = str(run.table.folder / record[column].replace("\\", "/"))
                        linked = tree.add_picture(file, name / inside(record[column]))
                        record[column] = str(linked.relative_to(name))
                records.append(record)
    every = [record for records in by_set.values() for record in records]
    from_csv = all(run.table.path and run.table.path.suffix == ".csv" for run in sets.runs())
    if from_csv and all(escape_formula(c) == str(c or "") for r in every for c in r.values()):
        names = dict.fromkeys(column for record in every for column in record)
        for name, records in by_set.items():
            table = {column: [record.get(column) for record in records] for column in names}
            tree.write(f"{name}/metadata.csv", manifest.as_text(table))
        return []
    # In CSV a caption like "- a cat" needs a mark against spreadsheets, which a trainer would see.
    typed = iter(_with_inferred_types(every) if from_csv else every)
    for name, records in by_set.items():
        tree.write(f"{name}/metadata.jsonl", _json_lines([next(typed) for _ in records]))
    return []


def _with_inferred_types(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return records of text with the values that Hugging Face would read from them as CSV."""
    import pandas as pd

    text = io.StringIO(pd.DataFrame(records).to_csv(index=False))
    table = pd.read_csv(text).astype(object)
    return table.where(table.notna(), None).to_dict("records")


def _records(run: Run) -> list[dict[str, Any]]:
    """Return the run's rows with all their values, nested ones too."""
    records: list[dict[str, Any]] = [{} for _ in run.rows]
    for old, new in columns.carried_names(run.table.columns, run.parts.split).items():
        cells = take_rows(run.table.columns[old], run.rows)
        values = cells.to_pylist() if hasattr(cells, "to_pylist") else cells.tolist()
        for record, value in zip(records, values, strict=True):
            record[new] = value
    return records


def _json_lines(records: list[dict[str, Any]]) -> str:
    return "".join(json.dumps(record, default=str) + "\n" for record in records)
