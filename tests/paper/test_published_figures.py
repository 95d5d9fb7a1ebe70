import numpy as np
import pytest

from probeaudit.evaluation.statistics.ground_truth import GroundTruth
from probeaudit.paper import published


@pytest.mark.parametrize(
    ("ours", "matches"), [(0.95884, True), (0.95876, True), (0.95886, False), (0.959, False)]
)
def test_a_figure_must_round_to_the_papers(ours, matches):
    assert (not published.mismatches({"accuracy": ours}, {"accuracy": 0.9588})) == matches


def test_geometry_may_be_off_by_its_share_and_no_more():
    assert not published.mismatches({"knn_safe": 3.07}, {"knn_safe": 3.044}, share=0.01)
    assert published.mismatches({"knn_safe": 3.08}, {"knn_safe": 3.044}, share=0.01)


@pytest.mark.parametrize(("misjudged", "within"), [(0, True), (1, True), (2, False)])
def test_one_misjudged_state_is_allowed_and_two_are_not(misjudged, within):
    truth, counts = np.array([False, False, True, True]), np.array([9, 1, 1, 4])
    predicted = truth ^ (np.arange(4) < misjudged)
    perfect = {"accuracy": 1.0, "balanced_accuracy": 1.0, "errors": 0}
    assert (
        published.within_one_state(GroundTruth(None, truth, counts), predicted, perfect) == within
    )
