"""The balanced check: the probes again, with the commonest class drawn down."""

import numpy as np
import pytest


@pytest.mark.balanced
@pytest.mark.analysis("balanced")
def test_balanced(measure, given):
    found, study = measure(), given.study
    assert found["n"] == given.task.answers.counts.sum(), "it is tested on the probe's rows"
    train = study.balanced(study.folds(given.test_set)[0].train)
    *_, second, largest = sorted(np.unique(study.data.labels[train], return_counts=True)[1])
    assert largest == second
