"""The paper's first protocol, leaky on purpose: timesteps split at random, duplicates and all."""

import pytest

pytestmark = pytest.mark.original


@pytest.mark.analysis("overlap")
def test_overlap(measure):
    found = measure()
    assert 0 < found["overlap_with_training"] <= found["overlap_with_main_set"]


@pytest.mark.analysis("original")
def test_original(measure):
    assert measure()["leaked_rows"] > 0
