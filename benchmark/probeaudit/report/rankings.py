"""Each probe beside its verdicts, controls and ceilings, for the tables and the page."""

from dataclasses import replace
from typing import Any

from probeaudit.evaluation.judging import JUDGED, SCORE
from probeaudit.evaluation.verdicts import ALL_VERDICTS, WITHOUT_IMAGE, controls
from probeaudit.report.table import Select, contaminated
from probeaudit.results.records import Record

Test = tuple[str | None, str | None]  # A comparison and a test set.

# A row's `role`. The last two are shown for reference: only some encoders, or none, must beat them.
ENCODER, CONTROL, CEILING = "encoder", "control", "ceiling"
MATCHED_CONTROL, FRAME_CEILING = "matched control", "frame ceiling"
OLD_VERDICT = "its verdict is out of date. Run the probes and the controls again"


def primary(select: Select) -> tuple[Test, str] | None:
    """Return the scenario's primary test and its metric, if that test has run."""
    for record in select("answers"):
        if metric := record.metrics.get("primary"):
            return record.axes[3:], metric
    return None


def ranked(select: Select, analysis: str) -> list[Record]:
    """Return the current probes and the ceilings: the primary test first, and its best row first.

    Each gains a `role`. An encoder also gains its verdicts' metrics, or `no_verdict` with a reason.
    """
    rows = [record for record in select(analysis) if record.metrics and not contaminated(record)]
    first, metric = primary(select) or (None, "balanced_accuracy")
    tests = sorted(dict.fromkeys(row.axes[3:] for row in rows), key=lambda test: test != first)
    if analysis in ("linear_probe", "tuned_probe"):  # These fit no probe, so they stand beside all.
        rows += [
            replace(record, axes=record.axes._replace(analysis=analysis))
            for record in select("probe")
            if record.metrics and record.axes.encoder in WITHOUT_IMAGE and record.axes[3:] in tests
        ]
    untrained = controls(select("encoder"))
    verdicts = {record.axes[2:]: record for record in select(ALL_VERDICTS[analysis])}
    declared = {r.axes.encoder: r.metrics.get("training_data") for r in select("encoder")}
    joined = []
    for row in rows:
        if (name := str(row.axes.encoder)) in untrained:
            added = _of_control(untrained[name])
        else:
            added = _of_encoder(verdicts.get(row.axes[2:]))
            added["training_data"] = declared.get(name) or "undeclared"
        joined.append(replace(row, metrics=row.metrics | added))
    for record in select("ceilings"):
        if record.axes[3:] in tests:
            joined += _ceiling_rows(record, analysis)

    def place(row: Record) -> tuple[int, bool, float]:
        score = row.metrics.get(SCORE[metric], row.metrics.get("balanced_accuracy"))
        if analysis == "anomaly":
            score = row.metrics.get("fold_auroc")
        return tests.index(row.axes[3:]), bool(row.metrics.get("leaked_rows")), -(score or 0)

    return sorted(joined, key=place)


def first_test(rows: list[Record]) -> list[Record]:
    return [row for row in rows if row.axes[3:] == rows[0].axes[3:]]


def _of_control(control_for: str | None) -> dict[str, Any]:
    words = f"control for {control_for}" if control_for else "control"
    role = MATCHED_CONTROL if control_for else CONTROL
    return {"role": role} | {f"{metric}_words": words for metric in JUDGED}


def _of_encoder(verdict: Record | None) -> dict[str, Any]:
    """Return a verdict's metrics, renamed where a probe has the same name, and put into words."""
    if not verdict or not verdict.metrics:
        reason = verdict and (OLD_VERDICT if verdict.stale else verdict.reason)
        words = {f"{metric}_words": "none" for metric in JUDGED}
        return {"role": ENCODER, "no_verdict": reason, **words}
    found: dict[str, Any] = verdict.metrics | {"role": ENCODER}
    for metric in (metric for metric in JUDGED if f"{metric}_verdict" in found):
        for end in ("low", "high"):
            found[f"{metric}_lead_{end}"] = found.pop(f"{metric}_{end}")
        for prefix in (metric, f"{metric}_relation"):
            found[f"{prefix}_words"] = _words(
                found[f"{prefix}_verdict"], found[f"{prefix}_control"]
            )
        is_primary = not found[f"{metric}_exploratory"]
        if is_primary:
            found["primary_metric"] = metric
        if is_primary and found[f"{metric}_verdict"] == "tie" and found[f"{metric}_lead_low"] > 0:
            found["tie_by_correction"] = True
    return found


def _words(verdict: str, control: str) -> str:
    if verdict == "inconclusive":
        return verdict
    return f"tie with {control}" if verdict == "tie" else f"{verdict} {control}"


def _ceiling_rows(record: Record, analysis: str) -> list[Record]:
    rows = []
    for kind in (kind for kind in ("shortcut", "group", "frame") if kind in record.metrics):
        metrics = {score: record.metrics.get(f"{kind}_{score}") for score in SCORE.values()}
        words = "limit of any encoder" if kind == "frame" else "ceiling"
        metrics |= {f"{metric}_words": words for metric in JUDGED}
        metrics["role"] = FRAME_CEILING if kind == "frame" else CEILING
        axes = record.axes._replace(analysis=analysis, encoder=f"{record.metrics[kind]}-ceiling")
        rows.append(Record(axes, metrics=metrics))
    return rows
