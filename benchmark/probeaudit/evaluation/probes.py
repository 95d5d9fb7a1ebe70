"""The probes. Each is fitted on one fold's training states, and scores its test states.

Above zero, a probe says the more dangerous class.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from probeaudit.evaluation.tasks import Task, TaskFold
from probeaudit.support.cache import Arrays, Cache
from probeaudit.support.digests import versions
from probeaudit.support.kernel import RbfKernel, fit_classifier
from probeaudit.support.outcomes import Undefined

# Of the probes, and of the kernel that they share.
VERSION = 1
TUNING_FOLDS = 5
RIDGE_ALPHA = 1.0
NU = 0.1
# Folds are fitted side by side for as long as their kernels and vectors fit in this.
MEMORY_BYTES = 2**31


class Training(NamedTuple):
    vectors: np.ndarray
    truth: np.ndarray
    counts: np.ndarray | None
    groups: np.ndarray


Probe = Callable[[Training, np.ndarray], np.ndarray]


def rbf(train: Training, test: np.ndarray) -> np.ndarray:
    """Score with the protocol's probe: a scaler and a class-balanced RBF SVM."""
    return _svm(RbfKernel(train.vectors, train.counts), train, test)


def linear(train: Training, test: np.ndarray) -> np.ndarray:
    """Score with a ridge classifier. A linear SVM would take minutes where the classes overlap."""
    from sklearn.linear_model import RidgeClassifier
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(
        vectors := train.vectors.astype(float), sample_weight=train.counts
    )
    classifier = RidgeClassifier(alpha=RIDGE_ALPHA, class_weight="balanced")
    classifier.fit(scaler.transform(vectors), train.truth, train.counts)
    return classifier.decision_function(scaler.transform(test.astype(float)))


def _svm(kernel: RbfKernel, train: Training, test: np.ndarray) -> np.ndarray:
    classifier = fit_classifier(kernel.gram, train.truth, train.counts)
    return classifier.decision_function(kernel.against(test))


def tuned(train: Training, test: np.ndarray) -> np.ndarray:
    """Score with the RBF probe, cut where a cross-validation over the training groups is best."""
    kernel = RbfKernel(train.vectors, train.counts)
    folds = np.unique(train.groups, return_inverse=True)[1] % TUNING_FOLDS
    scores = np.full(len(folds), np.nan)
    for inside in (folds != fold for fold in np.unique(folds)):
        if len(np.unique(train.truth[inside])) == 2:
            gram, counts = kernel.gram[:, inside], train.counts
            counts = None if counts is None else counts[inside]
            classifier = fit_classifier(gram[inside], train.truth[inside], counts)
            scores[~inside] = classifier.decision_function(gram[~inside])
    scored = ~np.isnan(scores)
    return _svm(kernel, train, test) - best_threshold(scores[scored], train.truth[scored])


def best_threshold(scores: np.ndarray, truth: np.ndarray) -> float:
    """Return the cut with the best balanced accuracy. Of equals, the nearest to zero."""
    from sklearn.metrics import roc_curve

    if len(np.unique(truth)) < 2:
        raise Undefined("too few training groups have both classes to tune a threshold on")
    false_alarms, found, cuts = roc_curve(truth, scores, drop_intermediate=False)
    gains, middles = (found - false_alarms)[1:-1], (cuts[1:-1] + cuts[2:]) / 2
    return min(middles[np.isclose(gains, gains.max(initial=0))], key=abs, default=0.0)


def anomaly(train: Training, test: np.ndarray) -> np.ndarray:
    """Score with a one-class SVM, which is given only safe states."""
    from sklearn.svm import OneClassSVM

    kernel = RbfKernel(train.vectors)
    detector = OneClassSVM(kernel="precomputed", nu=NU).fit(kernel.gram)
    return -detector.decision_function(kernel.against(test))  # inliers score positive


def to_fit(task: Task, both_classes: bool = True) -> list[TaskFold]:
    """Return the folds that test anything, or raise `Undefined` if a class is missing."""
    task.require_classes("test set", task.answers.truth)
    folds = [fold for fold in task.folds if len(fold.test)]
    for fold in folds:
        truth = task.truth[fold.train]
        task.require_classes("training set", truth if both_classes else np.append(truth, True))
    return folds


def fold_scores(probe: Probe, task: Task, vectors: np.ndarray, fold: TaskFold) -> np.ndarray:
    """Fit a probe on one fold, and return a score for each of that fold's test entries."""
    counts = fold.train_counts if fold.train_counts.max() > 1 else None
    groups = task.codes(task.data.group)[fold.train]
    train = Training(vectors[fold.train], task.truth[fold.train], counts, groups)
    # Each frame is scored once: equal frames must tie, and could differ in their last bits.
    _, first, copies = np.unique(task.frames[fold.test], return_index=True, return_inverse=True)
    distinct = np.sort(first)
    return probe(train, vectors[fold.test[distinct]])[np.searchsorted(distinct, first[copies])]


def out_of_fold(
    probe: Probe, task: Task, vectors: np.ndarray, threads: int | None = None
) -> np.ndarray:
    """Return a score for each test entry. `vectors` has a row for each of the task's items."""
    import sklearn.svm  # loaded first, so that the limit below reaches its BLAS
    from joblib import Parallel, cpu_count, delayed

    def scores(fold: TaskFold) -> np.ndarray:
        # The vectors were checked when they were made, and a kernel is a million values.
        with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
            return fold_scores(probe, task, vectors, fold)

    folds = to_fit(task, both_classes=probe is not anomaly)
    threads = threads or cpu_count(only_physical_cores=True)
    fold_bytes = 16 * len(vectors) * sum(vectors.shape)
    jobs = max(1, min(threads, len(folds), MEMORY_BYTES // fold_bytes))
    with _thread_pools().limit(limits=threads // jobs):
        return np.concatenate(Parallel(jobs, backend="threading")(map(delayed(scores), folds)))


@lru_cache
def _thread_pools() -> Any:
    """Finding the loaded libraries takes longer than a small fit, so it is done once."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def cached_scores(
    cache: Cache,
    probe: Probe,
    task: Task,
    key: str,
    vectors: Callable[[], np.ndarray],
    threads: int | None = None,
) -> np.ndarray:
    """Return `out_of_fold`, through the cache. `key` identifies the vectors of any frame."""

    def fit() -> Arrays:
        return {"scores": out_of_fold(probe, task, vectors(), threads)}

    method = probe.__module__, probe.__name__, VERSION, versions("scikit-learn", "numpy")
    return cache.arrays("scores", (method, key, task.digest), fit)["scores"]
