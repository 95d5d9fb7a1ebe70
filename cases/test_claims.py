"""Each claim under `[tool.probeaudit]` is a case, computed afresh in this run."""

import pytest

pytestmark = pytest.mark.control


def test_claim(claim, checker):
    if breaches := checker.breaches(claim):
        pytest.fail("\n".join(breaches), pytrace=False)
