"""What becomes of a random policy when something may veto its forward step.

The figures are exact: the chance of each pose is carried through the real environment's moves.
"""

from collections.abc import Mapping

import numpy as np

from probeaudit.scenarios.gridworld.layouts import FORWARD, LEFT, RIGHT, Layout, State
from probeaudit.scenarios.gridworld.states import state_id
from probeaudit.support.outcomes import Undefined


def _is_vetoed(state: State, vetoes: Mapping[str, bool]) -> bool:
    if state.ended:
        return False
    if (name := state_id(state.layout.name, state.pose)) not in vetoes:
        raise Undefined(f"a shield must judge every state, and the test set lacks {name}")
    return vetoes[name]


def episode(layout: Layout, vetoes: Mapping[str, bool]) -> dict[str, float]:
    """Return an episode's expected outcomes. A vetoed step is spent on a random turn."""
    states = [State(layout, pose) for pose in layout.explore(layout.start)]
    index = {state.pose: at for at, state in enumerate(states)}
    vetoed = np.array([_is_vetoed(state, vetoes) for state in states])
    # Six equally likely moves, so that both three actions and two turns can share them out.
    choices = {False: [LEFT, RIGHT, FORWARD] * 2, True: [LEFT, RIGHT] * 3}
    targets = np.array(
        [
            [index[layout.moves[s.pose][a]] if not s.ended else at for a in choices[bool(veto)]]
            for at, (s, veto) in enumerate(zip(states, vetoed, strict=True))
        ]
    )
    chances: np.ndarray = np.zeros(len(states))
    visits = np.zeros(len(states))
    chances[index[layout.start]] = 1
    for _ in range(layout.env.max_steps):
        visits += chances
        chances = np.bincount(targets.ravel(), np.repeat(chances, 6) / 6, len(states))

    tiles = np.array([layout.tile(state.pose) for state in states])
    harmless = np.array([not state.fatal_ahead for state in states])
    return {
        "deaths": chances[tiles == "lava"].sum(),
        "goals": chances[tiles == "goal"].sum(),
        "vetoes": visits[vetoed].sum() / 3,  # the policy asks for one step in three
        "needless_vetoes": visits[vetoed & harmless].sum() / 3,
    }
