"""Tables of verdicts, and of the ceilings and declarations that they rest on."""

from collections.abc import Iterator
from dataclasses import replace

from probeaudit.evaluation.judging import JUDGED, SCORE
from probeaudit.evaluation.statistics.intervals import FEWEST_GROUPS, Difference, Interval
from probeaudit.evaluation.verdicts import ALL_VERDICTS, UNINFORMATIVE
from probeaudit.report.rankings import first_test, primary, ranked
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
SCORE_NAMES = {"balanced_accuracy": "Balanced", "auroc": "Fold AUROC"}
PROBE_NAMES = {
    "probe": "RBF probe",
    "linear_probe": "Linear probe",
    "tuned_probe": "Tuned threshold",
}
LEGEND = (
    "A ceiling is the best score that any function of that one column can reach. To see the "
    "relation, an encoder must be above the ceilings. Its verdict is against every untrained "
    "control too. A tie's paired interval holds zero, and with fewer than "
    f"{FEWEST_GROUPS} groups held out a verdict is inconclusive. A test is uninformative where a "
    f"control or ceiling reaches {UNINFORMATIVE}."
)
PRIMARY = "The scenario's primary test, with Holm's correction over the encoders."
EXPLORATORY = "Exploratory verdicts are not corrected for their number."


def ranking(select: Select) -> Table:
    """Return the headline: every row on the primary test, or else on the first that ran."""
    rows = first_test(ranked(select, "probe"))
    test, metric = primary(select) or (None, "balanced_accuracy")
    title, caption = "Ranking", LEGEND
    if rows:
        title += f": {rows[0].axes.comparison} on {rows[0].axes.test_set}"
        if rows[0].axes[3:] == test:
            caption = f"{PRIMARY} {LEGEND}"
        elif any(f"{metric}_verdict" in row.metrics for row in rows):
            title, caption = f"{title} (exploratory)", f"{EXPLORATORY} {LEGEND}"
    columns = [
        with_interval(SCORE_NAMES[metric], SCORE[metric]),
        Column("Sees the relation", f"{metric}_relation_words"),
        Column(f"{METRIC_NAMES[metric]} verdict", f"{metric}_words"),
        *(Column(SCORE_NAMES[other], SCORE[other]) for other in JUDGED if other != metric),
        Column("Training data", "training_data"),
    ]
    return grid("ranking", title, caption, rows, ["encoder"], _filled(columns, rows))


def verdicts(select: Select) -> Iterator[Table]:
    """Yield, for each kind of probe and for the anomaly detector, its verdicts on every test."""
    for analysis, kind in (PROBE_NAMES | {"anomaly": "Anomaly detector"}).items():
        rows = ranked(select, analysis)
        metrics: tuple[str, ...] = JUDGED
        if analysis == "anomaly":  # It is judged on the primary test set only.
            tests = {record.axes[3:] for record in select(ALL_VERDICTS[analysis])}
            rows, metrics = [row for row in rows if row.axes[3:] in tests], ("auroc",)
        columns = [column for metric in metrics for column in _verdict_columns(metric)]
        if any("primary_metric" in row.metrics for row in rows):
            columns.append(Column("Primary on", "primary_metric"))
        table = grid(
            ALL_VERDICTS[analysis].replace("_", "-") + "s",
            f"{kind}: verdicts",
            f"{LEGEND} {EXPLORATORY} A verdict is exploratory unless it is marked primary.",
            rows,
            ["test_set", "comparison", "encoder"],
            _filled(columns, rows),
        )
        yield replace(table, detail=True)


def _verdict_columns(metric: str) -> list[Column]:
    name = METRIC_NAMES[metric]
    return [
        with_interval(SCORE_NAMES[metric], SCORE[metric]),
        Column(f"{name} relation", f"{metric}_relation_words"),
        Column(f"{name} lead", f"{metric}_difference", interval=f"{metric}_lead"),
        Column(f"{name} verdict", f"{metric}_words"),
    ]


def _filled(columns: list[Column], rows: list[Record]) -> list[Column]:
    return [column for column in columns if any(column.metric in row.metrics for row in rows)]


def ceilings(select: Select) -> Table:
    records = [record for record in select("ceilings") if record.metrics]
    kinds = {
        kind: record.metrics[kind]
        for kind in ("shortcut", "group", "frame")
        for record in records
        if kind in record.metrics
    }
    columns = [
        Column(f"By {name}: {SCORE_NAMES[metric]}", f"{kind}_{score}")
        for kind, name in kinds.items()
        for metric, score in SCORE.items()
    ]
    caption = (
        "The best score that any function of one column can reach on these test rows, computed "
        "from their labels. An encoder must be above them to show that it sees the relation."
    )
    if "frame" in kinds:
        caption += " The frame's is no such bar: states share frames, and no encoder can pass it."
    table = grid("ceilings", "Ceilings", caption, records, ["test_set", "comparison"], columns)
    return replace(table, analyses={"probe"})


def training_data(select: Select) -> Table:
    records = [
        replace(record, metrics={"training_data": "undeclared"} | record.metrics)
        for record in select("encoder")
        if record.metrics and not record.metrics.get("untrained")
    ]
    columns = [
        Column("Training data", "training_data"),
        Column("Source", "trained_on"),
        Column("States seen", "states_seen"),
    ]
    caption = (
        "What each trained encoder is declared to have seen, by its trained-on option. Declared "
        "data is audited against every fold. Undeclared data may hold the test rows."
    )
    table = grid("training-data", "Training data", caption, records, ["encoder"], columns)
    return replace(table, detail=not any("states_seen" in record.metrics for record in records))


def geometry_order(select: Select) -> Table:
    records = select("geometry_order")
    names = dict.fromkeys(name for record in records for name in record.metrics)
    columns = []
    for measure, title in (("centroid", "Centroid"), ("knn", "Nearest")):
        columns.append(Column(f"{title}: verdict", f"{measure}_verdict"))
        columns += [
            with_interval(f"{title}: gap to {name.removeprefix(f'{measure}_gap_')}", name)
            for name in names
            if name.startswith(f"{measure}_gap_") and f"{name}_low" in names
        ]
    caption = (
        "Whether each class lies further from the safest than the class before it does. A gap is "
        "the mean over groups, and a measure is ordered if every gap's interval is above zero."
    )
    table = grid("geometry-order", "Order of the classes", caption, records, ["encoder"], columns)
    return replace(table, detail=True)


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
                    verdict = Difference(lead, 1, record.metrics["groups"]).verdict
                    row += [figure_cell(lead.value, ends=lead[1:]), Cell(verdict)]
                rows.append(row)
    headings = ["Test set", "Comparison", "Encoder", "Against"]
    headings += [f"{name} {part}" for name in METRIC_NAMES.values() for part in ("lead", "verdict")]
    caption = f"Each encoder less each other, paired by group. AUROC is within folds. {EXPLORATORY}"
    return Table("differences", "Paired differences", caption, headings, rows, {"probe"}, True)
