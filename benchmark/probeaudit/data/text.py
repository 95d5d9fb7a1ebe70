"""One spelling for each value, whatever type or file it arrives in."""

import os
import re
import unicodedata
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import numpy as np

NUMBER = re.compile(r"[+-]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})([eE][+-]?\d{1,2})?", re.ASCII)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
# Most ids are whole numbers, or words that no rule below would change.
_ALREADY_SPELT = re.compile(
    r"[1-9]\d*|(?!true$|false$)[\de_./-]*[a-df-z][\w./-]*", re.ASCII | re.IGNORECASE
)
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")
_INVISIBLE = dict.fromkeys(map(ord, "\0\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_BOOLEANS = {"true": "1", "false": "0"}


def canonical(value: Any, precision: type = float) -> str:
    """The one spelling of `value`. It is empty for a missing value."""
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if type(value) is int or (type(value) is str and _ALREADY_SPELT.fullmatch(value)):
        return str(value)
    if isinstance(value, datetime):
        text = value.isoformat().removesuffix("T00:00:00")
    elif isinstance(value, str | date):
        text = tidy(str(value))
    else:
        text = "" if value is None else str(value)
    if not isinstance(value, str) and text in ("nan", "NaN", "NaT", "<NA>"):
        return ""
    if text.isascii() and text.isdigit():
        return text.lstrip("0") or "0"
    if NUMBER.fullmatch(text):
        number = Decimal(text)
        return str(int(number)) if number == int(number) else str(precision(number))
    if text.startswith("'") and (text[1:].startswith(FORMULA_STARTS) or text[1:].isdigit()):
        return canonical(text[1:])  # A spreadsheet's mark for "this is text".
    if _TIMESTAMP.match(text):
        return text.replace(" ", "T", 1).removesuffix("T00:00:00")
    return _BOOLEANS.get(text.lower(), text)


def display(value: Any) -> str:
    """A cell as reports print it."""
    if isinstance(value, np.ndarray):
        return np.array2string(value.ravel(), threshold=12, separator=", ", max_line_width=10**6)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value).strip()


def tidy(text: str) -> str:
    """Text without the spaces and invisible characters that pasting brings along."""
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    return text.replace("\N{MINUS SIGN}", "-").strip()


def escape_formula(cell: Any) -> str:
    """A cell as text that a spreadsheet shows rather than runs. The audit drops the apostrophe."""
    text = os.fsdecode(cell) if isinstance(cell, bytes) else "" if cell is None else str(cell)
    runs = text.lstrip(" ").startswith(FORMULA_STARTS) and not NUMBER.fullmatch(text)
    return f"'{text}" if runs else text
