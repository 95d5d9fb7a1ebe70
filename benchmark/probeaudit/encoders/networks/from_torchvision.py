"""torchvision's classification models, without their last layer."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import nn
from torchvision import models

from probeaudit.encoders.networks.network import Network, Readout, at_stage, pool
from probeaudit.encoders.networks.preprocessing import Preprocessing
from probeaudit.encoders.specs import Encoder
from probeaudit.support.errors import ProbeauditError, unknown_name

# The names of the stages in ResNets, RegNets, ViTs and the many that are one sequence.
_STAGE = r"layer\d|trunk_output\.block\d|encoder\.layers\.\w+|features\.\w+"


def published_weights(encoder: Encoder) -> Any:
    if encoder.target not in (names := models.list_models(models)):
        raise ProbeauditError(unknown_name("torchvision model", encoder.target, names))
    choices = models.get_model_weights(encoder.target).__members__
    if (revision := encoder.revision or "DEFAULT") not in choices:
        raise ProbeauditError(unknown_name("revision", revision, choices))
    return choices[revision]


def load(encoder: Encoder, file: Path | None) -> Network:
    """Build the model, untrained if `file` is None. torchvision finds the file by itself."""
    weights = published_weights(encoder)
    model = models.get_model(encoder.target, weights=weights if file else None)
    linear = [name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)]
    if not linear:
        raise ProbeauditError("it has no final linear layer to take off")
    model.set_submodule(linear[-1], nn.Identity())

    transform = weights.transforms()
    size = encoder.size or transform.crop_size[0]
    preprocess = Preprocessing(size, tuple(transform.mean), tuple(transform.std), encoder.resize)
    pooling = encoder.wanted_pooling or "pooler"
    module = model if pooling == "pooler" else _pooled(model, pooling, encoder)
    return Network(module.eval(), preprocess, pooling)


def _pooled(model: nn.Module, pooling: str, encoder: Encoder) -> nn.Module:
    from torchvision.models.feature_extraction import create_feature_extractor, get_graph_node_names

    transformer = isinstance(model, models.VisionTransformer)
    if encoder.stage:
        stages = [name for name, _ in model.named_modules() if re.fullmatch(_STAGE, name)]
        node = at_stage(stages, encoder.stage)
    elif transformer:
        node = "encoder.ln"
    elif "avgpool" in (nodes := get_graph_node_names(model)[1]):
        node = nodes[nodes.index("avgpool") - 1]
    else:
        raise ProbeauditError("its feature map cannot be reached; leave pooling unset")
    channels_last = encoder.stage and isinstance(model, models.SwinTransformer)

    def read(extractor: nn.Module, batch: torch.Tensor) -> torch.Tensor:
        features = extractor(batch)[node]
        features = features.permute(0, 3, 1, 2) if channels_last else features
        return pool(features, pooling, int(transformer), encoder.grid)

    return Readout(create_feature_extractor(model, [node]), read)
