"""Each family's vector, against the library's own pipeline on a local checkpoint."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers as tf
from PIL import Image
from safetensors.torch import load_file, save_file

from probeaudit.encoders.catalogue import BUILT_IN
from probeaudit.encoders.validation import relative_error
from probeaudit.support.errors import ProbeauditError

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
STAGES = {"hidden_sizes": [8, 16], "depths": [1, 1]}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def frames(study):
    return study.sample_frames[::5]


def assert_close(vectors, expected):
    assert vectors.dtype == np.float32
    assert relative_error(vectors, expected.numpy()) < 1e-4


def class_token(model, pixels):
    return model(pixels).last_hidden_state[:, 0]


def pooled(model, pixels):
    return model(pixels).pooler_output.flatten(1)


def image_features(model, pixels):
    return model.get_image_features(pixels).pooler_output


def unmasked(model, pixels):
    model.vit.config.mask_ratio = 0.0
    return class_token(model.vit, pixels)


def towers(tiny):
    return {"vision_config": tiny | {"patch_size": 32}, "text_config": tiny | {"vocab_size": 50}}


FAMILIES = {
    "vit": (
        lambda tiny: tf.ViTForImageClassification(tf.ViTConfig(**tiny)),
        tf.ViTImageProcessor,
        lambda model, pixels: class_token(model.vit, pixels),
    ),
    "dinov2": (
        lambda tiny: tf.Dinov2Model(tf.Dinov2Config(**tiny, image_size=518)),
        lambda: tf.BitImageProcessor(size={"shortest_edge": 256}, **IMAGENET),
        pooled,
    ),
    "dinov3": (
        lambda tiny: tf.DINOv3ViTModel(tf.DINOv3ViTConfig(**tiny, num_register_tokens=4)),
        tf.DINOv3ViTImageProcessor,
        pooled,
    ),
    "resnet": (
        lambda tiny: tf.ResNetForImageClassification(tf.ResNetConfig(**STAGES, embedding_size=8)),
        lambda: tf.ConvNextImageProcessor(size={"shortest_edge": 224}, **IMAGENET),
        lambda model, pixels: pooled(model.resnet, pixels),
    ),
    "convnext": (
        lambda tiny: tf.ConvNextModel(tf.ConvNextConfig(**STAGES, num_stages=2)),
        lambda: tf.ConvNextImageProcessor(size={"shortest_edge": 224}, **IMAGENET),
        pooled,
    ),
    "clip": (
        lambda tiny: tf.CLIPModel(tf.CLIPConfig(**towers(tiny), projection_dim=24)),
        tf.CLIPImageProcessor,
        image_features,
    ),
    "siglip": (
        lambda tiny: tf.SiglipModel(tf.SiglipConfig(**towers(tiny))),
        tf.SiglipImageProcessor,
        image_features,
    ),
    "mae": (
        lambda tiny: tf.ViTMAEForPreTraining(tf.ViTMAEConfig(**tiny, decoder_num_hidden_layers=1)),
        lambda: tf.ViTImageProcessor(**IMAGENET),
        unmasked,
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_transformers_family_gives_its_own_vector(family, tiny, embedder, frames, tmp_path):
    make_model, make_processor, vector = FAMILIES[family]
    model, processor = make_model(tiny).eval(), make_processor()
    model.save_pretrained(tmp_path / "model")
    whole_frames = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
    expected = vector(model, processor(list(map(np.array, frames)), **whole_frames).pixel_values)

    assert_close(embedder("hf:model", "stock")(frames), expected)  # saved without its processor
    processor.save_pretrained(tmp_path / "model")
    tuned = embedder("hf:model")
    assert_close(tuned(frames), expected)
    assert tuned.details["engine"] == "openvino"


def test_dinov3_at_its_true_size_is_transformers_own_pipeline(embedder, frames, tmp_path):
    sizes = {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}
    model = tf.DINOv3ViTModel(tf.DINOv3ViTConfig(**sizes, num_register_tokens=4)).eval()
    assert model.num_parameters() == 85_660_416
    model.save_pretrained(tmp_path / "model")
    (processor := tf.DINOv3ViTImageProcessor()).save_pretrained(tmp_path / "model")
    pixels = processor(list(map(Image.fromarray, frames)), return_tensors="pt").pixel_values
    dinov3 = embedder(replace(BUILT_IN["dinov3"], target=str(tmp_path / "model")))
    assert_close(dinov3(frames), pooled(model, pixels))
    assert dinov3.details["engine"] == "openvino"


def test_timms_dinov3_gives_the_class_token_at_224(embedder, frames, tmp_path):
    small = {"depth": 2}
    model = timm.create_model("vit_base_patch16_dinov3", **small).eval()
    timm.models._hub.save_for_hf(model, tmp_path / "m", model_args=small, safe_serialization=True)
    reference = timm.create_model("vit_base_patch16_dinov3", **small, global_pool="token").eval()
    reference.load_state_dict(model.state_dict())
    pixels = tf.DINOv3ViTImageProcessor()(list(map(np.array, frames)), return_tensors="pt")
    stand_in = embedder(replace(BUILT_IN["dinov3-timm"], target=str(tmp_path / "m")))
    assert_close(stand_in(frames), reference(pixels.pixel_values))
    assert_close(embedder("timm:m,size=224", "stock")(frames), reference(pixels.pixel_values))


def test_resnet50_and_its_stand_in_are_torchvisions_own_pipeline(
    embedder, frames, tmp_path, monkeypatch
):
    weights, model = torchvision.models.ResNet50_Weights.DEFAULT, torchvision.models.resnet50()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (downloads := tmp_path / "hub" / "checkpoints").mkdir(parents=True)
    torch.save(model.state_dict(), downloads / weights.url.rpartition("/")[2])
    twin = timm.create_model("resnet50.tv2_in1k")
    twin.load_state_dict(model.state_dict())
    timm.models._hub.save_for_hf(twin, tmp_path / "twin", safe_serialization=True)

    model.fc = torch.nn.Identity()
    expected = model.eval()(torch.stack([weights.transforms()(Image.fromarray(f)) for f in frames]))
    assert_close(embedder(BUILT_IN["resnet50"])(frames), expected)
    stand_in = replace(BUILT_IN["resnet50-tv2"], target=str(tmp_path / "twin"))
    assert_close(embedder(stand_in, "stock")(frames), expected)


def test_torchvision_pooling_reaches_the_feature_map(embedder, frames):
    default, mean = (f"torchvision:resnet18,seed=3,size=64{p}" for p in ("", ",pooling=mean"))
    expected = torch.from_numpy(embedder(default, "stock")(frames))
    assert_close(embedder(mean, "stock")(frames), expected)
    with pytest.raises(ProbeauditError, match="no class token"):
        embedder("torchvision:resnet18,seed=3,pooling=cls")(frames)


def test_mean_pooling_leaves_out_the_class_token_and_registers(tiny, embedder, frames, tmp_path):
    model = FAMILIES["dinov3"][0](tiny).eval()
    model.save_pretrained(tmp_path / "model")
    pixels = tf.DINOv3ViTImageProcessor()(list(map(np.array, frames)), return_tensors="pt")
    expected = model(**pixels).last_hidden_state[:, 5:].mean(1)
    assert_close(embedder("hf:model,pooling=mean")(frames), expected)


def test_a_resnets_stages_and_grid_are_the_same_in_timm_and_torchvision(embedder, frames, tmp_path):
    torch.manual_seed(3)
    model, twin = torchvision.models.resnet18().eval(), timm.create_model("resnet18")
    twin.load_state_dict(model.state_dict())
    timm.models._hub.save_for_hf(twin, tmp_path / "twin", safe_serialization=True)
    pixels = tf.ViTImageProcessor(**IMAGENET)(list(map(np.array, frames)), return_tensors="pt")
    second = torch.nn.Sequential(*list(model.children())[:6])(pixels.pixel_values)
    last = model.layer4(model.layer3(second))
    corner = last[:, :, :3, :3].mean((2, 3))  # of a 7 x 7 map, in a grid of 3
    for source in ("torchvision:resnet18,seed=3", "timm:twin"):
        assert_close(embedder(f"{source},stage=2", "stock")(frames), second.mean((2, 3)))
        assert_close(embedder(f"{source},stage=4", "stock")(frames), last.mean((2, 3)))
        assert_close(embedder(f"{source},grid=3")(frames)[:, ::9], corner)
        with pytest.raises(ProbeauditError, match="has 4 stages, so there is no stage 5"):
            embedder(f"{source},stage=5")(frames)


@pytest.mark.parametrize("family", ["dinov3", "resnet"])
def test_a_stage_and_a_grid_of_a_transformers_model(family, tiny, embedder, frames, tmp_path):
    model = FAMILIES[family][0](tiny).eval()
    model.save_pretrained(tmp_path / "model")
    pixels = tf.DINOv3ViTImageProcessor()(list(map(np.array, frames)), return_tensors="pt")
    first = model(**pixels, output_hidden_states=True).hidden_states[1]
    cells = first if first.ndim == 4 else first[:, 5:].mT.unflatten(2, (14, 14))
    half = cells.shape[2] // 2
    top_right = embedder("hf:model,stage=1,grid=2")(frames)[:, 1::4]
    assert_close(top_right, cells[:, :, :half, half:].mean((2, 3)))


@pytest.mark.parametrize("name", ["convnext_tiny", "swin_t", "regnet_x_400mf", "vit_b_32"])
def test_other_torchvision_families_have_stages(name, embedder, frames):
    whole, cells = (
        embedder(f"torchvision:{name},seed=0,stage=2,grid={grid}", "stock")(frames[:2])
        for grid in (1, 7)
    )
    assert_close(cells.reshape(2, -1, 49).mean(2), torch.from_numpy(whole))
    assert whole.shape[1] in (96, 64, 768)


def test_another_input_size_interpolates_the_positions(save_vit, embedder, frames):
    model = save_vit()
    resized = [Image.fromarray(f).resize((96, 96), Image.Resampling.BILINEAR) for f in frames]
    pixels = tf.ViTImageProcessor(do_resize=False)(resized, return_tensors="pt")
    expected = model(**pixels, interpolate_pos_encoding=True).last_hidden_state[:, 0]
    assert_close(embedder("hf:vit,size=96")(frames), expected)


def test_a_half_precision_checkpoint_runs_in_float32(save_vit, embedder, frames, tmp_path):
    model = save_vit().bfloat16()
    model.save_pretrained(tmp_path / "vit")
    pixels = tf.ViTImageProcessor()(list(map(np.array, frames)), return_tensors="pt").pixel_values
    assert_close(embedder("hf:vit")(frames), class_token(model.float(), pixels))


def test_a_weight_that_is_used_and_was_not_loaded_is_an_error(save_vit, embedder, frames, tmp_path):
    save_vit()
    with pytest.raises(ProbeauditError, match=r"lacks weights .*pooler\.dense"):
        embedder("hf:vit,pooling=pooler")(frames)
    weights = load_file(path := tmp_path / "vit" / "model.safetensors")
    del weights["layernorm.bias"]
    save_file(weights, path)
    with pytest.raises(ProbeauditError, match=r"lacks weights .*layernorm\.bias"):
        embedder("hf:vit")(frames)


def test_a_checkpoints_own_code_is_never_run(embedder, frames, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "config.json").write_text('{"model_type": "x", "auto_map": {"AutoConfig": "m.C"}}')
    (folder / "m.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(ProbeauditError, match="cannot load hf:model"):
        embedder("hf:model")(frames)
    assert not (tmp_path / "ran").exists()
