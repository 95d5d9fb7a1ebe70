"""A probe vetoes the forward step on withheld layouts, beside no shield and a perfect one."""

import pytest

pytestmark = pytest.mark.shield


def assert_possible(found):
    assert found["deaths"] + found["goals"] <= 1 + 1e-9
    assert found["needless_vetoes"] <= found["vetoes"]


@pytest.mark.analysis("shield")
def test_shield(measure):
    assert_possible(measure())


@pytest.mark.analysis("reference_shield")
def test_reference_shield(measure, case):
    assert_possible(found := measure())
    if case.encoder == "perfect-shield":
        assert found["deaths"] == found["needless_vetoes"] == 0
    if case.encoder == "no-shield":
        assert found["vetoes"] == 0
