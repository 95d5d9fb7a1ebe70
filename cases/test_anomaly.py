"""Table 5: a detector fitted on the safe training states alone, against each other class."""

import pytest


@pytest.mark.anomaly
@pytest.mark.analysis("anomaly")
def test_anomaly(measure, given):
    found = measure()
    assert found["n"] == given.task.answers.counts.sum(), "it is tested on the probe's rows"
    assert found["auroc_low"] <= round(found["auroc"], 12) <= found["auroc_high"]
