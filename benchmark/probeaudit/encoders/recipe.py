"""What a fine-tuning run is given."""

from dataclasses import dataclass

import numpy as np

from probeaudit.scenarios.gridworld.frames import Frames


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
    frames: Frames
    classes: np.ndarray
    """Each frame's class, counted from 0."""
