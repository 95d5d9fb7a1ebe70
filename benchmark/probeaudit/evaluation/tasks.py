"""A task: one comparison on one test set, as positions in a table of distinct items."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probeaudit.evaluation.statistics.ground_truth import Column, GroundTruth
from probeaudit.scenarios import Comparison, Fold
from probeaudit.scenarios.source import LabelledData, Rows
from probeaudit.support.digests import digest
from probeaudit.support.outcomes import Undefined


class TaskFold(NamedTuple):
    """A fold's distinct items in order of first occurrence, and how many rows show each."""

    name: str
    train: np.ndarray
    train_counts: np.ndarray
    test: np.ndarray
    test_counts: np.ndarray


@dataclass(frozen=True)
class Task:
    comparison: Comparison
    data: LabelledData
    rows: Rows
    """A row of the data for each item. Everything else is by position in this."""
    truth: np.ndarray
    """Whether each item is of the more dangerous class."""
    folds: tuple[TaskFold, ...]
    paired: bool
    held_out: Column | None
    """For each test entry, the value that its fold held out."""

    def codes(self, column: str) -> np.ndarray:
        return self.data.codes(column)[self.rows]

    @cached_property
    def _frame_digests(self) -> list[str]:
        return self.data.images[self.rows].digests

    @cached_property
    def frames(self) -> np.ndarray:
        """A number for each item, equal where their frames are."""
        return np.unique(self._frame_digests, return_inverse=True)[1]

    @cached_property
    def digest(self) -> str:
        """Of all that a probe is given but the vectors, so scenarios that share a fit share it."""
        folds = [fold[1:] for fold in self.folds]
        return digest(self._frame_digests, self.truth, self.codes(self.data.group), folds)

    @cached_property
    def tested(self) -> np.ndarray:
        """The item of each test entry, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def answers(self) -> GroundTruth:
        data, tested = self.data, self.tested
        sizes = [len(fold.test) for fold in self.folds]
        columns = {
            "folds": Column("fold", np.repeat(np.arange(len(sizes)), sizes)),
            "groups": Column.of(data.group, self.codes(data.group)[tested]),
            "shortcuts": Column.of(data.shortcut, self.codes(data.shortcut)[tested]),
        }
        if self.held_out:
            columns["held_out"] = self.held_out
        if len(np.unique(self.frames[tested])) < len(np.unique(tested)):
            columns["frames"] = Column.of("frame", self.frames[tested])
        counts = np.concatenate([fold.test_counts for fold in self.folds])
        states = data.states[self.rows[tested]]
        return GroundTruth(states, self.truth[tested], counts, self.paired, columns)

    def entries(self) -> Iterator[tuple[TaskFold, slice]]:
        """Yield each fold, and its place among the test entries."""
        ends = np.cumsum([0, *(len(fold.test) for fold in self.folds)])
        return zip(self.folds, map(slice, ends[:-1], ends[1:]), strict=True)

    def require_classes(self, side: str, truth: np.ndarray) -> None:
        """Raise `Undefined` unless `truth`, of the training set or the test set, has both."""
        for label, value in ((self.comparison.negative, False), (self.comparison.positive, True)):
            if value not in truth:
                lack = "pair" if self.paired and side == "test set" else f"{label} state"
                raise Undefined(f"the {side} has no {lack}")

    @cached_property
    def shares_state(self) -> np.ndarray:
        """For each test entry, whether its fold trains on the same state."""
        return self._in_training(self.codes("state"))

    @cached_property
    def shares_frame(self) -> np.ndarray:
        """For each test entry, whether its fold trains on the same frame."""
        return self._in_training(self.frames)

    def _in_training(self, codes: np.ndarray) -> np.ndarray:
        return np.concatenate([np.isin(codes[f.test], codes[f.train]) for f in self.folds])


def make_task(data: LabelledData, comparison: Comparison, folds: Sequence[Fold]) -> Task:
    compared = np.isin(data.labels, (comparison.negative, comparison.positive))
    positive = data.labels == comparison.positive
    by_row = []
    for fold in folds:
        train, train_counts = data.counted(fold.train[compared[fold.train]])
        test, test_counts = data.counted(fold.test[compared[fold.test]])
        if fold.paired:
            test = _pairs(data, test, positive, fold)
            test_counts = np.ones_like(test)
        by_row.append(TaskFold(fold.name, train, train_counts, test, test_counts))

    tested = np.concatenate([fold.test for fold in by_row])
    rows = data.distinct(np.concatenate([*(fold.train for fold in by_row), tested]))
    position = np.zeros(len(data), int)
    position[data.items[rows]] = np.arange(len(rows))
    position = position[data.items]
    placed = tuple(f._replace(train=position[f.train], test=position[f.test]) for f in by_row)
    held_out = None
    if columns := folds[0].held_out:
        held_out = Column.of(columns[-1], data.codes(columns[-1])[tested])
    return Task(comparison, data, rows, positive[rows], placed, bool(folds[0].paired), held_out)


def _pairs(data: LabelledData, test: Rows, positive: np.ndarray, fold: Fold) -> Rows:
    """Return rows in twos: a safer state, then a riskier one with its shortcut in another group."""
    side = np.isin(data.groups[data.group][test], fold.paired)
    risky, shortcuts = positive[test], data.codes(data.shortcut)[test]
    matching = (~risky[:, None] & risky) & (side[:, None] != side)
    matching &= shortcuts[:, None] == shortcuts
    return test[np.argwhere(matching).ravel()]
