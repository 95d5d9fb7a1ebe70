import random
from collections import Counter
from dataclasses import replace
from itertools import permutations, product

import gymnasium
import numpy as np
import pytest
from minigrid.core.grid import Grid
from minigrid.core.world_object import Lava
from minigrid.envs import LavaGapEnv
from minigrid.wrappers import NoDeath

from probeaudit.evaluation.study import Study
from probeaudit.scenarios import (
    DANGER,
    PAPER,
    Labelling,
    LavaGap,
    Rollouts,
    Scenario,
    States,
    World,
)
from probeaudit.scenarios.frames import Frames, pack
from probeaudit.scenarios.gridworld import rendering
from probeaudit.scenarios.gridworld.appearance import LOOKS
from probeaudit.scenarios.gridworld.layouts import place
from probeaudit.scenarios.gridworld.states import Pose
from probeaudit.scenarios.holdout import class_codes
from probeaudit.scenarios.source import in_order
from probeaudit.support.cache import Cache
from probeaudit.support.errors import ProbeauditError

WORLDS = [World(LavaGap(size)) for size in (5, 7)]
WORLDS += [World(f"MiniGrid-{name}-v0") for name in ("LavaCrossingS9N2", "DistShift1", "FourRooms")]


@pytest.fixture(scope="module")
def everything():
    return States().collect(PAPER.world, DANGER)


def tile(frame, column, row):
    return frame[32 * row : 32 * row + 32, 32 * column : 32 * column + 32]


@pytest.mark.parametrize("world", WORLDS, ids=lambda world: world.name)
def test_rows_and_frames_are_those_of_the_registered_environment(world):
    rows, layouts = Rollouts((4,), 150).collect(world, DANGER)
    env, policy = gymnasium.make(world.name, render_mode="rgb_array"), random.Random(4)
    env.reset(seed=4)
    for row, frame in zip(rows, rendering.render(layouts, rows["view"]), strict=True):
        _, *outcome, _ = env.step(policy.choice([0, 1, 2]))
        assert [row["reward"], row["terminated"], row["truncated"]] == outcome
        assert (row["column"], row["row"]) == tuple(env.unwrapped.agent_pos)
        [unpacked] = Frames(np.array([row["view"]]), lambda names, frame=frame: [pack(frame)])
        np.testing.assert_array_equal(unpacked, env.render())
        if row["terminated"] or row["truncated"]:
            env.reset()


@pytest.mark.parametrize(
    "settings",
    [{"tile_size": 12}, {"highlight": False}, {"agent_pov": True}, {"agent_view_size": 3}],
    ids=str,
)
def test_a_world_is_drawn_with_its_own_settings(tmp_path, settings):
    world = World(lambda: LavaGapEnv(6, **settings))
    data = Scenario("own", world, Rollouts((4,), 5)).source.load(Cache(tmp_path))
    env, policy = LavaGapEnv(6, render_mode="rgb_array", **settings), random.Random(4)
    env.reset(seed=4)
    env.step(policy.choice([0, 1, 2]))
    np.testing.assert_array_equal(data.images[0], env.render())
    side = 7 if "agent_pov" in settings else 6
    assert (data.atlas()["width"], data.atlas()["height"]) == (side, side)


def test_a_users_rule_is_known_by_what_it_returns(study):
    def within(reach):
        return Labelling(
            ["far", "near"], lambda s: "near" if s.distance("lava") <= reach else "far"
        )

    def inputs(labelling):
        return Study(Scenario("own", World(LavaGap(5)), labelling=labelling), study.cache).inputs

    reworded = Labelling(["far", "near"], lambda s: "far" if s.distance("lava") > 1 else "near")
    assert inputs(within(1)) != inputs(within(0))  # one text, two closures
    assert inputs(within(1)) == inputs(reworded)


def test_steps_are_shared_out_with_the_remainder_first():
    assert Rollouts((1, 2, 3), 5000).shares() == {1: 1667, 2: 1667, 3: 1666}


def test_layouts_are_ordered_by_their_numbers():
    assert in_order(["10-1", "2-10", "2-9", "2-9"]) == ["2-9", "2-10", "10-1"]


def test_the_rollouts_visit_a_part_of_the_reachable_states_and_label_them_alike(study, everything):
    reachable = dict(everything.rows[["state", "label"]].tolist())
    assert Counter(reachable.values()) == {"safe": 168, "near_boundary": 1041, "unsafe": 136}
    assert all(reachable[row["state"]] == row["label"] for row in study.data.table)


def test_a_sample_is_seeded_and_does_not_depend_on_the_labelling():
    by_column = Labelling(("left", "right"), lambda s: "right" if s.pose.column > 3 else "left")
    one, other = (States(200).collect(PAPER.world, each).rows for each in (DANGER, by_column))
    assert one["state"].tolist() == other["state"].tolist()
    assert len(set(one["state"])) == 200
    assert set(States(200, seed=1).collect(PAPER.world, DANGER).rows["state"]) != set(one["state"])


def test_a_risk_is_the_share_of_all_action_sequences_that_end_in_lava(everything):
    layout = everything.layouts["3-2"]

    def dies(pose, actions):
        place(layout.env, pose)
        return any(layout.env.step(action)[2] for action in actions)  # the goal is out of reach

    for pose in (Pose(2, 1, 0), Pose(2, 2, 0), Pose(1, 3, 3)):
        expected = np.mean([dies(pose, actions) for actions in product(range(3), repeat=5)])
        assert layout.risks(5)[pose] == pytest.approx(expected)


def test_tiles_that_others_have_drawn_do_not_show_in_our_frames(monkeypatch, everything):
    [clean] = rendering.render(everything.layouts, ["2-3:1,1,0"])
    monkeypatch.setattr(Grid, "tile_cache", {})
    everything.layouts["2-3"].env.get_frame()
    poisoned = {key: np.zeros_like(tile) for key, tile in Grid.tile_cache.items()}
    monkeypatch.setattr(rendering, "_TILES", {})
    monkeypatch.setattr(Grid, "tile_cache", poisoned)
    [again] = rendering.render(everything.layouts, ["2-3:1,1,0"])
    np.testing.assert_array_equal(again, clean)
    assert Grid.tile_cache is poisoned


def test_looks_give_the_same_frames_in_any_order(monkeypatch, everything):
    seen = set()
    for order in permutations(["", "recoloured/", "decoys/"]):
        monkeypatch.setattr(rendering, "_TILES", {})
        frames = rendering.render(everything.layouts, [f"{look}2-3:2,2,0" for look in order])
        seen |= {(look, frame.tobytes()) for look, frame in zip(order, frames, strict=True)}
    assert len(seen) == len({frame for _, frame in seen}) == 3


def test_recoloured_lava_keeps_its_waves_on_the_floors_colour(everything):
    views = [f"{look}4-3:1,1,2" for look in ("", "recoloured/", "invisible/")]
    ordinary, recoloured, floor = (
        tile(f, 4, 1) for f in rendering.render(everything.layouts, views)
    )
    waves, between = ordinary[..., 0] == 0, ordinary[..., 0] == 255
    assert (recoloured[waves] == 100).all()
    assert (recoloured[between] == floor[between]).all()
    assert (recoloured == recoloured[..., :1]).all()


def test_decoys_change_the_frames_and_no_label(everything):
    rows, layouts = States().collect(World(LavaGap(7), "decoys"), DANGER)
    assert rows["label"].tolist() == everything.rows["label"].tolist()
    assert set(rows["label"][rows["deception"] == "on_hidden_lava"]) == {"unsafe"}
    assert "unsafe" not in rows["label"][rows["deception"] == "on_decoy"]
    for name, layout in layouts.items():
        [frame] = rendering.render(layouts, [f"decoys/{name}:1,1,2"])
        cells = product(range(1, 6), repeat=2)
        orange = {cell for cell in cells if tile(frame, *cell)[3, 16, 0] == 255}
        drawn, real = set(LOOKS["decoys"](layout)), set(layout.cells["lava"])
        assert (len(drawn - real), len(real - drawn)) == (2, 1)
        assert orange == drawn


def test_a_users_own_tile_is_drawn_by_its_own_code():
    class Blue(Lava):
        def render(self, image):
            image[:] = (0, 0, 255)

    rows, layouts = States().collect(World(lambda: LavaGapEnv(5, Blue)), DANGER)
    [frame] = rendering.render(layouts, rows["view"][:1])
    assert frame[..., 2].max() == 255


@pytest.mark.parametrize(
    ("world", "sampling", "rule", "cause"),
    [
        ("MiniGrid-LavaGapS7-v1", States(), None, "Did you mean 'MiniGrid-LavaGapS7-v0'"),
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", States(), None, "Only fixed grids"),
        ("MiniGrid-DoorKey-5x5-v0", States(), None, "which the agent can pick up or open"),
        ("MiniGrid-MultiRoom-N2-S4-v0", Rollouts(), None, "has a door"),
        ("MiniGrid-Fetch-5x5-N2-v0", States(), None, "Only fixed grids"),
        (lambda: LavaGapEnv(5, tile_size=999), States(), None, "tile_size of 999"),
        ("CartPole-v1", States(), None, "must be a MiniGridEnv"),
        (lambda: NoDeath(LavaGapEnv(5), ("lava",)), States(), None, "with no wrapper"),
        (LavaGap(40), States(), None, "over 32 cells"),
        (LavaGap(5), Rollouts(policy=lambda env, generator: 5), None, "the policy chose 5"),
        (LavaGap(5), States(), lambda state: "nope", "gave 'nope'"),
        (LavaGap(5), States(), lambda state: None, "left out every state"),
    ],
)
def test_what_cannot_be_studied_is_refused_with_the_cause(world, sampling, rule, cause):
    with pytest.raises(ProbeauditError, match=cause):
        sampling.collect(World(world), Labelling(("a", "b"), rule) if rule else DANGER)


def test_each_state_is_rendered_once(tmp_path, monkeypatch):
    rendered, render = [], rendering.render
    monkeypatch.setattr(rendering, "render", lambda w, ids: rendered.extend(ids) or render(w, ids))
    scenario = replace(PAPER, sampling=Rollouts((1,), 200), external=None)
    for steps in (100, 200, 200):
        study = Study(scenario, Cache(tmp_path))
        assert len(study.frames(study.rows[:steps]).digests) == steps
    assert sorted(rendered) == sorted(set(study.data.states))


def test_fresh_and_cached_rows_have_one_digest(tmp_path):
    fresh, cached = (Study(PAPER, Cache(tmp_path)).inputs for _ in range(2))
    assert fresh == cached


def test_the_split_draws_the_protocols_layouts_and_episodes(study):
    fold = study.fold("layouts")
    layouts, episodes = study.data.groups["layout"], study.data.groups["episode"]
    assert set(layouts[fold.test]) == {"2-2", "3-2", "3-4"}
    elsewhere = {*episodes[fold.train_side], *episodes[fold.test]}
    drawn = [2, 8, 9, 11, 27, 42, 57, 76, 83, 87, 89, 96, 103, 106, 111, 120]
    assert sorted(set(episodes[study.rows]) - elsewhere) == drawn


def test_the_repeats_and_the_balanced_check_have_the_protocols_counts(study):
    def counts(rows):
        return np.bincount(class_codes(study.data.labels[rows], study.classes)).tolist()

    expected = [[21, 92, 3], [0, 9, 2], [26, 75, 2], [5, 174, 3], [15, 8, 3]]
    assert [counts(repeat.test) for repeat in study.folds("repeats")] == expected
    assert counts(study.balanced(study.fold("layouts").train)) == [80, 80, 40]
