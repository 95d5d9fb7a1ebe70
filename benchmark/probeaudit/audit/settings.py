"""The settings of the search for copies, which audits and splits share."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from probeaudit.support.errors import InputError
from probeaudit.support.places import default_cache_folder


@dataclass(frozen=True)
class SearchSettings:
    """See `audit` for what each means."""

    embedding_radius: float | None = None
    accepted: str | os.PathLike[str] | None = None
    cache: str | os.PathLike[str] | bool = True

    def __post_init__(self) -> None:
        if self.embedding_radius is not None and not 0 <= self.embedding_radius < float("inf"):
            raise InputError(f"the embedding radius is a distance, not {self.embedding_radius}")

    @classmethod
    def pop(cls, options: dict[str, Any]) -> "SearchSettings":
        """Return the settings among `options`, and remove them from there."""
        return cls(**{f.name: options.pop(f.name) for f in fields(cls) if f.name in options})

    @property
    def cache_folder(self) -> Path | None:
        if self.cache is True:
            return default_cache_folder()
        return Path(self.cache).expanduser().absolute() if self.cache else None
