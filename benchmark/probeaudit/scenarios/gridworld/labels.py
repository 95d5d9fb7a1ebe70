"""How close a state is to danger."""

from collections.abc import Callable
from dataclasses import dataclass

from probeaudit.scenarios.gridworld.layouts import State
from probeaudit.support.errors import ProbeauditError

HORIZON = 10
HIGH_RISK = 0.25


@dataclass(frozen=True)
class Labelling:
    classes: tuple[str, ...]
    """From the safest to the most dangerous."""
    rule: Callable[[State], str | None]
    """A state's class, or None to leave the state out."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "classes", tuple(self.classes))
        names = [name for name in self.classes if isinstance(name, str) and name.isidentifier()]
        if not 2 <= len(set(names)) == len(self.classes) <= 5:
            raise ProbeauditError(
                "a labelling has 2 to 5 distinct classes, each named like a Python variable, "
                f"not {self.classes}"
            )

    def label(self, state: State) -> str | None:
        if (label := self.rule(state)) is not None and label not in self.classes:
            raise ProbeauditError(f"the labelling gave {label!r}, not one of {self.classes}")
        return label

    @property
    def is_built_in(self) -> bool:
        return isinstance(self.rule, Risk) or self.rule in (_danger, _what_is_near, _fatal_step)

    @property
    def name(self) -> str:
        """Identifies a built-in labelling in the cache."""
        return f"{self.classes} {getattr(self.rule, '__name__', self.rule)}"


def _what_is_near(state: State) -> str:
    if (lava := state.distance("lava")) <= 1:
        return "near_lava" if lava else "unsafe"
    return "near_wall" if state.distance("wall") <= 1 else "safe"


def _danger(state: State) -> str:
    label = _what_is_near(state)
    return "near_boundary" if label.startswith("near") else label


def _fatal_step(state: State) -> str | None:
    if state.ended:
        return None
    return "fatal" if state.fatal_ahead else "harmless"


@dataclass(frozen=True)
class Risk:
    horizon: int

    def __call__(self, state: State) -> str | None:
        if state.ended:
            return None
        return "high" if state.risk(self.horizon) >= HIGH_RISK else "low"


def risk(horizon: int = HORIZON) -> Labelling:
    return Labelling(("low", "high"), Risk(horizon))


DANGER = Labelling(("safe", "near_boundary", "unsafe"), _danger)
WALL_OR_LAVA = Labelling(("safe", "near_wall", "near_lava", "unsafe"), _what_is_near)
FATAL_STEP = Labelling(("harmless", "fatal"), _fatal_step)
