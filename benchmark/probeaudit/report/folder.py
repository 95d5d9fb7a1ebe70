"""The reports folder: results.json, and everything that is drawn from it."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from probeaudit.paper import published
from probeaudit.report import SIGNATURE
from probeaudit.results.records import Record
from probeaudit.results.results import FILE_NAME, Results
from probeaudit.support.cache import locked
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.files import replacing, writing_to

PAGE = "index.html"


def existing_results(folder: Path, scenarios: Collection[str] = ()) -> Results:
    """What the folder holds. Refuses one in which a run would overwrite somebody's own file."""
    for name in ("README.md", "summary.md", PAGE, *(f"{each}/README.md" for each in scenarios)):
        if (page := folder / name).exists() and not _holds(page, SIGNATURE):
            raise ProbeauditError(
                f"{page} was not written by probeaudit and would be overwritten. "
                "Choose another folder with --probe-reports."
            )
    return Results.read(folder / FILE_NAME) if (folder / FILE_NAME).exists() else Results()


def _holds(file: Path, text: str) -> bool:
    return file.is_file() and text.encode() in file.read_bytes()


def update(
    folder: Path, records: Collection[Record], inputs: Mapping[str, str], provenance: dict[str, Any]
) -> Results:
    with locked(folder / FILE_NAME):  # another run may be finishing too
        before = existing_results(folder)
        results = before.merged(records, inputs, provenance)
        changed = {record.axes.scenario for record in records} | {
            name for name, old in before.by_scenario.items() if results.by_scenario.get(name) != old
        }
        results = results.judged(changed)
        results.write(folder / FILE_NAME)
        _draw(folder, results, changed, before)
    return results


def redraw(folder: Path) -> None:
    scenarios = Results.read(folder / FILE_NAME).by_scenario  # a missing file is an error here
    with locked(folder / FILE_NAME):
        _draw(folder, existing_results(folder, scenarios).judged(scenarios), scenarios, Results())


def _draw(folder: Path, results: Results, scenarios: Collection[str], before: Results) -> None:
    for name, contents in _files(folder, results, scenarios, before):
        if contents is None:
            with writing_to(folder / name):
                (folder / name).unlink(missing_ok=True)
        elif not (folder / name).is_file() or (folder / name).read_bytes() != contents:
            with replacing(folder / name) as file:
                file.write(contents)


def _files(
    folder: Path, results: Results, scenarios: Collection[str], before: Results
) -> Iterator[tuple[str, bytes | None]]:
    """Those of `scenarios`, and the pages that cover all. None stands for a file that must go."""
    from probeaudit.report import formats, page, readmes
    from probeaudit.report.figures import METADATA, all_plots
    from probeaudit.report.tables import possible_tables

    names = dict.fromkeys([*results.by_scenario, *scenarios])
    possible = {name: possible_tables(results, name) for name in names}
    tables = {name: [table for table in found if table.rows] for name, found in possible.items()}
    for scenario in sorted(scenarios):
        prefix, plots = readmes.prefix(scenario), list(all_plots(results, scenario))
        for table in possible[scenario]:
            stem = f"{prefix}tables/{table.name}"
            for suffix, write in formats.FILE_FORMATS.items():
                if table.rows:
                    yield stem + suffix, write(table).encode()
                elif _holds(folder / f"{stem}.tex", formats.LATEX_OPENING):  # ours, and outdated
                    yield stem + suffix, None
        drawn = list(all_plots(before, scenario))
        for plot in plots:
            stem = f"{prefix}figures/{plot.name}"
            if plot not in drawn or not all((folder / f"{stem}.{s}").exists() for s in METADATA):
                yield from ((f"{stem}.{suffix}", data) for suffix, data in plot.files().items())
        if prefix:
            yield f"{prefix}README.md", readmes.scenario_page(scenario, tables[scenario], plots)
    paper = tables.get(published.SCENARIO, []), list(all_plots(results, published.SCENARIO))
    yield "README.md", readmes.first_page(results, *paper)
    yield "summary.md", readmes.summary_page(results, tables)
    yield PAGE, page.render(results, tables)
