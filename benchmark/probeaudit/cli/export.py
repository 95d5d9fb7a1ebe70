"""`probeaudit export`: a scenario's data and vectors, for analysis elsewhere."""

import argparse
import sys
from pathlib import Path
from typing import Any

from probeaudit.support.options import OPTIONS


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "export",
        help="write states, labels, splits, frames and embeddings",
        description="Write each scenario's states, labels and splits as Parquet, its frames as "
        "PNG and its embeddings as HDF5, in DIR/SCENARIO.",
    )
    parser.add_argument("folder", metavar="DIR", type=Path)
    for flag, option in OPTIONS.items():
        if flag != "--probe-reports":
            parser.add_argument(flag, **option)
    parser.add_argument("--no-embeddings", action="store_true", help="load and run no encoder")
    parser.set_defaults(handler=run)


def run(arguments: argparse.Namespace) -> int:
    from probeaudit.encoders.hardware import Hardware
    from probeaudit.evaluation.export import export
    from probeaudit.evaluation.roster import Roster
    from probeaudit.evaluation.study import Study
    from probeaudit.settings import load_settings
    from probeaudit.support.cache import Cache
    from probeaudit.support.files import refuse_occupied
    from probeaudit.support.outcomes import NotNeeded, Unavailable

    options = {o["dest"]: getattr(arguments, o["dest"], None) for o in OPTIONS.values()}
    settings = load_settings(Path.cwd(), options | {"claims": []})
    for scenario in settings.scenarios:
        refuse_occupied(arguments.folder / scenario.name)
    # Fine-tuning takes hours, so it must be asked for by name.
    encoders = [e for e in settings.encoders if e in settings.named or not e.finetuning]
    hardware = Hardware(settings.device, settings.engine)
    roster = Roster(hardware, settings.recipes, [encoder.name for encoder in encoders])
    for scenario in settings.scenarios:
        study, features = Study(scenario, Cache(settings.cache)), []
        for encoder in [] if arguments.no_embeddings else filter(scenario.runs, encoders):
            try:
                features.append(roster.features(study, encoder))
            except NotNeeded:
                continue
            except Unavailable as reason:
                if encoder in settings.named:
                    raise
                print(f"Left out {encoder.name}: {reason}", file=sys.stderr)
        export(study, features, arguments.folder / scenario.name)
        print(arguments.folder / scenario.name)
    return 0
