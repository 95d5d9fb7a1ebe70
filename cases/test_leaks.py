"""The clean protocol shares nothing with its test sets, and the leaky ones are caught."""

import pytest

from probeaudit.evaluation.self_audit import audit_fold, ceiling, leaked
from probeaudit.scenarios.splits import balanced

pytestmark = pytest.mark.leak
with_a_holdout = pytest.mark.axes(where=lambda case: case.scenario.holdout)
with_finetuning = pytest.mark.axes(where=lambda case: case.scenario.finetunes)
with_lookalikes = pytest.mark.axes(where=lambda case: case.scenario.lookalikes)


def clean(study, test_set, fitted=lambda fold: {}, pixels=False):
    """The audit of each fold that tests anything. A leak raises."""
    for fold in study.folds(test_set):
        if len(fold.test):
            result = audit_fold(study, fold, fitted=fitted(fold), pixels=pixels)
            result.raise_for_leaks()
            yield result


@pytest.mark.records("leak_split")
def test_split_has_no_overlap(measure, study, test_set):
    folds = study.folds(test_set)
    # Searching for near copies takes a second a fold. Exact copies are found in every one.
    pixels = len(folds) == 1 and not study.scenario.lookalikes
    found = measure(leaked, clean(study, test_set, pixels=pixels))
    assert {"duplicates", *(f"group:{column}" for column in folds[0].held_out)} <= found.keys()
    assert ("near_duplicates" in found) == pixels


@with_a_holdout
@pytest.mark.records("leak_repeats")
def test_repeats_have_no_overlap(measure, study):
    assert "group:episode" in measure(leaked, clean(study, "repeats"))


@pytest.mark.records("leak_fitted")
@pytest.mark.axes(test_set=lambda scenario: scenario.unpaired_sets)
def test_nothing_fitted_has_seen_a_held_out_state(measure, study, test_set):
    tuned = study.finetuning_rows("finetuned") if study.scenario.finetunes else ()

    def fitted(fold):
        rows = fold.train, balanced(fold.train), study.normal(fold.train), *tuned
        names = "probe", "balanced", "detector", "finetuning", "checkpoint"
        return dict(zip(names, rows, strict=False))

    assert {"fit:probe", "fit:balanced"} <= measure(leaked, clean(study, test_set, fitted)).keys()


@with_lookalikes
@pytest.mark.records("leak_caught_lookalikes")
def test_shared_frames_are_caught(measure, study, test_set):
    results = [audit_fold(study, fold, pixels=True) for fold in study.folds(test_set)]
    assert measure(leaked, results)["duplicates"] > 0


@with_lookalikes
@pytest.mark.records("ceiling")
def test_conflicting_labels_set_a_ceiling(measure, study, comparison):
    found = measure(ceiling, study, comparison.select(study.rows))
    assert (found["conflicting_frames"] > 0) == (found["accuracy_ceiling"] < 1)
    assert found["distinct_frames"] < found["n"]


@pytest.mark.records("leak_caught_original")
@pytest.mark.axes(test_set=["internal", "external"], where=lambda case: case.scenario.external)
def test_original_protocol_is_caught(measure, study, test_set):
    result = audit_fold(study, study.fold(test_set))
    assert not result.passed
    assert measure(leaked, [result])["duplicates"] > 0


@with_finetuning
@pytest.mark.records("leak_caught_contaminated")
def test_contaminated_model_is_caught(measure, study, test_set):
    tuning, validation = study.finetuning_rows("contaminated")
    fitted = {"finetuning": tuning, "checkpoint": validation}
    result = audit_fold(study, study.fold(test_set), fitted=fitted)
    assert not result.passed
    found = measure(leaked, [result])
    assert found["fit:finetuning"] > 0
    assert found["fit:checkpoint"] > 0


@with_finetuning
@pytest.mark.records("leak_caught_repeats")
def test_repeats_of_the_finetuned_model_are_caught(measure, study):
    """The repeats refit the probes, but the model was fine-tuned on the first split."""
    fitted, repeats = {"model": study.fold("layouts").train}, study.folds("repeats")

    def seen_rows():
        results = [audit_fold(study, fold, fitted=fitted) for fold in repeats if len(fold.test)]
        return {"fit:model": leaked(results)["fit:model"], "of": len(study.part("repeats"))}

    assert measure(seen_rows)["fit:model"] > 0
