"""The points of Figures 1 to 3 (UMAP) and of Figure 4 (distances), on the distinct states."""

import pytest

from probeaudit.evaluation.analyses.geometry import distance_distributions
from probeaudit.evaluation.analyses.projection import project

pytestmark = pytest.mark.figure


def points(by_class):
    return sum(map(len, by_class.values()))


@pytest.mark.records("umap")
def test_umap(measure, embed, study):
    states = embed(study.rows)
    layout = measure(project, states, study.classes, study.cache)
    assert points(layout["x"]) == len(states.states)


@pytest.mark.records("distances")
@pytest.mark.axes(where=lambda case: case.scenario.holdout)
def test_distances(measure, embed, study):
    states = embed(study.rows)
    distances = measure(distance_distributions, states, study.classes)
    assert points(distances["knn"]) == len(states.states)
