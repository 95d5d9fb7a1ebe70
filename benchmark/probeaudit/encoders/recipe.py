"""The settings and the examples of a fine-tuning run."""

from dataclasses import dataclass

import numpy as np

from probeaudit.encoders.frames import FrameSet


@dataclass(frozen=True)
class Recipe:
    epochs: int = 40
    learning_rate: float = 1e-4
    batch: int = 32
    decay_every: int = 15
    decay: float = 0.3
    seed: int = 0


@dataclass(frozen=True)
class Examples:
    frames: FrameSet
    classes: np.ndarray
    """Each frame's class, counted from 0."""
