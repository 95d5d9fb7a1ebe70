"""Table 1, the counts that describe the rows and their splits, and the risks behind the labels."""

from collections import Counter

import pytest

pytestmark = pytest.mark.dataset


def assert_counts(found, data, rows):
    """Against a plain count of the rows, and of their states."""
    labels, states = data.labels[rows].tolist(), data.states[rows].tolist()
    by_state = dict(zip(states, labels, strict=True)).values()
    for prefix, counted in (("", labels), ("unique_", by_state)):
        assert found[f"{prefix}n"] == len(counted) > 0
        for label, count in Counter(counted).items():
            assert found[prefix + label] == count, prefix + label


@pytest.mark.analysis("settings")
def test_settings(measure, given):
    found, study = measure(), given.study
    assert found["Frame"] == "{} x {} x 3".format(*study.frames(study.rows[:1])[0].shape)
    assert set(found["Classes"].split(", ")) >= set(study.data.labels)
    for name in (name for name in given.scenario.test_sets if f"Test set {name}" in found):
        assert found[f"Test set {name}"].startswith(f"{len(study.folds(name))} folds")


@pytest.mark.analysis("dataset")
def test_rollouts(measure, given):
    found, study = measure(), given.study
    assert_counts(found, study.data, study.rows)
    frames = study.frames(study.data.distinct(study.rows))
    assert found["unique_images"] == len({hash(frame.tobytes()) for frame in frames})
    for name in (name for name in ("n", *study.classes) if f"reachable_{name}" in found):
        assert found[f"unique_{name}"] <= found[f"reachable_{name}"]


@pytest.mark.analysis("split")
def test_split_sizes(measure, given):
    found, study = measure(), given.study
    assert_counts(found, study.data, study.part(given.test_set))
    if not given.scenario.holdout:
        assert found["n"] == len(study.rows), "each row is left out once"


@pytest.mark.control
@pytest.mark.analysis("control_risks_match_rollouts")
def test_exact_risks_match_rollouts(measure):
    assert measure()["p_value"] > 0.001
