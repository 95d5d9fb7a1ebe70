"""What must hold for any seed, grid size and split size, not only for the paper's."""

from dataclasses import replace

import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from probeaudit.evaluation.analyses.leaks import assert_one_frame_a_state, assert_one_label_a_state
from probeaudit.evaluation.study import Study
from probeaudit.paper import published
from probeaudit.paper.gates import assert_splits_cleanly
from probeaudit.scenarios import PAPER, Holdout, LavaGap, Rollouts, World

pytestmark = pytest.mark.leak

# A failing example is not shrunk: each try renders a world, so that would take minutes.
seeded = settings(
    max_examples=8, derandomize=True, database=None, deadline=None, phases=[Phase.generate]
)
seeds = st.integers(0, 2**32 - 1)
worlds = st.integers(5, 9).map(lambda size: World(LavaGap(size)))
rollouts = st.builds(
    Rollouts, st.lists(seeds, min_size=2, max_size=3, unique=True).map(tuple), st.integers(150, 400)
)
holdouts = st.builds(Holdout, st.integers(1, 2), st.floats(0.1, 0.5), seeds)


def on_variations(study, check):
    """Try `check(study, holdout)` on other grids and rollouts, if the study is the paper's."""

    @seeded
    @given(worlds, rollouts, holdouts)
    def varied(world, sampling, holdout):
        scenario = replace(PAPER, world=world, sampling=sampling, external=None)
        check(Study(scenario, study.cache), holdout)

    if study.scenario == PAPER:
        varied()


@pytest.mark.analysis("leak_labels_partition_states")
def test_labels_partition_the_states(measure, engine, case):
    measure()
    on_variations(engine.study(case.scenario), lambda study, _: assert_one_label_a_state(study))


@pytest.mark.analysis("leak_states_are_images")
def test_states_and_images_deduplicate_alike(measure, engine, case):
    measure()
    study = engine.study(case.scenario)
    if case.scenario == PAPER:
        images = set(study.frames(study.rows).digests)
        assert len(images) == published.paper()["dataset"]["unique_images"]
    on_variations(study, lambda study, _: assert_one_frame_a_state(study))


@pytest.mark.analysis("leak_any_split")
def test_nothing_is_on_both_sides_of_any_split(measure, engine, case):
    def splits_cleanly(study, holdout):
        assume(len(set(study.data.groups["layout"])) > holdout.layouts)
        assert_splits_cleanly(study, holdout)

    measure()
    on_variations(engine.study(case.scenario), splits_cleanly)
