"""Merging a run's records into stored ones, and setting aside those that have gone stale."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from probeaudit.results.inputs import DEFINITION, METHOD_OF, RELEASED, STATED, TEST_ROWS
from probeaudit.results.records import CLAIM, Axes, Record
from probeaudit.support.digests import digest

ANSWER_COLUMNS = ("states", "truth", "counts")


def merge(
    stored: Mapping[Axes, Record],
    stored_inputs: Mapping[str, str],
    records: Iterable[Record],
    inputs: Mapping[str, str],
) -> tuple[dict[Axes, Record], dict[str, str]]:
    """Return the records and the latest inputs after a run that gave `records` and saw `inputs`."""
    records = list(records)
    kept = [_rekeyed(record, inputs) for record in stored.values()]
    merged = {record.axes: record for record in kept if not _abandoned(record, inputs)}
    latest = {**stored_inputs, **inputs}
    for answers in (r for r in records if r.axes.analysis == "answers" and r.metrics):
        latest[TEST_ROWS.format(answers.axes)] = _rows_digest(answers.metrics)
        merged |= _tied_to_old_rows(merged, answers)
    for record in records:
        latest |= record.inputs
        merged[record.axes] = _successor(merged.get(record.axes), record)
    current = {axes: _checked(record, latest) for axes, record in merged.items()}
    used = {name for record in current.values() for name in record.inputs}
    return current, {name: latest[name] for name in sorted(used & set(latest))}


def _rekeyed(record: Record, inputs: Mapping[str, str]) -> Record:
    """Give a record of 0.2.0 today's digest of each input that has not changed since."""
    same = [name for name, old in record.inputs.items() if inputs.get(RELEASED.format(name)) == old]
    if not same:
        return record
    return replace(record, inputs=record.inputs | {name: inputs[name] for name in same})


def _rows_digest(answers: Mapping[str, str]) -> str:
    return digest([answers.get(column) for column in ANSWER_COLUMNS])


def _tied_to_old_rows(records: Mapping[Axes, Record], answers: Record) -> dict[Axes, Record]:
    """If a test set's rows have changed, return its records with the old rows as an input."""
    outcome = records[answers.axes].outcome if answers.axes in records else None
    if not outcome or (old := _rows_digest(outcome["metrics"])) == _rows_digest(answers.metrics):
        return {}
    name = TEST_ROWS.format(answers.axes)
    return {
        axes: replace(record, inputs={name: old} | record.inputs)
        for axes, record in records.items()
        if TEST_ROWS.format(axes) == name
    }


def _successor(old: Record | None, new: Record) -> Record:
    """Return what is stored when a case has run again. A case with no figure erases none."""
    if not old or new.status != "not_run" or not (outcome := old.outcome):
        return new
    if new.failed:
        return replace(new, previous=outcome, inputs=old.inputs)
    # Weights that are out of reach today take nothing from a figure that was computed with them.
    return replace(old, **outcome, previous=None)


def _checked(record: Record, latest: Mapping[str, str]) -> Record:
    """Set a record aside if its inputs have changed, or restore it if they have changed back."""
    outcome = record.outcome
    if record.failed or not outcome:
        return record
    for name, seen in record.inputs.items():
        if latest.get(name, seen) != seen:
            return record.set_aside(name)
    return replace(record, **outcome, previous=None) if record.previous else record


def _abandoned(record: Record, inputs: Mapping[str, str]) -> bool:
    """Whether it is a claim that is no longer made, or only a failure that no longer applies."""
    if record.axes.analysis.startswith(CLAIM):
        return STATED.format(record.axes) not in inputs
    definition = DEFINITION.format(record.axes.encoder)
    mistyped = definition in record.inputs and definition not in inputs
    method = METHOD_OF.format(record.axes.scenario)
    rewritten = method in inputs and record.inputs.get(method, inputs[method]) != inputs[method]
    return (mistyped or rewritten) and record.failed and not record.previous
