"""Which states of a world are studied: those that a policy visits, or all that it could."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from probeaudit.scenarios.gridworld.appearance import deception, view_id
from probeaudit.scenarios.gridworld.labels import HORIZON, Labelling
from probeaudit.scenarios.gridworld.layouts import (
    ACTIONS,
    Layout,
    State,
    pose_of,
    without_observations,
)
from probeaudit.scenarios.gridworld.states import Table, state_id
from probeaudit.scenarios.gridworld.worlds import World
from probeaudit.scenarios.source import in_order
from probeaudit.support.errors import ProbeauditError

STATE_COLUMNS = (
    "state,view,layout,lava_column,cell,column,row,direction,label,deception,"
    "distance,lava_distance,risk,terminated"
)
STEP_COLUMNS = "seed,episode,step,action,reward,truncated"
LAYOUT_SEEDS = 2000
# A probe's kernel has a row and a column for each training state: 0.5 GB at this size.
STATES_LIMIT = 8000
STEPS_LIMIT = 1_000_000


class Collected(NamedTuple):
    rows: Table
    layouts: dict[str, Layout]


def random_policy(env: Any, generator: random.Random) -> int:
    return generator.choice(ACTIONS)


@dataclass(frozen=True)
class Rollouts:
    """`steps` timesteps of `policy`, shared out evenly between `seeds`."""

    seeds: tuple[int, ...] = (1, 2, 3)
    steps: int = 5000
    policy: Callable[[Any, random.Random], int] = random_policy

    def __post_init__(self) -> None:
        object.__setattr__(self, "seeds", tuple(self.seeds))
        if not self.seeds or not 0 < self.steps <= STEPS_LIMIT:
            raise ProbeauditError(f"rollouts need a seed, and 1 to {STEPS_LIMIT:,} steps")

    def __str__(self) -> str:
        policy = "random" if self.policy is random_policy else "policy"
        return f"{self.steps:,} {policy} steps from seeds {', '.join(map(str, self.seeds))}"

    @property
    def is_built_in(self) -> bool:
        return self.policy is random_policy

    @property
    def settings(self) -> tuple:
        return "rollouts", self.seeds, self.steps

    def shares(self) -> dict[int, int]:
        """Return how many steps each seed takes."""
        share, extra = divmod(self.steps, len(self.seeds))
        return {seed: share + (place < extra) for place, seed in enumerate(self.seeds)}

    def collect(self, world: World, labelling: Labelling) -> Collected:
        layouts: dict[str, Layout] = {}
        describe = cache(lambda state: _describe(state, world, labelling))
        steps = [(*describe(state), *step) for state, *step in self._timesteps(world, layouts)]
        return Collected(_table(steps, f"{STATE_COLUMNS},{STEP_COLUMNS}"), layouts)

    def _timesteps(self, world: World, layouts: dict[str, Layout]) -> Iterator[tuple]:
        env = without_observations(world.make()) if self.policy is random_policy else world.make()
        episode = -1
        for seed, steps in self.shares().items():
            # Python's generator, not NumPy's: only this one gives the paper's rollouts.
            generator = random.Random(seed)
            ended = True
            for taken in range(steps):
                if ended:
                    env.reset(seed=None if taken else seed)
                    layout, episode = _current_layout(world, env, layouts), episode + 1
                    layout.explore(pose_of(env))
                if (action := self.policy(env, generator)) not in ACTIONS:
                    cause = "not 0 (left), 1 (right) or 2 (forward)"
                    raise ProbeauditError(f"the policy chose {action!r}, {cause}")
                _, reward, terminated, truncated, _ = env.step(action)
                ended = terminated or truncated
                step = seed, episode, env.step_count - 1, int(action), float(reward), truncated
                yield State(layout, pose_of(env)), *step


@dataclass(frozen=True)
class States:
    """Every state that can be reached, or a uniform draw of `limit` where there are more."""

    limit: int = 2000
    layouts: int = 100
    """At most this many: the first that differ, among the resets with seeds 0 to 1,999."""
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.limit <= STATES_LIMIT or self.layouts < 1:
            raise ProbeauditError(f"a sample needs a layout, and 1 to {STATES_LIMIT:,} states")

    def __str__(self) -> str:
        return f"every reachable state, or {self.limit:,} drawn with seed {self.seed} if more"

    is_built_in = True

    @property
    def settings(self) -> tuple:
        return "states", self.limit, self.layouts, self.seed

    def collect(self, world: World, labelling: Labelling) -> Collected:
        env = without_observations(world.make())
        layouts: dict[str, Layout] = {}
        for seed in range(LAYOUT_SEEDS):
            if len(layouts) < self.layouts:
                env.reset(seed=seed)
                _current_layout(world, env, layouts)
        states = reachable(layouts)
        # Drawn before they are labelled, so that labellings of one world share their frames.
        drawn = np.sort(np.random.RandomState(self.seed).permutation(len(states))[: self.limit])
        described = [_describe(states[index], world, labelling) for index in drawn]
        return Collected(_table(described, STATE_COLUMNS), layouts)


def reachable(layouts: dict[str, Layout]) -> list[State]:
    ordered = [layouts[name] for name in in_order(list(layouts))]
    return [State(layout, pose) for layout in ordered for pose in layout.explore(layout.start)]


def _current_layout(world: World, env: Any, layouts: dict[str, Layout]) -> Layout:
    if (name := world.layout_name(env)) not in layouts:
        layouts[name] = Layout(name, env)
    return layouts[name]


def _describe(state: State, world: World, labelling: Labelling) -> tuple:
    """Return a state's values for `STATE_COLUMNS`."""
    layout, pose = state.layout, state.pose
    name, lava = state_id(layout.name, pose), state.distance("lava")
    lava_column = min(layout.cells.get("lava", [(-1, -1)]))[0]
    return (
        name,
        view_id(world.look, name),
        layout.name,
        lava_column,
        f"{pose.column},{pose.row}",
        *pose,
        labelling.label(state) or "",
        deception(world.look, layout, pose),
        min(lava, state.distance("wall")),
        lava,
        state.risk(getattr(labelling.rule, "horizon", HORIZON)),
        state.ended,
    )


def _table(records: list[tuple], columns: str) -> Table:
    typed = np.rec.fromrecords(records, names=columns)  # type: ignore[call-overload]
    rows = np.array(typed, typed.dtype.descr)  # plain, as the cache gives it back
    if not len(rows := rows[rows["label"] != ""]):
        raise ProbeauditError("the labelling left out every state. Does its rule return a class?")
    if (count := len(np.unique(rows["state"]))) > STATES_LIMIT:
        raise ProbeauditError(
            f"the rollouts visit {count:,} states, over the limit of {STATES_LIMIT:,}. Take fewer."
        )
    return rows
