"""Refusing an encoder's output before any of it is cached."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from probeaudit.support.errors import ProbeauditError

WIDTH_LIMIT = 200_000  # a whole 224 px frame is 150,528 values
REPEAT_TOLERANCE = 1e-4
# Looser, because half precision rounds differently in another batch.
BATCH_TOLERANCE = 2e-2

Embed = Callable[[Sequence[np.ndarray]], Any]


class BadOutput(ProbeauditError):
    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"the output of encoder {name!r} {cause}")


def checked(name: str, output: Any, count: int, width: int | None = None) -> np.ndarray:
    """`output` as `count` finite float32 vectors."""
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


def vet(name: str, embed: Embed, specimens: Sequence[np.ndarray]) -> np.ndarray:
    """The vectors of `specimens`, which are distinct frames, if `embed` is a function of each."""
    first = checked(name, embed(specimens), len(specimens))
    if (first == first[0]).all():
        raise BadOutput(name, f"is constant: {len(specimens)} different frames gave one vector")
    again = checked(name, embed(specimens), *first.shape)
    if relative_error(again, first) > REPEAT_TOLERANCE:
        raise BadOutput(name, "changes between calls. Is dropout or a random crop still on?")
    half = len(specimens) // 2
    alone = checked(name, embed(specimens[half:]), *first[half:].shape)
    if relative_error(alone, first[half:]) > BATCH_TOLERANCE:
        cause = "for a frame changes with the rest of its batch, which leaks between frames"
        raise BadOutput(name, f"{cause}. Is the model in training mode?")
    return first


def relative_error(vectors: np.ndarray, reference: np.ndarray) -> float:
    """The largest distance between a vector and its reference, over that reference's length."""
    lengths = np.linalg.norm(reference.astype(np.float64), axis=1)
    distances = np.linalg.norm(vectors.astype(np.float64) - reference, axis=1)
    return float((distances / np.maximum(lengths, np.finfo(np.float32).tiny)).max())
