"""Scaling, cropping and normalising frames for a network."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Preprocessing:
    size: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    resize: int | None = None
    """Scale to this side and crop the centre. Without it the whole frame is fed."""

    def __call__(self, frames: Iterable[np.ndarray]) -> np.ndarray:
        """Return uint8 frames as a normalised float32 batch, N x 3 x size x size."""
        batch = np.stack([self._fit(frame).transpose(2, 0, 1) for frame in frames])
        mean, std = np.array([self.mean, self.std], np.float32)[:, :, None, None]
        return (batch.astype(np.float32, order="C") / 255 - mean) / std

    def _fit(self, frame: np.ndarray) -> np.ndarray:
        side = self.resize or self.size
        scaled = np.asarray(Image.fromarray(frame).resize((side, side), Image.Resampling.BILINEAR))
        margin = round((side - self.size) / 2)
        return scaled[margin : margin + self.size, margin : margin + self.size]
