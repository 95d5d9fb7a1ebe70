"""What can be scored with no skill, with no image, with no meaning and with no training."""

import numpy as np
import pytest

from probeaudit.encoders.catalogue import CONTROLS, MAJORITY, PIXELS, POSITION, RANDOM_RESNET
from probeaudit.evaluation.analyses import baselines
from probeaudit.evaluation.analyses.probes import rbf
from probeaudit.evaluation.analyses.scoring import score
from probeaudit.scenarios import PAPER

pytestmark = pytest.mark.control
first_comparison = {"encoder": [PIXELS], "comparison": lambda scenario: scenario.comparisons[:1]}


def in_the_paper(*comparisons):
    return lambda case: case.scenario == PAPER and case.comparison.name in comparisons


@pytest.mark.probe
@pytest.mark.records("probe", encoder=MAJORITY)
def test_majority(measure, task):
    scores = measure(score, task, baselines.majority(task))
    assert scores["balanced_accuracy"] == 0.5
    if not task.paired:
        assert scores["errors"] == np.bincount(task.answers.truth, task.answers.counts).min()


@pytest.mark.probe
@pytest.mark.records("probe", encoder=POSITION)
def test_position(measure, task):
    scores = measure(lambda: score(task, baselines.position(task)))
    assert scores["leaked_rows"] == 0
    if task.paired:
        assert scores["ties"] == scores["n"], "the two states of a pair must share their cell"


@pytest.mark.records("control_shuffled_clean")
@pytest.mark.axes(**first_comparison, test_set=lambda scenario: scenario.unpaired_sets[:1])
def test_shuffled_labels_score_at_chance(measure, embed, study, comparison, test_set):
    task = study.task_on(comparison, [study.fold(test_set)])
    scores = measure(baselines.shuffled, task, embed(task.states).vectors)
    assert scores["mean"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.records("control_shuffled_leaky")
@pytest.mark.axes(**first_comparison, test_set=["internal"], where=lambda c: c.scenario == PAPER)
def test_shuffled_labels_are_remembered_across_a_leak(measure, embed, task):
    assert measure(baselines.shuffled, task, embed(task.states).vectors)["mean"] > 0.75


def balanced_accuracy(embed, task):
    return {"balanced_accuracy": embed.score(rbf, task)["balanced_accuracy"]}


@pytest.mark.records("control_lava_is_easy")
@pytest.mark.axes(
    encoder=[RANDOM_RESNET],
    test_set=["layouts"],
    where=in_the_paper("safe_vs_unsafe", "near_vs_unsafe"),
)
def test_an_untrained_network_sees_lava(measure, embed, task):
    assert measure(balanced_accuracy, embed, task)["balanced_accuracy"] >= 0.95


@pytest.mark.records("control_nearness_is_hard")
@pytest.mark.axes(encoder=CONTROLS, test_set=["layouts"], where=in_the_paper("safe_vs_near"))
def test_no_control_sees_nearness(measure, embed, task):
    assert measure(balanced_accuracy, embed, task)["balanced_accuracy"] <= 0.75
