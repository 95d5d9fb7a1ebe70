"""Embedding frames through the cache. The model is loaded only if a vector is missing."""

import gc
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from probeaudit.encoders.frames import FrameSet
from probeaudit.encoders.loaded import Loaded, Model
from probeaudit.encoders.validation import as_vectors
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
        """The model's settings. Reading them proves that it loads, or has loaded before."""
        key = "details", self.model.identity
        return self._cache.lookup(key, lambda: self._load().details)

    def __call__(self, frames: FrameSet) -> np.ndarray:
        def embed(missing: list[str]) -> np.ndarray:
            loaded = self._load()
            output = loaded.embed(list(map(frames.with_digest, missing)))
            return as_vectors(self.name, output, len(missing), loaded.details["width"])

        if not frames:
            return np.empty((0, self.details["width"]), np.float32)
        return np.stack(self._store.get(frames.digests, embed))

    def unload(self) -> None:
        if self._loaded:
            traced = self._loaded.details.get("engine") == "openvino"
            self._loaded = None
            if traced:  # a traced module holds its weights in reference cycles
                gc.collect()

    def _load(self) -> Loaded:
        if not self._loaded:
            self._make_room()
            self._loaded = self.model.load()
        return self._loaded
