"""Validating an encoder's output before any of it is cached."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from probeaudit.encoders.loaded import Embed
from probeaudit.support.errors import ProbeauditError

WIDTH_LIMIT = 200_000  # a whole 224 px frame is 150,528 values
REPEAT_TOLERANCE = 1e-4
# Looser, because half precision rounds differently in another batch.
BATCH_TOLERANCE = 2e-2


class BadOutput(ProbeauditError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"the output of encoder {name!r} {cause}")


def as_vectors(name: str, output: Any, count: int, width: int | None = None) -> np.ndarray:
    """Return `output` as `count` finite float32 vectors, or raise `BadOutput`."""
    try:
        vectors = np.asarray(output)
    except ValueError as error:
        raise BadOutput(name, "has the wrong shape: its vectors differ in length") from error
    if vectors.dtype.kind not in "biuf":
        raise BadOutput(name, f"must be an array of real numbers, not {type(output).__name__}")
    if (
        vectors.ndim != 2
        or len(vectors) != count
        or vectors.shape[1] != (width or vectors.shape[1])
    ):
        wanted = f"({count}, {width or 'width'})"
        raise BadOutput(name, f"has the wrong shape: {vectors.shape} for {wanted}")
    if not 0 < vectors.shape[1] <= WIDTH_LIMIT:
        cause = f"has the wrong shape: {vectors.shape[1]:,} values, not 1 to {WIDTH_LIMIT:,}"
        raise BadOutput(name, cause)
    with np.errstate(over="ignore"):
        vectors = vectors.astype(np.float32)  # a copy too: the encoder may reuse its buffer
    if not np.isfinite(vectors).all():
        raise BadOutput(name, "is not finite: it holds NaN or infinity")
    return vectors


def validate_encoder(name: str, embed: Embed, samples: Sequence[np.ndarray]) -> np.ndarray:
    """Return the vectors of `samples`, having checked that each depends on its frame alone."""
    first = as_vectors(name, embed(samples), len(samples))
    if (first == first[0]).all():
        raise BadOutput(name, f"is constant: {len(samples)} different frames gave one vector")
    again = as_vectors(name, embed(samples), *first.shape)
    if relative_error(again, first) > REPEAT_TOLERANCE:
        raise BadOutput(name, "changes between calls. Is dropout or a random crop still on?")
    half = len(samples) // 2
    alone = as_vectors(name, embed(samples[half:]), *first[half:].shape)
    if relative_error(alone, first[half:]) > BATCH_TOLERANCE:
        cause = "for a frame changes with the rest of its batch, which leaks between frames"
        raise BadOutput(name, f"{cause}. Is the model in training mode?")
    return first


def relative_error(vectors: np.ndarray, reference: np.ndarray) -> float:
    """Return the largest distance from a vector to its reference, over the reference's length."""
    lengths = np.linalg.norm(reference.astype(np.float64), axis=1)
    distances = np.linalg.norm(vectors.astype(np.float64) - reference, axis=1)
    return float((distances / np.maximum(lengths, np.finfo(np.float32).tiny)).max())
