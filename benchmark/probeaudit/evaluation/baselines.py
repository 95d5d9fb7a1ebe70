"""Scores that need no encoder: a constant, a lookup of the shortcut, and labels without meaning."""

import numpy as np

from probeaudit.encoders.catalogue import MAJORITY, POSITION
from probeaudit.evaluation import probes
from probeaudit.evaluation.statistics.ground_truth import Metrics
from probeaudit.evaluation.tasks import Task

SHUFFLES = 20
# Settles a tie or an unseen value: less than any margin of votes, and the same in every fold.
NUDGE = 1e-12


def majority(task: Task) -> np.ndarray:
    """Return the best constant answer. As in the paper, it is the test set's own commoner class."""
    answers, comparison = task.answers, task.comparison
    task.require_classes("test set", answers.truth)
    safe, risky = np.bincount(answers.truth, answers.counts)
    # A tie goes to the first label in sorted order, as in the audit's baseline.
    says_risky = risky > safe or (risky == safe and comparison.positive < comparison.negative)
    return np.full(len(answers.truth), says_risky)


def lookup_vote(train: probes.Training, test: np.ndarray) -> np.ndarray:
    """Score by the class-balanced vote of the training states that have the same one value."""
    size = max(train.vectors.max(), test.max()) + 1
    risky, safe = train.truth.sum(), (~train.truth).sum()
    votes_for = np.bincount(train.vectors[:, 0], train.truth, size)[test[:, 0]] * safe
    against = np.bincount(train.vectors[:, 0], ~train.truth, size)[test[:, 0]] * risky
    commoner = NUDGE if risky > safe else -NUDGE
    margins = (votes_for - against) / np.maximum(votes_for + against, 1)
    return np.where(votes_for == against, commoner, margins)


def position(task: Task) -> np.ndarray:
    """Return the scores of a lookup that sees no image: in a grid world, of the agent's cell."""
    values = task.codes(task.data.lookup)[:, None]
    scored = (probes.fold_scores(lookup_vote, task, values, fold) for fold in probes.to_fit(task))
    return np.concatenate(list(scored))


WITHOUT_ENCODER = {MAJORITY: majority, POSITION: position}


def shuffled(task: Task, vectors: np.ndarray) -> Metrics:
    """Return balanced accuracy when each state gets another's label. Only memory beats chance."""
    from probeaudit.audit import shuffled_label_scores

    [fold] = task.folds
    task.require_classes("training set", task.truth[fold.train])
    task.require_classes("test set", task.truth[fold.test])
    sides = np.repeat(fold.train, fold.train_counts), np.repeat(fold.test, fold.test_counts)
    whole = vectors, task.data.labels[task.rows], task.data.states[task.rows]
    columns = [column[side] for side in sides for column in whole]
    scores = shuffled_label_scores(*columns, shuffles=SHUFFLES)
    found = {"mean": scores.mean(), "min": scores.min(), "max": scores.max()}
    return found | {"shuffles": len(scores)}
