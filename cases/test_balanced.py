"""The balanced check: the probes again, with the commonest class drawn down."""

import pytest

from probeaudit.analyses.probes import rbf
from probeaudit.analyses.scoring import without_ranks
from probeaudit.splits import balanced


@pytest.mark.balanced
@pytest.mark.records("balanced")
@pytest.mark.axes(test_set=lambda scenario: scenario.unpaired_sets)
def test_balanced(measure, embed, study, comparison, test_set):
    task = study.task(comparison, test_set, narrow=balanced)
    embed.assert_unseen(measure(lambda: without_ranks(embed.score(rbf, task))))
