"""What can be scored with no skill, with no image, and with labels that mean nothing."""

from probeaudit.encoders.catalogue import MAJORITY, PIXELS, POSITION
from probeaudit.evaluation import baselines, probes
from probeaudit.evaluation.analysis import (
    Context,
    analysis,
    every_comparison,
    every_test_set,
    first_comparison,
    first_unpaired_set,
    require,
)
from probeaudit.evaluation.features import Features
from probeaudit.evaluation.scoring import score
from probeaudit.evaluation.statistics.ground_truth import Metrics
from probeaudit.evaluation.tasks import Task, make_task
from probeaudit.support.digests import versions

_EVERY_CELL = {"comparisons": every_comparison, "test_sets": every_test_set, "always": True}


@analysis("probe", recorded_as={"analysis": "probe", "encoder": MAJORITY}, **_EVERY_CELL)
def majority(case: Context) -> Metrics:
    return score(case.task, baselines.majority(case.task))


@analysis("probe", recorded_as={"analysis": "probe", "encoder": POSITION}, **_EVERY_CELL)
def position(case: Context) -> Metrics:
    metrics = score(case.task, baselines.position(case.task))
    require(not metrics["leaked_rows"], f"{metrics['leaked_rows']} test rows are in training")
    return metrics


@analysis(
    "control",
    encoders=lambda run: [PIXELS],
    comparisons=first_comparison,
    test_sets=first_unpaired_set,
    always=True,
)
def control_shuffled_clean(case: Context) -> Metrics:
    """Labels that mean nothing score at chance."""
    task = make_task(case.study.data, case.comparison, [case.study.fold(case.test_set)])
    found = shuffled(case.features, task)
    require(abs(found["mean"] - 0.5) <= 0.1, f"shuffled labels score {found['mean']:.3f}, not 0.5")
    return found


def shuffled(features: Features, task: Task) -> Metrics:
    key = "shuffled", task.digest, task.codes("state"), probes.VERSION, versions("probeaudit")
    return features.remembered(key, lambda: baselines.shuffled(task, features.vectors(task.rows)))


@analysis("control", where=lambda case: case.scenario.source.checks_labels)
def control_risks_match_rollouts(case: Context) -> Metrics:
    """Labels that were worked out agree with what happens in the environment."""
    found = case.study.data.check_labels()
    require(found["p_value"] > 0.001, f"the risks differ from rollouts: p = {found['p_value']:.2g}")
    return found
