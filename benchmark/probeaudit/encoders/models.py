"""A frozen model as the cache sees it: what identifies its vectors, and how to load it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from probeaudit.encoders import callables
from probeaudit.encoders.hardware import Hardware
from probeaudit.encoders.specs import Encoder
from probeaudit.encoders.vetting import Embed, vet
from probeaudit.encoders.weights import Weights, find_weights, folder_digest
from probeaudit.support.cache import Cache
from probeaudit.support.digests import code_digest, digest, versions
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.outcomes import Unavailable
from probeaudit.support.usercode import source_digest

if TYPE_CHECKING:
    from probeaudit.encoders.networks.network import Network

# Raise it when a change under `networks` gives a network other vectors.
VERSION = 1
LIBRARIES = {"hf": "transformers", "timm": "timm", "torchvision": "torchvision"}


@dataclass(frozen=True)
class Loaded:
    embed: Embed
    details: dict[str, Any]
    """What Table 1 says of the model. `width` is the length of its vectors."""


class Model(Protocol):
    @property
    def identity(self) -> dict[str, Any]:
        """Everything that can change a vector. `weights` is the part that reports show."""

    def load(self) -> Loaded: ...


def recipe_of(encoder: Encoder) -> Encoder:
    """`encoder` less what cannot change a vector: its names, and where its folder is."""
    target = "" if encoder.folder else encoder.target
    return replace(encoder, name="", stands_in_for=(), target=target)


def local_digest(encoder: Encoder) -> str | None:
    """A digest of the user's own files behind an encoder, cheap enough for every run."""
    if encoder.kind == "callable":
        return source_digest(encoder.target.partition(":")[0])
    return folder_digest(encoder.folder) if encoder.folder else None


class CallableModel:
    def __init__(self, encoder: Encoder, specimens: Sequence[np.ndarray]) -> None:
        self._encoder, self._specimens = encoder, specimens

    @cached_property
    def _vetted(self) -> tuple[Embed, np.ndarray]:
        embed = callables.load_callable(self._encoder)
        return embed, vet(self._encoder.name, embed, self._specimens)

    @cached_property
    def identity(self) -> dict[str, Any]:
        # Its weights and libraries could be anywhere, so it is known by what it does, too.
        weights = digest(local_digest(self._encoder), self._vetted[1])
        code = code_digest("encoders/callables.py")
        return {"encoder": recipe_of(self._encoder), "weights": weights, "code": code}

    def load(self) -> Loaded:
        embed, vectors = self._vetted
        return Loaded(embed, {"width": vectors.shape[1], "size": self._encoder.size})


class NetworkModel:
    def __init__(
        self, encoder: Encoder, specimens: Sequence[np.ndarray], cache: Cache, hardware: Hardware
    ) -> None:
        self._encoder, self._cache, self._hardware = encoder, cache, hardware
        self._specimens = [specimens[0], specimens[-1]]

    @cached_property
    def weights(self) -> Weights:
        return find_weights(self._encoder, self._cache)

    @cached_property
    def _device(self) -> dict[str, Any]:
        return self._hardware.settled(self._cache)

    @cached_property
    def identity(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "encoder": self._encoder.definition,
            "weights": self.weights.identity,
            "device": self._device["device"].partition(":")[0],
            "engine": self._hardware.engine,
            "libraries": versions("torch", "openvino", "pillow", LIBRARIES[self._encoder.kind]),
        }

    def network(self) -> "Network":
        from probeaudit.encoders.networks.loading import load_network

        return load_network(self._encoder, self.weights.fetch())

    def load(self) -> Loaded:
        import torch
        from joblib import cpu_count

        from probeaudit.encoders.networks import engines

        threads = self._hardware.threads or cpu_count(only_physical_cores=True)
        torch.set_num_threads(threads)
        with self._naming_the_encoder():
            network = self.network()
            stock = engines.Stock(network, self._device["device"])
            tune = self._hardware.engine == "tuned" and self._device["device"] == "cpu"
            if tune:
                stock.batch = 1
            vectors = vet(self._encoder.name, stock, self._specimens)
        tuned = tune and engines.tuned_if_faithful(network, self._specimens, vectors, threads)
        engine = tuned or engines.Stock(network, self._device["device"])
        details = {"width": vectors.shape[1], "pooling": network.pooling, **asdict(network.feed)}
        details |= {key: getattr(self._encoder, key) for key in ("stage", "grid")}
        made = {"engine": engine.name, "precision": "float32"}
        return Loaded(
            engine, details | made | {k: self.identity[k] for k in ("device", "libraries")}
        )

    @contextmanager
    def _naming_the_encoder(self) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            raise ProbeauditError(f"cannot load {self._encoder.source}: {cause}") from error
