"""Digests of values and files, from which cache keys and staleness checks are made.

A key holds the content of a step's inputs and that step's `VERSION`, and never our own source.
"""

import dataclasses
import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import xxhash


def digest(*parts: Any) -> str:
    """Return a digest of JSON-like values, dataclasses and arrays."""
    text = json.dumps(parts, default=_as_json, sort_keys=True)
    return xxhash.xxh3_128_hexdigest(text.encode())


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return [type(value).__name__, fields]
    if isinstance(value, np.ndarray):
        return array_digest(value)
    raise TypeError(f"cannot digest a {type(value).__name__}")


def array_digest(array: np.ndarray) -> str:
    hasher = xxhash.xxh3_128(f"{array.dtype}{array.shape}".encode())
    hasher.update(array.tobytes())
    return hasher.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


@cache
def versions(*distributions: str) -> dict[str, str]:
    """Return the versions of those that are installed, without importing any."""
    found = {}
    for name in distributions:
        with suppress(metadata.PackageNotFoundError):  # OpenVINO has no wheel for some platforms
            found[name] = metadata.version(name)
    return found
