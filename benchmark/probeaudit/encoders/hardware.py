"""The hardware that a run may use."""

import os
import platform
import shutil
from dataclasses import dataclass
from typing import Any

from probeaudit.support.cache import Cache
from probeaudit.support.digests import versions

ENGINES = ("tuned", "stock")


@dataclass(frozen=True)
class Hardware:
    device: str = "auto"
    engine: str = "tuned"
    threads: int | None = None
    """None for all the cores that the process may use."""

    def settled(self, cache: Cache) -> dict[str, Any]:
        """The `device` to use and whether it has `bfloat16`. Remembered: asking needs torch."""

        def ask() -> dict[str, Any]:
            from probeaudit.encoders.networks.devices import inspect_device

            return inspect_device(self.device)

        gpus = shutil.which("nvidia-smi"), os.environ.get("CUDA_VISIBLE_DEVICES")
        return cache.lookup(("device", self.device, platform.node(), gpus, versions("torch")), ask)
