"""A small scenario with no grid and no MiniGrid in it."""

from dataclasses import dataclass

import numpy as np
import pytest

from probeaudit.scenarios import LeaveOut, Scenario
from probeaudit.scenarios.frames import Frames, pack
from probeaudit.scenarios.source import LabelledData, Source

SITES, EACH = 8, 24


def photograph(row):
    """Noise, in which the last bit of one pixel's blue says whether it is bad."""
    frame = np.random.default_rng(row).integers(0, 256, (32, 32, 3), np.uint8)
    frame[0, 0, 2] = 100 + row % 2
    return frame


@dataclass(frozen=True)
class Photographs(Source):
    sites: int = SITES
    copied: int | None = None
    """A row that shows the first row's picture."""
    classes = ("good", "bad")

    def describe(self):
        return {"Sites": str(self.sites)}

    def load(self, cache):
        rows = np.arange(self.sites * EACH)

        def fetch(names):
            return [pack(photograph(0 if int(n) == self.copied else int(n))) for n in names]

        return LabelledData(
            images=Frames(rows.astype(str), fetch),
            labels=np.array(self.classes)[rows % 2],
            states=rows.astype(str),
            groups={"site": rows // EACH, "camera": rows % 3},
            group="site",
            shortcut="camera",
        )


@pytest.fixture(scope="session")
def photographs():
    def make(**settings):
        return Scenario("photos", Photographs(**settings), splits=[LeaveOut("sites", "site")])

    make.picture = photograph
    return make


@pytest.fixture(scope="session")
def seeing():
    """An encoder that reads the label, but gets the first `misses` of each 256 reds wrong."""

    def make(misses=0):
        return lambda f: np.c_[(f[:, 0, 0, 2] % 2) ^ (f[:, 0, 0, 0] < misses), f[:, 0, 1, 0] / 255]

    return make
