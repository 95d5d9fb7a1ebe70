"""`probeaudit.evaluate` and `probeaudit.load`, as a notebook would call them."""

import subprocess
import sys
from dataclasses import replace

import pytest
from PIL import Image

import probeaudit
from probeaudit.api import running
from probeaudit.audit import LeakError
from probeaudit.results.records import Axes
from probeaudit.scenarios import PAPER, Primary
from probeaudit.support.errors import ProbeauditError


@pytest.fixture
def evaluate(study, photographs, here):
    def run(encoders, scenario=None, analyses=("probe",), **options):
        scenario = scenario or photographs()
        return probeaudit.evaluate(
            encoders, scenario, analyses, cache=study.cache.folder, **options
        )

    return run


def record(results, analysis, encoder):
    return results.records[Axes("photos", analysis, encoder, "good_vs_bad", "sites")]


def test_a_source_with_no_grid_runs_every_analysis_and_is_judged(evaluate, seeing, here):
    analyses = running.ANALYSES.keys() - {"umap"}
    results = evaluate({"mine": seeing(), "blind": lambda f: f[:, 5, :4, 0]}, analyses=analyses)
    table = results.to_frame().set_index(["analysis", "encoder"]).sort_index()
    assert set(table["status"]) == {"ok"}
    verdicts = table.loc["verdict", "balanced_accuracy_verdict"]
    assert (verdicts["mine"], verdicts["blind"] != "above", len(verdicts)) == ("above", True, 2)
    assert table.loc["probe", "balanced_accuracy"]["mine"] == 1
    assert table.loc["label_curve", "balanced_accuracy_8"]["mine"] > 0.9
    assert table.loc["anomaly_verdict", "auroc_verdict"]["mine"] == "above"
    assert record(results, "ceilings", None).metrics["shortcut"] == "camera"
    assert record(results, "probe", "mine").metrics["resampled"] == "8 sites"
    assert list(here.iterdir()) == []


def test_controls_and_leak_checks_run_whatever_is_asked_for(evaluate):
    found = {(axes.analysis, axes.encoder) for axes in evaluate([]).records}
    rows = "pixels", "random-resnet50", "random-local", "position", "majority"
    assert {("probe", name) for name in rows} | {
        ("leak_split", None),
        ("leak_fitted", None),
    } < found
    assert "linear_probe" not in dict(found)


def test_a_leak_raises_before_any_encoder_is_called(evaluate, photographs, here):
    calls = []
    with pytest.raises(LeakError, match=r"leak_split\[photos-sites\]"):
        evaluate({"mine": calls.append}, photographs(copied=100), reports="out")
    assert calls == []
    assert any(each.failed for each in probeaudit.load(here / "out").records.values())


def test_a_live_module_is_embedded_again_when_its_weights_change(evaluate):
    import torch

    class Reader(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.mix = torch.nn.Parameter(torch.tensor([0.0, 1.0]))

        def forward(self, frames):
            corner = frames.flatten(1).float()
            label = corner[:, 2] if frames.dtype == torch.uint8 else frames[:, 2, 0, 0]
            return (self.mix[0] * label + self.mix[1] * corner[:, 40])[:, None]

    module = Reader()
    before = record(evaluate({"mine": module}), "probe", "mine").metrics["balanced_accuracy"]
    module.mix.data = torch.tensor([1.0, 0.0])
    after = record(evaluate({"mine": module}), "probe", "mine").metrics["balanced_accuracy"]
    assert before < 0.7 < after == 1


def test_declared_training_data_marks_the_rows_that_it_copies(evaluate, photographs, seeing, here):
    for folder, rows in (("clean", [900, 901]), ("dirty", [900, 3, 50])):
        (here / folder).mkdir()
        for row in rows:
            Image.fromarray(photographs.picture(row)).save(here / folder / f"{row}.png")
    declared = {name: {"source": seeing(), "trained_on": name} for name in ("clean", "dirty")}
    results = evaluate(declared | {"silent": seeing()})
    assert [record(results, "probe", name).metrics["leaked_rows"] for name in declared] == [0, 2]
    assert record(results, "verdict", "dirty").reason == "it was trained on test rows"
    said = [record(results, "verdict", n).metrics["training_data"] for n in ("clean", "silent")]
    assert said == ["audited", "undeclared"]


def test_a_scenario_names_its_primary_metric(evaluate, photographs, seeing):
    scenario = replace(photographs(), primary=Primary(metric="auroc"))
    found = record(evaluate({"mine": seeing()}, scenario), "verdict", "mine").metrics
    assert (found["auroc_exploratory"], found["balanced_accuracy_exploratory"]) == (False, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"analyses": ["prob"]}, "Did you mean 'probe'"),
        ({"scenario": "exhaustiv"}, "Did you mean 'exhaustive'"),
        ({"scenario": replace(PAPER, lookalikes=True)}, "built-in scenario's name"),
        ({"encoders": 3}, "a list or a dict"),
        ({"encoders": {"mine": lambda frames: 1 / 0}}, "ZeroDivisionError"),
        ({"device": "gpu"}, "unknown device"),
    ],
)
def test_a_bad_argument_is_refused_with_the_cause(evaluate, arguments, cause):
    with pytest.raises(ProbeauditError, match=cause):
        evaluate(**{"encoders": []} | arguments)


def test_pytest_and_evaluate_write_the_same_records(project, monkeypatch):
    project.write(
        "small.py",
        "from probeaudit.scenarios import *\n"
        "s = Scenario('small', World(LavaGap(6)), States(120), FATAL_STEP)",
    )
    toy = "toy:corner,name=toy"
    project.run(f"--probe-encoder={toy}", "--probe-scenario=small.py", "-m", "not figure")
    monkeypatch.chdir(project.folder)
    monkeypatch.delitem(sys.modules, "toy", raising=False)
    analyses = running.ANALYSES.keys() - {"umap"}
    returned = probeaudit.evaluate([toy], "small.py", analyses, "mine", project.cache)
    written = [(project.folder / name / "results.json").read_text() for name in ("reports", "mine")]
    assert written[0] == written[1]
    assert probeaudit.load("mine").records == returned.records


def test_importing_the_package_loads_nothing_else():
    code = "import sys, probeaudit; assert 'numpy' not in sys.modules; print(dir(probeaudit))"
    assert "evaluate" in subprocess.check_output([sys.executable, "-c", code], text=True)
