"""The reports folder: results.json, and everything that is drawn from it."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from probeaudit import published
from probeaudit.cache import locked
from probeaudit.errors import ProbeauditError
from probeaudit.files import replacing, writing_to
from probeaudit.records import Record
from probeaudit.report.notices import notices
from probeaudit.results import FILE_NAME, Results
from probeaudit.scenarios import SCENARIOS

SIGNATURE = "<!-- Drawn by probeaudit from results.json. Edits here are overwritten. -->"


def existing_results(folder: Path) -> Results:
    """What the folder holds. Refuses one in which a run would overwrite somebody's own file."""
    page = folder / "README.md"
    if page.exists() and SIGNATURE.encode() not in page.read_bytes():
        raise ProbeauditError(
            f"{page} was not written by probeaudit and would be overwritten. "
            "Choose another folder with --probe-reports."
        )
    return Results.read(folder / FILE_NAME) if (folder / FILE_NAME).exists() else Results()


def update(
    folder: Path, records: Iterable[Record], inputs: Mapping[str, str], provenance: dict[str, Any]
) -> Results:
    with locked(folder / FILE_NAME):  # another run may be finishing too
        results = existing_results(folder).merged(records, inputs, provenance)
        results = results.judged(results.by_scenario)
        results.write(folder / FILE_NAME)
        _draw(folder, results)
    return results


def redraw(folder: Path) -> None:
    Results.read(folder / FILE_NAME)  # a missing file is an error here, not an empty start
    with locked(folder / FILE_NAME):
        _draw(folder, existing_results(folder))


def _draw(folder: Path, results: Results) -> None:
    for name, contents in _files(results):
        if contents is None:
            with writing_to(folder / name):
                (folder / name).unlink(missing_ok=True)
        else:
            with replacing(folder / name) as file:
                file.write(contents)


def _files(results: Results) -> Iterator[tuple[str, bytes | None]]:
    from probeaudit.report import formats
    from probeaudit.report.figures import all_plots
    from probeaudit.report.tables import all_tables

    text = formats.markdown_text
    page = [SIGNATURE, "# probeaudit results", *_warnings(results)]
    scenarios = [name for name in SCENARIOS if any(a.scenario == name for a in results.records)]
    for scenario in scenarios:
        prefix = "" if scenario == published.SCENARIO else f"{scenario}/"
        page += [f"# Scenario: {text(scenario)}"] * (len(scenarios) > 1)
        for table in all_tables(results, scenario):
            stem = f"{prefix}tables/{table.name}"
            for suffix, write in formats.FILE_FORMATS.items():
                yield stem + suffix, write(table).encode()
            page += [formats.markdown(table), f"[CSV]({stem}.csv), [LaTeX]({stem}.tex)"]
        for plot in all_plots(results, scenario):
            stem = f"{prefix}figures/{plot.name}"
            yield from ((f"{stem}.{suffix}", data) for suffix, data in plot.files().items())
            if plot.draw:
                title = text(plot.title)
                page += [f"## {title}", f"![{title}]({stem}.png)", f"[PDF]({stem}.pdf)"]
    if found := notices(results):
        lines = (f"- **{text(', '.join(who))}**: {text(why)}" for why, who in found.items())
        page += ["## Not run", "\n".join(lines)]
    made_with = ", ".join(f"{name} {version}" for name, version in results.provenance.items())
    page.append(f"Last run with {text(made_with)}.")
    yield "README.md", ("\n\n".join(part.strip() for part in page) + "\n").encode()


def _warnings(results: Results) -> Iterator[str]:
    records = results.records.values()
    if failed := sum(record.failed for record in records):
        yield f"**Failed records: {failed}.** Trust nothing here until [they](#not-run) pass."
    if stale := sum(record.stale for record in records):
        yield f"**Stale records: {stale}.** Their cells are empty until their cases run again."
    if any(r.status == "not_run" and not (r.failed or r.stale) for r in records):
        yield "Some encoders' weights could not be had: see [Not run](#not-run)."
