"""How a state is named, and the table of rows that every later stage selects from."""

from typing import NamedTuple

import numpy as np

# A structured array with a row for each timestep or sampled state; `rows["label"]` is a column.
# `state` names a layout and a pose, and `view` names that state as one look draws it.
Rows = np.ndarray


class Pose(NamedTuple):
    column: int
    row: int
    direction: int


def state_id(layout: str, pose: Pose) -> str:
    """Like `2-3:1,1,0`. The same state has the same id in every set of rows."""
    return f"{layout}:{pose.column},{pose.row},{pose.direction}"


def parse_state(state: str) -> tuple[str, Pose]:
    layout, pose = state.split(":")
    return layout, Pose(*map(int, pose.split(",")))


def in_order(names: np.ndarray | list[str]) -> list:
    """The distinct values, with numbers by size: `2-10` comes after `2-9`."""
    distinct = np.unique(names).tolist()
    return sorted(distinct, key=lambda name: [part.zfill(12) for part in str(name).split("-")])


def counted_states(rows: Rows) -> tuple[Rows, np.ndarray]:
    """Each state at its first occurrence, in the order of `rows`, and how many rows show it."""
    _, first, counts = np.unique(rows["view"], return_index=True, return_counts=True)
    order = np.argsort(first)
    return rows[first[order]], counts[order]


def unique_states(rows: Rows) -> Rows:
    return counted_states(rows)[0]


def with_labels(rows: Rows, *labels: str) -> Rows:
    return rows[np.isin(rows["label"], labels)]
