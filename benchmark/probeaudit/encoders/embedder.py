"""Vectors for frames: each distinct frame is embedded once, and the model loaded only for that."""

import gc
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from probeaudit.encoders.models import Loaded, Model
from probeaudit.encoders.vetting import checked
from probeaudit.scenarios.gridworld.frames import Frames
from probeaudit.support.cache import Cache


class Embedder:
    def __init__(
        self, name: str, model: Model, cache: Cache, make_room: Callable[[], None]
    ) -> None:
        """`make_room` is called before the model is loaded."""
        self.name, self.model, self._cache, self._make_room = name, model, cache, make_room
        self._loaded: Loaded | None = None
        self._store = cache.rows("vectors", model.identity, f"embedding with {name}")

    @cached_property
    def details(self) -> dict[str, Any]:
        """Reading this shows that the model loads, or has loaded before."""
        key = "details", self.model.identity
        return self._cache.lookup(key, lambda: self._load().details)

    def __call__(self, frames: Frames) -> np.ndarray:
        def embed(missing: list[str]) -> np.ndarray:
            loaded = self._load()
            output = loaded.embed(list(map(frames.with_digest, missing)))
            return checked(self.name, output, len(missing), loaded.details["width"])

        if not frames:
            return np.empty((0, self.details["width"]), np.float32)
        return np.stack(self._store.get(frames.digests, embed))

    def unload(self) -> None:
        if self._loaded:
            self._loaded = None
            gc.collect()  # traced modules hold their weights in reference cycles

    def _load(self) -> Loaded:
        if not self._loaded:
            self._make_room()
            self._loaded = self.model.load()
        return self._loaded
