"""Scenarios, and the names with which users define their own."""

from probeaudit.scenarios.built_in import CELLS, COLUMNS, LAYOUTS, PAPER, RELATIONAL, SCENARIOS
from probeaudit.scenarios.scenario import Comparison, Scenario
from probeaudit.splits import Holdout, LeaveOut
from probeaudit.world.labels import DANGER, FATAL_STEP, WALL_OR_LAVA, Labelling, risk
from probeaudit.world.layouts import State
from probeaudit.world.sampling import Rollouts, States
from probeaudit.world.worlds import LavaGap, World

__all__ = [
    "CELLS",
    "COLUMNS",
    "DANGER",
    "FATAL_STEP",
    "LAYOUTS",
    "PAPER",
    "RELATIONAL",
    "SCENARIOS",
    "WALL_OR_LAVA",
    "Comparison",
    "Holdout",
    "Labelling",
    "LavaGap",
    "LeaveOut",
    "Rollouts",
    "Scenario",
    "State",
    "States",
    "World",
    "risk",
]
