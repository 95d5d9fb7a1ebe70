from dataclasses import replace

import numpy as np
import pytest
import torch

from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.encoders.finetuning import FinetunedModel
from probeaudit.encoders.hardware import Hardware
from probeaudit.encoders.models import NetworkModel, recipe_of
from probeaudit.encoders.networks.feed import Feed
from probeaudit.encoders.networks.training import Training
from probeaudit.encoders.recipe import Examples, Recipe
from probeaudit.encoders.specs import Encoder
from probeaudit.support.digests import digest

RECIPE = Recipe(epochs=3, batch=6, decay_every=2)


@pytest.fixture
def examples(frames):
    return Examples(frames, np.repeat([0, 1, 2], 4))


@pytest.fixture
def training(examples):
    def make(accuracies=None, bfloat16=False):
        torch.manual_seed(5)
        layers = torch.nn.Conv2d(3, 4, 5), torch.nn.BatchNorm2d(4), torch.nn.Dropout(0.2)
        backbone = torch.nn.Sequential(*layers, torch.nn.Flatten())
        feed = Feed(14, (0, 0, 0), (1, 1, 1))
        training = Training(backbone, feed, examples, examples, RECIPE, "cpu", bfloat16)
        if accuracies:
            training._validate = iter(accuracies).__next__
        return training

    return make


def test_a_resumed_run_ends_with_the_same_bits(training, tmp_path):
    whole = training([0.1, 0.2, 0.3]).run(tmp_path / "whole.npz", "")
    with pytest.raises(StopIteration):  # dies in the third epoch
        training([0.1, 0.2]).run(tmp_path / "killed.npz", "")
    resumed = training([0.3])
    assert digest(resumed.run(tmp_path / "killed.npz", "")) == digest(whole)
    assert resumed.optimiser.param_groups[0]["lr"] == pytest.approx(1e-4 * 0.3)


def test_the_earliest_best_epoch_is_kept_and_a_perfect_one_ends_the_run(training, tmp_path):
    tied = training([0.1, 0.5, 0.5]).run(tmp_path / "tied.npz", "")
    perfect = training([0.1, 1.0]).run(tmp_path / "perfect.npz", "")
    later = training([0.1, 0.5, 0.6]).run(tmp_path / "later.npz", "")
    np.testing.assert_array_equal(tied["0.weight"], perfect["0.weight"])
    assert not np.array_equal(tied["0.weight"], later["0.weight"])


def test_training_in_bfloat16_keeps_float32_weights(training, tmp_path):
    assert training(bfloat16=True).run(tmp_path / "c.npz", "")["0.weight"].dtype == np.float32


def test_stored_weights_keep_their_key():
    """The first release's digest of this encoder. If it moves, users' weights are trained again."""
    assert (
        digest(recipe_of(BUILT_IN["resnet50-a1-finetuned"])) == "1fcf39833af02c5f37f130c58f63cf5a"
    )


def test_a_finetuned_model_is_trained_once_and_keyed_by_its_rows(
    cache, frames, examples, monkeypatch
):
    base = Encoder("small", "torchvision", "resnet18", size=32, seed=0)
    arguments, recipe = (frames, cache, Hardware("cpu", "stock")), replace(RECIPE, epochs=1)

    def model(train=examples, recipe=recipe):
        return FinetunedModel(base, *arguments, recipe, (train, examples))

    vectors = model().load().embed(frames)
    assert not np.allclose(vectors, NetworkModel(base, *arguments).load().embed(frames))
    assert cache.files("finetuned") == [model().file]
    assert "conv1.weight" in np.load(model().file)

    monkeypatch.delattr(Training, "run")
    np.testing.assert_array_equal(model().load().embed(frames), vectors)
    assert model().training()["best_epoch"] == 1
    others = model(replace(examples, classes=examples.classes[::-1])), model(recipe=RECIPE)
    assert len({model().file, *(other.file for other in others)}) == 3
