"""Named columns from any source, and the choice of which column plays which part."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from probeaudit.data.columns import as_column
from probeaudit.data.dataset import Data, Origin
from probeaudit.data.text import canonical
from probeaudit.support.errors import InputError, unknown_name


@dataclass(frozen=True)
class Columns:
    """The names of the columns that play each part."""

    image: str | None = None
    label: str | None = None
    key: str | Sequence[str] = ()
    group: str | Sequence[str] = ()
    time: str | None = None
    embedding: str | None = None
    split: str | None = None

    @property
    def keys(self) -> list[str]:
        return [self.key] if isinstance(self.key, str) else list(self.key or ())

    @property
    def groups(self) -> list[str]:
        return [self.group] if isinstance(self.group, str) else list(self.group or ())

    @property
    def names(self) -> list[str]:
        single = (self.image, self.label, self.time, self.embedding, self.split)
        return [*(name for name in single if name is not None), *self.keys, *self.groups]


@dataclass(frozen=True)
class Table:
    """`defaults` are the parts that the source itself implies. Image paths start at `folder`."""

    name: str
    columns: Mapping[str, Any]
    origin: Origin | None = None
    folder: Path = Path()
    defaults: Columns = field(default_factory=Columns)
    ignored_files: int = 0
    path: Path | None = None
    format: str = "memory"
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: Data) -> "Table":
        single = {"image": data.images, "label": data.labels, "time": data.time}
        columns = {name: cells for name, cells in single.items() if cells is not None}
        return cls("the Data", data.keys | data.groups | columns)

    def find(self, wanted: str) -> str:
        """The column's name as this source spells it."""
        if wanted in self.columns:
            return wanted
        found = [name for name in self.columns if normalise_name(name) == normalise_name(wanted)]
        if len(found) > 1:
            raise InputError(f"{self.name}: {wanted!r} could be any of the columns {found}")
        if not found:
            raise InputError(f"{self.name}: {unknown_name('column', wanted, self.columns)}")
        return found[0]

    def column(self, wanted: str) -> np.ndarray:
        return as_column(self.columns[self.find(wanted)], f"column {wanted!r} of {self.name}")

    def parts(self, chosen: Columns) -> Columns:
        """The user's choice, completed by the source's defaults."""
        implied = {part: name for part, name in vars(self.defaults).items() if name}
        parts = replace(chosen, **{p: n for p, n in implied.items() if not getattr(chosen, p)})
        if parts.image is None:
            taken = {self.find(name) for name in chosen.names}
            frames = [name for name in frame_columns(self.columns) if name not in taken]
            if len(frames) > 1:
                raise InputError(f"{self.name}: name the image column, one of {frames}")
            parts = replace(parts, image=frames[0] if frames else None)
        return parts

    def to_data(self, parts: Columns) -> Data:
        if not set(parts.names) - {parts.label, parts.split} and not parts.groups + parts.keys:
            raise InputError(
                f"{self.name}: nothing can be checked until an image, key, group, time or "
                f"embedding column is named. Its columns are: {', '.join(self.columns)}"
            )
        return Data(
            images=None if parts.image is None else self.pictures(parts.image),
            labels=None if parts.label is None else self.column(parts.label),
            keys={name: self.column(name) for name in parts.keys},
            groups={name: self.column(name) for name in parts.groups},
            time=None if parts.time is None else self.column(parts.time),
            embeddings=None if parts.embedding is None else self.column(parts.embedding),
            origin=self.origin,
            ignored_files=self.ignored_files,
            notes=self.notes,
        )

    def pictures(self, wanted: str) -> list[Any]:
        pictures = []
        prefix = "" if self.folder == Path() else f"{self.folder}{os.sep}"
        cells = self.columns[self.find(wanted)]
        for row, cell in enumerate(cells.to_numpy() if hasattr(cells, "to_numpy") else cells):
            if isinstance(cell, Mapping):  # How Hugging Face data sets store an image in Parquet.
                cell = cell.get("bytes") or cell.get("path")
            if isinstance(cell, np.bytes_):  # Fixed-width text in NumPy and HDF5 files.
                cell = os.fsdecode(cell)
            if isinstance(cell, str | float | None) and not canonical(cell):
                place = self.origin.describe(row) if self.origin else f"row {row} of {self.name}"
                raise InputError(f"the image cell at {place} is empty")
            if isinstance(cell, str | os.PathLike):
                cell = _resolve(os.fspath(cell), prefix)
            pictures.append(cell)
        return pictures


def normalise_name(name: str) -> str:
    """A column's name without the case, spacing and marks that spreadsheets vary."""
    return "".join(name.replace("_", " ").replace("-", " ").split()).casefold()


def frame_columns(columns: Mapping[str, Any]) -> Iterable[str]:
    """The columns that hold a stack of frames."""
    return (name for name, column in columns.items() if getattr(column, "ndim", 1) >= 3)


def _resolve(cell: str, prefix: str) -> str:
    # os.path, since a Path for each of 100,000 rows costs more than reading the manifest.
    tidy = cell.strip().replace("\\", "/")
    literal, tidied = (c if os.path.isabs(c) else prefix + c for c in (cell, tidy))  # noqa: PTH117
    return literal if tidy == cell or Path(literal).exists() else tidied
