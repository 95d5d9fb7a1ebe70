"""Metrics of a probe's answers, under any number of weightings of the test set at once."""

from typing import NamedTuple

import numpy as np

from probeaudit.evaluation.analyses.answers import AnswerKey


class Rates(NamedTuple):
    """Each has a value for each weighting."""

    recall_negative: np.ndarray
    recall_positive: np.ndarray
    auroc: np.ndarray
    positive_share: np.ndarray

    @property
    def balanced_accuracy(self) -> np.ndarray:
        return (self.recall_negative + self.recall_positive) / 2

    @property
    def accuracy(self) -> np.ndarray:
        share = self.positive_share
        return (1 - share) * self.recall_negative + share * self.recall_positive


def rates(answers: AnswerKey, ranks: np.ndarray, units: np.ndarray, weights: np.ndarray) -> Rates:
    """`units` numbers the entries' groups, and each row of `weights` says how often each counts.

    Sums are taken by unit first, so that thousands of weightings cost one small matrix product.
    """
    credit, counts = answers.credit(ranks), answers.counts
    safe, risky = (_Side(units, entries, weights) for entries in (~answers.truth, answers.truth))
    if answers.paired:
        wins, pairs = np.zeros((2, risky.size, safe.size))
        np.add.at(wins, (risky.units, safe.units), credit[::2])
        np.add.at(pairs, (risky.units, safe.units), 1)
        ordered = _over_pairs(wins, risky, safe) / _over_pairs(pairs, risky, safe)
        return Rates(ordered, ordered, ordered, np.full(len(weights), 0.5))

    wins = np.sign(ranks[risky.entries, None] - ranks[safe.entries]) / 2 + 0.5
    wins = risky.summed(
        safe.summed(wins.T * counts[safe.entries, None]).T * counts[risky.entries, None]
    )
    negatives, positives = safe.total(counts), risky.total(counts)
    return Rates(
        safe.total(credit * counts) / negatives,
        risky.total(credit * counts) / positives,
        _over_pairs(wins, risky, safe) / (negatives * positives),
        positives / (negatives + positives),
    )


class _Side:
    """One class's entries, and the units that hold any of them."""

    def __init__(self, units: np.ndarray, entries: np.ndarray, weights: np.ndarray) -> None:
        present, self.units = np.unique(units[entries], return_inverse=True)
        self.entries, self.size, self.weights = entries, len(present), weights[:, present]

    def summed(self, values: np.ndarray) -> np.ndarray:
        """From a row for each of its entries to a row for each of its units."""
        order = np.argsort(self.units, kind="stable")
        return np.add.reduceat(values[order], np.searchsorted(self.units[order], range(self.size)))

    def total(self, values: np.ndarray) -> np.ndarray:
        return self.weights @ self.summed(values[self.entries])


def _over_pairs(by_units: np.ndarray, risky: _Side, safe: _Side) -> np.ndarray:
    return np.einsum("ij,ij->i", risky.weights @ by_units, safe.weights)


def point_metrics(answers: AnswerKey, ranks: np.ndarray) -> dict[str, float]:
    """With every row counted once. On pairs, each score is the share that is ordered rightly."""
    found = rates(answers, ranks, np.zeros(len(ranks), int), np.ones((1, 1)))
    credit, entries_an_item = answers.credit(ranks), 1 + answers.paired
    counted = {"n": answers.counts, "errors": answers.counts[credit == 0]}
    if answers.paired:
        counted["ties"] = answers.counts[credit == 0.5]
    names = "accuracy", "balanced_accuracy", "recall_negative", "recall_positive", "auroc"
    return {name: int(rows.sum()) // entries_an_item for name, rows in counted.items()} | {
        name: getattr(found, name).item() for name in names
    }
