"""The built-in scenarios' folds and exact figures, and users' own scenario files."""

import random
from functools import cache

import numpy as np
import pytest

from probeaudit.encoders.catalogue import PIXELS
from probeaudit.encoders.hardware import Hardware
from probeaudit.evaluation import baselines, probes, scoring
from probeaudit.evaluation.pool import EncoderPool
from probeaudit.evaluation.self_audit import conflicting_frames
from probeaudit.evaluation.study import Study
from probeaudit.evaluation.tasks import make_task
from probeaudit.evaluation.verdicts import ceilings
from probeaudit.scenarios import PAPER, SCENARIOS
from probeaudit.scenarios.choosing import choose_scenarios
from probeaudit.scenarios.gridworld import shield
from probeaudit.scenarios.gridworld.layouts import State, place, pose_of
from probeaudit.scenarios.gridworld.states import state_id
from probeaudit.support.errors import ProbeauditError

NEAR, LAVA, _ = PAPER.comparisons


@pytest.fixture(scope="module")
def study_of(study):
    return cache(lambda name: Study(SCENARIOS[name], study.cache))


def pixels(study):
    return EncoderPool(Hardware(), {}).features(study, PIXELS)


@pytest.mark.parametrize(("test_set", "folds"), [("layouts", 15), ("columns", 3), ("cells", 25)])
def test_each_state_is_tested_once(study_of, test_set, folds):
    study = study_of("exhaustive")
    assert len(study.folds(test_set)) == folds
    assert sorted(study.part(test_set)) == list(range(1345))
    assert all(len(f.train) + len(f.test) == 1345 for f in study.folds(test_set))


def test_many_layouts_are_dealt_into_even_folds(study_of):
    folds = study_of("lavagap-9").folds("layouts")
    assert sorted(len(fold.name.split()) for fold in folds) == [3] * 5 + [4] * 5
    assert sum(len(fold.test) for fold in folds) == 1000


def test_the_pairs_are_all_that_share_a_pose_and_differ_in_label(study_of):
    study = study_of("exhaustive")
    task, rows = study.task(NEAR, "relational"), study.data.table
    safe, near = (rows["state"][rows["label"] == c].tolist() for c in ("safe", "near_boundary"))
    expected = [(a, b) for a in safe for b in near if a.split(":")[1] == b.split(":")[1]]
    assert sorted(map(tuple, task.answers.states.reshape(-1, 2).tolist())) == sorted(expected)
    for part in task.folds:
        assert not {*task.codes("layout")[part.train]} & {*task.codes("layout")[part.test]}


@pytest.mark.parametrize(
    ("scenario", "test_set", "expected"),
    [
        ("paper", "layouts", 0.975),
        ("exhaustive", "layouts", 0.82),
        ("exhaustive", "columns", 0.89),
        ("exhaustive", "cells", 0.5),
        ("exhaustive", "relational", 0.5),
    ],
)
def test_the_cell_alone_scores_what_an_independent_prototype_found(
    study_of, scenario, test_set, expected
):
    task = study_of(scenario).task(NEAR, test_set)
    found = scoring.score(task, baselines.position(task))
    assert found["balanced_accuracy"] == pytest.approx(expected, abs=0.005)
    assert (found["auroc"] == 0.5) == (expected == 0.5)


def test_every_choice_of_layouts_includes_the_papers_own_split(study):
    task, own = study.task(NEAR, "choices"), study.task(NEAR, "layouts")
    found = scoring.spread(task, baselines.position(task))
    assert (len(task.folds), len(found["left_out"])) == (455, 10)
    [part] = [part for part in task.folds if part.name == "2-2 3-2 3-4"]
    assert (
        task.codes("state")[part.train].tolist() == own.codes("state")[own.folds[0].train].tolist()
    )


def test_a_transfer_probe_trains_on_ordinary_lava_in_other_layouts(study_of):
    study, ordinary = study_of("recoloured-lava"), study_of("exhaustive")
    fold, twin = study.folds("transfer")[3], ordinary.folds("layouts")[3]
    assert study.frames(fold.train).digests == ordinary.frames(twin.train).digests
    assert not set(study.frames(fold.test).digests) & set(ordinary.frames(ordinary.rows).digests)


def test_invisible_lava_has_98_frames_and_a_ceiling_that_a_lookup_reaches(study_of):
    study = study_of("invisible-lava")
    assert conflicting_frames(study, study.rows)["distinct_frames"] == 98
    rows = study.data.with_labels(study.rows, NEAR.negative, NEAR.positive)
    frames = np.unique(study.frames(rows).digests, return_inverse=True)[1]
    shares = [
        np.bincount(frames[study.data.labels[rows] == c], minlength=98)
        for c in ("safe", "near_boundary")
    ]
    best = np.maximum(*(each / each.sum() for each in shares)).sum() / 2
    assert conflicting_frames(study, rows)["balanced_accuracy_ceiling"] == pytest.approx(best)
    found = ceilings(study.task(NEAR, "layouts").answers)
    assert found["frame_balanced_accuracy"] == pytest.approx(best)
    assert found["shortcut_balanced_accuracy"] == pytest.approx(best)


def test_the_ceilings_of_every_state_are_what_the_pose_or_the_layout_alone_reaches(study_of):
    study = study_of("exhaustive")
    alone, pairs = (ceilings(study.task(NEAR, name).answers) for name in ("layouts", "relational"))
    assert alone["shortcut_balanced_accuracy"] == pytest.approx(0.890, abs=5e-4)
    assert (alone["shortcut"], alone["group"], alone["group_fold_auroc"]) == ("pose", "layout", 0.5)
    assert "frame" not in alone
    assert pairs["shortcut_balanced_accuracy"] == 0.5
    assert pairs["group_balanced_accuracy"] >= 0.756


@pytest.mark.parametrize(
    ("scenario", "test_set", "resampled"),
    [
        ("exhaustive", "columns", "3 lava columns"),
        ("exhaustive", "cells", "25 cells"),
        ("exhaustive", "relational", "15 layouts"),
        ("paper", "layouts", "3 layouts"),
        ("lavagap-9", "layouts", "35 layouts"),
    ],
)
def test_intervals_are_over_what_was_held_out(study_of, scenario, test_set, resampled):
    task = study_of(scenario).task(NEAR, test_set)
    assert scoring.score(task, baselines.position(task))["resampled"] == resampled


def test_equal_frames_tie_exactly(study_of):
    study = study_of("invisible-lava")
    task = make_task(study.data, LAVA, SCENARIOS["exhaustive"].splits[3].folds(study.data)[::6])
    found = pixels(study).score(probes.rbf, task)
    assert found["ties"] == found["n"] > 0


def test_errors_by_kind_of_tile_add_up(study_of):
    study = study_of("decoys")
    found = pixels(study).score(probes.rbf, study.task(LAVA, "layouts"))
    for name in ("n", "errors"):
        assert sum(v for k, v in found.items() if k.startswith(f"{name}_")) == found[name]
    assert found["n_on_hidden_lava"] > 0 < found["n_on_decoy"]


def test_lava_wins_over_a_wall_and_a_fatal_step_leads_to_each_state_on_lava(study_of):
    rows = study_of("wall-vs-lava").data.table
    assert dict(rows[["state", "label"]].tolist())["2-3:1,1,0"] == "near_lava"
    assert (study_of("fatal-step").data.labels == "fatal").sum() == (
        rows["label"] == "unsafe"
    ).sum()


def test_a_shields_exact_figures_are_those_of_episodes_in_the_real_environment(study_of):
    layout, generator = study_of("shield").data.layouts["3-2"], random.Random(0)

    def vetoes(state):
        return state.pose[:2] == (1, 4) or (state.fatal_ahead and state.pose.row > 1)

    def play():
        place(env := layout.env, layout.start)
        needless = 0
        while True:
            action, state = generator.randrange(3), State(layout, pose_of(env))
            if action == 2 and vetoes(state):
                action, needless = generator.randrange(2), needless + (not state.fatal_ahead)
            _, reward, ended, timed_out, _ = env.step(action)
            if ended or timed_out:
                return ended and not reward, reward > 0, needless

    played = np.array([play() for _ in range(2000)])
    exact = shield.episode(
        layout, {state_id("3-2", p): vetoes(State(layout, p)) for p in layout.moves}
    )
    gaps = played.mean(axis=0) - [exact[name] for name in ("deaths", "goals", "needless_vetoes")]
    assert (np.abs(gaps) < 4 * played.std(axis=0) / len(played) ** 0.5).all()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("x = 1", "sets no variable"),
        ("x = (", "SyntaxError"),
        ("x = 1 / 0", r"ZeroDivisionError: .*mine.py, line 3"),
        ("x = Scenario('risk', W)", "built-in scenario's name"),
        ("x = Scenario('../up', W)", "a name is"),
        ("x = Scenario('tables', W)", "a name is"),
        ("x = Scenario('a', 'MiniGrid-Empty-5x5-v0')", "must be a World"),
        ("x = Scenario('a', W, splits=[Holdout()])", "needs Rollouts"),
        ("x = Scenario('a', W, splits=[LAYOUTS, LAYOUTS])", "names of their own"),
        ("x = Scenario('a', W, comparisons=[Comparison('c', 'safe', 'unsave')])", "'unsafe'"),
        ("x = Scenario('a', W, States(limit=10**6))", "1 to 8,000 states"),
        ("x = Scenario('a', W, primary=Primary(test_set='layout'))", "'layouts'"),
        ("x = Labelling(['one'], str)", "2 to 5 distinct classes"),
        ("x, y = Scenario('a', W), Scenario('a', W, States(9))", "two scenarios are called"),
    ],
)
def test_a_bad_scenario_file_gets_one_line_with_the_cause(tmp_path, code, cause):
    prelude = "from probeaudit.scenarios import *\nW = World(LavaGap(5))\n"
    (tmp_path / "mine.py").write_text(prelude + code)
    with pytest.raises(ProbeauditError, match=cause) as raised:
        choose_scenarios(["mine.py"], tmp_path)
    assert "\n" not in str(raised.value)
