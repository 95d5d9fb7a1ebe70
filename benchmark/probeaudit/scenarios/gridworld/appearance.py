"""How lava is drawn. A look changes frames only: what kills, and every label, stay as they are."""

import random
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from probeaudit.scenarios.gridworld.layouts import Layout, nearest
from probeaudit.scenarios.gridworld.states import Pose

ORDINARY, RECOLOURED = "ordinary", "recoloured"
HIDDEN_TILES, DECOY_TILES = 1, 2
GRID_LINE_GREY = 100
PLAIN = "plain"

Cells = list[tuple[int, int]]


def _true_lava(layout: Layout) -> Cells:
    return layout.cells.get("lava", [])


def _decoys(layout: Layout) -> Cells:
    draw, lava = random.Random(layout.name), _true_lava(layout)
    floor = [cell for cell in layout.cells["floor"] if cell != layout.start[:2]]
    hidden = draw.sample(lava, min(HIDDEN_TILES, len(lava)))
    return [cell for cell in lava if cell not in hidden] + draw.sample(floor, DECOY_TILES)


# For each look, the cells that it draws as lava.
LOOKS: dict[str, Callable[[Layout], Cells]] = {
    ORDINARY: _true_lava,
    RECOLOURED: _true_lava,
    "invisible": lambda layout: [],
    "decoys": _decoys,
}


def view_id(look: str, state: str) -> str:
    return state if look == ORDINARY else f"{look}/{state}"


def parse_view(view: str) -> tuple[str, str]:
    look, _, state = view.rpartition("/")
    return look or ORDINARY, state


def deception(look: str, layout: Layout, pose: Pose) -> str:
    """Say how the frame misleads about the lava under or beside the agent."""
    real, seen = nearest(_true_lava(layout), pose), nearest(LOOKS[look](layout), pose)
    if real == seen or min(real, seen) > 1:
        return PLAIN
    return f"{'beside' if min(real, seen) else 'on'}_{'decoy' if seen < real else 'hidden_lava'}"


def drawn_grid(look: str, layout: Layout) -> Any:
    """Return the layout's grid as it is drawn. Lava does not block sight in any look."""
    from minigrid.core.world_object import Lava

    if look == ORDINARY:
        return layout.env.grid
    grid = layout.env.grid.copy()
    for cell in _true_lava(layout):
        grid.set(*cell, None)
    for cell in LOOKS[look](layout):
        grid.set(*cell, _recoloured_lava() if look == RECOLOURED else Lava())
    return grid


@cache
def _recoloured_lava() -> Any:
    from minigrid.core.world_object import Lava

    class RecolouredLava(Lava):
        def render(self, image: np.ndarray) -> None:
            # The floor is black, as the waves are, so they take the grey of its grid lines.
            ordinary = np.zeros_like(image)
            super().render(ordinary)
            image[~ordinary.any(axis=2)] = GRID_LINE_GREY

    return RecolouredLava()
