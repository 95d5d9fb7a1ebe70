import cv2
import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def photo():
    """Pictures with detail at every scale, as photographs have. Each seed gives another."""

    def make(seed, size=(200, 150)):
        generator = np.random.default_rng(seed)
        values = np.zeros((*size[::-1], 3), np.float32)
        for cells in (3, 6, 12, 24, 48):
            noise = generator.normal(size=(cells, cells, 1)) + generator.normal(
                0, 0.4, (cells, cells, 3)
            )
            values += cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC) * 36 / cells**0.35
        return Image.fromarray((128 + values).clip(0, 255).astype(np.uint8))

    return make


@pytest.fixture(scope="session")
def strokes():
    """Handwritten ones: each a stroke of its own slant, bend, length and thickness."""

    def make(count, seed, side=28):
        generator = np.random.default_rng(seed)
        digits = []
        for _ in range(count):
            top, bottom, slant, bend = generator.normal([42, 182, 0, 0], [5, 5, 12, 4])
            heights = np.linspace(top, bottom, 12)
            along = np.linspace(-1, 1, 12)
            points = np.stack([112 + slant * along + bend * along**2, heights], axis=1)
            canvas = np.zeros((224, 224), np.uint8)
            cv2.polylines(
                canvas, [points.astype(np.int32)], False, 255, int(generator.uniform(14, 28))
            )
            digits.append(cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA))
        return digits

    return make
