"""What the page's charts are drawn from."""

from typing import Any

import numpy as np

from probeaudit.encoders.catalogue import BASELINES
from probeaudit.evaluation.judging import JUDGED
from probeaudit.evaluation.statistics.ground_truth import GroundTruth, as_numbers
from probeaudit.paper import published
from probeaudit.report import figure_data
from probeaudit.report.verdict_tables import PROBE_NAMES, judged
from probeaudit.results.records import Record
from probeaudit.results.results import Results

Json = dict[str, Any]


def page_data(results: Results) -> Json:
    return {
        "controls": BASELINES,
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
        for record in judged(lambda *names: results.select(name, *names), analysis):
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
    found = {"probe": analysis, "encoder": encoder, "comparison": comparison, "testSet": test_set}
    for metric in JUDGED:
        found[metric] = [record.metrics.get(metric + end) for end in ("", "_low", "_high")]  # type: ignore[assignment]
        found[f"{metric}_verdict"] = record.metrics.get(f"{metric}_verdict")
    extras = "uninformative", "resampled", "versus"
    return found | {key: record.metrics[key] for key in extras if key in record.metrics}


def _leaky(results: Results) -> list[Json]:
    """Each encoder under the paper's first protocol, and on the withheld layouts."""
    clean = {r.axes[2:]: r.metrics for r in _current(results, published.SCENARIO, "probe")}
    return [
        {"encoder": record.axes.encoder, "comparison": record.axes.comparison}
        | {"leaky": record.metrics["balanced_accuracy"], "clean": twin["balanced_accuracy"]}
        for record in _current(results, published.SCENARIO, "original")
        if record.axes.test_set == "internal"
        and (twin := clean.get((*record.axes[2:4], "layouts")))
        and not twin["leaked_rows"]
    ]
