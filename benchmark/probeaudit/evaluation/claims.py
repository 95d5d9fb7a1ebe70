"""Claims that users state about their encoders, and that gate their CI."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from probeaudit.encoders.catalogue import BASELINES, CONTROLS, MAJORITY
from probeaudit.evaluation.verdicts import JUDGED, Panel
from probeaudit.results.records import CLAIM, Axes, plain
from probeaudit.results.results import Results
from probeaudit.scenarios import PAPER, SCENARIOS, Scenario
from probeaudit.scenarios.choosing import built_in
from probeaudit.support.errors import ProbeauditError, unknown_name

METRICS = tuple(
    prefix + name
    for prefix in ("", "unique_")
    for name in ("balanced_accuracy", "accuracy", "auroc")
)
TESTS = ("above_controls", "beats_controls_by", "at_least", "within")
MARGIN_CONTROLS = (MAJORITY, *(control.name for control in CONTROLS))
# Saved figures are rounded, and 0.7 - 0.6 is less than 0.1.
SLACK = 1e-8

Probed = Callable[[Axes], Mapping[str, Any]]
"""Computes a cell's metrics in this run, with its key under `answers`."""


@dataclass(frozen=True)
class Claim:
    encoder: str
    scenario: Scenario = PAPER
    comparison: str | None = None
    """None for every comparison."""
    test_set: str | None = None
    """None for every test set."""
    metric: str = "balanced_accuracy"
    above_controls: bool | None = None
    beats_controls_by: float | None = None
    at_least: float | None = None
    within: float | None = None
    of: Path | None = None
    """The saved results.json that `within` refers to."""

    @property
    def id(self) -> str:
        test = next(name for name in TESTS if getattr(self, name) is not None)
        parts = self.scenario.name, self.encoder, self.comparison, self.test_set, self.metric, test
        return "-".join(filter(None, parts))

    @property
    def axes(self) -> Axes:
        """Those of its record."""
        stated = [(name, getattr(self, name)) for name in TESTS if getattr(self, name) is not None]
        words = [self.metric, *map(str, stated[0]), *(self.of.parts[-2:] if self.of else ())]
        analysis = CLAIM + " ".join(word for word in words if word != "True")
        return Axes(self.scenario.name, analysis, self.encoder, self.comparison, self.test_set)

    def cells(self) -> list[Axes]:
        return [
            Axes(self.scenario.name, "probe", self.encoder, comparison.name, test_set)
            for comparison in self.scenario.comparisons
            for test_set in self.scenario.test_sets
            if self.comparison in (None, comparison.name) and self.test_set in (None, test_set)
        ]

    def breaches(self, probe: Probed) -> list[str]:
        """Where the claim is false."""
        found = []
        for cell in self.cells():
            score = probe(cell)[self.metric]
            for cause in self._causes(cell, score, probe):
                where = f"{cell.encoder} on {cell.comparison}, {cell.test_set}"
                found.append(f"{where}: {self.metric} is {score:.4f}, {cause}")
        return found

    def _causes(self, cell: Axes, score: float, probe: Probed) -> list[str]:
        if self.above_controls:
            names = cell.encoder or "", *BASELINES
            scored = {name: probe(cell._replace(encoder=name)) for name in names}
            panel = Panel(scored[MAJORITY]["answers"], scored)
            lead = panel.difference(names[0], best := panel.best_control(self.metric), self.metric)
            cause = f"not above {best}: the difference is from {lead.low:+.4f} to {lead.high:+.4f}"
            return [cause] * (lead.verdict != "above")
        if self.at_least is not None:
            return [f"below {self.at_least}"] * int(score < self.at_least - SLACK)
        if self.within is not None:
            saved = self._saved(cell)
            strays = abs(plain(score) - saved) > self.within + SLACK
            return [f"not within {self.within} of the saved {saved:.4f}"] * int(strays)
        margin = self.beats_controls_by or 0
        controls = {n: probe(cell._replace(encoder=n))[self.metric] for n in MARGIN_CONTROLS}
        return [
            f"not {margin} above {name} at {theirs:.4f}"
            for name, theirs in controls.items()
            if score - theirs < margin - SLACK or score <= theirs  # a tie beats nothing
        ]

    @cached_property
    def _saved_results(self) -> Results:
        assert self.of
        return Results.read(self.of)

    def _saved(self, cell: Axes) -> float:
        record = self._saved_results.records.get(cell)
        if not record or record.status != "ok":
            what = f"{cell.encoder} on {cell.comparison}, {cell.test_set}"
            raise ProbeauditError(f"{self.of} has no current figure for {what}")
        return record.metrics[self.metric]


def parse_claim(table: Any, root: Path, chosen: Sequence[Scenario]) -> Claim:
    def refuse(cause: str) -> ProbeauditError:
        return ProbeauditError(f"claim {table!r}: {cause}")

    if not isinstance(table, dict) or "encoder" not in table:
        raise refuse("a claim is a table that names an encoder")
    keys = [field.name.replace("_", "-") for field in fields(Claim)]
    values = {key.replace("-", "_"): value for key, value in table.items()}
    for key, value in values.items():
        if key.replace("_", "-") not in keys:
            raise refuse(unknown_name("key", key, keys))
        if key == "above_controls":
            if value is not True:
                raise refuse("above-controls must be true")
        elif key in TESTS and not (type(value) in (int, float) and 0 <= value <= 1):
            raise refuse(f"{key} must be a number from 0 to 1")
        if key not in TESTS and not isinstance(value, str):
            raise refuse(f"{key} must be text")
    if sum(test in values for test in TESTS) != 1 or ("within" in values) != ("of" in values):
        raise refuse(
            "give one of above-controls, beats-controls-by, at-least, or within together with of"
        )
    if "of" in values:
        values["of"] = (root / values["of"]).resolve()

    named, known = values.get("scenario", PAPER.name), {each.name: each for each in chosen}
    if not (scenario := known.get(named) or built_in(named)):
        raise refuse(unknown_name("scenario", named, SCENARIOS | known))
    values["scenario"] = scenario
    claim = Claim(**values)
    for kind, name, valid in (
        ("comparison", claim.comparison, [each.name for each in scenario.comparisons]),
        ("test set", claim.test_set, scenario.test_sets),
        ("metric", claim.metric, JUDGED if claim.above_controls else METRICS),
    ):
        if name is not None and name not in valid:
            raise refuse(unknown_name(kind, name, valid))
    return claim
