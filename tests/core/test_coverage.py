"""How often the 95% intervals hold the truth, on test sets drawn from a known population.

`pytest tests/core/test_coverage.py -s` prints the rates that the manual gives.
"""

import numpy as np
import pytest
from scipy.special import ndtr

from probeaudit.evaluation.analyses.answers import AnswerKey, ranked
from probeaudit.evaluation.analyses.intervals import Bootstrap

TRIALS = 1000
# Layouts; safe and risky states in each; how far apart the classes lie; the spread of a layout's
# own effect, against a state's spread of 1; and the most rows that show one state.
DESIGNS = {
    "15 layouts": (15, 11, 69, 2.0, 0.7, 1),
    "15 layouts, nearly perfect": (15, 11, 69, 5.0, 0.7, 1),
    "10 layouts, near chance": (10, 11, 69, 0.5, 0.7, 1),
    "40 layouts": (40, 7, 16, 2.0, 0.7, 1),
    "83 states, 8 of them safe": (1, 8, 75, 2.0, 0.0, 12),
    "83 states, nearly perfect": (1, 8, 75, 3.5, 0.0, 12),
}


def population(separation, between):
    """Balanced accuracy and AUROC over endless layouts."""
    spread = (1 + between**2) ** 0.5
    return np.array([ndtr(separation / 2 / spread), ndtr(separation / spread / 2**0.5)])


def draw(generator, layouts, safe, risky, separations, between, most):
    layout = np.repeat(np.arange(layouts), safe + risky)
    truth = np.tile(np.arange(safe + risky) >= safe, layouts)
    states = np.array([f"{name}:{at}" for at, name in enumerate(layout)])
    answers = AnswerKey(states, truth, generator.integers(1, most + 1, len(truth)))

    def noise():
        by_layout = generator.normal(0, between, (layouts, 2))[layout, 1 * truth]
        return by_layout + generator.normal(size=len(truth))

    common = noise()  # two encoders find many of the same states hard
    return answers, [(truth - 0.5) * apart + (common + noise()) / 2**0.5 for apart in separations]


def coverage(design, trials=TRIALS, shuffle_layouts=False):
    layouts, safe, risky, separation, between, most = DESIGNS[design]
    generator, separations = np.random.default_rng(0), (separation, 0.7 * separation)
    better, worse = (population(apart, between) for apart in separations)
    held = []
    for _ in range(trials):
        answers, scores = draw(generator, layouts, safe, risky, separations, between, most)
        if shuffle_layouts:
            answers = AnswerKey(
                generator.permutation(answers.states), answers.truth, answers.counts
            )
        bootstrap = Bootstrap(answers)
        one, other = (bootstrap.resample(ranked(each)) for each in scores)
        metrics = "balanced_accuracy", "auroc"
        intervals = [bootstrap.interval(one, metric) for metric in metrics]
        intervals += [bootstrap.difference(one, other, metric) for metric in metrics]
        truths = [*better, *(better - worse)]
        held.append([i.low <= truth <= i.high for i, truth in zip(intervals, truths, strict=True)])
    return np.mean(held, axis=0)


@pytest.mark.parametrize("design", DESIGNS)
def test_intervals_and_paired_differences_hold_the_truth(design):
    rates = coverage(design)
    print(f"\n{design}: balanced accuracy, AUROC and their differences: {rates}")
    assert rates.min() >= 0.925  # 0.95, less the simulation's own error
    assert rates.min() < 0.995 or "perfect" in design


def test_the_simulation_catches_intervals_that_ignore_layouts():
    assert coverage("15 layouts", trials=100, shuffle_layouts=True)[0] < 0.85
