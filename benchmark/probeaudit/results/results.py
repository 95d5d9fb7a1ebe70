"""results.json: reading it, merging a run into it, and writing it."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from probeaudit.encoders.catalogue import BASELINES, BUILT_IN
from probeaudit.evaluation.provenance import DEFINITION, METHOD_OF, STATED
from probeaudit.evaluation.verdicts import VERDICTS, derive
from probeaudit.results.records import CLAIM, STALE, Axes, Record
from probeaudit.scenarios import PAPER, SCENARIOS
from probeaudit.support.errors import ProbeauditError
from probeaudit.support.files import replacing

FORMAT = 1
FILE_NAME = "results.json"
SIZE_LIMIT = 256 * 2**20
_TEST_SETS = ("train", "layouts", "episodes", "pooled", "internal", "external", "columns", "cells")


@dataclass(frozen=True)
class Results:
    records: dict[Axes, Record] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    """The latest digest of everything that a record can depend on."""
    provenance: dict[str, Any] = field(default_factory=dict)

    def merged(
        self, records: Iterable[Record], inputs: Mapping[str, str], provenance: dict[str, Any]
    ) -> "Results":
        """These results after a run that gave `records` and saw `inputs`."""
        merged = {axes: r for axes, r in self.records.items() if not _abandoned(r, inputs)}
        latest = self.inputs | dict(inputs)
        for record in records:
            latest |= record.inputs
            merged[record.axes] = _successor(merged.get(record.axes), record)
        kept = [_current(r, latest) for r in merged.values() if not _unneeded(r, merged)]
        used = {name for record in kept for name in record.inputs}
        return Results(
            {record.axes: record for record in sorted(kept, key=_place)},
            {name: latest[name] for name in sorted(used & set(latest))},
            provenance,
        )

    def judged(self, scenarios: Collection[str]) -> "Results":
        """These results with the verdicts of `scenarios` made afresh from their probes."""
        records = self.records.values()
        kept = [
            record
            for record in records
            if record.axes.scenario not in scenarios
            or record.axes.analysis not in VERDICTS.values()
        ]
        kept += derive(record for record in records if record.axes.scenario in scenarios)
        return replace(self, records={record.axes: record for record in sorted(kept, key=_place)})

    @cached_property
    def by_scenario(self) -> dict[str, list[Record]]:
        found: dict[str, list[Record]] = {}
        for axes, record in self.records.items():
            found.setdefault(axes.scenario, []).append(record)
        return found

    def select(self, scenario: str, *analyses: str) -> list[Record]:
        return [r for r in self.by_scenario.get(scenario, []) if r.axes.analysis in analyses]

    @classmethod
    def read(cls, path: Path) -> "Results":
        try:
            if path.stat().st_size > SIZE_LIMIT:
                raise ValueError(f"it is over {SIZE_LIMIT // 2**20} MB")
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise ProbeauditError(
                    f"{path} has format {stored['format']!r}, and this release reads format "
                    f"{FORMAT}. Upgrade probeaudit."
                )
            records = {record.axes: record for record in map(Record.from_json, stored["records"])}
            for record in records.values():
                _check_answers(record, records)
            return cls(records, dict(stored.get("inputs", {})), stored.get("provenance", {}))
        except OSError as error:
            raise ProbeauditError(f"cannot read {path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else error
            raise ProbeauditError(
                f"{path} is damaged, or is not probeaudit's ({cause}). Restore it or move it away."
            ) from error

    def write(self, path: Path) -> None:
        """A record a line, so that a diff shows which ones changed."""
        head = {"format": FORMAT, "provenance": self.provenance, "inputs": self.inputs}
        lines = [json.dumps(r.to_json(), allow_nan=False) for r in self.records.values()]
        opening = json.dumps(head, indent=1).removesuffix("\n}")
        with replacing(path) as file:
            file.write(
                "".join([opening, ',\n "records": [\n', ",\n".join(lines), "\n]}\n"]).encode()
            )


def _check_answers(record: Record, records: Mapping[Axes, Record]) -> None:
    """An edit by hand, or a merge of two files, can part a probe from its test set."""
    key = records.get(record.axes._replace(analysis="answers", encoder=None))
    if "ranks" in record.metrics and key and key.metrics:
        texts = record.metrics["ranks"], *(key.metrics[n] for n in ("states", "truth", "counts"))
        if len({str(text).count(" ") for text in texts}) > 1:
            raise ValueError(f"{' '.join(filter(None, record.axes))} does not fit its answers")


def _outcome(record: Record) -> dict[str, Any] | None:
    """What a record has to lose."""
    if record.status == "not_run":
        return record.previous
    return {"status": record.status, "reason": record.reason, "metrics": record.metrics}


def _successor(old: Record | None, new: Record) -> Record:
    if not old or new.status != "not_run" or not (outcome := _outcome(old)):
        return new
    if new.failed:
        return replace(new, previous=outcome, inputs=old.inputs)
    # Weights that are out of reach today take nothing from a figure that was computed with them.
    return replace(old, **outcome, previous=None)


def _current(record: Record, latest: Mapping[str, str]) -> Record:
    """`record` set aside if its inputs have changed, or restored if they have changed back."""
    outcome = _outcome(record)
    if record.failed or not outcome:
        return record
    changed = [name for name, seen in record.inputs.items() if latest.get(name, seen) != seen]
    if not changed:
        return replace(record, **outcome, previous=None)
    reason = f"{STALE}{changed[0]} changed since this ran"
    return replace(record, status="not_run", reason=reason, metrics={}, previous=outcome)


def _abandoned(record: Record, inputs: Mapping[str, str]) -> bool:
    """Whether it is a claim that is no longer made, or only a failure that no longer applies."""
    if record.axes.analysis.startswith(CLAIM):
        return STATED.format(record.axes) not in inputs
    definition = DEFINITION.format(record.axes.encoder)
    mistyped = definition in record.inputs and definition not in inputs
    method = METHOD_OF.format(record.axes.scenario)
    rewritten = method in inputs and record.inputs.get(method, inputs[method]) != inputs[method]
    return (mistyped or rewritten) and record.failed and not record.previous


def _unneeded(record: Record, records: Mapping[Axes, Record]) -> bool:
    """Whether it only says that a fallback could not load, where a better encoder since has."""
    if record.axes.encoder not in BUILT_IN or record.failed or _outcome(record):
        return False
    preferred = BUILT_IN[record.axes.encoder].stands_in_for
    others = (records.get(record.axes._replace(encoder=name)) for name in preferred)
    return any(other and other.status == "ok" for other in others)


def _place(record: Record) -> tuple:
    """Protocol order on every axis, whatever order the cases ran in."""
    axes = record.axes
    known = SCENARIOS.get(axes.scenario)
    return (
        _rank(axes.scenario, tuple(SCENARIOS)),
        axes.analysis,
        (axes.encoder in BASELINES, _rank(axes.encoder, (*BUILT_IN, *BASELINES))),
        _rank(axes.test_set, _TEST_SETS),
        _rank(axes.comparison, tuple(c.name for c in (known or PAPER).comparisons)),
    )


def _rank(name: str | None, order: tuple[str, ...]) -> tuple[int, str]:
    return (order.index(name) if name in order else len(order) if name else -1), name or ""
