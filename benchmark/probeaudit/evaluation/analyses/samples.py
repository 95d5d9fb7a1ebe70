"""Rows with their vectors, for the analyses that need no split."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """One entry for each distinct state among some rows, in order of first occurrence."""

    states: np.ndarray
    labels: np.ndarray
    vectors: np.ndarray
    counts: np.ndarray
    """How many of the rows show the state."""
    seen: np.ndarray
    """Whether the encoder was fine-tuned on the state, or chosen by it."""
