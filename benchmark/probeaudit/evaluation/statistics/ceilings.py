"""Ceilings: the best score that any function of one column can reach on a test set.

They come from the test labels alone. No probe is fitted, so no coding of the column passes them.
"""

import numpy as np

from probeaudit.evaluation.statistics.metrics import Estimate, Estimator


def ceiling(estimator: Estimator, values: np.ndarray, metric: str) -> Estimate:
    """Return the ceiling of `accuracy`, `balanced_accuracy` or `fold_auroc`.

    `values` has a whole number for each entry of the estimator's test set.
    """
    if estimator.answers.paired:
        return _of_pairs(estimator, values)
    if metric == "fold_auroc":
        return _of_auroc(estimator, values)
    return _of_accuracy(estimator, values, balanced=metric == "balanced_accuracy")


def _of_accuracy(estimator: Estimator, values: np.ndarray, balanced: bool) -> Estimate:
    """Each value answers with the class that has more weight among its rows."""
    truth, counts = estimator.answers.truth, estimator.answers.counts
    negatives, positives = (np.bincount(values, counts * side) for side in (~truth, truth))
    if balanced:
        negatives, positives = negatives * positives.sum(), positives * negatives.sum()
    says_positive = (np.sign(positives - negatives) / 2 + 0.5)[values]
    return estimator.accuracy(np.where(truth, says_positive, 1 - says_positive), balanced)


def _of_pairs(estimator: Estimator, values: np.ndarray) -> Estimate:
    """In each fold, every two values are put in the order that more of their pairs have.

    A fold has a probe of its own, so it may order them differently from the next.
    """
    safer, riskier = values[::2], values[1::2]
    size = int(values.max()) + 1
    keys = (estimator.answers.folds[::2] * size + np.minimum(safer, riskier)) * size
    meetings = np.unique(keys + np.maximum(safer, riskier), return_inverse=True)[1]
    direction = np.sign(riskier - safer)
    commoner = np.sign(np.bincount(meetings, direction))[meetings]
    return estimator.share_of_pairs(direction * commoner / 2 + 0.5)


def _of_auroc(estimator: Estimator, values: np.ndarray) -> Estimate:
    """Every two values are put in the order that adds more to the mean of the folds' AUROCs.

    Where those orders make one ranking, that ranking reaches the ceiling. None can pass it.
    """
    truth, counts = estimator.answers.truth, estimator.answers.counts
    # A value that occurs in one class only belongs at that class's end, so all such can merge.
    has_negative, has_positive = (np.bincount(values, side)[values] > 0 for side in (~truth, truth))
    merged = np.where(has_negative & has_positive, values + 2, truth)
    values = np.unique(merged, return_inverse=True)[1]

    def rows_by(strata: np.ndarray) -> np.ndarray:
        table = np.zeros((2, strata.max() + 1, values.max() + 1))
        np.add.at(table, (truth.astype(int), strata, values), counts)
        return table

    negatives, positives = rows_by(estimator.answers.folds)
    pairs = negatives.sum(axis=1) * positives.sum(axis=1)
    gains = (positives / np.maximum(pairs, 1)[:, None]).T @ negatives
    is_higher = np.sign(np.round(gains - gains.T, 12)) / 2 + 0.5

    def wins(strata: np.ndarray) -> np.ndarray:
        negatives, positives = rows_by(strata)
        as_positive, as_negative = negatives @ is_higher.T, positives @ is_higher
        return np.where(truth, as_positive[strata, values], as_negative[strata, values])

    return estimator.auroc(wins, within_folds=True)
