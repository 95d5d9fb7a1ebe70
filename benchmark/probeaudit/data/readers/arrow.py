"""What Parquet files, Arrow files and Hugging Face data sets share: a schema, and picture cells."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.columns import from_arrow
from probeaudit.data.frames import Frames, starts_like_a_picture
from probeaudit.data.layout import is_picture_or_video
from probeaudit.data.readers.common import choose_camera, row_origin
from probeaudit.data.table import Columns, Table
from probeaudit.support.errors import InputError

_SMALLEST_SIDE = 8


def may_hold_pictures(kind: Any) -> bool:
    """Return whether an Arrow type is one in which pictures are kept."""
    import pyarrow as pa

    if isinstance(kind, pa.FixedShapeTensorType):
        return len(kind.shape) >= 2
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        return {member.name for member in kind} == {"bytes", "path"}
    is_nested = _is_list(kind) and _is_list(kind.value_type)
    return is_nested or pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def picture_columns(schema: Any, first_rows: Any) -> list[str]:
    """Return the columns whose cells are pictures, going by the schema and the first rows."""
    features = _features(schema)
    found = []
    for name in first_rows.column_names:
        if not may_hold_pictures(schema.field(name).type):
            continue
        declared = isinstance(features.get(name), dict) and features[name].get("_type") == "Image"
        cells = [cell for cell in picture_cells(first_rows[name]) if cell is not None]
        if any(isinstance(cell, str) for cell in cells):
            continue  # Paths are small, and are read with the other columns.
        if declared or any(map(_is_picture, cells)):
            found.append(name)
    return found


def picture_cells(array: Any) -> Iterator[Any]:
    """Yield each cell as encoded bytes, a path, an array or None."""
    import pyarrow as pa

    for chunk in getattr(array, "chunks", [array]):
        if pa.types.is_struct(chunk.type):
            yield from (cell and (cell["bytes"] or cell["path"]) for cell in chunk.to_pylist())
        elif pa.types.is_binary(chunk.type) or pa.types.is_large_binary(chunk.type):
            yield from chunk.to_pylist()
        else:
            yield from (from_arrow(chunk.slice(row, 1))[0] for row in range(len(chunk)))


def fetched(cell: Any, folder: Path) -> Any:
    """Return a picture cell as a store yields it."""
    from probeaudit.data.pictures import fetch

    if cell is None:
        raise InputError("the cell is empty")
    return next(fetch([str(folder / cell)])) if isinstance(cell, str) else cell


def file_names(array: Any) -> list[Any]:
    """Return the `path` of each cell in a column of Hugging Face images."""
    import pyarrow.compute

    return pyarrow.compute.struct_field(array, "path").to_pylist()


def arrow_table(name: str, schema: Any, plain: Any, frames: dict[str, Frames], rows: int) -> Table:
    """Build a table of `plain` Arrow columns and stored `frames`, with the schema's defaults."""
    import pyarrow as pa

    if len(set(schema.names)) < len(schema.names):
        raise InputError(f"{name} has two columns with the same name")
    columns = {n: frames[n] if n in frames else plain[n] for n in schema.names}
    linked = [
        n
        for n in schema.names
        if n not in frames and rows and pa.types.is_struct(plain[n].type)
        if may_hold_pictures(plain[n].type)
        and is_picture_or_video(file_names(plain[n][:1])[0] or "")
    ]
    image, notes = choose_camera([*frames, *linked])
    label, class_names = _label(schema, columns) if image else (None, None)
    defaults = Columns(image=image, label=label)
    origin = row_origin(name, rows)
    return Table(name, columns, origin, defaults=defaults, notes=notes, class_names=class_names)


def unpacked_size(array: Any) -> int:
    """Return the bytes that an array takes once its dictionaries are decoded."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(array, pa.ChunkedArray):
        return sum(map(unpacked_size, array.chunks))
    kind = array.type
    if pa.types.is_dictionary(kind) and not pa.types.is_primitive(kind.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(kind):
        return sum(map(unpacked_size, array.flatten()))
    return unpacked_size(array.flatten()) if _is_list(kind) else array.nbytes


def _is_list(kind: Any) -> bool:
    from pyarrow import types

    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def _is_picture(cell: Any) -> bool:
    if isinstance(cell, bytes):
        return starts_like_a_picture(cell)
    if not isinstance(cell, np.ndarray) or cell.dtype.kind not in "biuf":
        return False
    *channels, height, _ = sorted(cell.shape)
    return height >= _SMALLEST_SIDE and (not channels or (cell.ndim == 3 and channels[0] <= 4))


def _features(schema: Any) -> dict[str, Any]:
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    return about.get("info", {}).get("features") or {}


def _label(schema: Any, columns: dict[str, Any]) -> tuple[str | None, list[str] | None]:
    """Return the label column and its class names, if it has a class in every row or none."""
    from pyarrow import types

    features = _features(schema)
    classes = {
        name: feature.get("names")
        for name, feature in features.items()
        if name in columns and isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }
    name = "label" if "label" in columns else next(iter(classes), None)
    if name is None or isinstance(columns[name], Frames):
        return None, None
    kind, nulls = columns[name].type, columns[name].null_count
    if types.is_nested(kind) or types.is_floating(kind) or 0 < nulls < len(columns[name]):
        return None, None
    return name, classes.get(name)
