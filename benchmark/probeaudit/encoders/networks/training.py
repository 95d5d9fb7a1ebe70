"""The protocol's fine-tuning loop, resumable after any epoch."""

import json
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import BatchSampler, WeightedRandomSampler

from probeaudit.encoders.networks.preprocessing import Preprocessing
from probeaudit.encoders.recipe import Examples, Recipe
from probeaudit.support.cache import Arrays, read_arrays, write_arrays
from probeaudit.support.progress import progress_bar


def memory_format(device: torch.device) -> torch.memory_format:
    # Channels last is faster, but backward passes on MPS have failed with it.
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


class Training:
    def __init__(
        self,
        backbone: nn.Module,
        preprocess: Preprocessing,
        train: Examples,
        validation: Examples,
        recipe: Recipe,
        device: str,
        bfloat16: bool,
    ) -> None:
        self.preprocess, self.train, self.validation, self.recipe = (
            preprocess,
            train,
            validation,
            recipe,
        )
        self.device, self.bfloat16 = torch.device(device), bfloat16
        self.layout = memory_format(self.device)
        counts = np.bincount(train.classes)
        self.class_weights = torch.tensor(counts.sum() / (len(counts) * counts)).float()

        with torch.no_grad():
            width = backbone.eval()(torch.from_numpy(preprocess(train.frames[:1]))).shape[1]
        torch.default_generator.manual_seed(recipe.seed)
        self.backbone = backbone
        self.model = nn.Sequential(backbone, nn.Linear(width, len(counts))).requires_grad_()
        self.model.to(self.device, memory_format=self.layout)  # type: ignore[call-overload]
        self.optimiser = torch.optim.Adam(self.model.parameters(), recipe.learning_rate, fused=True)
        self.history: list[dict[str, float]] = []
        self.best: Arrays = {}

    def run(self, checkpoint: Path, label: str) -> Arrays:
        """Return the backbone's weights at its best epoch, and all epochs' `history` as JSON."""
        if saved := read_arrays(checkpoint):
            self._restore(saved)
        steps = ceil(len(self.train.classes) / self.recipe.batch)
        total, done = steps * self.recipe.epochs, steps * len(self.history)
        with progress_bar(label, total, "step", done) as bar:
            # The earliest best checkpoint is kept, so nothing can follow a perfect one.
            while len(self.history) < self.recipe.epochs and self._best_accuracy() < 1:
                loss, accuracy = self._epoch(bar), self._validate()
                if accuracy > self._best_accuracy():
                    self.best = _to_arrays(self.backbone.state_dict())
                self.history.append({"loss": loss, "validation_accuracy": accuracy})
                bar.set_postfix(epoch=len(self.history), loss=loss, validation=accuracy)
                write_arrays(checkpoint, self._snapshot())
        return {**self.best, "history": np.array(json.dumps(self.history))}

    def _best_accuracy(self) -> float:
        return max((epoch["validation_accuracy"] for epoch in self.history), default=-1)

    def _epoch(self, bar: Any) -> float:
        recipe, classes = self.recipe, torch.from_numpy(self.train.classes)
        # StepLR in closed form, which leaves no scheduler state to save.
        decays = len(self.history) // recipe.decay_every
        self.optimiser.param_groups[0]["lr"] = recipe.learning_rate * recipe.decay**decays
        # The protocol weights the classes twice: in the sampler and in the loss.
        sampler = WeightedRandomSampler(self.class_weights[classes].tolist(), len(classes))
        criterion = nn.CrossEntropyLoss(self.class_weights.to(self.device))
        self.model.train()
        total = 0.0
        for batch in BatchSampler(sampler, recipe.batch, drop_last=False):
            self.optimiser.zero_grad()
            logits = self._logits([self.train.frames[index] for index in batch])
            loss = criterion(logits, classes[batch].to(self.device))
            loss.backward()
            self.optimiser.step()
            total += loss.item() * len(batch)
            bar.update()
        return total / len(classes)

    @torch.no_grad()
    def _validate(self) -> float:
        self.model.eval()
        frames, size = self.validation.frames, self.recipe.batch
        logits = [self._logits(frames[at : at + size]) for at in range(0, len(frames), size)]
        return float(np.mean(torch.cat(logits).argmax(1).cpu().numpy() == self.validation.classes))

    def _logits(self, frames: Any) -> torch.Tensor:
        batch = torch.from_numpy(self.preprocess(frames))
        batch = batch.to(self.device, memory_format=self.layout)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16):
            return self.model(batch).float()

    def _snapshot(self) -> Arrays:
        parts = {"model": _to_arrays(self.model.state_dict()), "best": self.best}
        for index, moments in self.optimiser.state_dict()["state"].items():
            parts[f"adam{index}"] = _to_arrays(moments)
        return {
            **{f"{part}/{name}": a for part, arrays in parts.items() for name, a in arrays.items()},
            "random": torch.get_rng_state().numpy(),
            "history": np.array(json.dumps(self.history)),
        }

    def _restore(self, saved: Arrays) -> None:
        def part(prefix: str) -> dict[str, torch.Tensor]:
            names = [name for name in saved if name.startswith(prefix)]
            return {name.removeprefix(prefix): torch.from_numpy(saved[name]) for name in names}

        self.model.load_state_dict(part("model/"))
        self.best = _to_arrays(part("best/"))
        state = self.optimiser.state_dict()
        moments = {index: part(f"adam{index}/") for index in state["param_groups"][0]["params"]}
        state["state"] = {index: tensors for index, tensors in moments.items() if tensors}
        self.optimiser.load_state_dict(state)
        # Fused Adam walks raw memory, so each moment must be laid out as its weight is.
        for weight, tensors in self.optimiser.state.items():
            for name in ("exp_avg", "exp_avg_sq"):
                tensors[name] = torch.empty_like(weight).copy_(tensors[name])
        torch.set_rng_state(torch.from_numpy(saved["random"]))
        self.history = json.loads(saved["history"].item())


def _to_arrays(tensors: dict[str, torch.Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy().copy() for name, tensor in tensors.items()}
