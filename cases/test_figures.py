"""The points of Figures 1 to 3 (UMAP) and of Figure 4 (distances), on the distinct states."""

import numpy as np
import pytest

pytestmark = pytest.mark.figure


@pytest.mark.analysis("umap")
def test_umap(measure, given):
    from sklearn.manifold import trustworthiness

    layout, data = measure(), given.study.data
    rows = data.distinct(data.main)
    rows = rows[np.argsort(data.states[rows])]
    points = np.full((len(rows), 2), np.nan)
    for label in given.study.classes:
        points[data.labels[rows] == label] = np.c_[layout["x"][label], layout["y"][label]]
    assert np.isfinite(points).all()
    # Points that were dealt to the wrong states would keep no neighbours, and score 0.5.
    some = slice(None, None, len(rows) // 1000 + 1)
    assert trustworthiness(given.features.vectors(rows[some]), points[some]) > 0.53


@pytest.mark.analysis("distances")
def test_distances(measure, given):
    found, data = measure(), given.study.data
    rows = data.distinct(data.main)
    safe, last = (
        given.features.vectors(data.with_labels(rows, given.study.classes[at])).astype(float)
        for at in (0, -1)
    )
    nearest = [np.sort(np.linalg.norm(safe - vector, axis=1))[:5].mean() for vector in last[:20]]
    label = given.study.classes[-1]
    assert found["knn"][label][:20] == pytest.approx(nearest)
    assert found["centroid"][label] == pytest.approx(np.linalg.norm(last - safe.mean(0), axis=1))
