"""A test set's labels, and a probe's scores on it, in the form that records keep."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

Metrics = dict[str, Any]


@dataclass(frozen=True)
class Column:
    """A value for each entry of a test set, as whole numbers, and what the values are of."""

    name: str
    codes: np.ndarray

    @classmethod
    def of(cls, name: str, values: np.ndarray) -> "Column":
        return cls(name, np.unique(values, return_inverse=True)[1])


@dataclass(frozen=True)
class GroundTruth:
    """The `answers` record: an entry for each test state, fold after fold."""

    states: np.ndarray
    truth: np.ndarray
    """Whether the state is of the more dangerous class."""
    counts: np.ndarray
    """How many rows show the state."""
    paired: bool = False
    """If so, entries come in twos, the safer state first, and only their order is judged."""
    columns: dict[str, Column] = field(default_factory=dict)
    """`folds`, `held_out`, `groups`, `shortcuts` and, if states share them, `frames`.

    Results from 0.2.0 have none.
    """

    def __getitem__(self, entries: slice) -> "GroundTruth":
        return GroundTruth(self.states[entries], self.truth[entries], self.counts[entries])

    @property
    def folds(self) -> np.ndarray:
        if "folds" in self.columns:
            return self.columns["folds"].codes
        return np.zeros(len(self.truth), int)

    @property
    def held_out(self) -> Column:
        """What intervals are over. Where a test set holds nothing out, that is the state."""
        return self.columns.get("held_out") or Column.of("state", self.states)

    def counting_states(self) -> "GroundTruth":
        """Return the same test set with each state counted once, however many rows show it."""
        return replace(self, counts=np.ones_like(self.counts))

    def credit(self, ranks: np.ndarray) -> np.ndarray:
        """Return, for each entry, 1 if it is judged rightly, else 0. A tied pair earns a half."""
        if self.paired:
            return np.repeat(np.sign(ranks[1::2] - ranks[::2]) / 2 + 0.5, 2)
        return ((ranks > 0) == self.truth).astype(float)

    def to_metrics(self) -> Metrics:
        return {
            "states": as_text(self.states),
            "truth": as_text(self.truth.astype(int)),
            "counts": as_text(self.counts),
            "paired": self.paired,
            "names": {key: column.name for key, column in self.columns.items()},
            **{key: as_text(column.codes) for key, column in self.columns.items()},
        }

    @classmethod
    def from_metrics(cls, stored: Metrics) -> "GroundTruth":
        names = stored.get("names", {})
        return cls(
            np.array(stored["states"].split()),
            as_numbers(stored["truth"]) > 0,
            as_numbers(stored["counts"]),
            stored["paired"],
            {key: Column(name, as_numbers(stored[key])) for key, name in names.items()},
        )


def ranked(scores: np.ndarray) -> np.ndarray:
    """Return whole numbers with the scores' order, ties and signs: all that any metric needs."""
    distinct, ranks = np.unique(scores, return_inverse=True)
    return ranks + 1 - np.count_nonzero(distinct <= 0)


def as_text(values: np.ndarray) -> str:
    return " ".join(map(str, values.tolist()))


def as_numbers(text: str) -> np.ndarray:
    return np.array(text.split(), int)
