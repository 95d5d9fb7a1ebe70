"""Refuse ids that have lost digits in a float, where that could hide a match."""

from bisect import bisect_left
from collections.abc import Sequence
from decimal import Decimal

import numpy as np

from probeaudit.data.distinct import Distinct
from probeaudit.data.text import NUMBER

_EXACT_IN_FLOAT32, _EXACT_IN_FLOAT64 = 2**24, 2**53
_ENOUGH_TO_TELL = 8


def refuse_rounded(sets: Sequence[Distinct]) -> None:
    """Raise if an id went through a float, and another set has one that it could have been."""
    numbers = [_large_numbers(own) for own in sets]
    margins = [_margins(own, large) for own, large in zip(sets, numbers, strict=True)]
    for at, own in enumerate(sets):
        if not margins[at]:
            continue
        others = [other for other in range(len(sets)) if other != at]
        exact = sorted(n for o in others for i, n in numbers[o].items() if i not in margins[o])
        for index, margin in margins[at].items():
            number = numbers[at][index]
            start = bisect_left(exact, number - margin)
            for near in exact[start : start + 2]:
                if near != number and near <= number + margin:
                    cause = f"from a float too large to hold every digit, so it may be the {near}"
                    own.refuse(index, f"{cause} of another set. Store ids as integers or text")


def _large_numbers(own: Distinct) -> dict[int, int]:
    return {
        index: int(text)
        for index, text in enumerate(own.texts)
        if 7 < len(text) < 40
        and text.removeprefix("-").isdecimal()
        and abs(int(text)) >= _EXACT_IN_FLOAT32
    }


def _margins(own: Distinct, numbers: dict[int, int]) -> dict[int, int]:
    """Return how far each rounded id may be from what it was."""
    long = [abs(number) for number in numbers.values() if abs(number) > _EXACT_IN_FLOAT64]
    # Integers can have been floats, or in a spreadsheet, which keeps 15 digits. Then all show it.
    all_rounded = len(long) >= _ENOUGH_TO_TELL and all(
        n in (float(n), Decimal(repr(float(n)))) or not str(n)[15:].strip("0") for n in long
    )
    margins = {}
    for index, number in numbers.items():
        value, margin = own.values[index], 0.0
        if isinstance(value, float):
            margin = float(np.spacing((own.dtype.type if own.dtype.kind == "f" else float)(value)))
        elif isinstance(value, str) and not value.isdecimal() and NUMBER.fullmatch(value):
            margin = max(10.0 ** int(Decimal(value).as_tuple().exponent), np.spacing(float(number)))
        elif all_rounded and abs(number) > _EXACT_IN_FLOAT64:
            margin = 10.0 ** (len(str(abs(number))) - 15)
        if abs(margin) > 1:
            margins[index] = int(abs(margin))
    return margins
