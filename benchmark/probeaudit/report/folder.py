"""The reports folder: results.json, and everything that is drawn from it."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from probeaudit.evaluation.verdicts import judged
from probeaudit.paper import published
from probeaudit.report import ownership
from probeaudit.report.ownership import FIGURE_SIGNATURE, PAGE_SIGNATURE
from probeaudit.report.table import Table
from probeaudit.results.records import Record
from probeaudit.results.results import FILE_NAME, Results
from probeaudit.support.cache import locked
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.files import replacing, writing_to

PAGE = "index.html"


def existing_results(folder: Path, scenarios: Collection[str] = ()) -> Results:
    """Return the folder's results. Raise if a run would overwrite somebody's own page."""
    for name in ("README.md", "summary.md", PAGE, *(f"{each}/README.md" for each in scenarios)):
        if (page := folder / name).exists() and not ownership.holds(page, PAGE_SIGNATURE):
            raise ProbeauditError(
                f"{page} was not written by probeaudit and would be overwritten. "
                "Choose another folder with --probe-reports."
            )
    return Results.read(folder / FILE_NAME) if (folder / FILE_NAME).exists() else Results()


def update(
    folder: Path, records: Collection[Record], inputs: Mapping[str, str], provenance: dict[str, Any]
) -> Results:
    """Merge a run's records into results.json, and redraw what they change."""
    with locked(folder / FILE_NAME):  # another run may be finishing too
        before = existing_results(folder)
        results = before.merged(records, inputs, provenance)
        changed = {record.axes.scenario for record in records} | {
            name for name, old in before.by_scenario.items() if results.by_scenario.get(name) != old
        }
        results = judged(results, changed)
        results.write(folder / FILE_NAME)
        _draw(folder, results, changed)
    return results


def redraw(folder: Path) -> None:
    """Draw every file again from results.json."""
    scenarios = Results.read(folder / FILE_NAME).by_scenario  # a missing file is an error here
    with locked(folder / FILE_NAME):
        results = judged(existing_results(folder, scenarios), scenarios)
        _draw(folder, results, scenarios, afresh=True)


def write_timings(folder: Path, seconds: Mapping[str, float]) -> None:
    """Write each case's duration to timings.json, unless that file is somebody's own."""
    path = folder / "timings.json"
    if path.exists() and not ownership.is_timings(path):
        raise _not_ours([path])
    rounded = {case: round(each, 4) for case, each in sorted(seconds.items())}
    with replacing(path) as file:
        file.write(json.dumps(rounded, indent=1).encode())


def _draw(
    folder: Path, results: Results, scenarios: Collection[str], *, afresh: bool = False
) -> None:
    """Draw the files of `scenarios`, and the pages that cover all.

    Figures are slow, so one that already shows its data is drawn again only if `afresh`.
    """
    from probeaudit.report import page, readmes
    from probeaudit.report.tables import all_tables

    tables = {name: all_tables(results, name) for name in results.by_scenario}
    files: dict[Path, bytes] = {}
    ours: set[Path] = set()
    # The first page is the paper's, and lists the paper's files, so they are always drawn with it.
    for scenario in sorted({*scenarios, published.SCENARIO}):
        home = folder / readmes.prefix(scenario)
        ours |= ownership.listed_files(home)
        files |= _scenario_files(home, scenario, tables.get(scenario, []), results, afresh)
    files[folder / "summary.md"] = readmes.summary_page(results, tables)
    files[folder / PAGE] = page.render(results, tables)
    _write(files, ours)


def _scenario_files(
    home: Path, scenario: str, tables: list[Table], results: Results, afresh: bool
) -> dict[Path, bytes]:
    from probeaudit.report import figures, formats, readmes

    texts = {
        f"tables/{table.name}{suffix}": write(table).encode()
        for table in tables
        for suffix, write in formats.FILE_FORMATS.items()
    }
    files = {home / name: contents for name, contents in texts.items()}
    plots = figures.all_plots(results, scenario)
    for plot in plots:
        paths = {suffix: home / f"figures/{plot.name}.{suffix}" for suffix in figures.SUFFIXES}
        if not afresh and all(ownership.holds(path, plot.signature) for path in paths.values()):
            files |= {path: path.read_bytes() for path in paths.values()}
        else:
            files |= {paths[suffix]: contents for suffix, contents in plot.files().items()}
    page = readmes.scenario_page(results, scenario, tables, plots, ownership.digest_list(texts))
    return files | {home / "README.md": page}


def _write(files: Mapping[Path, bytes], ours: set[Path]) -> None:
    """Write `files`, and delete the rest of `ours`. Then raise if a user's file was in the way."""
    for path in ours - files.keys():
        with writing_to(path):
            path.unlink()
    theirs = []
    for path, contents in files.items():
        if path.is_file() and path.read_bytes() == contents:
            continue
        signature = FIGURE_SIGNATURE if path.parent.name == "figures" else PAGE_SIGNATURE
        if path.exists() and path not in ours and not ownership.holds(path, signature):
            theirs.append(path)
            continue
        with replacing(path) as file:
            file.write(contents)
    if theirs:
        raise _not_ours(theirs)


def _not_ours(paths: list[Path]) -> ProbeauditError:
    return ProbeauditError(
        "not written by probeaudit, or edited since, and so left as found: "
        f"{', '.join(map(str, paths))}. The results are saved. Move what is yours away and run "
        "`probeaudit report`, or choose another folder with --probe-reports."
    )
