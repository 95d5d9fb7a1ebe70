"""Checkpoints in the timm format."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch

from probeaudit.encoders.networks.feed import Feed
from probeaudit.encoders.networks.network import Network, Readout, at_stage, pool
from probeaudit.encoders.specs import Encoder

# timm lists the stem among a network's features, where it has one.
_STEM = r"act1|bn1|conv1|stem.*"


def load(encoder: Encoder, folder: Path) -> Network:
    config, _, _ = timm.models._hub.load_model_config_from_path(folder)
    size = encoder.size or config["input_size"][-1]
    resized = config.get("fixed_input_size") and size != config["input_size"][-1]
    source = f"local-dir:{folder}"
    create = partial(timm.create_model, source, pretrained=True, img_size=size if resized else None)
    model: Any = create(num_classes=0)
    if encoder.stage:
        names = [feature["module"] for feature in getattr(model, "feature_info", ())]
        stages = [index for index, name in enumerate(names) if not re.fullmatch(_STEM, name)]
        model = create(features_only=True, out_indices=[at_stage(stages, encoder.stage)])
    feed = Feed(size, tuple(config["mean"]), tuple(config["std"]), encoder.resize)
    pooling = encoder.wanted_pooling or "pooler"

    def read(model: Any, batch: torch.Tensor) -> torch.Tensor:
        features = model(batch)[0] if encoder.stage else model.forward_features(batch)
        if features.ndim == 4 and getattr(model, "output_fmt", None) == "NHWC":
            features = features.permute(0, 3, 1, 2)
        return pool(features, pooling, getattr(model, "num_prefix_tokens", 0), encoder.grid)

    return Network((model if pooling == "pooler" else Readout(model, read)).eval(), feed, pooling)
