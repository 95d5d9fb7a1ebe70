"""Intervals and verdicts on test sets that are drawn from known populations.

`pytest tests/evaluation/test_coverage.py -s` prints the rates that the manual gives.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from probeaudit.evaluation.judging import Judge, corrected
from probeaudit.evaluation.statistics.ground_truth import Column, GroundTruth, as_text, ranked
from probeaudit.evaluation.statistics.intervals import difference, score_interval
from probeaudit.evaluation.statistics.metrics import Estimator

TRIALS = 1000


class Design(NamedTuple):
    groups: int
    separation: float = 2.0
    """How far apart the classes lie, where a state's own spread is 1."""
    between: float = 0.7
    """The spread of a group's effect on each class."""
    safe: int = 11
    risky: int = 69
    most_rows: int = 1
    """A state is shown by up to this many rows."""
    unequal: bool = False
    """If so, a group has from a quarter to four times as many states."""

    def truth(self, separation):
        """Balanced accuracy, and a group's own AUROC, as means over endless groups."""
        spread = (1 + self.between**2) ** 0.5
        return ndtr(np.array([1 / 2, 1 / 2**0.5]) * separation / spread)

    def draw(self, generator, separations):
        """A test set with a fold for each group, and the ranks of an encoder a separation."""
        scales = np.geomspace(0.25, 4, self.groups) if self.unequal else np.ones(self.groups)
        sizes = np.ceil(np.outer(scales, [self.safe, self.risky])).astype(int).ravel()
        group, label = np.divmod(np.repeat(np.arange(len(sizes)), sizes), 2)
        columns = {key: Column("group", group) for key in ("folds", "held_out", "groups")}
        columns["shortcuts"] = Column("shortcut", np.zeros_like(group))
        counts = generator.integers(1, self.most_rows + 1, len(group))
        answers = GroundTruth(np.arange(len(group)), label > 0, counts, columns=columns)

        def noise():
            by_group = generator.normal(0, self.between, (self.groups, 2))[group, label]
            return by_group + generator.normal(size=len(group))

        common = noise()  # encoders find many of the same states and groups hard
        scores = [(label - 0.5) * apart + (common + noise()) / 2**0.5 for apart in separations]
        return answers, list(map(ranked, scores))


DESIGNS = {
    "15 groups": Design(15),
    "15 groups, nearly perfect": Design(15, separation=5),
    "10 groups, near chance": Design(10, separation=0.5),
    "40 groups": Design(40, safe=7, risky=16),
    "3 groups, strong effects": Design(3, 3, between=1.5),
    "5 groups, strong effects": Design(5, 3, between=1.5),
    "8 groups, strong effects": Design(8, 3, between=1.5),
    "8 unequal groups, strong effects": Design(8, 3, between=1.5, unequal=True),
    "3 groups of 28 states, repeated": Design(3, safe=3, risky=25, most_rows=12),
}


def coverage(design, trials=TRIALS, over_states=False):
    generator, separations = np.random.default_rng(0), (design.separation, 0.7 * design.separation)
    better, worse = map(design.truth, separations)
    held = []
    for _ in range(trials):
        answers, ranks = design.draw(generator, separations)
        if over_states:
            answers = replace(answers, columns={"folds": answers.columns["folds"]})
        estimator = Estimator(answers)
        pairs = [
            [estimator.estimate(each, metric) for each in ranks]
            for metric in ("balanced_accuracy", "fold_auroc")
        ]
        intervals = [score_interval(one) for one, _ in pairs]
        intervals += [difference(*pair).interval for pair in pairs]
        truths = [*better, *(better - worse)]
        held.append([i.low <= truth <= i.high for i, truth in zip(intervals, truths, strict=True)])
    return np.mean(held, axis=0)


@pytest.mark.parametrize("name", DESIGNS)
def test_intervals_and_paired_differences_hold_the_truth(name):
    rates = coverage(DESIGNS[name])
    print(f"\n{name}: balanced accuracy, AUROC within folds and their differences: {rates}")
    assert rates.min() >= 0.925  # 0.95, less the simulation's own error
    assert rates.min() < 0.995


def test_the_simulation_catches_intervals_that_ignore_groups():
    assert coverage(DESIGNS["5 groups, strong effects"], 100, over_states=True)[0] < 0.75


def run_of(design, generator, leads, control=0.8):
    """Which encoders are above, given their leads in balanced accuracy over the best control."""
    spread = (1 + design.between**2) ** 0.5
    scores = {"best": control, "second": control - 0.03, "third": control - 0.1}
    scores |= {number: control + lead for number, lead in enumerate(leads)}
    answers, ranks = design.draw(generator, 2 * spread * ndtri(list(scores.values())))
    judge = Judge(
        answers, {name: {"ranks": as_text(r)} for name, r in zip(scores, ranks, strict=True)}
    )
    against = ["best", "second", "third"]
    found = corrected({n: judge.lead(n, against, "balanced_accuracy") for n in range(len(leads))})
    return [found[number].verdict == "above" for number in range(len(leads))]


@pytest.mark.parametrize(
    "name", ["15 groups", "5 groups, strong effects", "8 groups, strong effects"]
)
def test_a_run_of_encoders_that_are_no_better_seldom_has_one_above(name):
    generator = np.random.default_rng(0)
    rate = np.mean([any(run_of(DESIGNS[name], generator, [0] * 10)) for _ in range(400)])
    print(f"\n{name}: a false `above` among 10 encoders: {rate}")
    assert rate <= 0.05


@pytest.mark.parametrize(
    ("between", "control", "others", "least"),
    [(0.3, 0.9, 0, 0.8), (0.3, 0.9, 4, 0.5), (0.7, 0.9, 0, 0.5), (0.7, 0.8, 0, 0.2)],
)
def test_how_often_a_real_lead_of_a_twentieth_is_found(between, control, others, least):
    generator, design = np.random.default_rng(0), Design(15, between=between)
    runs = [run_of(design, generator, [0.05] + [0] * others, control) for _ in range(400)]
    rate = np.mean(runs, axis=0)[0]
    print(f"\ngroup effects of {between}, a control at {control}, {others} idle encoders: {rate}")
    assert rate > least
