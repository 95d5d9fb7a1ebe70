"""`probeaudit report`: redraw the reports without running a case, or compare two runs."""

import argparse
from pathlib import Path
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser("report", help="redraw the reports, or compare them with old ones")
    parser.add_argument("folder", metavar="DIR", nargs="?", help="default: reports")
    parser.add_argument(
        "--compare",
        type=Path,
        metavar="OLD.json",
        help="print what has changed since that results.json, and write nothing",
    )
    parser.set_defaults(handler=report)


def report(arguments: argparse.Namespace) -> int:
    from probeaudit.api.settings import configured_folder
    from probeaudit.report import folder

    reports = configured_folder(Path.cwd(), "reports", arguments.folder)
    if arguments.compare:
        _compare(arguments.compare, reports)
    else:
        folder.redraw(reports)
        print(reports / folder.PAGE)
    return 0


def _compare(*places: Path) -> None:
    from probeaudit.report import formats
    from probeaudit.report.changes import changes
    from probeaudit.results.results import FILE_NAME, Results

    old, new = (Results.read(place / FILE_NAME if place.is_dir() else place) for place in places)
    table, summary = changes(old, new)
    if table.rows:
        print(formats.terminal(table), formats.caption(table), sep="\n", end="\n\n")
    print(summary)
