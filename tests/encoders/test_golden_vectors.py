"""What each step gives at its current `VERSION`.

Cached vectors and fine-tuned weights are keyed by these versions. If a test here fails because a
step's output has changed, raise that step's `VERSION`, and put the new output under the new number.
"""

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers

from probeaudit.encoders import callables, finetuning, network_model, random_local
from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.encoders.networks.preprocessing import Preprocessing
from probeaudit.encoders.networks.training import Training
from probeaudit.encoders.recipe import Examples, Recipe
from probeaudit.support import pixels
from probeaudit.support.digests import array_digest, digest

PICTURES = list(np.random.RandomState(0).randint(0, 256, (6, 40, 48, 3), np.uint8))

NETWORKS = {
    1: {
        "hf:model": [-0.024075, -0.0022088, 0.015845],
        "hf:model,pooling=mean,size=48": [-0.10257, -0.076542, -0.052307],
        "hf:model,stage=1,grid=2": [-0.22473, 0.29611, 0.19634],
        "timm:model,size=64": [0.0036031, 0.013459, -0.0038404],
        "timm:model,size=64,stage=2,grid=3": [-0.0046249, 0.011026, 0.024544],
        "torchvision:resnet18,size=64": [-0.086849, -0.012013, 0.036965],
    },
}
CROP = {1: [0.0072382, 0.64095, -1.9549]}
PIXELS = {1: [0.50203, 0.35956, 0.30189]}
RANDOM_LOCAL = {2: [-0.309, 0.2101, -0.16498]}
CALLABLES = {1: [0.39558, 0.37341, -0.15343]}
TRAINING = {1: [0.42283, -1.7271, 0.9735]}


def summary(values):
    """Three projections of all the values, which any change of a value or of their order moves."""
    values = np.asarray(values, float).ravel()
    projected = np.random.RandomState(1).randn(3, values.size) @ values
    return (projected / np.sqrt(values.size)).tolist()


def assert_golden(values, expected):
    assert summary(values) == pytest.approx(expected, abs=1e-3 * np.abs(expected).max())


def with_fixed_weights(model):
    """The libraries' own random weights may change from one release to the next."""
    random = np.random.RandomState(2)
    for weight in model.parameters():
        drawn = random.randn(*weight.shape) / np.sqrt(weight[0].numel())
        weight.data = torch.tensor(drawn, dtype=torch.float32)
    return model


@pytest.fixture
def checkpoints(tmp_path, tiny, monkeypatch):
    """Saves the checkpoint that a spec reads."""

    def save(spec):
        if spec.startswith("hf:"):
            config = transformers.ViTConfig(**tiny, image_size=32, patch_size=8)
            model = with_fixed_weights(transformers.ViTModel(config, add_pooling_layer=False))
            model.save_pretrained(tmp_path / "model")
        elif spec.startswith("timm:"):
            model = with_fixed_weights(timm.create_model("resnet10t"))
            timm.models._hub.save_for_hf(model, tmp_path / "model", safe_serialization=True)
        else:
            monkeypatch.setenv("TORCH_HOME", str(tmp_path))
            name = torchvision.models.ResNet18_Weights.DEFAULT.url.rpartition("/")[2]
            (folder := tmp_path / "hub" / "checkpoints").mkdir(parents=True)
            model = with_fixed_weights(torchvision.models.resnet18())
            torch.save(model.state_dict(), folder / name)

    return save


@pytest.mark.parametrize("spec", NETWORKS[1])
def test_networks(spec, checkpoints, embedder):
    checkpoints(spec)
    vectors = embedder(spec, "stock").model.load().embed(PICTURES)
    assert_golden(vectors - vectors.mean(axis=0), NETWORKS[network_model.VERSION][spec])


def test_the_papers_crop():
    batch = Preprocessing(24, (0.4, 0.5, 0.6), (0.1, 0.2, 0.3), resize=31)(PICTURES)
    assert_golden(batch, CROP[network_model.VERSION])


def test_pixels():
    assert_golden(pixels.pixel_features(PICTURES), PIXELS[pixels.VERSION])


def test_random_local():
    members = BUILT_IN["random-local"].members
    vectors = [random_local.RandomLocalNetwork(m.seed, m.size)(PICTURES) for m in members]
    assert_golden(vectors, RANDOM_LOCAL[random_local.VERSION])


def test_what_a_callable_and_a_module_are_given(embedder):
    sources = (lambda frames: frames.reshape(len(frames), -1)), torch.nn.Flatten()
    outputs = [embedder({"source": s, "size": 16}).model.load().embed(PICTURES) for s in sources]
    assert_golden([outputs[0] / 255, outputs[1]], CALLABLES[callables.VERSION])


def test_training(tmp_path):
    layers = torch.nn.Conv2d(3, 4, 5), torch.nn.BatchNorm2d(4), torch.nn.Flatten()
    examples = Examples(PICTURES, np.array([0, 0, 0, 1, 1, 2]))
    recipe = Recipe(epochs=3, learning_rate=0.001, batch=4, decay_every=2)
    arguments = Preprocessing(8, (0, 0, 0), (1, 1, 1)), examples, examples, recipe, "cpu", False
    training = Training(with_fixed_weights(torch.nn.Sequential(*layers)), *arguments)
    training.run(tmp_path / "checkpoint.npz", "")
    assert_golden([epoch["loss"] for epoch in training.history], TRAINING[finetuning.VERSION])


def test_keys_do_not_move():
    """Every cached vector and stored record goes by these, so a change would orphan them all."""
    assert array_digest(PICTURES[0]) == "a6762a9a18bd9fb115b8280b08abf6b1"
    assert digest(BUILT_IN["vit-b16"].definition) == "7f9a00d4c885bdcd51d0d17f47f41601"
