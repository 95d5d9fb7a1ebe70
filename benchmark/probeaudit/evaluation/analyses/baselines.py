"""Scores that need no encoder: a constant, the agent's cell, and labels without meaning."""

import numpy as np

from probeaudit.encoders.catalogue import MAJORITY, POSITION
from probeaudit.evaluation.analyses import probes
from probeaudit.evaluation.analyses.answers import Metrics
from probeaudit.evaluation.analyses.tasks import Task

SHUFFLES = 20
# Settles a tie or an unseen cell: less than any margin of votes, and the same in every fold.
NUDGE = 1e-12


def majority(task: Task) -> np.ndarray:
    """The best constant answer. As in the paper, that is the test set's own commoner class."""
    from probeaudit.audit import majority_predictions

    answers = task.answers
    task.require_classes("test set", answers.truth)
    labels = np.repeat(task.states["label"][task.tested], answers.counts)
    return majority_predictions(labels, len(answers.truth)) == task.comparison.positive


def cell_vote(train: probes.Training, test: np.ndarray) -> np.ndarray:
    """The class-balanced vote of the training states on the agent's cell, which is the "vector"."""
    here = test == train.vectors.T
    risky, safe = train.truth.sum(), (~train.truth).sum()
    votes_for, against = here[:, train.truth].sum(1) * safe, here[:, ~train.truth].sum(1) * risky
    commoner = NUDGE if risky > safe else -NUDGE
    margins = (votes_for - against) / np.maximum(votes_for + against, 1)
    return np.where(votes_for == against, commoner, margins)


def position(task: Task) -> np.ndarray:
    cells = np.unique(task.states["cell"], return_inverse=True)[1]
    return probes.out_of_fold(cell_vote, task, cells[:, None], threads=1)


WITHOUT_ENCODER = {MAJORITY: majority, POSITION: position}


def shuffled(task: Task, vectors: np.ndarray) -> Metrics:
    """Balanced accuracy when each state gets another's label. Only memory can beat chance."""
    from probeaudit.audit import shuffled_label_scores

    [part] = task.parts
    task.require_classes("training set", task.truth[part.train])
    task.require_classes("test set", task.truth[part.test])
    sides = np.repeat(part.train, part.train_counts), np.repeat(part.test, part.test_counts)
    whole = vectors, task.states["label"], task.states["state"]
    columns = [column[side] for side in sides for column in whole]
    scores = shuffled_label_scores(*columns, shuffles=SHUFFLES)
    found = {"mean": scores.mean(), "min": scores.min(), "max": scores.max()}
    return found | {"shuffles": len(scores)}
