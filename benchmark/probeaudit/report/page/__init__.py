"""index.html: one file that needs no network."""

import base64
import gzip
import json
from collections.abc import Mapping, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.paper import published
from probeaudit.report import formats, gates
from probeaudit.report.notices import notices
from probeaudit.report.ownership import PAGE_SIGNATURE
from probeaudit.report.page.data import page_data
from probeaudit.report.rankings import ENCODER
from probeaudit.report.table import Table
from probeaudit.results.results import Results

DEPENDABLE = "exhaustive"


def _leading(scenarios: Mapping[str, Any]) -> str | None:
    """Choose the scenario to show first: the one that ranks most of the user's own encoders."""

    def priority(name: str) -> tuple[int, bool, bool]:
        rows = [row for row in scenarios[name]["probes"] if row["role"] == ENCODER]
        own = {row["encoder"] for row in rows} - BUILT_IN.keys()
        has_verdicts = any(row["balanced_accuracy"]["verdict"] for row in rows)
        return len(own), has_verdicts, name == DEPENDABLE

    ranked = [
        name
        for name, each in scenarios.items()
        if any(row["probe"] == "probe" for row in each["probes"])
    ]
    return max(ranked, key=priority, default=None)


def render(results: Results, tables: Mapping[str, Sequence[Table]]) -> bytes:
    by_name = {name: {table.name: table for table in found} for name, found in tables.items()}
    data = page_data(results)
    data["leading"] = _leading(data["scenarios"])
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), mtime=0)
    loader = PackageLoader(__name__, ".")
    templates = Environment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        signature=Markup(PAGE_SIGNATURE),
        gates=gates.summarise(results),
        notices=notices(results),
        provenance=results.provenance,
        paper=published.SCENARIO,
        tables=by_name,
        data=data,
        caption=formats.caption,
        packed=base64.b64encode(packed).decode(),
        plotly=Markup(get_plotlyjs()),
        source=lambda name: Markup(loader.get_source(templates, name)[0]),
    )
    return page.encode(errors="replace")
