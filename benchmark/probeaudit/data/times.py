"""A time column as ranks that compare across sets, however each set spells its times."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.text import NUMBER, canonical, display
from probeaudit.data.values import Codes, factorise, narrowest_float, native_ranks
from probeaudit.support.errors import InputError

_DAY_AND_MONTH = re.compile(r"(\d{1,2})[./-](\d{1,2})[./-]\d{2,4}\b")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,(\d{1,2}|\d{4,})")
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 1))


def rank_times(columns: Sequence[NDArray], locate: Callable[[int], str]) -> Codes:
    """Ranks for the rows of all `columns`, end to end. `locate` names such a row in an error."""
    if any(column.ndim != 1 for column in columns):
        raise InputError("time needs a single number or date in each row")
    if (native := native_ranks(columns)) is not None:
        return native
    precision = narrowest_float(columns)
    codes: list[Codes] = []
    moments: list[Any] = []
    for column in columns:
        if column.dtype.kind in "Mm":  # tolist() turns nanoseconds into integers
            column = column.astype(f"{column.dtype.kind}8[us]")
        own_codes, distinct = factorise(column.tolist())
        day_first = _day_comes_first(distinct)
        codes.append(own_codes + len(moments))
        for value in distinct:
            try:
                moments.append(_moment(value, canonical(value, precision), day_first))
                if _scale(moments[-1]) != _scale(moments[0]):
                    raise ValueError(f"{_scale(moments[-1])}, where others {_scale(moments[0])}")
            except (ValueError, OverflowError) as error:
                row = np.argmax(np.concatenate(codes) == codes[-1][0] + distinct.index(value))
                raise InputError(f"{locate(int(row))} is {display(value)!r}: {error}") from None
    ranks = {moment: rank for rank, moment in enumerate(sorted(set(moments)))}
    return np.array([ranks[moment] for moment in moments])[np.concatenate(codes)]


def _scale(moment: Any) -> str:
    if not isinstance(moment, datetime):
        return "hold a number"
    return "hold a date with a time zone" if moment.tzinfo else "hold a date without a time zone"


def _day_comes_first(values: Sequence[Any]) -> bool | None:
    """What a file's own dates prove about 01/02/2024, or None."""
    found = [_DAY_AND_MONTH.match(value.strip()) for value in values if isinstance(value, str)]
    first = any(int(match[1]) > 12 for match in found if match)
    second = any(int(match[2]) > 12 for match in found if match)
    return first if first != second else None


def _moment(value: Any, text: str, day_first: bool | None) -> Any:
    if not text:
        raise ValueError("the cell is empty")
    if NUMBER.fullmatch(text):
        return float(text) if "." in text or "e" in text else int(text)
    if _DECIMAL_COMMA.fullmatch(text):
        return float(text.replace(",", "."))
    if hasattr(value, "total_seconds"):
        return value.total_seconds()
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        moment = _parse_date(text, day_first)
    return moment.astimezone(UTC) if moment.tzinfo else moment


def _parse_date(text: str, day_first: bool | None) -> datetime:
    from dateutil.parser import parse

    parts = _DAY_AND_MONTH.match(text)
    if parts and day_first is None and int(parts[1]) != int(parts[2]):
        raise ValueError("the order of day and month is ambiguous. Write dates as YYYY-MM-DD")
    advice = "not a number or a whole date. Write numbers as 1234.5 and dates as YYYY-MM-DD"
    try:
        # The parser fills in what the text leaves out, so two defaults expose half a date.
        one, other = (parse(text, default=d, dayfirst=bool(parts and day_first)) for d in _DEFAULTS)
    except ValueError:
        raise ValueError(advice) from None
    if one != other:
        raise ValueError(advice)
    return one
