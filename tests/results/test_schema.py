"""A results.json with a wrong type in it."""

import json
from pathlib import Path

import pytest

from probeaudit.results.results import load
from probeaudit.results.schema import validated
from probeaudit.support.errors import ProbeauditError

COMMITTED = Path(__file__).parents[2] / "reports" / "results.json"


def test_every_metric_that_we_store_has_a_type():
    examples = {
        (record["analysis"], name): (record, value)
        for record in json.loads(COMMITTED.read_bytes())["records"]
        for name, value in record["metrics"].items()
    }
    accepted = []
    for (analysis, name), (record, value) in examples.items():
        wrong = [[[{}]], {"a": {"b": {"c": None}}}, float("nan")]
        if analysis != "settings":
            wrong.append({str: 7, type(None): 0.5}.get(type(value), "0.9"))
        for each in wrong:
            try:
                validated({"format": 1, "records": [record | {"metrics": {name: each}}]})
            except ValueError:
                continue
            accepted.append((analysis, name, each))
    assert accepted == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"metrics": {"auroc": "0.9"}}, "'auroc' of paper probe .* valid number, not '0.9'"),
        ({"metrics": {"balanced_accuracy": None}}, "valid number, not None"),
        ({"metrics": {"n": True}}, "valid number, not True"),
        ({"metrics": {"ranks": "1 two"}}, "whole numbers with spaces"),
        ({"metrics": [1]}, r"records\.\d+\.metrics: should be a valid dictionary"),
        ({"encoder": ["a"]}, "encoder: should be a valid string"),
        ({"scenario": None}, "scenario: should be a valid string"),
        ({"status": "fine"}, "status: should be 'ok'"),
        ({"reason": 3}, "reason: should be a valid string"),
        ({"inputs": {"a": 1}}, "inputs.a: should be a valid string"),
        ({"previous": {"status": "ok"}}, r"record \d+ has no 'metrics'"),
        ({"previous": {"status": "ok", "metrics": {"n": []}}}, "'n' of paper probe"),
    ],
)
def test_a_wrong_type_is_named_and_the_file_is_left_alone(released, shell, change, cause):
    stored = json.loads(released.read_bytes())
    next(r for r in stored["records"] if r["analysis"] == "probe" and r["metrics"]).update(change)
    released.write_text(text := json.dumps(stored))
    with pytest.raises(ProbeauditError, match=cause):
        load(released)
    status, output = shell("report")
    assert (status, released.read_text()) == (2, text)
    assert "results.json is damaged" in output


def test_the_metrics_of_a_users_own_case_may_hold_anything():
    axes = {"scenario": "paper", "analysis": "mine", "encoder": None, "comparison": None}
    record = axes | {"test_set": None, "status": "ok", "metrics": {"auroc": {"a": [None]}}}
    assert validated({"format": 1, "records": [record]})["records"] == [record]
