"""Digests of values, files and code: what cache keys and staleness checks are made of."""

import ast
import dataclasses
import hashlib
import inspect
import json
import re
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

PACKAGE = Path(__file__).parents[1]


def digest(*parts: Any) -> str:
    """A digest of JSON-like values, dataclasses, arrays and functions."""
    text = json.dumps(parts, default=_as_json, sort_keys=True)
    return xxhash.xxh3_128_hexdigest(text.encode())


def _as_json(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return [type(value).__name__, fields]
    if isinstance(value, np.ndarray):
        return array_digest(value)
    if inspect.isfunction(value):
        return inspect.getsource(value)
    raise TypeError(f"cannot digest a {type(value).__name__}")


def array_digest(array: np.ndarray) -> str:
    hasher = xxhash.xxh3_128(f"{array.dtype}{array.shape}".encode())
    hasher.update(array.tobytes())
    return hasher.hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


@cache
def code_digest(*patterns: str) -> str:
    """A digest of this package's source files that match, blind to comments and line breaks."""
    return digest(_sources(patterns))


@cache
def portable_code_digest(*patterns: str) -> str:
    """The same on every Python, for results that are shared: versions differ in how they quote."""
    return digest([re.sub(r"['\"\\]", "", source) for source in _sources(patterns)])


def _sources(patterns: tuple[str, ...]) -> list[str]:
    files = sorted(path for pattern in patterns for path in PACKAGE.glob(pattern))
    return [ast.unparse(ast.parse(path.read_bytes())) for path in files]


@cache
def versions(*distributions: str) -> dict[str, str]:
    """Return the versions of those that are installed, without importing any."""
    found = {}
    for name in distributions:
        with suppress(metadata.PackageNotFoundError):  # OpenVINO has no wheel for some platforms
            found[name] = metadata.version(name)
    return found
