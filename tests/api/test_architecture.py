"""The four examples of docs/architecture.md, each registered as that page says."""

import re
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

import probeaudit
from probeaudit.api import running
from probeaudit.audit import audit, checks, suite
from probeaudit.data import readers
from probeaudit.evaluation.analysis import analyses_in
from probeaudit.results.records import Axes
from probeaudit.scenarios import SCENARIOS

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text()


@pytest.fixture
def example(monkeypatch):
    def load(file):
        [code] = re.findall(rf"```python\n# {file}\n(.*?)```", PAGE, re.S)
        module = ModuleType("example")
        monkeypatch.setitem(sys.modules, "example", module)
        exec(code, vars(module))
        return module

    return load


def test_a_format_and_a_check(example, monkeypatch, here):
    monkeypatch.setattr(readers, "READERS", (example("data/readers/rows.py"), *readers.READERS))
    added = example("audit/checks/small_set.py").checks
    monkeypatch.setattr(suite, "CHECKS", (added, *checks.CHECKS))
    pd.DataFrame({"id": [1, 2, 3]}).to_feather("train.rows")
    pd.DataFrame({"id": [3, 4]}).to_feather("test.rows")
    result = audit("train.rows", "test.rows", key="id")
    assert result.check("duplicates").leaked == 1
    assert (result.check("small_set").summary, result.check("small_set").warning) == (
        "2 rows",
        True,
    )


def test_an_analysis_and_a_scenario(example, monkeypatch, study):
    added = analyses_in(example("evaluation/analyses/length.py"))
    monkeypatch.setattr(running, "ANALYSES", running.ANALYSES | added)
    monkeypatch.setitem(SCENARIOS, "digits", example("scenarios/digits.py").DIGITS)

    def on_a_circle(frames):
        turn = frames.mean(axis=(1, 2, 3))
        return 3 * np.c_[np.sin(turn), np.cos(turn)]

    results = probeaudit.evaluate(
        {"mine": on_a_circle}, "digits", "length", cache=study.cache.folder
    )
    assert results.records[Axes("digits", "length", "mine")].metrics["mean"] == pytest.approx(3)
    assert results.records[Axes("digits", "leak_split", test_set="batches")].status == "ok"
