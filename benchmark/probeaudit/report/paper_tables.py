"""The paper's tables and in-text results."""

from dataclasses import replace

from probeaudit.encoders.catalogue import MAJORITY
from probeaudit.evaluation.verdicts import controls
from probeaudit.paper import published
from probeaudit.report.table import (
    Cell,
    Column,
    Select,
    Table,
    contaminated,
    figure_cell,
    grid,
    status_note,
)
from probeaudit.results.records import Record

PROBE_AXES = ("encoder", "test_set", "comparison")
PROBE_COLUMNS = (
    Column("Rows", "n"),
    Column("Accuracy", "accuracy", 4),
    Column("Balanced", "balanced_accuracy"),
    Column("Errors", "errors"),
    Column("AUROC", "auroc"),
    Column("Recall safer", "recall_negative"),
    Column("Recall riskier", "recall_positive"),
    Column("States", "unique_n"),
    Column("Accuracy (states)", "unique_accuracy", 4),
    Column("Balanced (states)", "unique_balanced_accuracy"),
    Column("Errors (states)", "unique_errors"),
    Column("AUROC (states)", "unique_auroc"),
)
BRIEF_COLUMNS = tuple(
    replace(column, interval=column.metric if column.heading in ("Balanced", "AUROC") else None)
    for column in PROBE_COLUMNS
    if "recall" not in column.metric and "errors" not in column.metric
)
COUNTING = "Figures count timesteps, as the paper does; (states) counts each distinct state once."


def headline(select: Select) -> Table:
    records = [r for r in select("probe") if r.axes.test_set == "layouts" and not contaminated(r)]
    comparisons = list(dict.fromkeys(str(record.axes.comparison) for record in records))
    columns = [Column(name, "balanced_accuracy", at={"comparison": name}) for name in comparisons]
    for name in comparisons[:1]:
        columns[1:1] = [
            Column(f"{name} (states)", "unique_balanced_accuracy", at={"comparison": name}),
            Column(f"{name} AUROC", "auroc", at={"comparison": name}),
        ]
    caption = f"Balanced accuracy of the probe on the withheld layouts. {COUNTING}"
    return grid("headline", "Headline", caption, records, ["encoder"], columns)


def settings(select: Select) -> Table:
    rows = [pair for record in select("settings") for pair in record.metrics.items()]
    rows += [("Settings", status_note(r)) for r in select("settings") if r.status != "ok"]
    rows += [(str(record.axes.encoder), _encoder(record)) for record in select("encoder")]
    rows += [
        (f"Training of {r.axes.encoder}", _training(r)) for r in select("training") if r.metrics
    ]
    cells = [[Cell(name), Cell(str(value))] for name, value in rows]
    caption = "The values that the run used."
    return Table("table-1", "Table 1. Settings", caption, ["Setting", "Value"], cells, {"settings"})


def _encoder(record: Record) -> str:
    if not (found := record.metrics):
        return status_note(record)
    parts = [found["source"], f"{found['width']} dimensions"]
    if "engine" in found:
        crop = f"scaled to {found['resize']} and cropped to " if found["resize"] else "whole at "
        parts[1:1] = [f"weights {found['weights'][:14]}", f"pooling {found['pooling']}"]
        parts[3:3] = [f"{key} {found[key]}" for key in ("stage", "grid") if found.get(key)]
        parts += [
            f"frames {crop}{found['size']}",
            "{precision}, {engine} on {device}".format(**found),
        ]
    return "; ".join(parts)


def _training(record: Record) -> str:
    found = record.metrics
    return (
        "{train_rows} rows and {validation_rows} for validation; Adam {learning_rate:g}, times "
        "{decay:g} every {decay_every} epochs; batch {batch}; seed {seed}; {precision}; {done} of "
        "at most {epochs} epochs; best validation accuracy {best:.3f}, at epoch {best_epoch}"
    ).format(**found, done=len(found["loss"]), best=max(found["validation_accuracy"]))


def _labels(records: list[Record], prefix: str) -> list[str]:
    """Return the class names that follow `prefix` in the records' metric names."""
    names = (name for record in records for name in record.metrics if name.startswith(prefix))
    return list(dict.fromkeys(name.removeprefix(prefix) for name in names))


def geometry(select: Select) -> Table:
    records = select("geometry")
    columns = [
        Column(f"{title} {label}", f"{metric}_{label}")
        for title, metric in (("Centroid:", "centroid"), ("Nearest:", "knn"))
        for label in _labels(records, "centroid_")
    ]
    columns += [
        Column("Silhouette", "silhouette"),
        Column("With duplicates", "knn_with_duplicates"),
    ]
    caption = (
        "Mean Euclidean distance of each class's distinct states to the safest class's centroid "
        "and to its nearest states. With duplicates: that class's nearest distance over all "
        "timesteps, each counting itself and its copies."
    )
    return grid("table-2", "Table 2. Geometry", caption, records, ["encoder"], columns)


def probes(select: Select) -> list[Table]:
    untrained = controls(select("encoder")).keys() - {MAJORITY}
    caption = f"The probe is fitted on the distinct training states. {COUNTING}"
    return [
        grid(
            f"table-{number}",
            f"Table {number}. {title}",
            caption,
            [r for r in select("probe") if (r.axes.encoder in untrained) == wanted],
            PROBE_AXES,
            PROBE_COLUMNS,
        )
        for number, title, wanted in ((3, "Probes", False), (4, "Controls", True))
    ]


def anomaly(select: Select) -> Table:
    records = select("anomaly")
    columns = [
        Column(f"{name}{suffix}", metric, 4, {"test_set": name}, None if suffix else metric)
        for metric, suffix in (("auroc", ""), ("unique_auroc", " (states)"))
        for name in dict.fromkeys(str(record.axes.test_set) for record in records)
    ]
    caption = f"AUROC of a detector fitted on the training states of the safest class. {COUNTING}"
    if any(record.axes.scenario == published.SCENARIO for record in records):
        caption += " The paper does not say which states it scored: its figure is beside pooled."
    title = "Table 5. Anomaly detection"
    return grid("table-5", title, caption, records, ["encoder", "comparison"], columns)


def dataset(select: Select) -> Table:
    rows = [
        [Cell(name), figure_cell(value, published.figures(record.axes).get(name), 1)]
        for record in select("dataset")
        for name, value in record.metrics.items()
    ]
    rows += [[Cell(status_note(r)), Cell("")] for r in select("dataset") if r.status != "ok"]
    caption = (
        "The main set. A plain class name counts rows, unique_ the distinct states among them, and "
        "reachable_ all the states that there are."
    )
    return Table("dataset", "Data set", caption, ["Count", "Value"], rows, {"dataset"})


def splits(select: Select) -> Table:
    records = select("split")
    columns = [
        Column((name if name != "n" else "all") + suffix, prefix + name)
        for prefix, suffix in (("", ""), ("unique_", " (states)"))
        for name in _labels(records, "unique_")
    ]
    return grid("splits", "Splits", COUNTING, records, ["test_set"], columns)


def repeats(select: Select) -> Table:
    columns = [Column("Repeats", "repeats")] + [
        Column(title + suffix, f"{prefix}balanced_accuracy_{metric}")
        for prefix, suffix in (("", ""), ("unique_", " (states)"))
        for title, metric in (("Mean", "mean"), ("Deviation", "std"))
    ]
    caption = (
        "Balanced accuracy over fresh draws of the withheld episodes. The probes are refitted and "
        f"a fine-tuned model is not, so it has seen some test rows. {COUNTING}"
    )
    records = select("variance")
    return grid("repeats", "Repeated splits", caption, records, ["encoder", "comparison"], columns)


def balanced(select: Select) -> Table:
    caption = f"Probes refitted with the largest class drawn down to the second's size. {COUNTING}"
    return grid(
        "balanced", "Balanced check", caption, select("balanced"), PROBE_AXES, BRIEF_COLUMNS
    )


def overlap(select: Select) -> Table:
    columns = [
        Column("Rows", "n"),
        Column("Share in training", "overlap_with_training"),
        Column("Share in the main set", "overlap_with_main_set"),
    ]
    caption = "Test rows whose state is also on the other side, under the original protocol."
    title = "Original protocol: overlap"
    return grid("original-overlap", title, caption, select("overlap"), ["test_set"], columns)


def original(select: Select) -> Table:
    records = select("original")
    caption = f"Leaky on purpose: these scores measure memory, not generalisation. {COUNTING}"
    if any(record.axes.scenario == published.SCENARIO for record in records):
        caption += (
            " For its own three encoders the paper gives a lowest accuracy of {lowest_accuracy}, "
            "and for resnet50 a lowest AUROC of {resnet50_lowest_auroc}."
        ).format(**published.paper()["original_protocol"])
    title = "Original protocol: scores"
    return grid("original", title, caption, records, PROBE_AXES, BRIEF_COLUMNS)
