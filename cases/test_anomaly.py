"""Table 5: a detector fitted on the safe training states alone, against each other class."""

import pytest

from probeaudit.evaluation.analyses.probes import anomaly
from probeaudit.evaluation.analyses.scoring import auroc_only


@pytest.mark.anomaly
@pytest.mark.records("anomaly")
@pytest.mark.axes(
    test_set=lambda scenario: [*scenario.unpaired_sets, *["pooled"] * bool(scenario.holdout)],
    where=lambda case: case.comparison.negative == case.scenario.reference,
)
def test_anomaly(measure, embed, study, comparison, test_set):
    task = study.task(comparison, test_set, narrow=study.normal)
    embed.assert_unseen(measure(lambda: auroc_only(embed.score(anomaly, task))))
