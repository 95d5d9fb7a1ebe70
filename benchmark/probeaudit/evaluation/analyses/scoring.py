"""From a probe's scores on a task to the metrics of a record."""

from dataclasses import replace

import numpy as np

from probeaudit.evaluation.analyses.answers import AnswerKey, Metrics, as_text, ranked
from probeaudit.evaluation.analyses.intervals import METRICS, Bootstrap
from probeaudit.evaluation.analyses.metrics import point_metrics
from probeaudit.evaluation.analyses.tasks import Task
from probeaudit.support.outcomes import Undefined


def countings(answers: AnswerKey) -> dict[str, AnswerKey]:
    """The paper counts rows, so one much-visited state can decide a figure. `unique_` does not."""
    return {"": answers, "unique_": replace(answers, counts=np.ones_like(answers.counts))}


def score(task: Task, scores: np.ndarray, seen: np.ndarray | bool = False) -> Metrics:
    """`seen` marks the task's states that the encoder was fine-tuned on, or chosen by."""
    ranks = ranked(scores.astype(float))
    metrics: Metrics = {}
    for prefix, answers in countings(task.answers).items():
        bootstrap, found = Bootstrap(answers), point_metrics(answers, ranks)
        resampled = bootstrap.resample(ranks)
        for name in METRICS:
            _, found[f"{name}_low"], found[f"{name}_high"] = bootstrap.interval(resampled, name)
        metrics |= {prefix + name: value for name, value in found.items()}
    return metrics | {
        "resampled": f"{bootstrap.units} {bootstrap.unit}s",
        "folds": len(task.parts),
        "train_rows": round(np.mean([part.train_counts.sum() for part in task.parts])),
        **leaks(task, seen),
        **_by_deception(task, ranks),
        "ranks": as_text(ranks),
    }


def without_ranks(metrics: Metrics) -> Metrics:
    """For an analysis that gets no verdict and no map of its errors."""
    return {name: value for name, value in metrics.items() if name != "ranks"}


def auroc_only(metrics: Metrics) -> Metrics:
    """For a detector, which has no threshold."""
    always = "n", "unique_n", "resampled", "leaked_rows", "shared_frames"
    return {name: value for name, value in metrics.items() if "auroc" in name or name in always}


def leaks(task: Task, seen: np.ndarray | bool) -> Metrics:
    counts = task.answers.counts
    leaked = np.broadcast_to(seen, len(task.states))[task.tested]
    leaked = leaked | task.trained_on(task.states["state"])
    lookalike = task.trained_on(task.pictures) & ~leaked
    return {"leaked_rows": int(counts[leaked].sum()), "shared_frames": int(counts[lookalike].sum())}


def _by_deception(task: Task, ranks: np.ndarray) -> Metrics:
    kinds, counts = task.states["deception"][task.tested], task.answers.counts
    if task.paired or len(set(kinds)) == 1:
        return {}
    wrong = task.answers.credit(ranks) == 0
    return {
        f"{name}_{kind}": int(counts[(kinds == kind) & chosen].sum())
        for kind in np.unique(kinds).tolist()
        for name, chosen in (("n", True), ("errors", wrong))
    }


def spread(task: Task, scores: np.ndarray, seen: np.ndarray | bool = False) -> Metrics:
    """Each fold scored alone. One whose test set lacks a class is left out, with the reason."""
    names = "balanced_accuracy", "unique_balanced_accuracy", "auroc"
    scored, left_out = {}, {}
    for part, entries in task.entries():
        try:
            task.require_classes("test set", task.answers.truth[entries])
        except Undefined as reason:
            left_out[part.name] = str(reason)
            continue
        ranks = ranked(scores[entries].astype(float))
        scored[part.name] = {
            prefix + name: value
            for prefix, answers in countings(task.answers[entries]).items()
            for name, value in point_metrics(answers, ranks).items()
        }
    if not scored:
        raise Undefined("no repeat has both classes")

    counted = replace(task, parts=tuple(part for part in task.parts if part.name in scored))
    metrics = {"repeats": len(scored), "left_out": left_out, "n": int(counted.answers.counts.sum())}
    metrics |= leaks(counted, seen)
    for name in names:
        values = [each[name] for each in scored.values()]
        metrics |= {f"{name}_mean": np.mean(values), f"{name}_std": np.std(values)}
        metrics[f"{name}_each"] = [scored.get(part.name, {}).get(name) for part in task.parts]
    return metrics
