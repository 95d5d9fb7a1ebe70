"""A network that is fine-tuned, once, before it is frozen."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from probeaudit.encoders.hardware import Hardware
from probeaudit.encoders.models import NetworkModel, recipe_of
from probeaudit.encoders.recipe import Examples, Recipe
from probeaudit.encoders.specs import Encoder
from probeaudit.support.cache import Arrays, Cache
from probeaudit.support.digests import code_digest, digest, versions

if TYPE_CHECKING:
    from probeaudit.encoders.networks.network import Network


class FinetunedModel(NetworkModel):
    def __init__(
        self,
        encoder: Encoder,
        specimens: Sequence[np.ndarray],
        cache: Cache,
        hardware: Hardware,
        recipe: Recipe,
        examples: tuple[Examples, Examples],
    ) -> None:
        """`examples` are those to train on, and those that choose the checkpoint."""
        super().__init__(encoder, specimens, cache, hardware)
        self._recipe, self._examples = recipe, examples

    @cached_property
    def _key(self) -> Any:
        data = [(each.frames.digests, each.classes) for each in self._examples]
        code = code_digest("encoders/networks/training.py", "encoders/networks/feed.py")
        start = recipe_of(self._encoder), self.weights.identity
        return start, self._recipe, data, self._device, code, versions("torch")

    @property
    def file(self) -> Path:
        return self._cache.path("finetuned", self._key)

    def _trained(self) -> Arrays:
        return self._cache.arrays("finetuned", self._key, self._train)

    def _train(self) -> Arrays:
        from probeaudit.encoders.networks.devices import full_precision
        from probeaudit.encoders.networks.training import Training

        base = super().network()
        with full_precision():
            training = Training(
                base.module, base.feed, *self._examples, self._recipe, **self._device
            )
            return training.run(self._checkpoint, f"fine-tuning {self._encoder.name}")

    @property
    def _checkpoint(self) -> Path:
        return self.file.with_suffix(".resume.npz")

    @cached_property
    def _summary(self) -> tuple[str, list[dict[str, float]]]:
        trained = self._trained()
        self._checkpoint.unlink(missing_ok=True)
        return digest(dict(trained)), json.loads(trained["history"].item())

    @cached_property
    def identity(self) -> dict[str, Any]:
        # By the weights themselves: training again need not give the same bits.
        return super().identity | {"weights": self._summary[0]}

    def training(self) -> dict[str, Any]:
        """How the training went, for the reports."""
        history = self._summary[1]
        accuracies = [epoch["validation_accuracy"] for epoch in history]
        train, validation = self._examples
        return {
            **asdict(self._recipe),
            "precision": "bfloat16" if self._device["bfloat16"] else "float32",
            "base_weights": self.weights.identity,
            "train_rows": len(train.classes),
            "validation_rows": len(validation.classes),
            "best_epoch": 1 + int(np.argmax(accuracies)),
            "loss": [epoch["loss"] for epoch in history],
            "validation_accuracy": accuracies,
        }

    def network(self) -> "Network":
        import torch

        network = super().network()
        weights = {k: torch.from_numpy(v) for k, v in self._trained().items() if k != "history"}
        network.module.load_state_dict(weights)
        return network
