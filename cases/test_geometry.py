"""Table 2: how far each class's states lie from the safe ones."""

import pytest

from probeaudit.evaluation.analyses.geometry import score_geometry


@pytest.mark.geometry
@pytest.mark.records("geometry")
def test_geometry(measure, embed, study):
    geometry = measure(score_geometry, embed(study.rows), study.classes)
    assert geometry["n"] == len(set(study.rows["state"])), "each state must count once"
