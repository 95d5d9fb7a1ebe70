"""A result as one self-contained HTML page, with each match beside what it matches."""

import base64
import io
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from probeaudit.audit.result import Check, Result, printable

SHOWN_PAIRS = 24
PICTURE_SIDE = 224


def render(result: Result, *, whole_page: bool) -> str:
    @cache
    def picture(test_set: str, row: int) -> str | None:
        images = result.pool.sets[test_set].images
        return None if images is None else _data_url(images[row])

    def pairs(check: Check) -> list[dict[str, Any]]:
        """One match for each row matched, so that a frame repeated all over shows once."""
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
    return template.render(result=result, whole_page=whole_page, picture=picture, pairs=pairs)


def _data_url(picture: Any) -> str:
    from PIL import Image

    from probeaudit.data.pictures import as_rgb, load

    image = Image.fromarray(as_rgb(load(picture)))
    image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    encoded = io.BytesIO()
    image.save(encoded, "JPEG", quality=92, subsampling=0)
    return f"data:image/jpeg;base64,{base64.b64encode(encoded.getvalue()).decode()}"
