from dataclasses import replace

import numpy as np
import pytest
import torch

from probeaudit.encoders import finetuning
from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.encoders.finetuning import FinetunedModel
from probeaudit.encoders.hardware import Hardware
from probeaudit.encoders.models import NetworkModel
from probeaudit.encoders.networks.preprocessing import Preprocessing
from probeaudit.encoders.networks.training import Training
from probeaudit.encoders.recipe import Examples, Recipe
from probeaudit.encoders.specs import Encoder
from probeaudit.encoders.weights import Weights
from probeaudit.scenarios.holdout import class_codes
from probeaudit.support.cache import write_arrays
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
        feed = Preprocessing(14, (0, 0, 0), (1, 1, 1))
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


@pytest.fixture
def contaminated(study, cache):
    """The paper's contaminated ResNet, on a machine like the one that release 0.2.0 ran on."""
    examples = tuple(
        Examples(study.frames(rows), class_codes(study.data.labels[rows], study.classes))
        for rows in study.finetuning_rows("contaminated")
    )

    def make():
        encoder, recipe = BUILT_IN["resnet50-a1-contaminated"], Recipe(epochs=8)
        model = FinetunedModel(encoder, study.sample_frames, cache, Hardware(), recipe, examples)
        model.weights = Weights("767268603ca0cb0bfe326fa87277f19c419566ef", lambda: None)
        model._device = {"device": "cpu", "bfloat16": True}
        return model

    return make


@pytest.mark.parametrize("suffix", [".npz", ".resume.npz"])
def test_weights_and_checkpoints_from_0_2_0_are_found(contaminated, cache, monkeypatch, suffix):
    """The name is the one that the release gave this training."""
    monkeypatch.setattr(finetuning, "versions", lambda *names: {"torch": "2.14.1"})
    released = cache.folder / "finetuned" / "b105ac8b94402f826e5b5a7fc45ba742.npz"
    assert contaminated().file != released
    history = np.array('[{"loss": 1, "validation_accuracy": 0.5}]')
    write_arrays(released.with_suffix(suffix), {"history": history})
    assert contaminated().file == released
    if suffix == ".npz":
        monkeypatch.delattr(Training, "run")
        assert contaminated().training()["validation_accuracy"] == [0.5]
    monkeypatch.setattr(finetuning, "VERSION", 2)
    assert contaminated().file != released


def test_stored_weights_keep_their_key(contaminated):
    """If this name moves, users' weights are trained again."""
    assert contaminated().file.stem == "385b9aacaaaff7d328bcdf86d27db0d1"


def test_training_leaves_the_callers_random_numbers_alone(cache, frames, examples):
    base = Encoder("small", "torchvision", "resnet18", size=32, seed=0)
    arguments = frames, cache, Hardware("cpu", "stock"), Recipe(epochs=1), (examples, examples)
    before = torch.get_rng_state()
    FinetunedModel(base, *arguments).load()
    assert torch.equal(torch.get_rng_state(), before)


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
