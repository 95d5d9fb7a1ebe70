"""Cells to integer codes, equal exactly where a person would call the values equal.

One value reaches us as 1 from NumPy, 1.0 from pandas and "001" from a spreadsheet. Comparing
those by type would pass a split that leaks.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, Literal

import numpy as np
import xxhash
from numpy.typing import NDArray

from probeaudit.data.locales import find_doubtful
from probeaudit.data.text import canonical
from probeaudit.support.errors import InputError

Codes = NDArray[np.intp]
Kind = Literal["key", "group", "label", "split"]

_ROUNDED_BY_SPREADSHEET = re.compile(r"\d[.,]\d{1,5}E\+[1-9]\d")
_BLANK_MARKS = {"na", "n/a", "#n/a", "nan", "null", "#ref!", "#value!", "#name?", "#div/0!"}


def encode(columns: Sequence[NDArray], kind: Kind, locate: Callable[[int], str]) -> Codes:
    """Codes for the rows of all `columns`, end to end. `locate` names such a row in an error."""
    widths = [column[0].size if column.ndim > 1 else 1 for column in columns]
    for index, width in enumerate(widths):
        if width != widths[0]:
            where = locate(sum(map(len, columns[:index])))
            raise InputError(f"{where} has {width} values in a row, but another set {widths[0]}")
    flat = [column.reshape(len(column), -1) for column in columns]
    if widths[0] > 1 and all(column.dtype.kind in "biuf" for column in flat):
        return _encode_vectors(flat, locate)
    parts = [[column[:, index] for column in flat] for index in range(widths[0])]
    return combine([_encode_scalars(part, kind, locate) for part in parts])


def combine(parts: Sequence[Codes]) -> Codes:
    """Codes that are equal where all of `parts` are."""
    codes = parts[0]
    for part in parts[1:]:
        codes = np.unique(codes * (part.max() + 1) + part, return_inverse=True)[1]
    return codes


def factorise(values: Sequence[Any]) -> tuple[Codes, list[Any]]:
    """A code for each value, and the distinct values in order of appearance."""
    code_of: dict[Any, int] = defaultdict(count().__next__)
    return np.fromiter(map(code_of.__getitem__, values), np.intp, len(values)), list(code_of)


def native_ranks(columns: Sequence[NDArray]) -> Codes | None:
    """Ranks straight from NumPy, if the columns are numbers or dates of one type with no gap."""
    kinds = {column.dtype.kind for column in columns}
    one_float = kinds == {"f"} and len({column.dtype for column in columns}) == 1
    if not one_float and kinds not in ({"i"}, {"u"}, {"M"}, {"m"}):
        return None
    values = np.concatenate(columns)
    return None if np.isnan(values).any() else np.unique(values, return_inverse=True)[1]


def narrowest_float(columns: Sequence[NDArray]) -> type:
    """0.1 as float32 is not 0.1 as float64, so sets are compared at the lowest precision."""
    floats = [column.dtype for column in columns if column.dtype.kind == "f"]
    return min(floats, key=lambda dtype: dtype.itemsize, default=np.dtype(float)).type


def _encode_vectors(columns: Sequence[NDArray], locate: Callable[[int], str]) -> Codes:
    floating = any(column.dtype.kind == "f" for column in columns)
    common = narrowest_float(columns) if floating else np.result_type(*columns)
    digests: list[bytes] = []
    for column in columns:
        block = np.ascontiguousarray(column, dtype=common)
        if floating:
            missing = np.flatnonzero(np.isnan(block).any(axis=1))
            if len(missing):
                raise InputError(f"{locate(len(digests) + int(missing[0]))} holds NaN")
            block = block + 0  # -0.0 becomes 0.0
        digests.extend(map(xxhash.xxh3_128_digest, block))
    return factorise(digests)[0]


def _encode_scalars(columns: Sequence[NDArray], kind: Kind, locate: Callable[[int], str]) -> Codes:
    if (ranks := native_ranks(columns)) is not None:
        return ranks
    precision = narrowest_float(columns)
    mixed = len({column.dtype for column in columns}) > 1
    codes, originals, spellings, start = [], [], [], 0
    for column in columns:
        if column.dtype.kind == "M":
            column = column.astype("datetime64[us]")  # tolist() turns nanoseconds into integers
        try:
            own_codes, distinct = factorise(column.tolist())
        except TypeError as error:
            raise InputError(f"{locate(start)} or a later row is not a value: {error}") from None
        texts = [canonical(value, precision) for value in distinct]
        exact_below = np.inf
        if mixed and column.dtype.kind == "f":
            exact_below = 2.0 ** (np.finfo(column.dtype).nmant + 1)
        for code, (value, text) in enumerate(zip(distinct, texts, strict=True)):
            fault = _fault(value, text, kind, exact_below)
            if fault:
                raise InputError(f"{locate(start + int(np.argmax(own_codes == code)))} {fault}")
        codes.append(own_codes)
        originals.append(distinct)
        spellings.append(texts)
        start += len(column)
    if kind in ("key", "group") and (doubt := find_doubtful(originals, spellings)):
        index, code, reading = doubt
        row = sum(map(len, columns[:index])) + int(np.argmax(codes[index] == code))
        raise InputError(
            f"{locate(row)} is {originals[index][code]!r}, which may or may not be the {reading} "
            "of another set. Write numbers as 1234.5 and dates as YYYY-MM-DD in every set"
        )
    spellings = _fold_case(spellings, kind)
    shared, _ = factorise([text for texts in spellings for text in texts])
    pieces = np.split(shared, np.cumsum([len(texts) for texts in spellings])[:-1])
    return np.concatenate([piece[own] for piece, own in zip(pieces, codes, strict=True)])


def _fold_case(spellings: list[list[str]], kind: Kind) -> list[list[str]]:
    """Case is ignored, but for one-letter labels and for keys that one set itself tells apart."""
    folded = [[text.casefold() for text in texts] for texts in spellings]
    exact: set[str] = set()
    for texts, lower in zip(spellings, folded, strict=True):
        if kind == "label":
            exact.update(text for text in lower if len(text) == 1)
        elif kind == "key" and texts != lower:
            uses = Counter(text.casefold() for text in set(texts))
            exact.update(text for text, times in uses.items() if times > 1)
    if not exact:
        return folded
    return [[t if t.casefold() in exact else t.casefold() for t in texts] for texts in spellings]


def _fault(value: Any, text: str, kind: Kind, exact_below: float) -> str | None:
    if not text:
        return "is empty"
    if kind == "label":
        return None
    if isinstance(value, float) and exact_below < abs(value) < np.inf:
        return f"is {value}, a float too large to hold every digit. Store it as an integer or text"
    if len(text) < 8 and text.lower() in _BLANK_MARKS:
        return f"is {text!r}, which marks an empty cell. If it is a real value, rename it"
    if isinstance(value, str) and "E+" in value and _ROUNDED_BY_SPREADSHEET.fullmatch(value):
        return f"is {value!r}: a spreadsheet has rounded its digits away. Export the column as text"
    return None
