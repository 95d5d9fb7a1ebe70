"""Encoders that are Python callables."""

import pkgutil
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from probeaudit.encoders.specs import Encoder
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.usercode import described


def load_callable(encoder: Encoder) -> Callable[[Sequence[np.ndarray]], Any]:
    try:
        function = pkgutil.resolve_name(encoder.target)
    except Exception as error:
        raise ProbeauditError(f"cannot import {encoder.target}: {described(error)}") from error
    if not callable(function) or isinstance(function, type):
        raise ProbeauditError(f"{encoder.target} must be a function or a callable object")

    def embed(frames: Sequence[np.ndarray]) -> Any:
        if encoder.size:
            from PIL import Image

            size, bilinear = (encoder.size, encoder.size), Image.Resampling.BILINEAR
            frames = [np.asarray(Image.fromarray(f).resize(size, bilinear)) for f in frames]
        batch = np.stack(list(frames))
        try:
            output = function(batch)
        except Exception as error:
            raise ProbeauditError(f"{encoder.target} raised {described(error)}") from error
        return output.detach().float().cpu().numpy() if hasattr(output, "detach") else output

    return embed
