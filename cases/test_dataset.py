"""Table 1, the counts that describe the rows and their splits, and the risks behind the labels."""

import pytest

from probeaudit.evaluation.analyses.census import count_rows, describe_rows
from probeaudit.evaluation.analyses.risk import check_risks
from probeaudit.evaluation.description import describe
from probeaudit.scenarios.gridworld.labels import Risk

pytestmark = pytest.mark.dataset


@pytest.mark.records("settings")
def test_settings(measure, study):
    assert measure(describe, study)["Environment"] == study.scenario.world.name


@pytest.mark.records("dataset")
def test_rollouts(measure, study):
    images = study.frames(study.rows).digests
    counts = measure(lambda: describe_rows(study.rows, study.classes, images) | study.reachable())
    assert counts["unique_images"] <= counts["unique_n"] <= counts["reachable_n"]


def parts(scenario):
    around = ["train"] * bool(scenario.holdout), ["external"] * bool(scenario.external)
    return [*around[0], *scenario.unpaired_sets, *around[1]]


@pytest.mark.records("split")
@pytest.mark.axes(test_set=parts)
def test_split_sizes(measure, study, test_set):
    counts = measure(count_rows, study.part(test_set), study.classes)
    assert counts["n"] == sum(counts[label] for label in study.classes) > 0


@pytest.mark.control
@pytest.mark.records("control_risks_match_rollouts")
@pytest.mark.axes(where=lambda case: isinstance(case.scenario.labelling.rule, Risk))
def test_exact_risks_match_rollouts(measure, study):
    horizon = study.scenario.labelling.rule.horizon
    assert measure(check_risks, study.layouts, study.rows, horizon)["p_value"] > 0.001
