"""What it means to beat the controls. Verdicts, claims and the planted gate all ask this module."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from probeaudit.evaluation.statistics.ceilings import ceiling
from probeaudit.evaluation.statistics.ground_truth import GroundTruth, as_numbers
from probeaudit.evaluation.statistics.intervals import LEVEL, Difference, Interval, difference, holm
from probeaudit.evaluation.statistics.metrics import Estimate, Estimator

# For each metric that gets a verdict, the score that the verdict is on.
SCORE = {"balanced_accuracy": "balanced_accuracy", "auroc": "fold_auroc"}
JUDGED = tuple(SCORE)


class Lead(NamedTuple):
    """An encoder against some controls."""

    verdict: str
    """`above` all of them, `below` or in a `tie` with `control`, or `inconclusive`."""
    control: str
    interval: Interval
    p: float
    """The largest over the controls."""
    groups: int


class Judge:
    """Paired comparisons of the probes and ceilings of one test set."""

    def __init__(self, answers: GroundTruth, scored: Mapping[str, Mapping[str, Any]]) -> None:
        """`scored` has the metrics of each row's probe, of which only the ranks are used."""
        self._estimator, self._scored = Estimator(answers), scored
        columns = (answers.columns.get(key) for key in ("shortcuts", "groups"))
        self.ceilings = {f"{each.name}-ceiling": each.codes for each in columns if each}
        self._estimates: dict[tuple[str, str], Estimate] = {}

    def estimate(self, name: str, score: str) -> Estimate:
        if (name, score) not in self._estimates:
            if name in self.ceilings:
                found = ceiling(self._estimator, self.ceilings[name], score)
            else:
                metrics = self._scored[name]
                key = "auroc_ranks" if "auroc" in score and "auroc_ranks" in metrics else "ranks"
                found = self._estimator.estimate(as_numbers(metrics[key]), score)
            self._estimates[name, score] = found
        return self._estimates[name, score]

    def difference(self, one: str, other: str, score: str) -> Difference:
        return difference(self.estimate(one, score), self.estimate(other, score))

    def lead(self, encoder: str, controls: Sequence[str], score: str) -> Lead:
        """Compare an encoder with the ceilings and with each of `controls`.

        The control that is named is the best one that it does not beat, or else the best.
        """
        values = {name: self.estimate(name, score).value for name in (*self.ceilings, *controls)}
        best_first = sorted(values, key=lambda name: -np.round(values[name], 12))
        found = {name: self.difference(encoder, name, score) for name in best_first}
        named = next((name for name in best_first if found[name].verdict != "above"), best_first[0])
        p = max(each.p for each in found.values())
        return Lead(found[named].verdict, named, found[named].interval, p, found[named].groups)


def corrected(leads: Mapping[str, Lead]) -> dict[str, Lead]:
    """Return several encoders' leads with Holm's correction, which can turn `above` into `tie`."""
    adjusted = {}
    for name, p in holm({name: lead.p for name, lead in leads.items()}).items():
        lead = leads[name]._replace(p=p)
        is_lost = lead.verdict == "above" and p >= 1 - LEVEL
        adjusted[name] = lead._replace(verdict="tie") if is_lost else lead
    return adjusted
