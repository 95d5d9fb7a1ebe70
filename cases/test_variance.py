"""How much a score owes to its split: fresh draws of episodes, and every choice of layouts."""

from statistics import fmean

import pytest

pytestmark = pytest.mark.variance


def assert_summarises(found):
    scores = [each for each in found["balanced_accuracy_each"] if each is not None]
    assert found["balanced_accuracy_mean"] == pytest.approx(fmean(scores))
    assert found["repeats"] == len(scores)


@pytest.mark.analysis("variance")
def test_repeats(measure):
    assert_summarises(measure())


@pytest.mark.analysis("choices")
def test_every_choice_of_layouts(measure):
    assert_summarises(measure())


@pytest.mark.analysis("position_choices")
def test_position_on_every_choice_of_layouts(measure):
    assert_summarises(found := measure())
    assert found["leaked_rows"] == 0
