"""The primary comparison's score when the probe is given only a few labels."""

from dataclasses import replace

import numpy as np

from probeaudit.evaluation import probes
from probeaudit.evaluation.analysis import Context, analysis, every_encoder, primary_comparison
from probeaudit.evaluation.features import Features
from probeaudit.evaluation.judging import SCORE
from probeaudit.evaluation.scoring import leaks
from probeaudit.evaluation.statistics.ground_truth import Metrics, ranked
from probeaudit.evaluation.statistics.metrics import Estimator
from probeaudit.evaluation.tasks import Task

SIZES = (8, 32, 128)
DRAWS = 5


@analysis(
    "label_curve",
    encoders=every_encoder,
    comparisons=primary_comparison,
    test_sets=lambda scenario: [scenario.primary_test_set],
)
def label_curve(case: Context) -> Metrics:
    """Return the mean score at each size. A family gets its best member's at each."""
    task, features = case.task, case.features
    features.assert_held_out(task)
    fewest = min(len(fold.train) for fold in task.folds)
    curve = {str(size): draws(task, size) for size in SIZES if size < fewest} | {"all": [task]}
    metrics: Metrics = {}
    for size, tasks in curve.items():
        by_member = np.array(
            [_scores(each, task, tasks) for each in features.members or [features]]
        )
        for score, values in zip(SCORE.values(), by_member.transpose(2, 0, 1), strict=True):
            best = values[values.mean(axis=1).argmax()]
            if not np.isnan(best).any():
                metrics[f"{score}_{size}"] = best.mean()
                if len(tasks) > 1:
                    metrics[f"{score}_{size}_std"] = best.std(ddof=1)
    labels = round(np.mean([len(fold.train) for fold in task.folds]))
    return metrics | {"labels_all": labels, "draws": DRAWS} | leaks(task, features.seen)


def draws(task: Task, size: int) -> list[Task]:
    """Return the task with `size` training states in each fold, once for each seed.

    They are half of each class, as far as the scarcer allows. Every encoder gets the same draws.
    """
    tasks = []
    for seed in range(DRAWS):
        generator, folds = np.random.RandomState(seed), []
        for fold in task.folds:
            order = generator.permutation(len(fold.train))
            truth = task.truth[fold.train[order]]
            place_in_class = np.where(truth, np.cumsum(truth), np.cumsum(~truth))
            drawn = np.sort(order[np.argsort(place_in_class, kind="stable")[:size]])
            folds.append(
                fold._replace(train=fold.train[drawn], train_counts=fold.train_counts[drawn])
            )
        tasks.append(replace(task, folds=tuple(folds)))
    return tasks


def _scores(features: Features, whole: Task, tasks: list[Task]) -> list[list[float]]:
    ranks = [ranked(features.scores(probes.rbf, task)) for task in tasks]
    estimator = Estimator(whole.answers)
    return [[estimator.estimate(each, score).value for score in SCORE.values()] for each in ranks]
