"""A result as one self-contained HTML page, with each match beside what it matches."""

import base64
import io
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from probeaudit.audit.check import Check
from probeaudit.audit.output.text import SetEntry, describe_with_notes
from probeaudit.support.text import printable

SHOWN_PAIRS = 24
PICTURE_SIDE = 224


def render(
    headline: str,
    sets: Sequence[SetEntry],
    checks: Sequence[Check],
    images: Mapping[str, Any],
    *,
    whole_page: bool,
) -> str:
    """Return the page, or only its body. `images` has each set's pictures, or None."""

    @cache
    def picture(test_set: str, row: int) -> str | None:
        own = images[test_set]
        return None if own is None else _data_url(own[row])

    def pairs(check: Check) -> list[dict[str, Any]]:
        """Return the matches to show: one for each matched row, so that repeats show once."""
        distinct: dict[tuple[str, int], dict[str, Any]] = {}
        for match in check.evidence.get("matches", ()):
            distinct.setdefault((match["match_set"], match["match_row"]), match)
        return list(distinct.values())[:SHOWN_PAIRS]

    templates = Environment(
        loader=PackageLoader("probeaudit.audit.output", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    )
    template = templates.get_template("page.html")
    return template.render(
        headline=headline,
        sets=sets,
        all_checks=checks,
        describe_set=describe_with_notes,
        whole_page=whole_page,
        picture=picture,
        pairs=pairs,
    )


def _data_url(picture: Any) -> str:
    from PIL import Image

    from probeaudit.data.pictures import as_rgb, load

    image = Image.fromarray(as_rgb(load(picture)))
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=92, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
