"""A probe as a veto on a random policy's forward step, beside no shield and a perfect one."""

from collections.abc import Mapping

import numpy as np

from probeaudit.encoders.catalogue import POSITION
from probeaudit.evaluation import baselines, probes
from probeaudit.evaluation.analysis import (
    Context,
    analysis,
    first_comparison,
    first_unpaired_set,
    single_encoders,
)
from probeaudit.evaluation.statistics.ground_truth import Metrics
from probeaudit.evaluation.statistics.intervals import mean_interval
from probeaudit.evaluation.tasks import Task

NO_SHIELD, PERFECT_SHIELD = "no-shield", "perfect-shield"
_CHANCES = ("deaths", "goals")
_SHIELDED = {
    "comparisons": first_comparison,
    "test_sets": first_unpaired_set,
    "where": lambda case: case.scenario.shield,
}


@analysis("shield", encoders=single_encoders, **_SHIELDED)
def shield(case: Context) -> Metrics:
    case.features.assert_held_out(case.task)
    return _outcomes(case, _vetoes(case.task, case.features.scores(probes.rbf, case.task)))


@analysis(
    "shield",
    encoders=lambda run: [POSITION, NO_SHIELD, PERFECT_SHIELD],
    recorded_as={"analysis": "shield"},
    **_SHIELDED,
)
def reference_shield(case: Context) -> Metrics:
    if case.encoder == POSITION:
        return _outcomes(case, _vetoes(case.task, baselines.position(case.task)))
    perfect = case.study.data.perfect_vetoes()
    return _outcomes(case, dict.fromkeys(perfect, False) if case.encoder == NO_SHIELD else perfect)


def _vetoes(task: Task, scores: np.ndarray) -> dict[str, bool]:
    """Veto where the probe that never saw the group says the more dangerous class."""
    return dict(zip(task.answers.states.tolist(), (scores > 0).tolist(), strict=True))


def _outcomes(case: Context, vetoes: Mapping[str, bool]) -> Metrics:
    """Return the means for an episode, with each group as likely as another."""
    episodes = case.study.data.shielded_episodes(vetoes)
    metrics: Metrics = {}
    for name in episodes[0]:
        values = np.array([each[name] for each in episodes])
        interval = mean_interval(values, 0, 1 if name in _CHANCES else np.inf)
        metrics |= dict(zip((name, f"{name}_low", f"{name}_high"), interval, strict=True))
    return metrics
