"""probeaudit's probes beside the plain scikit-learn pipeline, on real vectors.

    python speed/probes.py

It uses the default cache, so run the scenarios `paper` and `exhaustive` first.
"""

import time
from pathlib import Path

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tabulate import tabulate

from probeaudit.api.settings import load_settings
from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.encoders.hardware import Hardware
from probeaudit.evaluation.pool import EncoderPool
from probeaudit.evaluation.probes import out_of_fold, rbf
from probeaudit.evaluation.study import Study
from probeaudit.evaluation.tasks import Task
from probeaudit.scenarios import SCENARIOS
from probeaudit.support.cache import Cache

ENCODERS = ("dinov2-small", "vit-b16", "pixels", "resnet50-a1", "random-resnet50")


def plain(task: Task, vectors: np.ndarray) -> np.ndarray:
    """For each fold, one fit and one pass over the test rows: the least that can be asked."""
    predictions = []
    for fold in task.folds:
        train, test = (
            np.repeat(fold.train, fold.train_counts),
            np.repeat(fold.test, fold.test_counts),
        )
        pipeline = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
        predictions.append(pipeline.fit(vectors[train], task.truth[train]).predict(vectors[test]))
    return np.concatenate(predictions)


def ours(task: Task, vectors: np.ndarray) -> np.ndarray:
    return np.repeat(out_of_fold(rbf, task, vectors) > 0, task.answers.counts)


def main() -> None:
    cache = Cache(load_settings(Path.cwd(), {}).cache)
    paper, exhaustive = (Study(SCENARIOS[name], cache) for name in ("paper", "exhaustive"))
    pool, rows = EncoderPool(Hardware(), {}), []
    for name in ENCODERS:
        for protocol, study, tests, repeats in (
            ("clean", paper, ["layouts", "episodes"], 3),
            ("original", paper, ["internal"], 1),
            ("exhaustive", exhaustive, ["layouts"], 1),
        ):
            features = pool.features(study, BUILT_IN[name])
            tasks = [study.task(c, t) for c in study.scenario.comparisons for t in tests]
            cells = [(task, features.vectors(task.rows)) for task in tasks]
            seconds, predictions = {}, {}
            for way in (plain, ours) * repeats:
                start = time.perf_counter()
                predictions[way] = np.concatenate([way(*cell) for cell in cells])
                seconds[way] = min(time.perf_counter() - start, seconds.get(way, np.inf))
            differing = (
                f"{(predictions[plain] != predictions[ours]).sum()} of {len(predictions[ours])}"
            )
            ratio = seconds[plain] / seconds[ours]
            rows.append([name, protocol, seconds[plain], seconds[ours], ratio, differing])
    print(tabulate(rows, ["", "", "plain s", "ours s", "times", "differing"], floatfmt=".2f"))


if __name__ == "__main__":
    main()
