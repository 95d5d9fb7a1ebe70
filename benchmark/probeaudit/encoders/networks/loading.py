"""Loading an encoder's network with the library that it belongs to."""

from importlib import import_module
from pathlib import Path

import torch

from probeaudit.encoders.networks.network import Network
from probeaudit.encoders.specs import Encoder

LOADERS = {"hf": "from_transformers", "timm": "from_timm", "torchvision": "from_torchvision"}


def load_network(encoder: Encoder, weights: Path | None) -> Network:
    # Imported on demand: each library takes seconds.
    loader = import_module(f"{__package__}.{LOADERS[encoder.kind]}")
    with torch.random.fork_rng(devices=[]):
        # Networks are built on the CPU, and `torch.manual_seed` would reset the cards too.
        torch.default_generator.manual_seed(encoder.seed or 0)
        return loader.load(encoder, weights)
