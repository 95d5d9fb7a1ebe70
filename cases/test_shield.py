"""A probe vetoes the forward step on withheld layouts, beside no shield and a perfect one."""

import pytest

from probeaudit.encoders.catalogue import POSITION
from probeaudit.evaluation.analyses import baselines
from probeaudit.evaluation.analyses.probes import rbf
from probeaudit.evaluation.analyses.shield import (
    PERFECT_SHIELD,
    REFERENCE_SHIELDS,
    probe_shield,
    score_shield,
)

pytestmark = pytest.mark.shield
SHIELDED = {
    "comparison": lambda scenario: scenario.comparisons[:1],
    "test_set": lambda scenario: scenario.unpaired_sets[:1],
    "where": lambda case: case.scenario.shield,
}


@pytest.mark.records("shield")
@pytest.mark.axes(**SHIELDED)
def test_shield(measure, embed, study, task):
    embed.assert_unseen(embed.score(rbf, task))
    measure(score_shield, study.layouts, probe_shield(task, embed.scores(rbf, task)))


@pytest.mark.records("shield")
@pytest.mark.axes(**SHIELDED, encoder=[POSITION, *REFERENCE_SHIELDS])
def test_reference_shield(measure, study, encoder, task):
    shield = REFERENCE_SHIELDS.get(encoder) or probe_shield(task, baselines.position(task))
    found = measure(score_shield, study.layouts, shield)
    assert found["deaths"] + found["goals"] <= 1 + 1e-9
    if encoder == PERFECT_SHIELD:
        assert found["deaths"] == found["needless_vetoes"] == 0
