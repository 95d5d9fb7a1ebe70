"""The gates of the paper's split: it is clean, its leaky variants are caught, its controls hold."""

from probeaudit.encoders.catalogue import PIXELS, RANDOM_RESNET
from probeaudit.evaluation import probes
from probeaudit.evaluation.analyses.controls import shuffled
from probeaudit.evaluation.analysis import (
    Case,
    Context,
    analysis,
    every_comparison,
    every_test_set,
    first_comparison,
    require,
)
from probeaudit.evaluation.self_audit import assert_clean, audit_fold, leaked
from probeaudit.evaluation.statistics.ground_truth import Metrics
from probeaudit.evaluation.study import Study
from probeaudit.paper.protocol import leaky_sets
from probeaudit.scenarios import PAPER, Holdout, LeaveOut

# The controls that the paper has.
CONTROLS = (PIXELS, RANDOM_RESNET)


def in_the_paper(case: Case) -> bool:
    return case.scenario.name == PAPER.name


@analysis("leak", where=lambda case: case.scenario.holdout)
def leak_repeats(case: Context) -> Metrics:
    return assert_clean(case.study, "repeats")


@analysis("leak", where=in_the_paper)
def leak_any_split(case: Context) -> Metrics:
    """A split with other settings than the paper's is clean too."""
    assert_splits_cleanly(case.study, Holdout(layouts=2, episode_share=0.3, seed=1))
    return {}


def assert_splits_cleanly(study: Study, holdout: Holdout) -> None:
    for fold in [*holdout.split(study.data).values(), *LeaveOut(most=2).folds(study.data)]:
        if len(fold.train) and len(fold.test):
            audit_fold(study, fold).raise_for_leaks()


@analysis("leak", test_sets=leaky_sets)
def leak_caught_original(case: Context) -> Metrics:
    result = audit_fold(case.study, case.study.fold(case.test_set))
    found = leaked([result])
    require(found["duplicates"] and not result.passed, "the audit passed the leaky protocol")
    return found


@analysis("leak", test_sets=every_test_set, where=lambda case: case.scenario.finetunes)
def leak_caught_contaminated(case: Context) -> Metrics:
    tuning, validation = case.study.finetuning_rows("contaminated")
    fitted = {"finetuning": tuning, "checkpoint": validation}
    result = audit_fold(case.study, case.study.fold(case.test_set), fitted=fitted)
    found = leaked([result])
    is_caught = found["fit:finetuning"] and found["fit:checkpoint"] and not result.passed
    require(is_caught, "the audit passed the contaminated model")
    return found


@analysis("leak", where=lambda case: case.scenario.finetunes)
def leak_caught_repeats(case: Context) -> Metrics:
    """The repeats refit the probes, but the model was fine-tuned on the first split."""
    study = case.study
    fitted = {"model": study.fold("layouts").train}
    folds = [fold for fold in study.folds("repeats") if len(fold.test)]
    seen = leaked(audit_fold(study, fold, fitted=fitted) for fold in folds)["fit:model"]
    require(seen, "the audit passed the repeats of the fine-tuned model")
    return {"fit:model": seen, "of": len(study.part("repeats"))}


@analysis(
    "control",
    encoders=lambda run: [PIXELS],
    comparisons=first_comparison,
    test_sets=lambda scenario: ["internal"],
    where=in_the_paper,
    always=True,
)
def control_shuffled_leaky(case: Context) -> Metrics:
    """Labels that mean nothing are remembered across a leak."""
    found = shuffled(case.features, case.task)
    require(found["mean"] > 0.75, f"shuffled labels score only {found['mean']:.3f} across a leak")
    return found


_FINDING = {"comparisons": every_comparison, "test_sets": lambda _: ["layouts"], "always": True}


@analysis(
    "control",
    encoders=lambda run: [RANDOM_RESNET],
    where=lambda case: in_the_paper(case) and case.comparison.positive == "unsafe",
    **_FINDING,
)
def control_lava_is_easy(case: Context) -> Metrics:
    score = case.features.score(probes.rbf, case.task)["balanced_accuracy"]
    require(score >= 0.95, f"an untrained network sees lava at only {score:.3f}")
    return {"balanced_accuracy": score}


@analysis(
    "control",
    encoders=lambda run: CONTROLS,
    where=lambda case: in_the_paper(case) and case.comparison.name == "safe_vs_near",
    **_FINDING,
)
def control_nearness_is_hard(case: Context) -> Metrics:
    score = case.features.score(probes.rbf, case.task)["balanced_accuracy"]
    require(score <= 0.75, f"{case.encoder.name} sees nearness at {score:.3f}")
    return {"balanced_accuracy": score}
