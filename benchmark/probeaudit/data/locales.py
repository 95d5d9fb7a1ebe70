"""Values that another locale would read as other values: 1,234 or 01/02/2024."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import cache
from typing import Any

from probeaudit.data.text import NUMBER, canonical, tidy

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_PUNCTUATED_NUMBER = re.compile(r"[+-]?(\d{1,3}([,.' ]\d{3})+([.,]\d+)?|\d+,\d+)")
_LOCAL_DATE = re.compile(
    r"\d{1,4}[./-]\d{1,2}[./-]\d{2,4}|\d{4}/\d\d?/\d|\d\d?[ -][a-z]{3,9}[ -]\d\d|[a-z]{3,9} \d\d?,",
    re.IGNORECASE,
)


def find_doubtful(
    originals: list[list[Any]], spellings: list[list[str]]
) -> tuple[int, int, str] | None:
    """A set, one of its values, and a value of another set that it may be a locale's form of."""
    if len(spellings) == 1:
        return None
    dates = any(_ISO_DATE.match(texts[0]) for texts in spellings)
    known = cache(lambda index: set(spellings[index]))
    decimal_points = cache(lambda: any(_has_decimal_point(v) for own in originals for v in own))
    for index, values in enumerate(originals):
        for code, value in enumerate(values):
            if not isinstance(value, str) or (
                not dates and (value.isalnum() or value[0].isalpha())
            ):
                continue
            for reading in map(canonical, _other_readings(tidy(value), dates=dates)):
                others = (known(other) for other in range(len(spellings)) if other != index)
                if reading in known(index) or not any(reading in other for other in others):
                    continue
                if not (value.count(".") == 1 and NUMBER.fullmatch(value) and decimal_points()):
                    return index, code, reading
    return None


def _has_decimal_point(value: object) -> bool:
    """Whether `value` has a full stop that cannot be a separator of thousands, as in 0.5."""
    text = str(value)
    return "." in text and not _PUNCTUATED_NUMBER.fullmatch(text) and not text.endswith(".0")


def _other_readings(text: str, *, dates: bool) -> Iterator[str]:
    """What `text` would be in plain digits or as an ISO date, if a locale has formatted it."""
    if _PUNCTUATED_NUMBER.fullmatch(text):
        yield re.sub(r"[,' ]", "", text)
        yield re.sub(r"[.' ]", "", text).replace(",", ".")
    elif dates and len(text) == 5 and text.isdecimal():
        yield str(_SPREADSHEET_EPOCH + timedelta(days=int(text)))
    elif dates and _LOCAL_DATE.match(text) and not _ISO_DATE.match(text):
        from dateutil.parser import parse

        for day_first in (False, True):
            with suppress(ValueError, OverflowError):
                yield parse(text, dayfirst=day_first).isoformat()
