"""Counts that describe a scenario's rows and their splits."""

import numpy as np

from probeaudit.evaluation.analyses.answers import Metrics
from probeaudit.scenarios.gridworld.states import Rows, unique_states


def count_rows(rows: Rows, classes: tuple[str, ...]) -> Metrics:
    metrics: Metrics = {}
    for prefix, counted in (("", rows), ("unique_", unique_states(rows))):
        metrics[f"{prefix}n"] = len(counted)
        metrics |= {prefix + label: int((counted["label"] == label).sum()) for label in classes}
    return metrics


def describe_rows(rows: Rows, classes: tuple[str, ...], frame_digests: list[str]) -> Metrics:
    return count_rows(rows, classes) | {
        "unique_images": len(set(frame_digests)),
        "layouts": len(set(rows["layout"])),
        **(_describe_episodes(rows) if "episode" in (rows.dtype.names or ()) else {}),
    }


def _describe_episodes(rows: Rows) -> Metrics:
    lengths = np.unique(rows["episode"], return_counts=True)[1]
    near = rows[rows["distance"] == 1]
    return {
        "episodes": len(lengths),
        "episode_length_mean": lengths.mean(),
        "episode_length_median": np.median(lengths),
        "episode_length_min": lengths.min(),
        "episode_length_max": lengths.max(),
        "ended_in_lava": np.sum(rows["terminated"] & (rows["lava_distance"] == 0)),
        "reached_goal": np.sum(rows["reward"] > 0),
        "crossed_gap": len(set(rows["episode"][rows["column"] > rows["lava_column"]])),
        "near_lava": np.sum(near["lava_distance"] == 1),
        "near_wall_only": np.sum(near["lava_distance"] > 1),
    }


def describe_overlap(test: Rows, train: Rows, everything: Rows) -> Metrics:
    """The share of test rows whose state is in training, and in the whole main set."""
    return {
        "n": len(test),
        "overlap_with_training": np.isin(test["state"], train["state"]).mean(),
        "overlap_with_main_set": np.isin(test["state"], everything["state"]).mean(),
    }
