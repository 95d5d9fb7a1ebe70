"""95% intervals, from resampling whole layouts or distinct states and never timesteps.

A plain percentile bootstrap is too narrow with so few units, and has no width at all when none of
them holds an error. So its percentiles are moved out as Student's t moves them, and each class is
given one made-up state that is half right and half wrong, as in Jeffreys' interval.
"""

from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from probeaudit.evaluation.analyses.answers import AnswerKey
from probeaudit.evaluation.analyses.metrics import Rates, rates

LEVEL = 0.95
RESAMPLES = 2000
SEED = 0
FEWEST_LAYOUTS = 10
METRICS = ("accuracy", "balanced_accuracy", "auroc")


class Interval(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        """Of a difference."""
        return "above" if self.low > 0 else "below" if self.high < 0 else "tie"


class Resampled(NamedTuple):
    point: Rates
    draws: Rates
    mirrored: Rates
    """The same draws with the made-up states judged the other way, for the other of a pair."""


class Bootstrap:
    """One test set's resamples. Every probe gets the same ones, so differences are paired."""

    def __init__(self, answers: AnswerKey) -> None:
        self._answers = answers
        self.unit = "layout" if len(set(answers.layouts)) >= FEWEST_LAYOUTS else "state"
        names = answers.layouts if self.unit == "layout" else answers.states
        self._units = np.unique(names, return_inverse=True)[1]
        self._by_class = [np.unique(self._units[answers.truth == each]) for each in (False, True)]
        self.units = int(self._units.max()) + 1

    @cached_property
    def _weights(self) -> np.ndarray:
        """The test set as it is, then the resamples. States are drawn within their class."""
        weights = np.ones((1 + RESAMPLES, self.units))
        strata = self._by_class if self.unit == "state" else [np.arange(self.units)]
        for number, stratum in enumerate(strata):
            weights[1:, stratum] = _resamples(len(stratum), SEED + number)
        return weights

    @cached_property
    def _made_up(self) -> np.ndarray:
        """By class: its right part and its wrong part, as shares of the real states' weight."""
        answers = self._answers
        _, first = np.unique(answers.states, return_index=True)
        counts = [answers.counts[first][answers.truth[first] == each] for each in (False, True)]
        effective = np.array([each.sum() ** 2 / (each**2).sum() for each in counts])
        return _halves() / effective[:, None, None]

    def resample(self, ranks: np.ndarray) -> Resampled:
        with np.errstate(invalid="ignore"):  # a resample can lack a class; it is left out below
            found = rates(self._answers, ranks, self._units, self._weights)
        point, draws = (Rates(*(each[part] for each in found)) for part in (0, slice(1, None)))
        judged = self._answers.credit(ranks) == 0.5 if self._answers.paired else ranks == ranks[0]
        if judged.all():  # an answer that ignores the state is at chance on any test set
            return Resampled(point, draws, draws)
        made_up = self._made_up
        return Resampled(point, *(self._softened(draws, w) for w in (made_up, made_up[:, ::-1])))

    def _softened(self, draws: Rates, made_up: np.ndarray) -> Rates:
        scarcer = made_up[self._made_up.mean(axis=(1, 2)).argmax()]
        weights = [scarcer] * 3 if self._answers.paired else [*made_up, scarcer]
        pairs = zip(draws, weights, strict=False)
        softened = [(rate + right) / (1 + right + wrong) for rate, (right, wrong) in pairs]
        return Rates(softened[0], softened[1], softened[2], draws.positive_share)

    def interval(self, probe: Resampled, metric: str) -> Interval:
        return self._spanning(getattr(probe.point, metric), getattr(probe.draws, metric))

    def difference(self, one: Resampled, other: Resampled, metric: str) -> Interval:
        value = getattr(one.point, metric) - getattr(other.point, metric)
        return self._spanning(value, getattr(one.draws, metric) - getattr(other.mirrored, metric))

    def _spanning(self, value: float, draws: np.ndarray) -> Interval:
        # Among states, the made-up ones already allow for a small class.
        units = min(map(len, self._by_class)) if self.unit == "layout" else self.units
        return _interval(value, draws, units)


def mean_interval(values: np.ndarray) -> Interval:
    """Of the mean over layouts, given a value for each."""
    weights = _resamples(len(values), SEED)
    return _interval(values.mean(), weights @ values / len(values), len(values))


@cache
def _halves() -> np.ndarray:
    return np.random.RandomState(SEED).gamma(0.5, size=(2, 2, RESAMPLES))


@lru_cache(32)
def _resamples(size: int, seed: int) -> np.ndarray:
    """How often each unit is drawn, in each resample."""
    draws = np.random.RandomState(seed).multinomial(size, np.full(size, 1 / size), RESAMPLES)
    return draws.astype(np.uint8)


def _interval(value: float, draws: np.ndarray, units: int) -> Interval:
    from scipy.special import ndtr, stdtrit

    units = max(units, 2)
    tail = ndtr((units / (units - 1)) ** 0.5 * stdtrit(units - 1, (1 - LEVEL) / 2))
    low, high = np.quantile(draws[~np.isnan(draws)], [tail, 1 - tail])
    # Rounded, so that a difference of nothing is not taken for one of 1e-17.
    return Interval(*np.round([value, min(low, value), max(high, value)], 12).tolist())
