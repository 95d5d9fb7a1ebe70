"""Tables that say how far a score can be relied on: intervals, verdicts and spreads."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import mean, median, pstdev

from probeaudit.encoders.catalogue import BASELINES
from probeaudit.evaluation.judging import JUDGED
from probeaudit.evaluation.statistics.intervals import Interval
from probeaudit.evaluation.verdicts import UNINFORMATIVE, VERDICTS
from probeaudit.report.table import (
    Cell,
    Column,
    Select,
    Table,
    contaminated,
    figure_cell,
    grid,
    with_interval,
)
from probeaudit.results.records import Record

METRIC_NAMES = {"balanced_accuracy": "Balanced", "auroc": "AUROC"}
PROBE_NAMES = {
    "probe": "RBF probe",
    "linear_probe": "Linear probe",
    "tuned_probe": "Tuned threshold",
}
VERDICT_COLUMNS = [
    column
    for metric, name in METRIC_NAMES.items()
    for column in (
        with_interval(name, metric),
        Column(f"{name} lead", f"{metric}_difference", interval=f"{metric}_lead"),
        Column(f"{name} verdict", f"{metric}_verdict"),
    )
]
VERDICT_CAPTION = (
    "A verdict is on the lead over the best control, and is a tie where that lead's paired "
    f"interval holds zero. A note says if a control reaches {UNINFORMATIVE} balanced accuracy."
)


def judged(select: Select, analysis: str) -> list[Record]:
    """Each current probe with its verdict's metrics added, the best of each test set first."""
    verdicts = {record.axes[2:]: record.metrics for record in select(VERDICTS[analysis])}
    probes = [record for record in select(analysis) if record.metrics and not contaminated(record)]
    cells = list(dict.fromkeys(record.axes[3:] for record in probes))
    joined = []
    for record in probes:
        found = dict(verdicts.get(record.axes[2:], {}))
        for metric in JUDGED if found else ():
            verdict = found[f"{metric}_verdict"].replace("tie", "tie with")
            found[f"{metric}_verdict"] = f"{verdict} {found[f'{metric}_control']}"
            found |= {f"{metric}_lead_{e}": found.pop(f"{metric}_{e}") for e in ("low", "high")}
        if record.axes.encoder in BASELINES:
            found = {f"{metric}_verdict": "control" for metric in JUDGED}
        joined.append(replace(record, metrics=record.metrics | found))
    return sorted(
        joined, key=lambda r: (cells.index(r.axes[3:]), -r.metrics.get("balanced_accuracy", 0))
    )


def ranking(select: Select) -> Table:
    records = judged(select, "probe")
    records = [record for record in records if record.axes[3:] == records[0].axes[3:]]
    title = "Ranking" + "".join(f": {r.axes.comparison} on {r.axes.test_set}" for r in records[:1])
    columns = [column for column in VERDICT_COLUMNS if "lead" not in column.heading]
    return grid("ranking", title, VERDICT_CAPTION, records, ["encoder"], columns)


def verdicts(select: Select) -> Iterator[Table]:
    for analysis, probe in PROBE_NAMES.items():
        name, axes = (
            VERDICTS[analysis].replace("_", "-") + "s",
            ["test_set", "comparison", "encoder"],
        )
        records = judged(select, analysis)
        table = grid(name, f"{probe}: verdicts", VERDICT_CAPTION, records, axes, VERDICT_COLUMNS)
        yield replace(table, detail=True)


def three_probes(select: Select) -> Table:
    records = [r for r in select(*PROBE_NAMES) if r.metrics and not contaminated(r)]
    others = [record for record in records if record.axes.analysis != "probe"]
    wanted = {record.axes[2:] for record in others if record.axes[3:] == others[0].axes[3:]}
    records = [record for record in records if record.axes[2:] in wanted]
    columns = [with_interval(n, "balanced_accuracy", analysis=a) for a, n in PROBE_NAMES.items()]
    where = "".join(f" of {r.axes.comparison} on {r.axes.test_set}" for r in records[:1])
    caption = f"Balanced accuracy{where}, by the protocol's probe and the two beside it."
    return grid("three-probes", "Three probes", caption, records, ["encoder"], columns)


def differences(select: Select) -> Table:
    records = [record for record in select("verdict") if record.metrics]
    order = list(dict.fromkeys(record.axes.encoder for record in records))
    rows = []
    for record in sorted(records, key=lambda r: (r.axes.test_set, r.axes.comparison)):
        _, _, encoder, comparison, test_set = record.axes
        for other in order[order.index(encoder) + 1 :]:
            if found := record.metrics["versus"].get(other):
                row = [Cell(str(text)) for text in (test_set, comparison, encoder, other)]
                for lead in (Interval(*found[metric]) for metric in JUDGED):
                    row += [figure_cell(lead.value, ends=lead[1:]), Cell(lead.verdict)]
                rows.append(row)
    headings = ["Test set", "Comparison", "Encoder", "Against"]
    headings += [f"{name} {part}" for name in METRIC_NAMES.values() for part in ("lead", "verdict")]
    caption = "Each encoder less each other, on the same resamples. A tie's interval holds zero."
    return Table("differences", "Paired differences", caption, headings, rows, {"probe"}, True)


def seeds(select: Select) -> Table:
    """Untrained networks that differ only in their seed."""
    families = defaultdict(list)
    for record in select("encoder"):
        if record.metrics.get("weights", "").startswith("random"):
            kind = [
                record.metrics.get(key) for key in ("source", "width", "size", "resize", "stage")
            ]
            families[tuple(kind)].append(str(record.axes.encoder))
    scores = defaultdict(list)
    for names in families.values():
        for record in select("probe"):
            if record.axes.encoder in names and record.metrics:
                scores[min(names, key=len), record.axes.test_set, record.axes.comparison].append(
                    record.metrics
                )
    rows = [
        [*(Cell(str(name)) for name in key), figure_cell(len(found))]
        + [
            figure_cell(float(summary([metrics[metric] for metrics in found])))
            for metric in JUDGED
            for summary in (mean, pstdev, min, max)
        ]
        for key, found in scores.items()
        if len(found) > 1
    ]
    headings = ["Encoder", "Test set", "Comparison", "Seeds"]
    headings += [f"{m} {s}" for m in METRIC_NAMES.values() for s in ("mean", "SD", "min", "max")]
    caption = "An untrained network's spread over the seeds of its weights."
    return Table("seeds", "Random seeds", caption, headings, rows, {"probe"})


def choices(select: Select) -> Table:
    def summarised(record: Record) -> Record:
        each = record.metrics.get("balanced_accuracy_each", [])
        if not (scores := [score for score in each if score is not None]):
            return record
        found = {"min": min(scores), "median": median(scores), "max": max(scores)}
        if (own := each[record.metrics["chosen"]]) is not None:
            found |= {"own": own, "share_below": mean(float(score < own) for score in scores)}
        return replace(record, metrics=record.metrics | found)

    columns = [
        Column("Splits", "repeats"),
        Column("Lowest", "min"),
        Column("Median", "median"),
        Column("Highest", "max"),
        Column("Mean", "balanced_accuracy_mean"),
        Column("Deviation", "balanced_accuracy_std"),
        Column("The paper's split", "own"),
        Column("Share below it", "share_below", 2),
        Column("Mean AUROC", "auroc_mean"),
    ]
    caption = (
        "Balanced accuracy on the paper's rollouts, under its protocol, for every way to choose "
        "the withheld layouts."
    )
    records = list(map(summarised, select("choices")))
    title = "Spread over splits"
    return grid("choices", title, caption, records, ["encoder", "comparison"], columns)
