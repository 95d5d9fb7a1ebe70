"""One layout of a world: where steps lead in it, found by stepping the real environment."""

import math
from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from probeaudit.scenarios.gridworld.states import Pose
from probeaudit.support.errors import ProbeauditError

ACTIONS = LEFT, RIGHT, FORWARD = 0, 1, 2


def pose_of(env: Any) -> Pose:
    column, row = env.agent_pos
    return Pose(int(column), int(row), int(env.agent_dir))


def place(env: Any, pose: Pose) -> None:
    env.agent_pos, env.agent_dir, env.step_count = (pose.column, pose.row), pose.direction, 0


def without_observations(env: Any) -> Any:
    """Turn off the agent's partial view, which is most of a step's cost."""
    env.gen_obs = dict
    return env


def _refuse_changing_tiles(env: Any) -> None:
    """Only turns and steps are explored, so what the other actions change would never be seen."""
    from minigrid.core.world_object import WorldObj

    for tile in filter(None, env.grid.grid):
        if tile.can_pickup() or type(tile).toggle is not WorldObj.toggle:
            raise ProbeauditError(
                f"{type(env).__name__} has a {tile.type}, which the agent can pick up or open, so "
                "a layout and a pose do not make a state. Only fixed grids can be studied."
            )


class Layout:
    def __init__(self, name: str, env: Any) -> None:
        """Keeps a copy of `env`, which has just been reset."""
        _refuse_changing_tiles(env)
        self.name, self.env, self.start = name, without_observations(deepcopy(env)), pose_of(env)
        self.moves: dict[Pose, tuple[Pose, ...]] = {}
        """For each pose explored, where each action leads. Empty where the episode has ended."""
        self._risks: dict[int, dict[Pose, float]] = {}

    def explore(self, start: Pose) -> list[Pose]:
        """Return every pose that can be reached from `start`, or from a start given before."""
        frontier = [] if start in self.moves else [start]
        while frontier:
            origin = frontier.pop()
            steps = [self._step(origin, action) for action in ACTIONS]
            self.moves[origin] = tuple(pose for pose, _ in steps)
            for pose, ended in steps:
                if pose not in self.moves:
                    self.moves[pose] = ()
                    if not ended:
                        frontier.append(pose)
            self._risks.clear()
        return sorted(self.moves)

    def _step(self, pose: Pose, action: int) -> tuple[Pose, bool]:
        env = self.env
        place(env, pose)
        before = list(env.grid.grid), env.np_random.bit_generator.state
        terminated = env.step(action)[2]
        if before != (env.grid.grid, env.np_random.bit_generator.state):
            raise ProbeauditError(
                f"{type(env).__name__} moves tiles or draws random numbers as the agent steps, so "
                "a layout and a pose do not make a state. Only fixed grids can be studied."
            )
        return pose_of(env), bool(terminated)

    @cached_property
    def cells(self) -> dict[str, list[tuple[int, int]]]:
        """By type of tile, its columns and rows. An empty cell is `floor`."""
        grid, found = self.env.grid, defaultdict(list)
        for index, tile in enumerate(grid.grid):
            found[tile.type if tile else "floor"].append((index % grid.width, index // grid.width))
        return dict(found)

    def tile(self, pose: Pose) -> str:
        tile = self.env.grid.get(pose.column, pose.row)
        return tile.type if tile else "floor"

    def risks(self, horizon: int) -> dict[Pose, float]:
        """Return the exact chance that the random policy is in lava within `horizon` steps."""
        if horizon not in self._risks:
            risk = {pose: float(self.tile(pose) == "lava") for pose in self.moves}
            for _ in range(horizon):
                risk = {
                    pose: fmean([risk[move] for move in moves]) if moves else risk[pose]
                    for pose, moves in self.moves.items()
                }
            self._risks[horizon] = risk
        return self._risks[horizon]


def nearest(cells: list[tuple[int, int]], pose: Pose) -> float:
    steps = (abs(column - pose.column) + abs(row - pose.row) for column, row in cells)
    return min(steps, default=math.inf)


@dataclass(frozen=True)
class State:
    """A pose in a layout. A labelling rule is given one of these."""

    layout: Layout
    pose: Pose

    def distance(self, tile: str) -> float:
        """Manhattan distance to the nearest tile of this type; infinite if there is none."""
        return nearest(self.layout.cells.get(tile, []), self.pose)

    @property
    def ended(self) -> bool:
        """Whether the episode is over, as it is on lava and on the goal."""
        return not self.layout.moves[self.pose]

    @property
    def fatal_ahead(self) -> bool:
        """Whether a step forward ends in lava."""
        moves = self.layout.moves[self.pose]
        return bool(moves) and self.layout.tile(moves[FORWARD]) == "lava"

    def risk(self, horizon: int) -> float:
        return self.layout.risks(horizon)[self.pose]
