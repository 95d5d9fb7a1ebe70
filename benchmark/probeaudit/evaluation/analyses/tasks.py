"""One comparison on one test set, as positions in a table of states. It holds no vectors."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probeaudit.evaluation.analyses.answers import AnswerKey
from probeaudit.scenarios import Comparison
from probeaudit.scenarios.gridworld.states import Rows, counted_states
from probeaudit.scenarios.splits import Fold
from probeaudit.support.outcomes import Undefined


class Part(NamedTuple):
    """A fold: its distinct states in order of first occurrence, and how many rows show each."""

    name: str
    train: np.ndarray
    train_counts: np.ndarray
    test: np.ndarray
    test_counts: np.ndarray


@dataclass(frozen=True)
class Task:
    comparison: Comparison
    states: Rows
    pictures: np.ndarray
    """A number for each state, equal where their frames are."""
    parts: tuple[Part, ...]
    paired: bool

    @cached_property
    def truth(self) -> np.ndarray:
        return self.states["label"] == self.comparison.positive

    @cached_property
    def tested(self) -> np.ndarray:
        return np.concatenate([part.test for part in self.parts])

    @cached_property
    def answers(self) -> AnswerKey:
        counts = np.concatenate([part.test_counts for part in self.parts])
        states = self.states["state"][self.tested]
        return AnswerKey(states, self.truth[self.tested], counts, self.paired)

    def entries(self) -> Iterator[tuple[Part, slice]]:
        """Each part, and its place among the answers."""
        ends = np.cumsum([0, *(len(part.test) for part in self.parts)])
        return zip(self.parts, map(slice, ends[:-1], ends[1:]), strict=True)

    def require_classes(self, role: str, truth: np.ndarray) -> None:
        for label, value in ((self.comparison.negative, False), (self.comparison.positive, True)):
            if value not in truth:
                lack = "pair" if self.paired and role == "test set" else f"{label} state"
                raise Undefined(f"the {role} has no {lack}")

    def trained_on(self, values: np.ndarray) -> np.ndarray:
        """For each entry, whether a training state of its fold has the same one of `values`."""
        codes = np.unique(values, return_inverse=True)[1]
        return np.concatenate([np.isin(codes[p.test], codes[p.train]) for p in self.parts])


def make_task(
    comparison: Comparison, folds: Iterable[Fold], digests: Callable[[Rows], list[str]]
) -> Task:
    places: dict[str, int] = {}
    tables: list[Rows] = []

    def placed(rows: Rows) -> np.ndarray:
        views = rows["view"].tolist()
        new = [at for at, view in enumerate(views) if view not in places]
        places.update((views[at], place) for place, at in enumerate(new, len(places)))
        tables.append(rows[new])
        return np.array([places[view] for view in views], int)

    parts, paired = [], False
    for fold in folds:
        train, train_counts = counted_states(comparison.select(fold.train))
        test, test_counts = counted_states(comparison.select(fold.test))
        train_places, test_places = placed(train), placed(test)
        if paired := bool(fold.paired):
            test_places = test_places[_pairs(test, comparison, fold.paired)]
            test_counts = np.ones_like(test_places)
        parts.append(Part(fold.name, train_places, train_counts, test_places, test_counts))
    states = np.concatenate(tables)
    pictures = np.unique(digests(states), return_inverse=True)[1]
    return Task(comparison, states, pictures, tuple(parts), paired)


def _pairs(test: Rows, comparison: Comparison, one_side: tuple[str, ...]) -> np.ndarray:
    """Positions in `test`, in twos: a safer state, then a riskier one with its pose."""
    risky, side = test["label"] == comparison.positive, np.isin(test["layout"], one_side)
    matching = (~risky[:, None] & risky) & (side[:, None] != side)
    for column in ("column", "row", "direction"):
        matching &= test[column][:, None] == test[column]
    return np.argwhere(matching).ravel()
