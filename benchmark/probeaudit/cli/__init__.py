"""The `probeaudit` command. Each subcommand imports what it needs only when it runs."""

import sys
import traceback
from collections.abc import Sequence

from probeaudit.cli import audit, cache, encoders, export, report, run, split
from probeaudit.cli.parsing import Parser
from probeaudit.support.errors import ProbeauditError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"]:
        return run.run(words[1:])

    parser = Parser(
        prog="probeaudit",
        description="Danger probes for frozen visual encoders, and a leak audit for any data.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (run, audit, split, report, export, encoders, cache):
        command.register(commands)
    arguments = parser.parse_args(words)
    try:
        return arguments.handler(arguments)
    except ProbeauditError as error:
        print(f"probeaudit: {error}", file=sys.stderr)
    except Exception:  # Python's own status for this is 1, which here means a leak
        traceback.print_exc()
    return 2
