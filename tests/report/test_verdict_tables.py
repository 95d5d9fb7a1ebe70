"""The tables, the summary and the terminal say what the verdicts are, and what they are not."""

import csv
import io
from dataclasses import replace

from probeaudit.report import formats, readmes, terminal
from probeaudit.report.figures import label_curves
from probeaudit.report.tables import all_tables
from probeaudit.results.results import Results


def table(results, name):
    return next(each for each in all_tables(results, "mine") if each.name == name)


def rows(results, name):
    return list(csv.DictReader(io.StringIO(formats.comma_separated(table(results, name)))))


def changed(results, change):
    records = filter(None, map(change, results.records.values()))
    return Results({record.axes: record for record in records})


def test_the_ranking_is_the_primary_test_with_both_verdicts(known_run):
    assert table(known_run, "ranking").title == "Ranking: safe_vs_near on sites"
    found = {row["Encoder"]: row for row in rows(known_run, "ranking")}
    said = {
        name: (row["Sees the relation"], row["Balanced verdict"]) for name, row in found.items()
    }
    assert said["good"] == ("above pose-ceiling", "above random-local")
    assert said["fair"] == ("above pose-ceiling", "tie with random-local")
    assert said["poor"] == ("below pose-ceiling", "below random-local")
    assert said["noise"] == said["random-local"] == ("", "control")
    assert said["good-untrained"] == ("", "control for good")
    assert [found[f"{name}-ceiling"]["Balanced"] for name in ("pose", "layout")] == [
        "0.700",
        "0.500",
    ]
    assert [found[name]["Training data"] for name in ("good", "fair")] == ["audited", "undeclared"]


def test_an_encoder_that_saw_test_rows_comes_last_and_has_no_verdict_or_curve(known_run):
    last = rows(known_run, "ranking")[-1]
    assert (last["Encoder"], last["Balanced"], last["Balanced verdict"]) == (
        "cheat",
        "1.000",
        "none",
    )
    assert last["Note"].startswith("contaminated: 40 of 1200 seen")
    curves = [(c["encoder"], c["control"], c["labels"]) for c in label_curves(known_run, "mine")]
    assert curves == [("good", False, [8, 1100]), ("noise", True, [8, 1100])]
    seen = {row["Encoder"]: row["States seen"] for row in rows(known_run, "training-data")}
    assert (seen["cheat"], seen["good"], seen["fair"]) == ("40", "0", "")


def test_other_tests_are_exploratory_and_few_groups_inconclusive(known_run):
    own = [row for row in rows(known_run, "verdicts") if row["Encoder"] == "good"]
    assert [(row["Test set"], row["Balanced verdict"], row["Primary on"]) for row in own] == [
        ("sites", "above random-local", "balanced_accuracy"),
        ("columns", "inconclusive", ""),
    ]
    pairs = [row for row in rows(known_run, "differences") if row["Test set"] == "columns"]
    assert {row["Balanced verdict"] for row in pairs} == {"inconclusive"}
    secondary = changed(known_run, lambda record: record.axes.test_set != "sites" and record)
    assert table(secondary, "ranking").title == "Ranking: safe_vs_near on columns (exploratory)"


def test_a_verdict_that_was_set_aside_is_shown_nowhere(known_run):
    def set_aside(record):
        return record.set_aside("the rule") if record.axes.analysis == "verdict" else record

    old = changed(known_run, set_aside)
    summary = readmes.summary_page(old, {"mine": all_tables(old, "mine")}).decode()
    printed = "\n".join(text for _, text in terminal.sections(old, old.records))
    for text in (summary, printed):
        assert "above random-local" not in text
        assert "its verdict is out of date" in text


def test_a_tie_whose_interval_is_above_zero_says_why(known_run):
    def corrected(record):
        if record.axes[1:3] != ("verdict", "good"):
            return record
        return replace(record, metrics=record.metrics | {"balanced_accuracy_verdict": "tie"})

    assert "Holm" in rows(changed(known_run, corrected), "ranking")[0]["Note"]


def test_the_terminal_ends_with_the_ranking_and_shows_ceilings_and_curves(known_run):
    sections = dict(terminal.sections(known_run, known_run.records))
    assert list(sections)[-1] == "mine: Ranking: safe_vs_near on sites"
    assert "0.700" in sections["mine: Ceilings"]
    [line] = [each for each in sections["mine: Label curves"].splitlines() if "noise" in each]
    assert line.split() == ["noise", "0.500", "0.010", "0.600", "control"]
