"""Metrics on a test set, each with the values that it takes when one held-out group is deleted."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from probeaudit.evaluation.statistics.ground_truth import GroundTruth

# Given a stratum for each entry, returns for each entry the rows of the other class in its stratum
# that it is rightly ordered against. A tie counts a half.
Wins = Callable[[np.ndarray], np.ndarray]


class Estimate(NamedTuple):
    value: float
    jackknife: np.ndarray
    """The value without each held-out group. NaN where that leaves it undefined."""
    groups: int
    """How many groups it rests on: those that hold the class that is in fewer."""
    effective_groups: float
    """The same, less for groups of unequal weight (Kish's effective size)."""
    effective_states: float
    """How many independent states would give a proportion that is as certain."""
    skewed: bool = False
    """Whether it is a mean of AUROCs, which crowd under 1 but for a few that lie far below."""


class Estimator:
    """Computes metrics on one test set, for any number of probes."""

    def __init__(self, answers: GroundTruth) -> None:
        self.answers = answers
        self._groups = answers.held_out.codes
        self.group_count = int(self._groups.max()) + 1
        self._classes = ~answers.truth, answers.truth

    def estimate(self, ranks: np.ndarray, metric: str) -> Estimate:
        """Return `accuracy`, `balanced_accuracy`, `auroc` or `fold_auroc` of a probe's ranks."""
        if self.answers.paired:
            return self.share_of_pairs(self.answers.credit(ranks)[::2])
        if metric in ("auroc", "fold_auroc"):
            return self.auroc(lambda strata: self._wins(ranks, strata), metric == "fold_auroc")
        return self.accuracy(self.answers.credit(ranks), metric == "balanced_accuracy")

    def accuracy(self, credit: np.ndarray, balanced: bool) -> Estimate:
        sides = self._classes if balanced else (np.ones(len(credit), bool),)
        values, jackknives = [], []
        for side in sides:
            rows = self.answers.counts * side
            right, total = self._by_group(credit * rows), self._by_group(rows)
            values.append(right.sum() / total.sum())
            jackknives.append(_ratio(right.sum() - right, total.sum() - total))
        sizes = self._class_sizes if balanced else self._sizes(sides)
        return Estimate(float(np.mean(values)), np.mean(jackknives, axis=0), *sizes)

    def share_of_pairs(self, credit: np.ndarray) -> Estimate:
        """Return the mean of `credit`, which has a value for each pair."""
        # Deleting a group deletes every pair that has a state in it.
        right, total = (
            self._by_group(np.repeat(credit, 2)),
            self._by_group(np.ones(2 * len(credit))),
        )
        jackknife = _ratio(credit.sum() - right, len(credit) - total)
        groups, effective_groups, states = self._class_sizes
        return Estimate(float(credit.mean()), jackknife, groups, effective_groups, states / 2)

    def auroc(self, wins: Wins, within_folds: bool) -> Estimate:
        """Return the pooled AUROC, or the mean of those of the folds that have both classes."""
        counts, truth = self.answers.counts, self.answers.truth
        strata = self.answers.folds if within_folds else np.zeros(len(truth), int)
        # A cell is what one group has of one stratum.
        keys, cells = np.unique(strata * self.group_count + self._groups, return_inverse=True)
        stratum, group = np.divmod(keys, self.group_count)
        weighted = wins(strata) * counts
        won = np.bincount(strata, weighted * truth)
        negatives, positives = (np.bincount(strata, counts * side) for side in self._classes)
        aurocs = _ratio(won, negatives * positives)
        defined = ~np.isnan(aurocs)
        if not defined.any():
            return Estimate(np.nan, np.full(self.group_count, np.nan), 0, 0, 0)

        lost = np.bincount(cells, weighted) - np.bincount(cells, wins(cells) * counts * truth)
        negatives_left = negatives[stratum] - np.bincount(cells, counts * ~truth)
        positives_left = positives[stratum] - np.bincount(cells, counts * truth)
        without = _ratio(won[stratum] - lost, negatives_left * positives_left)
        change = np.nan_to_num(without) - np.nan_to_num(aurocs[stratum])
        dropped = defined[stratum] & np.isnan(without)
        jackknife = _ratio(
            np.nansum(aurocs) + np.bincount(group, change, self.group_count),
            defined.sum() - np.bincount(group, dropped, self.group_count),
        )
        groups, effective_groups, states = self._sizes([s & defined[strata] for s in self._classes])
        value = float(np.nanmean(aurocs))
        return Estimate(value, jackknife, groups, effective_groups, states / 2, defined.sum() > 1)

    def _wins(self, ranks: np.ndarray, strata: np.ndarray) -> np.ndarray:
        counts, truth = self.answers.counts, self.answers.truth
        span = np.ptp(ranks) + 1
        keys, levels = np.unique(strata * span + ranks - ranks.min(), return_inverse=True)
        negatives, positives = (np.bincount(levels, counts * side) for side in self._classes)
        start, end = (np.searchsorted(keys, (strata + step) * span) for step in (0, 1))
        negatives_before = np.append(0, np.cumsum(negatives))
        positives_before = np.append(0, np.cumsum(positives))
        below = negatives_before[levels] - negatives_before[start] + negatives[levels] / 2
        above = positives_before[end] - positives_before[levels] - positives[levels] / 2
        return np.where(truth, below, above)

    def _by_group(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._groups, values, self.group_count)

    @cached_property
    def _class_sizes(self) -> tuple[int, float, float]:
        return self._sizes(self._classes)

    @cached_property
    def _first_of_state(self) -> np.ndarray:
        """A state can be in many pairs, and is still one state."""
        first = np.zeros(len(self._groups), bool)
        first[np.unique(self.answers.states, return_index=True)[1]] = True
        return first

    def _sizes(self, sides: tuple[np.ndarray, ...] | list[np.ndarray]) -> tuple[int, float, float]:
        counts = self.answers.counts
        weights = [self._by_group(counts * side) for side in sides]
        states = [_effective_size(counts[side & self._first_of_state]) for side in sides]
        return (
            int(min(map(np.count_nonzero, weights))),
            min(map(_effective_size, weights)),
            len(sides) ** 2 / sum(1 / size for size in states),
        )


def _effective_size(weights: np.ndarray) -> float:
    return float(weights.sum() ** 2 / (weights**2).sum())


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    undefined = np.full(len(denominator), np.nan)
    return np.divide(numerator, denominator, out=undefined, where=denominator > 0)


def point_metrics(answers: GroundTruth, ranks: np.ndarray) -> dict[str, float]:
    """Return the counts and scores, with no interval. On pairs, each score is the same share."""
    credit, counts, truth = answers.credit(ranks), answers.counts, answers.truth
    entries_an_item = 2 if answers.paired else 1
    counted = {"n": counts, "errors": counts[credit == 0]}
    if answers.paired:
        counted["ties"] = counts[credit == 0.5]
    negative, positive = (np.average(credit[s], weights=counts[s]) for s in (~truth, truth))
    return {name: int(rows.sum()) // entries_an_item for name, rows in counted.items()} | {
        "accuracy": float(np.average(credit, weights=counts)),
        "balanced_accuracy": float(negative + positive) / 2,
        "recall_negative": float(negative),
        "recall_positive": float(positive),
        "auroc": float(positive) if answers.paired else _pooled_auroc(answers, ranks),
    }


def _pooled_auroc(answers: GroundTruth, ranks: np.ndarray) -> float:
    negatives, positives = (
        np.bincount(ranks - ranks.min(), answers.counts * side)
        for side in (~answers.truth, answers.truth)
    )
    wins = positives @ (np.cumsum(negatives) - negatives / 2)
    return float(wins / (negatives.sum() * positives.sum()))
