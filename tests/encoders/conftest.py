import pytest
import torch
import transformers

from probeaudit.encoders.catalogue import choose
from probeaudit.encoders.embedder import Embedder
from probeaudit.encoders.hardware import Hardware
from probeaudit.encoders.models import model_for
from probeaudit.encoders.specs import Encoder
from probeaudit.support.cache import Cache

TINY = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")


@pytest.fixture
def embedder(cache, frames, tmp_path):
    """A fresh embedder on the test's cache, as a new run would make it."""

    def make(encoder, engine="tuned", device="cpu"):
        if not isinstance(encoder, Encoder):
            encoder = choose([encoder], tmp_path)[-1]
        model = model_for(encoder, frames, cache, Hardware(device, engine))
        return Embedder(encoder.name, model, cache, lambda: None)

    return make


@pytest.fixture
def tiny():
    return dict(TINY)


@pytest.fixture
def save_vit(tmp_path):
    def save(seed=0, folder=tmp_path / "vit"):
        torch.manual_seed(seed)
        model = transformers.ViTModel(transformers.ViTConfig(**TINY), add_pooling_layer=False)
        model.save_pretrained(folder)
        return model.eval()

    return save
