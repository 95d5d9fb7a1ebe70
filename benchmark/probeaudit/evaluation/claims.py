"""Claims that users state about their encoders, and that gate their CI."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from probeaudit.encoders.catalogue import BASELINES
from probeaudit.encoders.specs import Encoder
from probeaudit.evaluation import probes, scoring
from probeaudit.evaluation.analysis import Resources
from probeaudit.evaluation.baselines import WITHOUT_ENCODER
from probeaudit.evaluation.engine import failure
from probeaudit.evaluation.judging import JUDGED, SCORE, Judge, Lead, corrected
from probeaudit.evaluation.provenance import definition_input, method_input
from probeaudit.evaluation.statistics.ground_truth import Metrics
from probeaudit.evaluation.statistics.intervals import FEWEST_GROUPS, LEVEL
from probeaudit.evaluation.tasks import Task
from probeaudit.evaluation.verdicts import bars
from probeaudit.results.records import CLAIM, Axes, Record, plain
from probeaudit.results.results import Results
from probeaudit.scenarios import PAPER, Scenario
from probeaudit.support.errors import ProbeauditError, unknown_name
from probeaudit.support.outcomes import NotNeeded

METRICS = tuple(prefix + name for prefix in ("", "unique_") for name in scoring.WITH_INTERVALS)
TESTS = ("above_controls", "sees_relation", "beats_controls_by", "at_least", "within")
# Saved figures are rounded, and 0.7 - 0.6 is less than 0.1.
SLACK = 1e-8

Share = Annotated[int | float, Field(ge=0, le=1)]


class Claim(BaseModel):
    """One table of `[[tool.probeaudit.claims]]`."""

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")

    encoder: str
    scenario: str = PAPER.name
    comparison: str | None = None
    """None for every comparison."""
    test_set: str | None = None
    """None for every test set."""
    metric: str = "balanced_accuracy"
    above_controls: bool | None = None
    sees_relation: bool | None = None
    beats_controls_by: Share | None = None
    at_least: Share | None = None
    within: Share | None = None
    of: Annotated[Path, Field(strict=False)] | None = None
    """The saved results.json that `within` refers to."""

    @model_validator(mode="after")
    def _states_one_test(self) -> "Claim":
        stated = [name for name in TESTS if getattr(self, name) is not None]
        if len(stated) != 1 or (self.within is None) != (self.of is None):
            raise ValueError(
                "give one of above-controls, sees-relation, beats-controls-by, at-least, "
                "or within together with of"
            )
        if getattr(self, self.test) is False:
            raise ValueError(f"{self.test.replace('_', '-')} must be true")
        valid = JUDGED if self.above_controls or self.sees_relation else METRICS
        if self.metric not in valid:
            raise ValueError(unknown_name("metric", self.metric, valid))
        return self

    @property
    def test(self) -> str:
        return next(name for name in TESTS if getattr(self, name) is not None)

    @property
    def id(self) -> str:
        parts = self.scenario, self.encoder, self.comparison, self.test_set, self.metric, self.test
        return "-".join(filter(None, parts))

    @property
    def axes(self) -> Axes:
        """Those of its record."""
        words = [self.metric, self.test]
        if (value := getattr(self, self.test)) is not True:
            words.append(str(value))
        if self.of:
            words += self.of.parts[-2:]
        analysis = CLAIM + " ".join(words)
        return Axes(self.scenario, analysis, self.encoder, self.comparison, self.test_set)

    def cells(self, scenario: Scenario) -> list[Axes]:
        """Return the axes of the probes that it is about."""
        comparisons = [each.name for each in scenario.comparisons]
        for kind, name, valid in (
            ("comparison", self.comparison, comparisons),
            ("test set", self.test_set, scenario.test_sets),
        ):
            if name is not None and name not in valid:
                raise ProbeauditError(unknown_name(kind, name, valid))
        return [
            Axes(self.scenario, "probe", self.encoder, comparison, test_set)
            for comparison in comparisons
            for test_set in scenario.test_sets
            if self.comparison in (None, comparison) and self.test_set in (None, test_set)
        ]


@dataclass(frozen=True)
class ClaimChecker:
    """Checks claims against probes that it has the engine compute afresh."""

    engine: Resources
    scenarios: Sequence[Scenario]
    encoders: Sequence[Encoder]

    def breaches(self, claim: Claim) -> list[str]:
        """Return a line for each cell where the claim is false."""
        scenario = _in_this_run("scenario", claim.scenario, self.scenarios)
        saved = Results.read(claim.of) if claim.of else None
        found = []
        for cell in claim.cells(scenario):
            score = self._scored(scenario, cell).get(claim.metric)
            if score is None:
                raise ProbeauditError(f"{_where(cell)}: no fold has both classes")
            if claim.at_least is not None:
                cause = f"below {claim.at_least}" if score < claim.at_least - SLACK else None
            elif saved:
                cause = _strays(claim, score, saved, cell)
            else:
                cause = _falls_short(claim, self._lead(claim, scenario, cell))
            if cause:
                found.append(f"{_where(cell)}: {claim.metric} is {score:.4f}, {cause}")
        return found

    def _task(self, scenario: Scenario, cell: Axes) -> Task:
        comparison = _in_this_run("comparison", cell.comparison, scenario.comparisons)
        return self.engine.study(scenario).task(comparison, str(cell.test_set))

    def _scored(self, scenario: Scenario, cell: Axes) -> Metrics:
        task = self._task(scenario, cell)
        if cell.encoder in WITHOUT_ENCODER:
            metrics = scoring.score(task, WITHOUT_ENCODER[cell.encoder](task))
        else:
            encoder = _in_this_run("encoder", cell.encoder, self.encoders)
            if encoder.finetuning and not scenario.finetunes:
                raise ProbeauditError(f"{cell.encoder} does not run in {cell.scenario}")
            metrics = self.engine.features(scenario, encoder).score(probes.rbf, task)
        if metrics["leaked_rows"] or metrics["shared_frames"]:
            raise ProbeauditError(f"{cell.encoder} has seen test rows, so no claim can rest on it")
        return metrics

    def _lead(self, claim: Claim, scenario: Scenario, cell: Axes) -> Lead:
        """Return the lead that the verdict's record would have in this run."""
        untrained: dict[str, str | None] = dict.fromkeys(BASELINES)
        untrained |= {each.name: each.control_for for each in self.encoders if each.untrained}
        if claim.encoder in untrained:
            raise ProbeauditError(f"{claim.encoder} is a control, and gets no verdict")
        answers, metric = self._task(scenario, cell).answers, claim.metric.removeprefix("unique_")
        if metric != claim.metric:
            answers = answers.counting_states()

        def lead(encoder: str) -> Lead:
            against = bars(encoder, untrained, untrained, relation=bool(claim.sees_relation))
            rows = encoder, *against
            scored = {name: self._scored(scenario, cell._replace(encoder=name)) for name in rows}
            return Judge(answers, scored).lead(encoder, against, SCORE.get(metric, metric))

        leads = {claim.encoder: lead(claim.encoder)}
        primary = (
            scenario.primary_comparison.name,
            scenario.primary_test_set,
            scenario.primary.metric,
        )
        others = [each for each in self.encoders if each.name not in (*untrained, *leads)]
        # The other encoders are needed only where Holm's correction could change the verdict.
        is_close = leads[claim.encoder].p * (1 + len(others)) >= 1 - LEVEL
        is_primary = (cell.comparison, cell.test_set, claim.metric) == primary
        if is_primary and is_close and leads[claim.encoder].verdict == "above":
            for other in others:
                if other.finetuning:  # hours of work, so it is counted as if it had no lead
                    leads[other.name] = leads[claim.encoder]._replace(p=1.0)
                    continue
                with suppress(ProbeauditError, NotNeeded):  # such a row has no verdict to count
                    leads[other.name] = lead(other.name)
        return corrected(leads)[claim.encoder]


def claim_record(
    claim: Claim,
    scenarios: Sequence[Scenario],
    encoders: Sequence[Encoder],
    error: BaseException | None,
) -> Record:
    """Return the record of a claim that held, or that failed with `error`."""
    inputs: dict[str, str] = {}
    for scenario in (each for each in scenarios if each.name == claim.scenario):
        inputs |= method_input(scenario)
    for encoder in (each for each in encoders if each.name == claim.encoder):
        inputs |= definition_input(encoder)
    if error:
        return Record(claim.axes, "not_run", failure(error), inputs=inputs)
    return Record(claim.axes, inputs=inputs)


def _falls_short(claim: Claim, lead: Lead) -> str | None:
    value, low, high = lead.interval
    if lead.verdict == "inconclusive":
        return (
            f"inconclusive against {lead.control}: a verdict needs each class in {FEWEST_GROUPS} "
            f"held-out groups, and one is in {lead.groups}. Use a test set with more"
        )
    if lead.verdict != "above":
        holm = f", but p is {lead.p:.3f} after Holm's correction" if low > 0 else ""
        return f"not above {lead.control}: the difference is from {low:+.4f} to {high:+.4f}{holm}"
    if value < (claim.beats_controls_by or 0) - SLACK:
        return f"not {claim.beats_controls_by} above {lead.control}: the lead is {value:.4f}"
    return None


def _strays(claim: Claim, score: float, saved: Results, cell: Axes) -> str | None:
    record = saved.records.get(cell)
    if not record or claim.metric not in record.metrics:
        raise ProbeauditError(f"{claim.of} has no current figure for {_where(cell)}")
    before = record.metrics[claim.metric]
    if abs(plain(score) - before) > (claim.within or 0) + SLACK:
        return f"not within {claim.within} of the saved {before:.4f}"
    return None


def _where(cell: Axes) -> str:
    return f"{cell.encoder} on {cell.comparison}, {cell.test_set}"


def _in_this_run(kind: str, name: str | None, values: Sequence[Any]) -> Any:
    by_name = {value.name: value for value in values}
    if name not in by_name:
        raise ProbeauditError(f"not in this run: {unknown_name(kind, str(name), by_name)}")
    return by_name[name]
