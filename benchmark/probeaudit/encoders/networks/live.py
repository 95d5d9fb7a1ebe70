"""Running a torch module that the user holds, where it is and as it is."""

import numpy as np
import torch
from torch import nn

from probeaudit.encoders.networks.devices import full_precision


@torch.no_grad()
def run_module(module: nn.Module, frames: np.ndarray) -> object:
    """Return the module's flattened output for uint8 frames, N x H x W x 3."""
    weights = (
        each for each in (*module.parameters(), *module.buffers()) if each.is_floating_point()
    )
    like = next(weights, torch.empty(0))
    batch = torch.from_numpy(frames).to(like.device).permute(0, 3, 1, 2).contiguous()
    with full_precision():
        output = module((batch / 255).to(like.dtype))
    return output.flatten(1) if isinstance(output, torch.Tensor) and output.ndim > 2 else output
