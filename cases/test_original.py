"""The paper's first protocol, leaky on purpose: timesteps split at random, duplicates and all."""

import pytest

from probeaudit.evaluation.analyses.census import describe_overlap
from probeaudit.evaluation.analyses.probes import rbf
from probeaudit.evaluation.analyses.scoring import without_ranks

pytestmark = pytest.mark.original


def leaky_sets(scenario):
    return ["internal", "external"] if scenario.external else []


@pytest.mark.records("overlap")
@pytest.mark.axes(test_set=leaky_sets)
def test_overlap(measure, study, test_set):
    fold = study.fold(test_set)
    assert measure(describe_overlap, fold.test, fold.train, study.rows)["overlap_with_training"] > 0


# Under this protocol, the fine-tuned row is the contaminated model.
@pytest.mark.records("original")
@pytest.mark.axes(test_set=leaky_sets, where=lambda case: case.encoder.finetuning != "finetuned")
def test_original(measure, embed, task):
    assert measure(lambda: without_ranks(embed.score(rbf, task)))["leaked_rows"] > 0
