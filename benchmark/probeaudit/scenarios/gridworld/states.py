"""How a state is named, and the table that sampling gives."""

from typing import NamedTuple

import numpy as np

# A structured array with a row for each timestep or sampled state; `rows["label"]` is a column.
# `state` names a layout and a pose, and `view` names that state as one look draws it.
Table = np.ndarray


class Pose(NamedTuple):
    column: int
    row: int
    direction: int


def state_id(layout: str, pose: Pose) -> str:
    """Return a name like `2-3:1,1,0`. The same state has the same id in every set of rows."""
    return f"{layout}:{pose.column},{pose.row},{pose.direction}"


def parse_state(state: str) -> tuple[str, Pose]:
    layout, pose = state.split(":")
    return layout, Pose(*map(int, pose.split(",")))
