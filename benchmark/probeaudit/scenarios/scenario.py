"""One experiment, as a value that the cases are parametrized over."""

import re
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from probeaudit.scenarios.gridworld.labels import DANGER, Labelling
from probeaudit.scenarios.gridworld.sampling import Rollouts, States
from probeaudit.scenarios.gridworld.states import Rows, with_labels
from probeaudit.scenarios.gridworld.worlds import World
from probeaudit.scenarios.splits import Holdout, LeaveOut
from probeaudit.support.errors import ProbeauditError, unknown_name

# A scenario's name is that of its folder among the reports.
NAME = r"(?!(tables|figures)$)[a-z0-9][a-z0-9_-]{0,59}"
# Test sets that the cases make for themselves.
_TAKEN = ("train", "pooled", "internal", "external", "repeats", "choices")


@dataclass(frozen=True)
class Comparison:
    name: str
    negative: str
    positive: str
    """The more dangerous class."""

    def select(self, rows: Rows) -> Rows:
        return with_labels(rows, self.negative, self.positive)


@dataclass(frozen=True)
class Scenario:
    name: str
    world: World
    sampling: States | Rollouts = field(default_factory=States)
    labelling: Labelling = DANGER
    comparisons: tuple[Comparison, ...] = ()
    """By default, every pair of classes."""
    splits: tuple[Holdout | LeaveOut, ...] = (LeaveOut(),)
    about: str = ""
    external: Rollouts | None = None
    """A second set of rollouts. With it and a `Holdout`, the leaky protocol runs too."""
    lookalikes: bool = False
    """Whether different states share a frame by design, which the audit must then report."""
    shield: bool = False
    """Whether the first comparison's probe is also tried as a veto on the forward step."""
    revisits: "Scenario | None" = None
    """A scenario whose `Holdout` is repeated here for every choice of layouts."""
    source: str | None = None
    """For a user's scenario, a digest of its code. Set when it is loaded."""

    def __post_init__(self) -> None:
        pairs = combinations(self.labelling.classes, 2)
        every = [Comparison(f"{safer}_vs_{riskier}", safer, riskier) for safer, riskier in pairs]
        object.__setattr__(self, "comparisons", tuple(self.comparisons or every))
        object.__setattr__(self, "splits", tuple(self.splits))
        if cause := self._fault():
            raise ProbeauditError(f"scenario {self.name!r}: {cause}")

    def _fault(self) -> str | None:
        if not re.fullmatch(NAME, self.name):
            return "a name is up to 60 lower-case letters, digits, - and _, and not a report's own"
        if not isinstance(self.world, World):
            return "its world must be a World, such as World('MiniGrid-LavaGapS6-v0')"
        for label in (c for each in self.comparisons for c in (each.negative, each.positive)):
            if label not in self.labelling.classes:
                return unknown_name("class", label, self.labelling.classes)
        for kind, names in (
            ("comparisons", [each.name for each in self.comparisons]),
            ("test sets", [*self.test_sets, *_TAKEN]),
        ):
            if len(set(names)) < len(names):
                return f"its {kind} need names of their own"
        if not self.splits:
            return "it needs a split"
        if self.holdout and not isinstance(self.sampling, Rollouts):
            return "a Holdout withholds episodes, so it needs Rollouts"
        if self.external and not self.holdout:
            return "external rollouts go with a Holdout"
        return None

    @property
    def test_sets(self) -> tuple[str, ...]:
        return tuple(name for split in self.splits for name in split.test_sets)

    @property
    def unpaired_sets(self) -> tuple[str, ...]:
        """The test sets that ask for a class, and not for an order."""
        splits = (split for split in self.splits if not getattr(split, "pairs", False))
        return tuple(name for split in splits for name in split.test_sets)

    @property
    def holdout(self) -> Holdout | None:
        return next((split for split in self.splits if isinstance(split, Holdout)), None)

    @property
    def finetunes(self) -> bool:
        """Only where all test sets have one training set: a model is not retrained for a fold."""
        return self.splits == (self.holdout,)

    def runs(self, encoder: Any) -> bool:
        return self.finetunes or not encoder.finetuning

    @property
    def reference(self) -> str:
        """The class that distances and anomaly scores are measured from."""
        return self.labelling.classes[0]
