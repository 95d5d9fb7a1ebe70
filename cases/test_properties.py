"""What must hold for any seed, grid size and split size, not only for the paper's."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, assume, example, given, settings
from hypothesis import strategies as st

from probeaudit.evaluation.self_audit import audit_fold
from probeaudit.evaluation.study import Study
from probeaudit.paper import published
from probeaudit.scenarios import PAPER, Holdout, LavaGap, LeaveOut, Rollouts, World

pytestmark = pytest.mark.leak

# A failing example is not shrunk: each try renders a world, so that would take minutes.
phases = Phase.explicit, Phase.generate
seeded = settings(max_examples=8, derandomize=True, database=None, deadline=None, phases=phases)
seeds = st.integers(0, 2**32 - 1)
worlds = st.integers(5, 9).map(lambda size: World(LavaGap(size)))
rollouts = st.builds(
    Rollouts, st.lists(seeds, min_size=2, max_size=3, unique=True).map(tuple), st.integers(150, 400)
)
variations = st.fixed_dictionaries({"world": worlds, "sampling": rollouts})
holdouts = st.builds(Holdout, st.integers(1, 2), st.floats(0.1, 0.5), seeds)


def varied(study, changes):
    """The paper's study on another grid and other rollouts. Any other scenario's, as it is."""
    if not changes or study.scenario != PAPER:
        return study
    return Study(replace(PAPER, **changes), study.cache)


@pytest.mark.records("leak_labels_partition_states")
@seeded
@given(changes=variations)
@example(changes={})
def test_labels_partition_the_states(study_of, scenario, changes):
    study = varied(study_of(scenario), changes)
    by_class = [set(study.rows["state"][study.rows["label"] == label]) for label in study.classes]
    states = set(study.rows["state"])
    assert set().union(*by_class) == states, "a state has no class"
    assert sum(map(len, by_class)) == len(states), "a state has two classes"


@pytest.mark.records("leak_states_are_images")
@pytest.mark.axes(where=lambda case: not case.scenario.lookalikes)
@seeded
@given(changes=variations)
@example(changes={})
def test_states_and_images_deduplicate_alike(study_of, scenario, changes):
    study = varied(study_of(scenario), changes)
    first_of_state = np.unique(study.rows["state"], return_index=True)[1]
    first_of_image = np.unique(study.frames(study.rows).digests, return_index=True)[1]
    assert set(first_of_state) == set(first_of_image), "two states share a frame"
    if study.scenario == PAPER:
        assert len(first_of_image) == published.paper()["dataset"]["unique_images"]


@pytest.mark.records("leak_any_split")
@pytest.mark.axes(where=lambda case: case.scenario == PAPER)
@seeded
@given(changes=variations, holdout=holdouts)
def test_nothing_is_on_both_sides_of_any_split(study_of, scenario, changes, holdout):
    study = varied(study_of(scenario), changes)
    assume(len(set(study.rows["layout"])) > holdout.layouts)
    for fold in [*holdout.split(study.rows).values(), *LeaveOut(most=2).folds(study.rows, "")]:
        if len(fold.train) and len(fold.test):
            audit_fold(study, fold).raise_for_leaks()
