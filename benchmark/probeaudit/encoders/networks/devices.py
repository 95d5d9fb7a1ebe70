"""Choosing a device, and keeping it in full float32."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from probeaudit.support.errors import ProbeauditError


def inspect_device(wanted: str) -> dict[str, Any]:
    present = ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    name = [*present, "cpu"][0] if wanted == "auto" else wanted
    device = torch.device(name)
    absent_card = device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count()
    if device.type not in (*present, "cpu") or absent_card:
        raise ProbeauditError(f"device {name!r} is not present; try --probe-device cpu")
    if device.type == "cuda":
        bfloat16 = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        # Without these instructions bfloat16 is emulated, and slower than float32.
        bfloat16 = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return {"device": name, "bfloat16": bool(bfloat16)}


@contextmanager
def full_precision() -> Iterator[None]:
    """No TF32, which is the default for convolutions on recent NVIDIA cards and moves results."""
    backends: Any = torch.backends
    operations = [backends.cuda.matmul, backends.cudnn.conv]
    operations += [backends.mkldnn.matmul, backends.mkldnn.conv]
    before = [operation.fp32_precision for operation in operations]
    for operation in operations:
        operation.fp32_precision = "ieee"
    try:
        yield
    finally:
        for operation, precision in zip(operations, before, strict=True):
            operation.fp32_precision = precision
