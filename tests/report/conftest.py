"""A small judged run whose right verdicts are known."""

import numpy as np
import pytest

from probeaudit.encoders.catalogue import BASELINES
from probeaudit.evaluation.scoring import metrics_of
from probeaudit.evaluation.statistics.ground_truth import Column, GroundTruth
from probeaudit.evaluation.verdicts import judged
from probeaudit.results.records import Axes, Record, plain
from probeaudit.results.results import Results

# The share of states that each row gets right. The pose tells 70% of the labels.
SKILL = dict.fromkeys(BASELINES, 0.55) | {
    "random-local": 0.85,
    "noise": 0.6,
    "good-untrained": 0.65,
}
SKILL |= {"good": 0.99, "fair": 0.84, "poor": 0.55, "cheat": 1.0}
DESCRIPTIONS = {
    "noise": {"untrained": True},
    "good-untrained": {"untrained": True, "control_for": "good"},
    "good": {"training_data": "audited", "trained_on": "photos", "states_seen": 0},
    "cheat": {"training_data": "audited", "trained_on": "frames.npy", "states_seen": 40},
}


def _test_set(name, groups, **stored):
    generator, entries = np.random.default_rng(0), np.arange(1200)
    truth = entries % 2 == 1
    held_out = Column("layout", entries * groups // 1200)
    columns = {"folds": held_out, "held_out": held_out, "groups": held_out}
    columns["shortcuts"] = Column("pose", (truth ^ (entries % 20 < 6)).astype(int))
    answers = GroundTruth(entries.astype(str), truth, np.ones(1200, int), False, columns)
    axes = Axes("mine", "answers", None, "safe_vs_near", name)
    yield Record(axes, metrics=answers.to_metrics() | stored)
    for encoder, skill in SKILL.items():
        ranks = np.where(truth == (generator.random(1200) < skill), 1, -1)
        metrics = metrics_of(answers, ranks) | {"ranks": " ".join(map(str, ranks))}
        metrics["leaked_rows"] = 40 if encoder == "cheat" else 0
        yield Record(axes._replace(analysis="probe", encoder=encoder), metrics=plain(metrics))


@pytest.fixture(scope="session")
def known_run():
    """Its primary test set, `sites`, has 12 groups and comes second. `columns` has 3."""
    records = [*_test_set("columns", 3), *_test_set("sites", 12, primary="balanced_accuracy")]
    for encoder, skill in SKILL.items():
        described = {"source": encoder, "width": 8} | DESCRIPTIONS.get(encoder, {})
        records.append(Record(Axes("mine", "encoder", encoder), metrics=described))
        curve = {"balanced_accuracy_8": skill - 0.1, "balanced_accuracy_8_std": 0.01, "draws": 5}
        curve |= {"balanced_accuracy_all": skill, "labels_all": 1100}
        if encoder in ("good", "noise", "cheat"):
            axes = Axes("mine", "label_curve", encoder, "safe_vs_near", "sites")
            records.append(
                Record(axes, metrics=curve | {"leaked_rows": 40 * int(encoder == "cheat")})
            )
    return judged(Results({record.axes: record for record in records}), ["mine"])
