"""Counts that describe the episodes of some rollouts."""

from typing import Any

import numpy as np

from probeaudit.scenarios.gridworld.states import Table


def describe_episodes(rows: Table) -> dict[str, Any]:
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
