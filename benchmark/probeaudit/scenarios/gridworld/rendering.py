"""Drawing a state, as the environment itself would."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cache
from typing import Any

import numpy as np

from probeaudit.scenarios.gridworld.appearance import drawn_grid, parse_view
from probeaudit.scenarios.gridworld.layouts import Layout, place
from probeaudit.scenarios.gridworld.states import parse_state

_TILES: dict[tuple, np.ndarray] = {}


def render(layouts: Mapping[str, Layout], views: Iterable[str]) -> Iterator[np.ndarray]:
    """Yield each view as uint8 RGB, with the world's own tile size, highlight and point of view."""
    from unittest.mock import patch

    from minigrid.core.grid import Grid

    draw_tile = Grid.render_tile

    def tile(shown: Any, **how: Any) -> np.ndarray:
        # MiniGrid's own cache serves the whole process and is blind to a tile's class, so whichever
        # kind of lava was drawn first would stand for all the others.
        key = type(shown), shown and shown.encode(), *how.values()
        if key not in _TILES:
            with patch.object(Grid, "tile_cache", {}):
                _TILES[key] = draw_tile(shown, **how)
        return _TILES[key]

    @cache
    def drawn_env(look: str, name: str) -> Any:
        env = copy(layouts[name].env)
        env.grid = drawn_grid(look, layouts[name])
        env.render_mode = "rgb_array"
        return env

    for look, state in map(parse_view, views):
        name, pose = parse_state(state)
        place(env := drawn_env(look, name), pose)
        with patch.object(Grid, "render_tile", staticmethod(tile)):
            frame = env.render()
        yield frame
