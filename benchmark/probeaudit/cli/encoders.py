"""`probeaudit encoders`: list the built-in encoders."""

import argparse
from typing import Any


def register(commands: Any) -> None:
    commands.add_parser("encoders", help="list the built-in encoders").set_defaults(handler=show)


def show(arguments: argparse.Namespace) -> int:
    from tabulate import tabulate

    from probeaudit.encoders.catalogue import BUILT_IN, CONTROLS, ON_REQUEST

    rows = []
    for encoder in BUILT_IN.values():
        when = "always, as a control" if encoder in CONTROLS else "by default"
        if encoder in ON_REQUEST:
            when = "if you name it"
        if encoder.stands_in_for:
            when = f"if {encoder.stands_in_for[-1]} cannot load"
        model = encoder.source
        if encoder.finetuning:
            model += ", fine-tuned"
        elif encoder.members:
            model = f"{len(encoder.members)} small networks, untrained"
        elif encoder.seed is not None:
            model += ", untrained"
        rows.append([encoder.name, model, when])
    print(tabulate(rows, ["Name", "Model", "Runs"]))
    print("\nYour own: hf:ID_OR_FOLDER, timm:NAME, torchvision:NAME or package.module:callable")
    print("Any network with random weights, as its control: NAME,untrained=SEED")
    return 0
