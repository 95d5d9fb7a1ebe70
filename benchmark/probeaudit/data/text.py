"""Cells as text: one canonical form for each value, whatever type or file it arrives in."""

import ast
import os
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np

NUMBER = re.compile(r"[+-]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})([eE][+-]?\d{1,2})?", re.ASCII)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
MAX_DISPLAYED = 200
# Most ids are whole numbers, or words that no rule below would change.
_ALREADY_CANONICAL = re.compile(
    r"[1-9]\d*|(?!true$|false$|.{8}-.{4}-.{22}$)[\de_./-]*[a-df-z][\w./-]*", re.ASCII | re.I
)
_UUID = re.compile(r"\{?([\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})\}?", re.I)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]* ?(Z|UTC|[+-]\d\d[\d:]*)?")
# A duration or a time of day, as pandas, Python and NumPy print it.
_DURATION = re.compile(
    r"(-?\d+ days?,? \+?)?\d+:\d\d:\d\d[\d.]*|-?\d+ (days|hours|minutes|\w*seconds)"
)
_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_CONTROL = re.compile("[\0-\x08\x0e-\x1f\ud800-\udfff]")


def canonical(value: Any, precision: type = float) -> str:
    """Return the text that all forms of `value` share, or "" if it is missing.

    Numbers are plain digits, at the float `precision`. Times are ISO 8601, in UTC with a "Z" if
    they have a zone. Durations are seconds, as in "1.5 s". UUIDs and binary values are hex.
    """
    if isinstance(value, bytes):
        value = _decode(value)
    if type(value) is int or (type(value) is str and _ALREADY_CANONICAL.fullmatch(value)):
        return str(value)
    text = "" if value is None else strip_invisible(str(value))
    if not isinstance(value, str) and text in ("nan", "NaN", "NaT", "<NA>"):
        return ""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if NUMBER.fullmatch(text):
        return _number(text, precision, is_float=isinstance(value, float))
    if _TIMESTAMP.fullmatch(text) or _DURATION.fullmatch(text):
        with suppress(ValueError, OverflowError):
            return _moment(text)
    if match := _UUID.fullmatch(text):
        return canonical(match[1].replace("-", "").lower())
    if text.startswith("'") and (text[1:].startswith(FORMULA_STARTS) or text[1:].isdigit()):
        return canonical(text[1:], precision)  # A spreadsheet's mark for "this is text".
    if text.startswith(("b'", 'b"')) and text[-1] == text[1]:  # How pandas writes bytes to CSV.
        with suppress(SyntaxError, ValueError):
            return canonical(ast.literal_eval(text), precision)
    return {"true": "1", "false": "0"}.get(text.lower(), text)


def display(value: Any) -> str:
    """Return a cell as reports and errors print it. A long one, such as a picture, is cut short."""
    if isinstance(value, np.ndarray):
        return np.array2string(value.ravel(), threshold=12, separator=", ", max_line_width=10**6)
    if isinstance(value, bytes) and len(value) > MAX_DISPLAYED:
        return f"({len(value):,} bytes)"
    text = _decode(value) if isinstance(value, bytes) else str(value).strip()
    return text if len(text) <= MAX_DISPLAYED else f"{text[:MAX_DISPLAYED]}..."


def strip_invisible(text: str) -> str:
    """Return text without the spaces and invisible characters that pasting brings along."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return text.replace("\N{MINUS SIGN}", "-").strip()


def escape_formula(cell: Any) -> str:
    """Return a cell as text that a spreadsheet will not run. The audit drops the apostrophe."""
    text = os.fsdecode(cell) if isinstance(cell, bytes) else "" if cell is None else str(cell)
    runs = text.lstrip(" ").startswith(FORMULA_STARTS) and not NUMBER.fullmatch(text)
    return f"'{text}" if runs else text


def _decode(value: bytes) -> str:
    text = value.decode(errors="surrogateescape")
    return value.hex() if _CONTROL.search(text.rstrip("\0")) else text


def _number(text: str, precision: type, *, is_float: bool) -> str:
    number = Decimal(text)
    is_exact = number == int(number) and (precision in (float, np.float64) or text[1:].isdigit())
    if (is_float or not is_exact) and abs(number) <= float(np.finfo(precision).max):
        number = Decimal(str(precision(number)))
    return str(int(number)) if number == int(number) else str(float(number))


def _moment(text: str) -> str:
    if len(text) == 19 and text[4] + text[16] == "-:":  # The usual form needs no parser.
        return text.replace(" ", "T").removesuffix("T00:00:00")
    import pandas as pd  # Unlike Python's own types, its times keep nanoseconds.

    if not _TIMESTAMP.fullmatch(text):
        return f"{Decimal(pd.Timedelta(text).value).scaleb(-9).normalize():f} s"
    moment = pd.Timestamp(text)
    if moment.tz is None:
        return moment.isoformat().removesuffix("T00:00:00")
    return f"{moment.tz_convert(None).isoformat()}Z"
