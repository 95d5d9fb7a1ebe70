"""The tables that a run prints as it ends."""

import textwrap
from collections.abc import Collection, Iterator

from probeaudit.report import formats
from probeaudit.report.notices import notices
from probeaudit.report.tables import all_tables
from probeaudit.results.records import Axes
from probeaudit.results.results import Results

LAST = ("headline", "ranking")


def sections(results: Results, ran: Collection[Axes]) -> Iterator[tuple[str, str]]:
    """Yield the title and text of each table that the run added to, the headline last."""
    for scenario in results.by_scenario:
        analyses = {axes.analysis for axes in ran if axes.scenario == scenario}
        tables = all_tables(results, scenario) if analyses else []
        for table in sorted(tables, key=lambda table: table.name in LAST):
            if table.analyses & analyses and not table.detail:
                legend = (
                    "\n" + textwrap.fill(formats.caption(table), 100) if table.name in LAST else ""
                )
                yield f"{scenario}: {table.title}", formats.terminal(table) + legend
    if found := notices(results):
        yield "Not run", "\n".join(f"{', '.join(who)}: {why}" for why, who in found.items())
