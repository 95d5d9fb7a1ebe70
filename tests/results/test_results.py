from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from probeaudit.evaluation.ordering import arranged
from probeaudit.results.records import Axes, Record
from probeaudit.results.results import Results, load
from probeaudit.support.errors import ProbeauditError

NEAR = Axes("paper", "probe", "mine", "safe_vs_near", "layouts")
LAVA = NEAR._replace(comparison="safe_vs_unsafe")


def record(axes, errors, weights="old"):
    return Record(axes, metrics={"errors": errors}, inputs={"the weights": weights})


def after(*runs):
    results = Results()
    for records in runs:
        results = results.merged(records, {}, {})
    return results.records


def test_a_run_replaces_only_its_own_records():
    records = after([record(NEAR, 1), record(LAVA, 2)], [record(NEAR, 3)])
    assert [each.metrics["errors"] for each in records.values()] == [3, 2]


def test_a_record_goes_stale_with_its_inputs_and_comes_back_with_them():
    runs = [[record(NEAR, 1), record(LAVA, 2)], [record(NEAR, 3, "new")], []]
    stale = after(*runs)[LAVA]
    assert (stale.status, stale.metrics) == ("not_run", {})
    assert stale.reason == "stale: the weights changed since this ran"
    assert stale.previous["metrics"] == {"errors": 2}
    assert after(*runs, [record(NEAR, 1)])[LAVA] == record(LAVA, 2)


def test_a_failure_sets_the_old_figure_aside_without_losing_it():
    failure = Record(NEAR, "not_run", "failed: no space")
    failed = after([record(NEAR, 1)], [failure], [failure], [])[NEAR]
    assert (failed.status, failed.metrics) == ("not_run", {})
    assert failed.previous["metrics"] == {"errors": 1}


def test_weights_out_of_reach_do_not_erase_a_figure():
    assert after([record(NEAR, 1)], [Record(NEAR, "not_run", "offline")])[NEAR] == record(NEAR, 1)


def test_a_figure_from_before_a_failure_comes_back_only_if_it_is_still_current():
    offline = Record(NEAR, "not_run", "offline")
    for weights, status in (("old", "ok"), ("new", "not_run")):
        failure = Record(NEAR, "not_run", "failed: offline", inputs={"the weights": weights})
        assert after([record(NEAR, 1)], [failure], [offline])[NEAR].status == status


def test_the_failure_of_a_mistyped_encoder_stays_only_while_it_is_asked_for():
    asked = {"the definition of mine": "1"}
    results = Results().merged([Record(NEAR, "not_run", "failed: typo", inputs=asked)], asked, {})
    assert list(results.merged([], asked, {}).records) == [NEAR]
    assert list(results.merged([], {}, {}).records) == []


def test_a_failure_goes_with_the_method_that_had_it():
    before, edited = ({"the method of paper": digest} for digest in "12")
    results = Results().merged([Record(NEAR, "not_run", "failed: leak", inputs=before)], {}, {})
    assert [len(results.merged([], now, {}).records) for now in ({}, before, edited)] == [1, 1, 0]


def test_a_fallback_that_is_no_longer_needed_leaves_no_empty_row():
    best, fallback = (NEAR._replace(encoder=name) for name in ("dinov3", "dinov3-timm"))
    missing = [Record(axes, "not_run", "offline") for axes in (best, fallback)]
    assert list(arranged(Results(after(missing, [record(best, 0)]))).records) == [best]


def test_nan_is_refused_and_the_old_file_stays(tmp_path):
    path, results = tmp_path / "results.json", Results({NEAR: record(NEAR, 1)})
    results.write(path)
    with pytest.raises(ValueError, match="not JSON compliant"):
        replace(results, records={NEAR: record(NEAR, float("nan"))}).write(path)
    assert Results.read(path) == results


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": 1, "records": [', "damaged"),
        ('{"accuracy": 0.9}', "has no 'format'"),
        ('{"format": 2}', "Upgrade"),
        ('{"format": 1, "revision": 99}', "Upgrade"),
        ("[]", "damaged"),
        ('{"format": 1, "records": [3]}', "damaged"),
        pytest.param("[" * 100_000, "damaged", id="nested"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "results.json").write_text(text)
    with pytest.raises(ProbeauditError, match=cause):
        Results.read(tmp_path / "results.json")


def test_a_probe_that_does_not_fit_its_answers_is_refused(tmp_path):
    answers = {"states": "a b", "truth": "0 1", "counts": "1 1"}
    key = Record(NEAR._replace(analysis="answers", encoder=None), metrics=answers)
    Results({NEAR: Record(NEAR, metrics={"ranks": "1"}), key.axes: key}).write(tmp_path / "r.json")
    with pytest.raises(ProbeauditError, match="mine safe_vs_near layouts does not fit"):
        Results.read(tmp_path / "r.json")


def test_the_committed_results_open_whole(tmp_path):
    committed = Path(__file__).parents[2] / "reports" / "results.json"
    Results.read(committed).write(tmp_path / "copy.json")
    assert Results.read(tmp_path / "copy.json") == Results.read(committed)


def test_a_probe_is_set_aside_while_its_test_set_has_other_rows():
    def answers(states):
        metrics = {"states": states, "truth": "0 1", "counts": "1 1"}
        return Record(NEAR._replace(analysis="answers", encoder=None), metrics=metrics)

    runs = [[answers("a b"), record(NEAR, 1), record(LAVA, 2)], [answers("a c")]]
    changed = after(*runs)
    assert (changed[NEAR].stale, changed[LAVA].stale) == (True, False)
    assert after(*runs, [answers("a b")])[NEAR].metrics == {"errors": 1}


@pytest.fixture
def results():
    scores = {"balanced_accuracy": 0.75, "auroc": np.float64(0.8), "n": 4, "ranks": "1 2"}
    verdict = {"balanced_accuracy_verdict": "tie", "balanced_accuracy_control": "<b>pixels"}
    records = [
        Record(NEAR, metrics=scores),
        Record(LAVA, "undefined", "one class"),
        Record(NEAR._replace(analysis="verdict"), metrics=verdict | {"versus": {}}),
        Record(Axes("paper", "dataset"), metrics={"n": 9, "status": 3}),
    ]
    return Results({each.axes: each for each in records})


def test_a_frame_has_the_axes_the_status_and_each_scalar_metric(results):
    frame = results.to_frame()
    assert list(frame.columns) == [
        *(*Axes._fields, "status", "reason", "balanced_accuracy", "auroc", "n"),
        *("balanced_accuracy_verdict", "balanced_accuracy_control"),
    ]
    assert frame["status"].tolist() == ["ok", "undefined", "ok", "ok"]
    assert frame["auroc"].dtype == float
    assert frame.query("analysis == 'probe'")["balanced_accuracy"].mean() == 0.75
    assert list(Results().to_frame().columns) == [*Axes._fields, "status", "reason"]


def test_a_notebook_and_a_prompt_show_the_scores_and_names_stay_text(results):
    assert repr(results).startswith("4 records (3 ok, 1 undefined)")
    assert repr(results).split()[-4:] == ["0.750", "0.800", "tie", "(<b>pixels)"]
    assert "<td>0.750</td>" in results._repr_html_()
    assert "<td>tie (&lt;b&gt;pixels)</td>" in results._repr_html_()
    assert repr(Results()) == "0 records"


def test_load_takes_a_file_or_its_folder(results, tmp_path):
    results.write(tmp_path / "results.json")
    assert load(tmp_path) == load(str(tmp_path / "results.json"))
    assert load(tmp_path).records[NEAR].metrics["balanced_accuracy"] == 0.75
    with pytest.raises(ProbeauditError, match=r"cannot read .*absent"):
        load(tmp_path / "absent")
