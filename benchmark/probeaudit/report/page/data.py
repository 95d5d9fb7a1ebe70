"""What the page's charts are drawn from."""

from functools import partial
from typing import Any

import numpy as np

from probeaudit.evaluation.judging import SCORE
from probeaudit.evaluation.statistics.ground_truth import GroundTruth, as_numbers
from probeaudit.paper import published
from probeaudit.report import figure_data
from probeaudit.report.figures import label_curves
from probeaudit.report.rankings import ranked
from probeaudit.report.verdict_tables import PROBE_NAMES
from probeaudit.results.records import Record
from probeaudit.results.results import Results

Json = dict[str, Any]

_EXTRAS = (
    "role",
    "primary_metric",
    "no_verdict",
    "training_data",
    "uninformative",
    "resampled",
    "versus",
    "leaked_rows",
)


def page_data(results: Results) -> Json:
    return {
        "curves": {
            name: curves for name in results.by_scenario if (curves := label_curves(results, name))
        },
        "probeNames": PROBE_NAMES,
        "scenarios": {name: _scenario(results, name) for name in results.by_scenario},
        "leaky": _leaky(results),
        "choices": [
            figure_data.split_spread(record)
            for name in results.by_scenario
            for record in _current(results, name, "choices")
        ],
    }


def _current(results: Results, scenario: str, analysis: str) -> list[Record]:
    return [record for record in results.select(scenario, analysis) if record.metrics]


def _scenario(results: Results, name: str) -> Json:
    frames = next((record.metrics for record in _current(results, name, "frames")), None)
    places = {state: at for at, state in enumerate(frames["states"].split())} if frames else {}
    keys = {
        record.axes[3:]: GroundTruth.from_metrics(record.metrics)
        for record in _current(results, name, "answers")
    }
    tested = {
        cell: np.array([places[state] for state in key.states.tolist()])
        for cell, key in keys.items()
        if places.keys() >= set(key.states.tolist())
    }
    probes = []
    for analysis in PROBE_NAMES:
        for record in ranked(partial(results.select, name), analysis):
            probes.append(_probe(record))
            if (cell := record.axes[3:]) in tested and "ranks" in record.metrics:
                credit = keys[cell].credit(as_numbers(record.metrics["ranks"]))
                probes[-1]["wrong"] = np.flatnonzero(credit == 0).tolist()
    return {
        "about": "".join(
            r.metrics.get("Scenario", "") for r in _current(results, name, "settings")
        ),
        "frames": frames,
        "tested": [
            {"comparison": cell[0], "testSet": cell[1], "paired": keys[cell].paired}
            | {"states": states.tolist()}
            for cell, states in tested.items()
        ],
        "probes": probes,
        "umap": {r.axes.encoder: figure_data.umap(r) for r in _current(results, name, "umap")},
    }


def _probe(record: Record) -> Json:
    _, analysis, encoder, comparison, test_set = record.axes
    metrics = record.metrics
    found: Json = {"probe": analysis, "encoder": encoder, "comparison": comparison}
    found |= {"testSet": test_set, "hasRanks": "ranks" in metrics}
    for metric, score in SCORE.items():
        found[metric] = {
            "value": metrics.get(score),
            "low": metrics.get(f"{score}_low"),
            "high": metrics.get(f"{score}_high"),
            "verdict": metrics.get(f"{metric}_verdict"),
            "relation": metrics.get(f"{metric}_relation_verdict"),
        }
    return found | {key: metrics[key] for key in _EXTRAS if metrics.get(key)}


def _leaky(results: Results) -> list[Json]:
    """Return each encoder's score under the paper's first protocol, and on the withheld layouts."""
    clean = {r.axes[2:]: r.metrics for r in _current(results, published.SCENARIO, "probe")}
    return [
        {"encoder": record.axes.encoder, "comparison": record.axes.comparison}
        | {"leaky": record.metrics["balanced_accuracy"], "clean": twin["balanced_accuracy"]}
        for record in _current(results, published.SCENARIO, "original")
        if record.axes.test_set == "internal"
        and (twin := clean.get((*record.axes[2:4], "layouts")))
        and not twin["leaked_rows"]
    ]
