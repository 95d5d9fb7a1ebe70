"""Our figures against the paper's. Each case fails with the figures that differ.

Counts and controls match to the last printed digit. The paper's pretrained encoders match to within
one misjudged state, and 1% in geometry. `probeaudit.paper.checks` makes the comparisons.
"""

import pytest

pytestmark = pytest.mark.published


@pytest.mark.analysis("published_dataset")
def test_published_dataset(measure):
    measure()


@pytest.mark.analysis("published_split")
def test_published_split(measure):
    measure()


@pytest.mark.analysis("published_overlap")
def test_published_overlap(measure):
    measure()


@pytest.mark.analysis("published_majority")
def test_published_majority(measure):
    measure()


@pytest.mark.analysis("published_control")
def test_published_control(measure):
    measure()


@pytest.mark.analysis("published_encoder")
def test_published_encoder(measure):
    measure()


@pytest.mark.analysis("published_geometry")
def test_published_geometry(measure):
    measure()
