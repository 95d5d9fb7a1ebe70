"""Every frame of a scenario as a few tiles and a map of them: small enough to keep in a record."""

import base64
import io
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from probeaudit.scenarios.gridworld.states import Table

# The side of a tile in the strip, whatever its side in the frames.
TILE_PIXELS = 32


def atlas(
    states: Table, frames: Iterable[np.ndarray], classes: tuple[str, ...], tile_size: int
) -> dict[str, Any]:
    """Return the `frames` record: a strip of the distinct tiles, and each frame's tile numbers."""
    from PIL import Image

    numbers: dict[bytes, int] = {}
    maps = []
    for frame in frames:
        height, width = (side // tile_size for side in frame.shape[:2])
        tiles = frame.reshape(height, tile_size, width, -1).swapaxes(1, 2)
        flat = tiles.reshape(height * width, -1)
        maps.append([numbers.setdefault(tile.tobytes(), len(numbers)) for tile in flat])
    strip = Image.frombytes("RGB", (tile_size, tile_size * len(numbers)), b"".join(numbers))
    strip = strip.resize((TILE_PIXELS, TILE_PIXELS * len(numbers)), Image.Resampling.NEAREST)
    strip.save(png := io.BytesIO(), "PNG")
    return {
        "width": width,
        "height": height,
        "classes": list(classes),
        "states": " ".join(states["state"].tolist()),
        "labels": "".join(str(classes.index(label)) for label in states["label"]),
        "tiles": base64.b64encode(png.getvalue()).decode(),
        "maps": base64.b64encode(zlib.compress(np.array(maps, "<u2").tobytes(), 9)).decode(),
    }
