"""Bringing the results.json of an earlier release up to date, with nothing lost."""

from dataclasses import replace
from typing import Any

from probeaudit.results.inputs import METHOD_OF, RELEASED_METHOD, VECTORS, vectors_digest
from probeaudit.results.records import CLAIM, Record

# Files of 0.2.0 and before have no revision.
REVISION = 2
RULE = "the rule for verdicts"


def migrated(
    records: list[Record], inputs: dict[str, str], provenance: dict[str, Any]
) -> tuple[list[Record], dict[str, str]]:
    """Return the records and the latest inputs of a file that has no revision.

    Scores stay current. Verdicts are set aside, since they took fewer controls into account.
    """
    records = [_with_description(record) for record in records]
    # Those releases hashed their own source into these two inputs. Each gets its successor.
    successors: dict[tuple[str, str], str] = {}
    for record in records:
        scenario, analysis, encoder, _, _ = record.axes
        vectors, outcome = VECTORS.format(encoder, scenario), record.outcome
        if analysis == "encoder" and vectors in record.inputs and outcome and outcome["metrics"]:
            successors[vectors, record.inputs[vectors]] = vectors_digest(outcome["metrics"])
        if (
            provenance.get("probeaudit") == "0.2.0"
            and (name := METHOD_OF.format(scenario)) in inputs
        ):
            successors[name, inputs[name]] = RELEASED_METHOD

    def renewed(digests: dict[str, str]) -> dict[str, str]:
        return {name: successors.get((name, old), old) for name, old in digests.items()}

    records = [_without_verdict(replace(r, inputs=renewed(r.inputs))) for r in records]
    if any(RULE in record.inputs for record in records):
        inputs = inputs | {RULE: str(REVISION)}
    return records, renewed(inputs)


def _with_description(record: Record) -> Record:
    """Add to an encoder's own record what such a record says today."""

    def completed(metrics: dict[str, Any]) -> dict[str, Any]:
        if metrics.get("source") == "probeaudit.pixels:pixel_features":
            metrics = metrics | {"source": "pixels", "weights": "none"}
        untrained = metrics.get("weights", "").startswith(("random, seed", "none"))
        return metrics and {"version": 1, "untrained": untrained} | metrics

    if record.axes.analysis != "encoder":
        return record
    previous = record.previous
    if previous:
        previous = previous | {"metrics": completed(previous["metrics"])}
    return replace(record, metrics=completed(record.metrics), previous=previous)


def _without_verdict(record: Record) -> Record:
    analysis = record.axes.analysis
    claims_a_lead = analysis.startswith(CLAIM) and "controls" in analysis
    if not (analysis.endswith("verdict") or claims_a_lead) or not record.outcome:
        return record
    # As an input that can never change back, so that no later run restores it.
    record = replace(record, inputs={RULE: "1"} | record.inputs)
    return record if record.failed else record.set_aside(RULE)
