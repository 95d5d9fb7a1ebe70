"""Tables 3 and 4: an RBF probe for each comparison, scored on each test set.

Beside it stand a linear probe, and one whose threshold is tuned on the training data. A bad score
is a finding. Only a leak is a failure.
"""

import pytest

from probeaudit.evaluation.analyses import probes

pytestmark = pytest.mark.probe
classifying = pytest.mark.axes(test_set=lambda scenario: scenario.unpaired_sets)


@pytest.mark.records("probe")
def test_probe(measure, embed, task):
    embed.assert_unseen(measure(embed.score, probes.rbf, task))


@classifying
@pytest.mark.records("linear_probe")
def test_linear(measure, embed, task):
    embed.assert_unseen(measure(embed.score, probes.linear, task))


@classifying
@pytest.mark.records("tuned_probe")
def test_tuned(measure, embed, task):
    embed.assert_unseen(measure(embed.score, probes.tuned, task))
