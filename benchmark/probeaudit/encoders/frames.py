"""What an encoder needs of the pictures that it is given."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from PIL import Image


class FrameSet(Protocol):
    """A sequence of uint8 RGB frames that also knows each by the digest of its pixels."""

    @property
    def digests(self) -> list[str]: ...
    def with_digest(self, digest: str) -> np.ndarray: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[np.ndarray]: ...
    def __getitem__(self, index: Any) -> Any: ...


def resized(frames: Iterable[np.ndarray], side: int | None) -> list[np.ndarray]:
    """Return the frames scaled bilinearly to a square, or as they are if `side` is None."""
    if side is None:
        return list(frames)
    bilinear = Image.Resampling.BILINEAR
    return [np.asarray(Image.fromarray(frame).resize((side, side), bilinear)) for frame in frames]
