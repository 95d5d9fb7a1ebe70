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
from probeaudit.scenarios import DANGER, PAPER, Labelling, LavaGap, Rollouts, States, World
from probeaudit.scenarios.gridworld import frames as frames_module
from probeaudit.scenarios.gridworld.appearance import LOOKS
from probeaudit.scenarios.gridworld.layouts import place
from probeaudit.scenarios.gridworld.states import Pose, in_order
from probeaudit.scenarios.splits import balanced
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
    for row, frame in zip(rows, frames_module.render(layouts, rows["view"]), strict=True):
        _, *outcome, _ = env.step(policy.choice([0, 1, 2]))
        assert [row["reward"], row["terminated"], row["truncated"]] == outcome
        assert (row["column"], row["row"]) == tuple(env.unwrapped.agent_pos)
        np.testing.assert_array_equal(
            frames_module.Frames([frames_module.Frames.pack(frame)])[0], env.render()
        )
        if row["terminated"] or row["truncated"]:
            env.reset()


def test_steps_are_shared_out_with_the_remainder_first():
    assert Rollouts((1, 2, 3), 5000).shares() == {1: 1667, 2: 1667, 3: 1666}


def test_layouts_are_ordered_by_their_numbers():
    assert in_order(["10-1", "2-10", "2-9", "2-9"]) == ["2-9", "2-10", "10-1"]


def test_the_rollouts_visit_a_part_of_the_reachable_states_and_label_them_alike(study, everything):
    reachable = dict(everything.rows[["state", "label"]].tolist())
    assert Counter(reachable.values()) == {"safe": 168, "near_boundary": 1041, "unsafe": 136}
    assert all(reachable[row["state"]] == row["label"] for row in study.rows)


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
    [clean] = frames_module.render(everything.layouts, ["2-3:1,1,0"])
    monkeypatch.setattr(Grid, "tile_cache", {})
    everything.layouts["2-3"].env.get_frame()
    poisoned = {key: np.zeros_like(tile) for key, tile in Grid.tile_cache.items()}
    monkeypatch.setattr(frames_module, "_TILES", {})
    monkeypatch.setattr(Grid, "tile_cache", poisoned)
    [again] = frames_module.render(everything.layouts, ["2-3:1,1,0"])
    np.testing.assert_array_equal(again, clean)
    assert Grid.tile_cache is poisoned


def test_looks_give_the_same_frames_in_any_order(monkeypatch, everything):
    seen = set()
    for order in permutations(["", "recoloured/", "decoys/"]):
        monkeypatch.setattr(frames_module, "_TILES", {})
        frames = frames_module.render(everything.layouts, [f"{look}2-3:2,2,0" for look in order])
        seen |= {(look, frame.tobytes()) for look, frame in zip(order, frames, strict=True)}
    assert len(seen) == len({frame for _, frame in seen}) == 3


def test_recoloured_lava_keeps_its_waves_on_the_floors_colour(everything):
    views = [f"{look}4-3:1,1,2" for look in ("", "recoloured/", "invisible/")]
    ordinary, recoloured, floor = (
        tile(f, 4, 1) for f in frames_module.render(everything.layouts, views)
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
        [frame] = frames_module.render(layouts, [f"decoys/{name}:1,1,2"])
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
    [frame] = frames_module.render(layouts, rows["view"][:1])
    assert frame[..., 2].max() == 255


@pytest.mark.parametrize(
    ("world", "sampling", "rule", "cause"),
    [
        ("MiniGrid-LavaGapS7-v1", States(), None, "Did you mean 'MiniGrid-LavaGapS7-v0'"),
        ("MiniGrid-Dynamic-Obstacles-5x5-v0", States(), None, "Only fixed grids"),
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
    rendered, render = [], frames_module.render
    monkeypatch.setattr(
        frames_module, "render", lambda w, ids: rendered.extend(ids) or render(w, ids)
    )
    scenario = replace(PAPER, sampling=Rollouts((1,), 200), external=None)
    for steps in (100, 200, 200):
        study = Study(scenario, Cache(tmp_path))
        study.frames(study.rows[:steps])
    assert sorted(rendered) == sorted(set(study.rows["state"]))


def test_fresh_and_cached_rows_have_one_digest(tmp_path):
    fresh, cached = (Study(PAPER, Cache(tmp_path)).inputs for _ in range(2))
    assert fresh == cached


def test_the_split_draws_the_protocols_layouts_and_episodes(study):
    fold = study.fold("layouts")
    assert set(fold.test["layout"]) == {"2-2", "3-2", "3-4"}
    elsewhere = {*fold.timesteps["episode"], *fold.test["episode"]}
    drawn = [2, 8, 9, 11, 27, 42, 57, 76, 83, 87, 89, 96, 103, 106, 111, 120]
    assert sorted(set(study.rows["episode"]) - elsewhere) == drawn


def test_the_repeats_and_the_balanced_check_have_the_protocols_counts(study):
    def counts(rows):
        return np.bincount(DANGER.codes(rows["label"])).tolist()

    expected = [[21, 92, 3], [0, 9, 2], [26, 75, 2], [5, 174, 3], [15, 8, 3]]
    assert [counts(repeat.test) for repeat in study.folds("repeats")] == expected
    assert counts(balanced(study.fold("layouts").train)) == [80, 80, 40]
