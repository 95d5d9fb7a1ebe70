"""How much a score owes to its split: fresh draws of episodes, and every choice of layouts."""

import pytest

from probeaudit.encoders.catalogue import POSITION
from probeaudit.evaluation.analyses import baselines
from probeaudit.evaluation.analyses.probes import rbf
from probeaudit.evaluation.analyses.scoring import spread

pytestmark = pytest.mark.variance
revisiting = pytest.mark.axes(where=lambda case: case.scenario.revisits)


@pytest.mark.records("variance")
@pytest.mark.axes(test_set=["episodes"], where=lambda case: case.scenario.holdout)
def test_repeats(measure, embed, study, encoder, comparison, test_set):
    found = measure(embed.spread, rbf, study.task(comparison, "repeats"))
    if not encoder.finetuning:  # such a model is not retrained, and its rows are labelled so
        embed.assert_unseen(found)


def over_choices(study, comparison, spread_of):
    """With the place of the choice that the scenario itself made."""
    task = study.task(comparison, "choices")
    chosen = [part.name for part in task.parts].index(study.fold("layouts").name)
    return spread_of(task) | {"chosen": chosen}


@revisiting
@pytest.mark.records("choices")
def test_every_choice_of_layouts(measure, study_of, roster, embed, scenario, encoder, comparison):
    study = study_of(scenario.revisits)
    there = roster.features(study, encoder)
    there.assert_unseen(measure(over_choices, study, comparison, lambda t: there.spread(rbf, t)))


@revisiting
@pytest.mark.records("choices", encoder=POSITION)
def test_position_on_every_choice_of_layouts(measure, study_of, scenario, comparison):
    study = study_of(scenario.revisits)
    found = measure(over_choices, study, comparison, lambda t: spread(t, baselines.position(t)))
    assert found["leaked_rows"] == 0
