"""Verdicts and paired differences. They come from stored answers, so they span separate runs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from probeaudit.encoders.catalogue import BASELINES, MAJORITY, POSITION
from probeaudit.evaluation.analyses.answers import AnswerKey, Metrics, as_numbers
from probeaudit.evaluation.analyses.intervals import Bootstrap, Interval
from probeaudit.evaluation.ordering import arranged
from probeaudit.results.records import Axes, Record, plain
from probeaudit.results.results import Results

# For each probe's analysis, that of its verdicts.
VERDICTS = {"probe": "verdict", "linear_probe": "linear_verdict", "tuned_probe": "tuned_verdict"}
JUDGED = ("balanced_accuracy", "auroc")
UNINFORMATIVE = 0.95


class Panel:
    """Several encoders' probes on one test set."""

    def __init__(self, answers: AnswerKey, scored: Mapping[str, Mapping[str, Any]]) -> None:
        self._bootstrap, self._scored = Bootstrap(answers), scored
        self._resampled = {
            name: self._bootstrap.resample(as_numbers(metrics["ranks"]))
            for name, metrics in scored.items()
        }

    def difference(self, one: str, other: str, metric: str) -> Interval:
        if one > other:  # one order is resampled, so that the two agree
            value, low, high = self.difference(other, one, metric)
            return Interval(0 - value, 0 - high, 0 - low)
        return self._bootstrap.difference(self._resampled[one], self._resampled[other], metric)

    def best_control(self, metric: str) -> str:
        return max(BASELINES, key=lambda name: plain(self._scored[name][metric]))

    def verdict(self, encoder: str) -> Metrics:
        best = self._scored[self.best_control("balanced_accuracy")]["balanced_accuracy"]
        metrics: Metrics = {"uninformative": plain(best) >= UNINFORMATIVE}
        for metric in JUDGED:
            lead = self.difference(encoder, control := self.best_control(metric), metric)
            found = {"verdict": lead.verdict, "control": control, "difference": lead.value}
            found |= {"low": lead.low, "high": lead.high}
            metrics |= {f"{metric}_{name}": value for name, value in found.items()}
        return metrics

    def versus(self, encoder: str) -> Metrics:
        return {
            other: {metric: list(self.difference(encoder, other, metric)) for metric in JUDGED}
            for other in self._scored
            if other != encoder
        }


def judged(results: Results, scenarios: Collection[str]) -> Results:
    """Return `results` in order, with the verdicts of `scenarios` made afresh from their probes."""
    records = results.records.values()
    kept = [
        record
        for record in records
        if record.axes.scenario not in scenarios or record.axes.analysis not in VERDICTS.values()
    ]
    kept += derive(record for record in records if record.axes.scenario in scenarios)
    return arranged(replace(results, records={record.axes: record for record in kept}))


def derive(records: Iterable[Record]) -> Iterator[Record]:
    """A verdict for each current probe of an encoder, against the controls with the same probe."""
    keys: dict[Axes, Record] = {}
    cells: dict[Axes, dict[str, Record]] = defaultdict(dict)
    for record in records:
        cell = record.axes._replace(encoder=None)
        if record.axes.analysis == "answers" and record.metrics:
            keys[cell] = record
        elif record.axes.analysis in VERDICTS and "ranks" in record.metrics:
            cells[cell][str(record.axes.encoder)] = record
    for cell, probes in cells.items():
        # These two fit no probe, so they stand beside every kind.
        plain_probes = cells.get(cell._replace(analysis="probe"), {})
        probes |= {n: plain_probes[n] for n in (POSITION, MAJORITY) if n in plain_probes}
        if key := keys.get(cell._replace(analysis="answers")):
            yield from _verdicts(cell, AnswerKey.from_metrics(key.metrics), probes)


def _verdicts(cell: Axes, answers: AnswerKey, probes: Mapping[str, Record]) -> Iterator[Record]:
    clean = {name: r.metrics for name, r in probes.items() if not r.metrics["leaked_rows"]}
    missing = [name for name in BASELINES if name not in clean]
    panel = None if missing else Panel(answers, clean)
    for name in (name for name in probes if name not in BASELINES):
        axes = cell._replace(analysis=VERDICTS[cell.analysis], encoder=name)
        if name not in clean:
            yield Record(axes, "undefined", "it was trained on test rows")
        elif not panel:
            yield Record(axes, "undefined", f"{', '.join(missing)} must run on this test set too")
        else:
            versus = {"versus": panel.versus(name)} if cell.analysis == "probe" else {}
            yield Record(axes, metrics=plain(panel.verdict(name) | versus))
