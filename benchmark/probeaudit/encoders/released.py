"""The keys of release 0.2.0, by which the weights and results that it stored are recognised."""

from typing import Any

from probeaudit.encoders.specs import Encoder

# It hashed its own source. These are the digests that its source gave.
TRAINING_CODE = "317ee0bc5796dcfb012f16fede207ed8"
PIXELS_CODE = "b116a827b552383f31b4cc8e3f8f8872"


def released_definition(encoder: Encoder) -> list[Any]:
    """Return an encoder's definition in the form that 0.2.0 digested."""
    always = ("target", "pooling", "size", "revision", "seed", "resize", "finetuning")
    fields = dict.fromkeys(always) | {"name": "", "target": "", "stands_in_for": []}
    fields |= encoder.definition
    if (encoder.kind, encoder.target) == ("control", "pixels"):
        fields |= {"kind": "callable", "target": "probeaudit.pixels:pixel_features"}
    return ["Encoder", fields]
