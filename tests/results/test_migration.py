"""Results that release 0.2.0 stored."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from probeaudit.encoders.catalogue import BUILT_IN, choose
from probeaudit.evaluation import provenance
from probeaudit.results.inputs import STATED, VECTORS, vectors_digest
from probeaudit.results.records import Axes
from probeaudit.results.results import Results, load

FINETUNED = Axes("paper", "probe", "resnet50-a1-finetuned", "safe_vs_near", "layouts")


def after_a_run(results, encoders=None, **inputs):
    latest = provenance.latest_inputs([], encoders or choose([], Path()))
    return results.merged([], latest | inputs, {})


def stale(results):
    return {
        axes for axes, r in results.records.items() if r.stale and "verdict" not in axes.analysis
    }


def test_scores_open_as_they_were_and_verdicts_are_set_aside(released):
    stored, opened = json.loads(released.read_bytes())["records"], load(released).records.values()
    for old, record in zip(stored, opened, strict=True):
        if old["analysis"].endswith("verdict"):
            assert record.reason == "stale: the rule for verdicts changed since this ran"
            assert (record.metrics, record.previous["metrics"]) == ({}, old["metrics"])
        elif old["analysis"] != "encoder":
            assert (record.status, record.metrics) == (old["status"], old["metrics"])
    assert "balanced_accuracy_verdict" not in load(released).to_frame()


def test_a_later_run_keeps_the_scores_current_and_restores_no_verdict(released):
    results = load(released)
    for _ in range(2):
        after_a_run(results).write(released)
        results = load(released)
    assert stale(results) == set()
    assert results.records[FINETUNED].metrics["balanced_accuracy"] == pytest.approx(0.499, abs=5e-4)
    assert all(r.stale for axes, r in results.records.items() if "verdict" in axes.analysis)
    assert results.records[FINETUNED].inputs.items() >= (
        provenance.definition_input(BUILT_IN[FINETUNED.encoder]).items()
    )


def test_a_claim_to_beat_the_controls_is_set_aside_and_other_claims_are_not(released):
    stored = json.loads(released.read_bytes())
    claims = [
        Axes("paper", f"claim: balanced_accuracy {words}", "vit-b16")
        for words in ("above_controls", "beats_controls_by 0.1", "at_least 0.9")
    ]
    stored["records"] += [axes._asdict() | {"status": "ok", "metrics": {}} for axes in claims]
    released.write_text(json.dumps(stored))
    results = after_a_run(load(released), **{STATED.format(axes): "" for axes in claims})
    assert [results.records[axes].stale for axes in claims] == [True, True, False]


def test_old_records_still_go_stale_when_something_has_changed(released, monkeypatch):
    results = load(released)
    resized = replace(BUILT_IN["vit-b16"], size=448)
    assert {axes.encoder for axes in stale(after_a_run(results, [resized]))} == {"vit-b16"}

    described = results.records[Axes("paper", "encoder", "vit-b16")].metrics
    for weights, expected in ((described["weights"], set()), ("another commit", {"vit-b16"})):
        vectors = {
            VECTORS.format("vit-b16", "paper"): vectors_digest(described | {"weights": weights})
        }
        assert {axes.encoder for axes in stale(after_a_run(results, **vectors))} == expected

    monkeypatch.setattr(provenance, "VERSION", 2)
    assert FINETUNED in stale(after_a_run(results))


def test_an_old_row_says_whether_it_has_random_weights(released):
    rows = [r for r in load(released).select("paper", "encoder") if r.metrics]
    assert {r.axes.encoder for r in rows if r.metrics["untrained"]} == {"pixels", "random-resnet50"}


def test_a_real_run_into_the_old_folder_leaves_the_rest_current(released, project):
    project.run("-m", "probe", "-k", "pixels and safe_vs_near and layouts")
    results = Results.read(released)
    assert stale(results) == set()
    probe, balanced = (
        results.records[FINETUNED._replace(analysis=name)].metrics for name in ("probe", "balanced")
    )
    assert (round(probe["balanced_accuracy"], 3), probe["resampled"]) == (0.499, "3 layouts")
    # With no ranks to redo them from, its intervals are kept but no longer shown.
    assert "balanced_accuracy_low" not in balanced
    assert balanced["balanced_accuracy_low_over_states"] < balanced["balanced_accuracy"]
