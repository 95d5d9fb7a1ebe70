"""The balanced check: the probes again, with the commonest class drawn down."""

import pytest

from probeaudit.evaluation.analyses.probes import rbf
from probeaudit.evaluation.analyses.scoring import without_ranks
from probeaudit.scenarios.splits import balanced


@pytest.mark.balanced
@pytest.mark.records("balanced")
@pytest.mark.axes(test_set=lambda scenario: scenario.unpaired_sets)
def test_balanced(measure, embed, study, comparison, test_set):
    task = study.task(comparison, test_set, narrow=balanced)
    embed.assert_unseen(measure(lambda: without_ranks(embed.score(rbf, task))))
