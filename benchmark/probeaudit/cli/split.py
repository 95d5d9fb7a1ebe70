"""`probeaudit split`: make a split that does not leak, or repair one that does."""

import argparse
import sys
from pathlib import Path

from probeaudit.cli.audit import add_data_arguments, data_options, side_options
from probeaudit.support.errors import ProbeauditError


def register(commands: "argparse._SubParsersAction") -> None:
    parser = commands.add_parser(
        "split",
        help="make a leak-free split of your own data, or repair one",
        usage="%(prog)s DATA --out FILE [options]\n"
        "       %(prog)s --repair (TRAIN TEST... | TABLE --split COLUMN) --out FILE [options]",
        description="Split data so that no duplicate, near duplicate or group crosses, audit the "
        "result, and write it as a new manifest. The input is never changed.",
        epilog="Exit status: 0 written, 1 no clean split exists, 2 the input could not be read.",
    )
    add_data_arguments(parser, "the data to split, or with --repair the split to repair")
    wanted = parser.add_argument_group("the split")
    wanted.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="the CSV or TSV manifest to write"
    )
    wanted.add_argument(
        "--repair", action="store_true", help="keep the split, but drop held-out rows that leak"
    )
    wanted.add_argument("--test-size", type=float, metavar="SHARE", help="default: 0.2")
    wanted.add_argument("--validation-size", type=float, metavar="SHARE", help="default: 0")
    wanted.add_argument("--seed", type=int, help="default: 0")
    parser.set_defaults(handler=run)


def run(arguments: argparse.Namespace) -> int:
    from probeaudit.audit import NoCleanSplitError, repair, split
    from probeaudit.audit.output.files import refuse_inputs
    from probeaudit.audit.splitting.manifest import separator

    wanted = {name: getattr(arguments, name) for name in ("test_size", "validation_size", "seed")}
    wanted = {name: value for name, value in wanted.items() if value is not None}
    sides = side_options(arguments)
    if arguments.repair and wanted:
        raise ProbeauditError("--repair keeps the split that it is given: it takes no size or seed")
    if not arguments.repair and any(value for name, value in sides.items() if name != "train"):
        raise ProbeauditError("a new split takes one data set. To keep a split, add --repair")
    separator(arguments.out)
    refuse_inputs([arguments.out], arguments.data)
    try:
        if arguments.repair:
            made = repair(**sides, **data_options(arguments))
        else:
            made = split(sides["train"], **wanted, **data_options(arguments))
    except NoCleanSplitError as error:
        print(f"probeaudit: {error}", file=sys.stderr)
        return 1
    made.save(arguments.out)
    print(f"{made}\nWrote {arguments.out}")
    return 0
