"""The registered analyses that have no case of their own."""

import json

import pytest

from probeaudit.api.analyses import WITHOUT_A_CASE
from probeaudit.results.records import plain


@pytest.mark.analysis(*WITHOUT_A_CASE, shared=True)
def test_analysis(measure):
    metrics = measure()
    json.dumps(plain(metrics), allow_nan=False)  # raises on a figure that is not a finite number
    for name in (name for name in metrics if f"{name}_low" in metrics):
        assert metrics[f"{name}_low"] <= metrics[name] <= metrics[f"{name}_high"], name
