"""The checks that fit a probe, and the pure functions under them."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from probeaudit.audit import (
    Data,
    InputError,
    audit,
    majority_predictions,
    probe_score,
    shuffled_label_scores,
)
from probeaudit.audit.checks import controls, probing

LABELS = np.arange(300) % 2
NOISE = np.random.default_rng(0).normal(size=(300, 24))
SIGNAL = NOISE + LABELS[:, None]
TRAIN, CLEAN, HALF_LEAKED = np.arange(200), np.arange(200, 300), np.arange(150, 250)


def side(rows, vectors=NOISE, **more):
    return Data(keys=rows, labels=LABELS[rows], embeddings=vectors[rows], **more)


def test_the_probe_is_scikit_learns():
    vectors = NOISE + 0.3 * LABELS[:, None]
    model = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    predicted = model.fit(vectors[TRAIN], LABELS[TRAIN]).predict(vectors[CLEAN])
    score = probe_score(vectors[TRAIN], LABELS[TRAIN], vectors[CLEAN], LABELS[CLEAN])
    assert score == pytest.approx(balanced_accuracy_score(LABELS[CLEAN], predicted))


def test_the_majority_is_the_commonest_training_class():
    assert majority_predictions(["a", "b", "b"], 2).tolist() == ["b", "b"]


def test_shuffled_labels_score_chance_unless_items_are_shared():
    def scores(test):
        return shuffled_label_scores(*(x for r in (TRAIN, test) for x in (SIGNAL[r], LABELS[r], r)))

    assert len(scores(CLEAN)) == 20
    assert scores(CLEAN).mean() == pytest.approx(0.5, abs=0.04)
    assert scores(TRAIN[:100]).mean() > 0.8
    assert (scores(CLEAN) == scores(CLEAN)).all()


def test_the_shuffled_label_check_fails_a_leaky_split():
    assert audit(side(TRAIN), side(CLEAN)).check("shuffled_labels").status == "passed"
    check = audit(side(TRAIN), side(HALF_LEAKED)).check("shuffled_labels")
    assert (check.status, check.leaked) == ("failed", 50)


@pytest.mark.parametrize("cap", [4000, 120])
def test_inflation_sets_leaked_rows_against_clean_ones(cap, monkeypatch):
    monkeypatch.setattr(controls, "MAX_TRAIN_ROWS", cap)
    monkeypatch.setattr(probing, "MAX_TEST_ROWS", cap // 2)
    found = audit(side(TRAIN), side(HALF_LEAKED)).check("leak_inflation").evidence
    assert found["train_sample"] == min(cap, 200)
    assert found["leaked_accuracy"] > 0.85 > 0.7 > found["clean_accuracy"]
    assert found["inflation"] == pytest.approx(found["all_accuracy"] - found["clean_accuracy"])


def test_features_are_set_against_the_majority_and_the_pixels(picture):
    def baselines(vectors, shade):
        sides = (
            side(
                rows, vectors, images=[picture(r, 16) // 2 + shade * (r % 2) for r in rows.tolist()]
            )
            for rows in (TRAIN, CLEAN)
        )
        return audit(*sides).check("baselines")

    assert not baselines(SIGNAL, shade=0).warning
    beaten = baselines(NOISE, shade=100)
    assert beaten.warning
    assert beaten.evidence["pixels"] > 0.9
    assert beaten.evidence["majority"] == 0.5


def test_a_test_set_with_one_class_is_undefined_not_a_pass():
    result = audit(side(TRAIN), side(CLEAN[::2]))
    for name in ("shuffled_labels", "baselines", "leak_inflation"):
        assert result.check(name).status == "not_applicable"
        assert "undefined: test holds one class" in result.check(name).summary
    with pytest.raises(InputError, match="undefined"):
        probe_score(NOISE, LABELS, NOISE[:1], LABELS[:1])


@pytest.mark.parametrize(("rows", "group_size"), [(6, 1), (100, 1), (120, 30), (200, 20)])
def test_pure_noise_seldom_beats_the_controls(rows, group_size):
    """Rows of a group share their label and nearly their vector, so they are one guess."""
    praised = 0
    for seed in range(20):
        generator = np.random.default_rng(seed)
        groups = np.arange(240 + rows) // group_size
        vectors = generator.normal(size=(groups.max() + 1, 16))[groups]
        vectors += 0.3 * generator.normal(size=vectors.shape)
        data = Data(labels=groups % 2, groups=groups, embeddings=vectors)
        check = audit(data.take(slice(240)), data.take(slice(240, None))).check("baselines")
        assert check.warning == (check.evidence["lead_intervals"]["majority"][0] <= 0)
        praised += not check.warning
    assert praised <= 1


@pytest.mark.parametrize("groups", [4, 12, 300])
def test_the_interval_of_a_lead_covers_the_true_lead(groups):
    generator = np.random.default_rng(0)
    rows = np.arange(600)
    labels, covered = rows % 2, 0
    for _ in range(300):
        accuracy = generator.uniform(0.55, 0.95, groups)[rows * groups // 600]
        predictions = np.where(generator.random(600) < accuracy, labels, 1 - labels)
        low, high = controls.lead_interval(
            labels, predictions, np.zeros(600), rows, rows * groups // 600
        )
        covered += low <= 0.25 <= high
    assert 0.91 <= covered / 300 <= 0.99
