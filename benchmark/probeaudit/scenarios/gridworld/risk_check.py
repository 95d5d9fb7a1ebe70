"""The exact risks, checked against rollouts in the real environment."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np

from probeaudit.scenarios.gridworld.layouts import ACTIONS, Layout, place
from probeaudit.scenarios.gridworld.states import Pose, Table, parse_state

STATES, ROLLOUTS, SEED = 40, 400, 0


def check_risks(layouts: Mapping[str, Layout], rows: Table, horizon: int) -> dict[str, Any]:
    """Play rollouts from some states. `p_value` is the worst one's, with Bonferroni's factor."""
    from scipy.stats import binomtest

    generator = random.Random(SEED)
    drawn = rows[generator.sample(range(len(rows)), min(STATES, len(rows)))]
    deaths = np.array(
        [
            sum(_dies(layouts[name], pose, horizon, generator) for _ in range(ROLLOUTS))
            for name, pose in map(parse_state, drawn["state"])
        ]
    )
    tests = map(binomtest, deaths.tolist(), [ROLLOUTS] * len(drawn), drawn["risk"].tolist())
    return {
        "states": len(drawn),
        "rollouts_a_state": ROLLOUTS,
        "largest_gap": np.abs(deaths / ROLLOUTS - drawn["risk"]).max(),
        "p_value": min(1.0, len(drawn) * min(test.pvalue for test in tests)),
    }


def _dies(layout: Layout, start: Pose, horizon: int, generator: random.Random) -> bool:
    place(env := layout.env, start)
    for _ in range(horizon):
        if env.step(generator.choice(ACTIONS))[2]:
            return env.grid.get(*env.agent_pos).type == "lava"
    return False
