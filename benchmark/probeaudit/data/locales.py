"""Keys and groups that a locale has formatted, such as 1,234 or 15/01/2024."""

import re
from collections.abc import Sequence

from probeaudit.data.dates import AmbiguousDateError, day_orders, parse_date, scale
from probeaudit.data.distinct import Distinct
from probeaudit.data.text import NUMBER, canonical, strip_invisible

_LOCAL_NUMBER = re.compile(r"[+-]?(\d{1,3}([,.' ]\d{3})+([.,]\d+)?|\d+,\d+)")
_LOCAL_DATE = re.compile(
    r"([a-z]{3,9},? )?(\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d|\d{4}[./]\d\d?[./]\d\d?"
    r"|\d\d?[ -][a-z]{3,9}[ -]\d{2,4}|[a-z]{3,9} \d\d?,? \d{4})( \d.*)?$",
    re.IGNORECASE,
)


def read_local_dates(sets: Sequence[Distinct]) -> None:
    """Rewrite local dates as ISO dates, and raise if the sets' values could still never match."""
    local = [{at: t for at, t in enumerate(own.texts) if _LOCAL_DATE.match(t)} for own in sets]
    shown = [day_orders(texts.values()) for texts in local]
    # Where every set writes its dates alike, either order finds the same matches.
    shared = (set().union(*shown) or {"day"}) if all(local) else set()
    unread: dict[int, tuple[Distinct, int, Exception]] = {}
    for own, texts, orders in zip(sets, local, shown, strict=True):
        for index, text in texts.items():
            try:
                own.texts[index] = parse_date(text, orders or shared) or text
            except AmbiguousDateError as error:
                unread.setdefault(id(own), (own, index, error))
    for own, index, cause in unread.values():
        if any("date" in str(scale(t)) for other in sets if other is not own for t in other.texts):
            own.refuse(index, f"and {cause}")
    for own in sets[1:]:
        mine, first = scale(own.texts[0]), scale(sets[0].texts[0])
        if mine and first and mine != first and all(scale(text) == mine for text in own.texts):
            own.refuse(0, f"{mine}, where {sets[0].place(0)} is {first}. Write them alike")


def refuse_local_numbers(sets: Sequence[Distinct]) -> None:
    """Raise if a number with separators may be another set's number without them."""
    for own in sets:
        marked = (c for c in enumerate(own.values) if isinstance(c[1], str) and not c[1].isalnum())
        local = {at: m[0] for at, v in marked if (m := _LOCAL_NUMBER.fullmatch(strip_invisible(v)))}
        if not local:
            continue
        elsewhere = {text for other in sets for text in other.texts} - set(own.texts)
        has_points = any(_has_decimal_point(str(v)) for each in sets for v in each.values)
        for index, text in local.items():
            readings = re.sub("[,' ]", "", text), re.sub("[.' ]", "", text).replace(",", ".")
            for match in elsewhere.intersection(map(canonical, readings)):
                if not (has_points and NUMBER.fullmatch(text)):
                    cause = f"which may or may not be the {match} of another set"
                    own.refuse(index, f"{cause}. Write numbers as 1234.5 in every set")


def _has_decimal_point(text: str) -> bool:
    """Return whether a value has a full stop that cannot be a separator of thousands, as in 0.5."""
    return "." in text and not _LOCAL_NUMBER.fullmatch(text) and not text.endswith(".0")
