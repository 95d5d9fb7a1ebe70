"""Untrained controls: `random-local`, and any architecture with random weights."""

from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from torch.nn import functional

from probeaudit.encoders import random_local
from probeaudit.encoders.catalogue import BUILT_IN, CONTROLS, RANDOM_LOCAL, choose
from probeaudit.encoders.frames import resized
from probeaudit.encoders.models import describe
from probeaudit.encoders.validation import relative_error
from probeaudit.support.errors import ProbeauditError


def chosen(specs, root=Path()):
    return {each.name: each for each in choose(specs, root)[len(CONTROLS) :]}


def test_random_local_is_the_network_that_torch_would_compute(frames):
    network = random_local.RandomLocalNetwork(seed=1, side=56)
    batch = torch.from_numpy(np.stack(resized(frames, 56))).permute(0, 3, 1, 2) / 255
    for weights, size, stride in ((network._first, 8, 8), (network._second, 3, 1)):
        kernels = torch.from_numpy(weights.T.reshape(weights.shape[1], -1, size, size))
        batch = functional.conv2d(batch, kernels, stride=stride).relu()
    np.testing.assert_allclose(network(frames), batch.amax((2, 3)), atol=1e-5)


def test_each_member_has_its_own_vectors_on_pictures_of_any_size(embedder, frames, picture):
    members = RANDOM_LOCAL.members
    assert len({embedder(each)(frames).tobytes() for each in members}) == len(members) > 3
    assert all(each.untrained and not each.members for each in members)
    small_and_wide = [picture(0, 8), picture(1, 300)[:40]]
    assert len(embedder(members[0]).model.load().embed(small_and_wide)) == 2


@pytest.mark.parametrize(
    ("specs", "name", "control_for"),
    [
        (["vit-b16,untrained=3"], "vit-b16-untrained-3", "vit-b16"),
        (
            ["resnet50-a1,untrained=0,stage=2"],
            "resnet50-a1-stage-2-untrained-0",
            "resnet50-a1-stage-2",
        ),
        (["hf:a/b,untrained=0,name=blank"], "blank", "hf-b"),
        (["hf:a/b,name=mine", "hf:a/b,untrained=0"], "hf-b-untrained-0", "mine"),
        (["mine,untrained=1", "hf:a/b,size=64,name=mine"], "mine-untrained-1", "mine"),
        ({"mine": "timm:x", "blank": "mine,untrained=1"}, "blank", "mine"),
        (
            ["resnet50-finetuned,untrained=0"],
            "resnet50-finetuned-untrained-0",
            "resnet50-finetuned",
        ),
        (["torchvision:resnet18,seed=1"], "torchvision-resnet18-seed-1", "torchvision-resnet18"),
        (["random-resnet50,seed=4"], "random-resnet50-seed-4", None),
    ],
)
def test_a_row_with_random_weights_says_whose_control_it_is(specs, name, control_for):
    rows = chosen(specs)
    assert (rows[name].untrained, rows[name].control_for) == (True, control_for)
    assert rows[name].finetuning is None
    assert not any(each.untrained for each in rows.values() if each.name != name)


def test_only_the_controls_among_the_built_in_encoders_are_untrained():
    assert [each for each in BUILT_IN.values() if each.untrained] == list(CONTROLS)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("a:b,untrained=0", "can be given random weights"),
        ("pixels,untrained=0", "can be given random weights"),
        ("vit-b16,seed=0", "write untrained=SEED"),
        ("vit-b16,untrained=yes", "whole number"),
        ("nobody,untrained=0", "unknown encoder 'nobody'"),
        ("vit-b16,untrained=0,trained-on=.", "trained on nothing"),
        ("vit-b16,trained-on=absent.csv", "'absent.csv' does not exist"),
        ("random-local,size=16", "at least 24"),
    ],
)
def test_options_that_make_no_sense_are_refused(spec, cause):
    with pytest.raises(ProbeauditError, match=cause):
        chosen([spec])


def test_declared_training_data_changes_neither_the_name_nor_the_vectors(embedder, tmp_path):
    (tmp_path / "seen").mkdir()
    for spec in ("vit-b16,trained-on=seen", {"source": "vit-b16", "trained_on": Path("seen")}):
        declared = chosen([spec], tmp_path)["vit-b16"]
        assert declared.trained_on == tmp_path / "seen"
        assert declared.definition == BUILT_IN["vit-b16"].definition
    model = embedder("pixels").model
    assert describe(declared, model, {})["trained_on"] == "seen"
    in_memory = np.zeros((2, 8, 8, 3), np.uint8)
    assert chosen({"a": {"source": len, "trained-on": in_memory}})["a"].trained_on is in_memory


def test_an_untrained_checkpoint_has_its_architecture_and_none_of_its_weights(
    save_vit, embedder, frames, tmp_path
):
    config = save_vit(seed=9).config
    trained, generator = embedder("hf:vit", "stock")(frames), torch.get_rng_state()
    (tmp_path / "vit" / "model.safetensors").unlink()
    one, two = (embedder(f"hf:vit,untrained={seed}", "stock")(frames) for seed in (1, 2))
    assert torch.equal(torch.get_rng_state(), generator)
    assert min(relative_error(one, two), relative_error(one, trained)) > 0.1
    torch.manual_seed(1)
    fresh = transformers.ViTModel(config).eval()
    pixels = torch.from_numpy(np.stack(list(frames))).permute(0, 3, 1, 2) / 127.5 - 1
    assert relative_error(one, fresh(pixels).last_hidden_state[:, 0].detach().numpy()) < 1e-4


def test_an_untrained_timm_model_needs_no_download(embedder, frames, tmp_path):
    torch.manual_seed(4)
    twin = timm.create_model("resnet10t.c3_in1k", num_classes=0)
    timm.models._hub.save_for_hf(twin, tmp_path / "twin", safe_serialization=True)
    expected = embedder("timm:twin,size=32", "stock")(frames)
    for source in ("resnet10t", "timm/resnet10t.c3_in1k", "twin"):
        untrained = embedder(f"timm:{source},size=32,untrained=4", "stock")
        np.testing.assert_array_equal(untrained(frames), expected)
    assert not np.allclose(embedder("timm:twin,size=32,untrained=5", "stock")(frames), expected)
