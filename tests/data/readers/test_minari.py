"""Data sets collected with Minari's own collector."""

import json

import gymnasium
import minari
import numpy as np
import pytest
from minigrid.wrappers import ImgObsWrapper, RGBImgObsWrapper

from probeaudit.audit import audit, read, split

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def pictures():
    return ImgObsWrapper(RGBImgObsWrapper(gymnasium.make("minigrid:MiniGrid-LavaGapS5-v0"), 16))


def dictionaries():
    env = RGBImgObsWrapper(gymnasium.make("minigrid:MiniGrid-LavaGapS5-v0"), 16)
    return gymnasium.wrappers.FilterObservation(env, ["image", "direction"])


@pytest.fixture
def collect(here, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(here))

    def run(env, name, seeds, **options):
        """Episodes of five left turns each."""
        collector = minari.DataCollector(gymnasium.wrappers.TimeLimit(env, 5), **options)
        for seed in seeds:
            collector.reset(seed=seed)
            for _ in range(5):
                collector.step(0)
        dataset = collector.create_dataset(name)
        collector.close()
        return dataset

    return run


@pytest.mark.parametrize("make", [pictures, dictionaries])
def test_rollouts_from_disjoint_seeds_share_states(collect, shell, make):
    # This world has three layouts, and these seeds draw them all.
    train = collect(make(), "train-v0", range(16))
    test = collect(make(), "test-v0", [100, 101])
    assert len(read(test)) == test.total_steps + 2
    assert audit(train, test).check("duplicates").leaked == 12
    status, printed = shell("audit", "train-v0", "test-v0")
    assert status == 1
    assert "test-v0 episode 0 step 0 matches train-v0 episode" in printed


def test_jpeg_storage_hides_no_leak(collect):
    train = collect(pictures(), "train-v0", [0], jpeg_encoding=False)
    result = audit(train, collect(pictures(), "test-v0", [0]))
    assert [result.check(name).leaked for name in ("duplicates", "near_duplicates")] == [0, 6]


def test_episode_ids_that_restart_are_no_leak(collect):
    train = collect(gymnasium.make("CartPole-v1"), "train-v0", [0, 1, 2, 3])
    test = collect(gymnasium.make("CartPole-v1"), "test-v0", [4, 5])
    assert audit(train, test).passed
    result = audit(train, train.filter_episodes(lambda episode: episode.id == 2))
    assert result.check("group:episode").leaked == result.check("duplicates").leaked == 6
    assert np.ptp(split(train, test_size=0.25).rows["test"]) == 5


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_an_older_set_of_raw_frames_shares_its_episodes_with_a_jpeg_one(collect, here, data_format):
    collect(dictionaries(), "old-v0", [0], jpeg_encoding=False, data_format=data_format)
    metadata = here / "old-v0/data/metadata.json"
    about = json.loads(metadata.read_text())
    del about["jpeg_encoding"]
    metadata.write_text(json.dumps(about))
    result = audit("old-v0", collect(dictionaries(), "new-v0", [0], data_format=data_format))
    assert result.check("group:episode").leaked == 6
