"""The pixel control, shared by the benchmark and the audit."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

# Raise it when a change gives a frame another thumbnail.
VERSION = 1
SIDE = 32


def pixel_features(frames: Iterable[NDArray[np.uint8]]) -> np.ndarray:
    """Return each RGB frame as a flat grey thumbnail in 0..1.

    The paper's figures need OpenCV's linear resize: Pillow's and `INTER_AREA` give others.
    """
    thumbnails = [cv2.resize(cv2.cvtColor(f, cv2.COLOR_RGB2GRAY), (SIDE, SIDE)) for f in frames]
    return np.stack(thumbnails).reshape(len(thumbnails), -1).astype(np.float32) / 255
