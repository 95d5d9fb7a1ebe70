"""A time column as ranks that compare across sets, however each set writes its times."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

import numpy as np
from numpy.typing import NDArray

from probeaudit.data.dates import AmbiguousDateError, day_orders, parse_date, scale
from probeaudit.data.values import Codes, distinct_values, native_ranks
from probeaudit.support.errors import InputError

_DECIMAL_COMMA = re.compile(r"-?\d+,(\d{1,2}|\d{4,})")


def rank_times(columns: Sequence[NDArray], locate: Callable[[int], str]) -> Codes:
    """Rank the rows of all `columns`, end to end. `locate` names such a row in an error."""
    if any(column.size != len(column) for column in columns):
        raise InputError("time needs a single number or date in each row")
    columns = [column.ravel() for column in columns]
    if (native := native_ranks(columns)) is not None:
        return native
    sets = distinct_values(columns, locate)
    moments: list[str | Decimal] = []
    codes, common = [], None
    for own in sets:
        codes.append(own.codes + len(moments))
        orders = day_orders(text for text in own.texts if not scale(text))
        for index, text in enumerate(own.texts):
            if _DECIMAL_COMMA.fullmatch(text):
                text = text.replace(",", ".")
            try:
                text = text if scale(text) else parse_date(text, orders) or text
            except AmbiguousDateError as error:
                own.refuse(index, f"and {error}")
            if (kind := scale(text)) is None:
                own.refuse(index, "not a number or a whole date (YYYY-MM-DD)" if text else "empty")
            if kind != (common := common or kind):
                own.refuse(index, f"{kind}, where others hold {common}")
            moments.append(text.rstrip("Z") if "date" in kind else Decimal(text.rstrip(" s")))
    ranks = {moment: rank for rank, moment in enumerate(sorted(set(moments)))}
    return np.array([ranks[moment] for moment in moments])[np.concatenate(codes)]
