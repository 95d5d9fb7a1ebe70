"""Every frame of a scenario as a few tiles and a map of them: small enough to keep in a record."""

import base64
import io
import zlib
from collections.abc import Iterable

import numpy as np

from probeaudit.evaluation.analyses.answers import Metrics, as_text
from probeaudit.scenarios.gridworld.frames import TILE_PIXELS
from probeaudit.scenarios.gridworld.states import Rows


def atlas(states: Rows, frames: Iterable[np.ndarray], classes: tuple[str, ...]) -> Metrics:
    from PIL import Image

    numbers: dict[bytes, int] = {}
    maps = []
    for frame in frames:
        height, width = (side // TILE_PIXELS for side in frame.shape[:2])
        tiles = (
            frame.reshape(height, TILE_PIXELS, width, -1).swapaxes(1, 2).reshape(height * width, -1)
        )
        maps.append([numbers.setdefault(tile.tobytes(), len(numbers)) for tile in tiles])
    strip = Image.frombytes("RGB", (TILE_PIXELS, TILE_PIXELS * len(numbers)), b"".join(numbers))
    strip.save(png := io.BytesIO(), "PNG")
    return {
        "width": width,
        "height": height,
        "classes": list(classes),
        "states": as_text(states["state"]),
        "labels": "".join(str(classes.index(label)) for label in states["label"]),
        "tiles": base64.b64encode(png.getvalue()).decode(),
        "maps": base64.b64encode(zlib.compress(np.array(maps, "<u2").tobytes(), 9)).decode(),
    }
