"""The analyses of the paper's split: its repeats, its leaky first protocol, and fine-tuning."""

from collections.abc import Callable

import numpy as np

from probeaudit.encoders.catalogue import POSITION
from probeaudit.encoders.finetuning import FinetunedModel
from probeaudit.evaluation import baselines, probes
from probeaudit.evaluation.analysis import Context, analysis, every_comparison, single_encoders
from probeaudit.evaluation.scoring import spread, without_ranks
from probeaudit.evaluation.statistics.ground_truth import Metrics
from probeaudit.evaluation.study import Study
from probeaudit.evaluation.tasks import Task
from probeaudit.scenarios import Scenario
from probeaudit.scenarios.holdout import LEAKY_SETS


def leaky_sets(scenario: Scenario) -> tuple[str, ...]:
    return LEAKY_SETS if scenario.external else ()


@analysis("original", test_sets=leaky_sets)
def overlap(case: Context) -> Metrics:
    """Return the share of test rows whose state is in training, and in the whole main set."""
    fold, states = case.study.fold(case.test_set), case.study.data.codes("state")
    return {
        "n": len(fold.test),
        "overlap_with_training": np.isin(states[fold.test], states[fold.train]).mean(),
        "overlap_with_main_set": np.isin(states[fold.test], states[case.study.rows]).mean(),
    }


@analysis(
    "original",
    encoders=single_encoders,
    comparisons=every_comparison,
    test_sets=leaky_sets,
    # Under this protocol, the fine-tuned row is the contaminated model.
    where=lambda case: case.encoder.finetuning != "finetuned",
)
def original(case: Context) -> Metrics:
    return without_ranks(case.features.score(probes.rbf, case.task))


@analysis(
    "variance",
    encoders=single_encoders,
    comparisons=every_comparison,
    test_sets=lambda scenario: ["episodes"] if scenario.holdout else [],
)
def variance(case: Context) -> Metrics:
    """Return the spread over fresh draws of the withheld episodes."""
    task = case.study.task(case.comparison, "repeats")
    # A fine-tuned model is not retrained for a repeat, and its rows are labelled contaminated.
    case.features.assert_held_out(task, finetuning=False)
    return case.features.spread(probes.rbf, task)


_REVISITING = {"comparisons": every_comparison, "where": lambda case: case.scenario.revisits}


@analysis("variance", encoders=single_encoders, **_REVISITING)
def choices(case: Context) -> Metrics:
    """Return the spread over every choice of the withheld layouts."""
    assert case.scenario.revisits
    features = case.engine.features(case.scenario.revisits, case.encoder)
    features.assert_held_out(features.study.task(case.comparison, "choices"))
    return _over_choices(case, features.study, lambda task: features.spread(probes.rbf, task))


@analysis("variance", recorded_as={"analysis": "choices", "encoder": POSITION}, **_REVISITING)
def position_choices(case: Context) -> Metrics:
    assert case.scenario.revisits
    study = case.engine.study(case.scenario.revisits)
    return _over_choices(case, study, lambda task: spread(task, baselines.position(task)))


def _over_choices(case: Context, study: Study, spread_of: Callable[[Task], Metrics]) -> Metrics:
    """`chosen` is the place of the choice that the scenario itself made."""
    task = study.task(case.comparison, "choices")
    chosen = [fold.name for fold in task.folds].index(study.fold("layouts").name)
    return spread_of(task) | {"chosen": chosen}


@analysis("finetune", encoders=lambda run: [each for each in run if each.finetuning])
def training(case: Context) -> Metrics:
    """Return how a fine-tuning run went. A slow or a poor one is reported, not retuned."""
    model = case.features.embedder.model
    assert isinstance(model, FinetunedModel)
    return model.training()
