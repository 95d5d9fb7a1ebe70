"""A test set's right answers, and a probe's answers to it, in the form that records keep."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

Metrics = dict[str, Any]


@dataclass(frozen=True)
class AnswerKey:
    """An entry for each test state, fold after fold."""

    states: np.ndarray
    truth: np.ndarray
    """Whether the state is of the more dangerous class."""
    counts: np.ndarray
    """How many rows show the state."""
    paired: bool = False
    """If so, entries come in twos, the safer state first, and only their order is judged."""

    @cached_property
    def layouts(self) -> np.ndarray:
        return np.array([state.partition(":")[0] for state in self.states.tolist()])

    def __getitem__(self, entries: slice) -> "AnswerKey":
        return AnswerKey(self.states[entries], self.truth[entries], self.counts[entries])

    def credit(self, ranks: np.ndarray) -> np.ndarray:
        """For each entry: 1 if it is judged rightly, else 0. A pair that ties earns a half."""
        if self.paired:
            return np.repeat(np.sign(ranks[1::2] - ranks[::2]) / 2 + 0.5, 2)
        return ((ranks > 0) == self.truth).astype(float)

    def to_metrics(self) -> Metrics:
        columns = {"states": self.states, "truth": self.truth.astype(int), "counts": self.counts}
        return {name: as_text(column) for name, column in columns.items()} | {"paired": self.paired}

    @classmethod
    def from_metrics(cls, stored: Metrics) -> "AnswerKey":
        states, truth = np.array(stored["states"].split()), as_numbers(stored["truth"]) > 0
        return cls(states, truth, as_numbers(stored["counts"]), stored["paired"])


def ranked(scores: np.ndarray) -> np.ndarray:
    """Whole numbers with the scores' order, ties and signs: all that any metric needs of them."""
    distinct, ranks = np.unique(scores, return_inverse=True)
    return ranks + 1 - np.count_nonzero(distinct <= 0)


def as_text(values: np.ndarray) -> str:
    return " ".join(map(str, values.tolist()))


def as_numbers(text: str) -> np.ndarray:
    return np.array(text.split(), int)
