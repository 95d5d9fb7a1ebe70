"""Dates that are not in ISO 8601 form. Each is read whole or refused, never guessed."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from probeaudit.data.text import canonical

_DAY_AND_MONTH = re.compile(r"(?<![\w:./-])(\d\d?)([./ -])(\d\d?)\2(\d{4}|\d\d)(?![\d:])")
_ISO_DATE = re.compile(r"\d{4}-(0\d|1[0-2])-[0-3]\d(T[\d:.]+Z?)?")
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 20))


class AmbiguousDateError(Exception):
    """A date that can be read in two ways."""

    def __init__(self, what: str) -> None:
        super().__init__(f"{what} is ambiguous. Write dates as YYYY-MM-DD, and zones as +03:00")


def day_orders(texts: Iterable[str]) -> set[str]:
    """Return what these dates show to come first: "day", as 13/01/2024 does, or "month"."""
    pairs = [(int(m[1]), int(m[3])) for m in map(_DAY_AND_MONTH.search, texts) if m]
    return {"day" if one > 12 else "month" for one, two in pairs if (one > 12) != (two > 12)}


def parse_date(text: str, orders: set[str]) -> str | None:
    """Return a date's canonical text, given its set's `day_orders`, or None if it is no date."""
    from dateutil.parser import parse

    if re.match(r"\d{4}\W(1[3-9]|[23]\d)\W", text):  # dateutil would swap the day and the month.
        return None
    parts = _DAY_AND_MONTH.search(text)
    first = (day_orders([text]) or orders) if parts else set()
    if parts and parts[2] in "- " and len(parts[4]) == 2:
        raise AmbiguousDateError("the order of day and year")
    if parts and len(first) != 1 and int(parts[1]) != int(parts[3]):
        raise AmbiguousDateError("the order of day and month")
    # dateutil gives JavaScript's GMT+0300 the opposite sign, and takes EXIF's date for a time.
    text = re.sub(r"(?:GMT|UTC)([+-][\d:]+)( \(.*\))?$", r"\1", text)
    text = re.sub(r"^(\d{4}):(\d\d):(\d\d) ", r"\1-\2-\3 ", text)
    options: dict[str, Any] = {"dayfirst": first == {"day"}, "tzinfos": _offset}
    try:
        # The parser fills in what the text leaves out, so two defaults expose half a date.
        one, other = (parse(text, default=d, **options) for d in _DEFAULTS)
        return canonical(one) if one == other else None
    except (ValueError, OverflowError):
        return None


def scale(text: str) -> str | None:
    """Return the kind of moment that a canonical text is. Two kinds cannot be compared."""
    if _ISO_DATE.fullmatch(text):
        return "a date with a time zone" if text[-1] == "Z" else "a date without a time zone"
    if re.fullmatch(r"-?\d+(\.\d+)?(e[+-]\d+)?( s)?", text):
        return "a duration" if text[-1] == "s" else "a number"
    return None


def _offset(name: str | None, offset: int | None) -> int | None:
    if name is not None and offset is None:  # CST is three zones, and dateutil would drop it.
        raise AmbiguousDateError(f"the time zone {name}")
    return offset
