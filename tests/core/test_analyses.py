"""The analyses against plain scikit-learn, run row by row as the protocol words it."""

from dataclasses import replace

import numpy as np
import pytest
from probeaudit.evaluation.roster import Roster
from sklearn import metrics
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, OneClassSVM

from probeaudit.encoders.catalogue import PIXELS
from probeaudit.encoders.hardware import Hardware
from probeaudit.evaluation.analyses import baselines, geometry, probes, projection, scoring
from probeaudit.evaluation.statistics.ground_truth import GroundTruth
from probeaudit.paper import published
from probeaudit.scenarios import PAPER, LeaveOut
from probeaudit.scenarios.gridworld.states import unique_states
from probeaudit.support.cache import Cache
from probeaudit.support.outcomes import Undefined
from probeaudit.support.pixels import pixel_features

NEAR, LAVA, _ = PAPER.comparisons


@pytest.fixture(scope="module")
def embed(study):
    return Roster(Hardware(), {}, set()).features(study, PIXELS)


def plain_scores(study, comparison, fold, model):
    """A function from rows to the scores of a pipeline that was fitted on the fold's."""
    train = comparison.select(fold.train)
    precision = FunctionTransformer(lambda x: x if isinstance(model, SVC) else x.astype(float))
    pipeline = make_pipeline(precision, StandardScaler(), model)
    pipeline.fit(pixel_features(study.frames(train)), train["label"] == comparison.positive)
    return lambda rows: pipeline.decision_function(pixel_features(study.frames(rows)))


@pytest.mark.parametrize(
    ("probe", "comparison", "test_set"),
    [
        (probes.rbf, NEAR, "layouts"),
        (probes.rbf, LAVA, "episodes"),
        (probes.rbf, LAVA, "external"),
        (probes.linear, NEAR, "layouts"),
    ],
)
def test_the_probe_is_the_plain_pipeline(study, embed, probe, comparison, test_set):
    model = (SVC if probe is probes.rbf else RidgeClassifier)(class_weight="balanced")
    scored = plain_scores(study, comparison, study.fold(test_set), model)
    test = comparison.select(study.part(test_set))
    ours = embed.score(probe, study.task(comparison, test_set))
    for prefix, rows in (("", test), ("unique_", unique_states(test))):
        scores, truth = scored(rows), rows["label"] == comparison.positive
        expected = {
            "n": len(rows),
            "errors": (truth != (scores > 0)).sum(),
            "accuracy": metrics.accuracy_score(truth, scores > 0),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, scores > 0),
            "recall_positive": metrics.recall_score(truth, scores > 0),
            "auroc": metrics.roc_auc_score(truth, scores),
        }
        assert {name: ours[prefix + name] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_folds_are_pooled_as_scikit_learn_pools_them(study, embed):
    task = study.task_on(LAVA, LeaveOut().folds(study.rows, "layouts"))
    states = task.states[task.tested]
    pipeline = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    expected = cross_val_predict(
        *(pipeline, pixel_features(study.frames(states)), task.answers.truth),
        groups=states["layout"],
        cv=LeaveOneGroupOut(),
        method="decision_function",
    )
    np.testing.assert_allclose(embed.scores(probes.rbf, task), expected, atol=5e-3)


def test_tuning_moves_only_the_threshold(study, embed):
    task = study.task(NEAR, "layouts")
    shifts = embed.scores(probes.rbf, task) - embed.scores(probes.tuned, task)
    assert np.ptp(shifts) < 1e-12 < abs(shifts[0])


@pytest.mark.parametrize(
    ("truth", "best"), [("0001", 4.5), ("0111", -2), ("0101", -2), ("1100", 0)]
)
def test_the_threshold_is_midway_and_of_equals_the_nearest_to_zero(truth, best):
    scores = np.array([-3.0, -1, 4, 5])
    assert probes.best_threshold(scores, np.array(list(truth)) == "1") == best


def test_the_position_vote_is_class_balanced_and_falls_back_on_the_commoner_class():
    cells = np.array([0, 0, 0, 0, 1, 1, 1, 2, 2])
    truth = np.array([0, 1, 1, 1, 0, 0, 1, 1, 1]) > 0  # a safe state's vote counts double
    train = probes.Training(
        np.append(cells, [3] * 3)[:, None], np.append(truth, [False, True, True]), None, None
    )
    votes = baselines.cell_vote(train, np.arange(5)[:, None])
    assert (votes > 0).tolist() == [True, False, True, True, True]
    assert votes[2] > votes[0] > votes[3] == votes[4]


def test_the_detector_is_the_plain_pipeline(study, embed):
    task = study.task(NEAR, "pooled", narrow=study.normal)
    normal, test = embed(study.normal(study.fold("layouts").train)), embed(task.states[task.tested])
    pipeline = make_pipeline(StandardScaler(), OneClassSVM(nu=0.1)).fit(normal.vectors)
    expected = -pipeline.decision_function(test.vectors)
    np.testing.assert_allclose(embed.scores(probes.anomaly, task), expected, atol=1e-9)


def test_geometry_is_the_plain_computation(study, embed):
    states = embed(study.rows)
    ours = geometry.score_geometry(states, study.classes)
    safe, unsafe = (states.vectors[states.labels == label] for label in ("safe", "unsafe"))
    index = NearestNeighbors(n_neighbors=5).fit(safe)
    timesteps = pixel_features(study.frames(study.rows[study.rows["label"] == "safe"]))
    naive = NearestNeighbors(n_neighbors=5).fit(timesteps).kneighbors(timesteps)[0]
    expected = {
        "knn_safe": index.kneighbors()[0].mean(),
        "knn_unsafe": index.kneighbors(unsafe)[0].mean(),
        "centroid_unsafe": np.linalg.norm(unsafe - safe.mean(axis=0), axis=1).mean(),
        "knn_with_duplicates": naive.mean(),
    }
    assert {name: ours[name] for name in expected} == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("probe", [probes.rbf, probes.linear, probes.tuned, probes.anomaly])
def test_altering_held_out_rows_moves_no_fit(study, embed, probe):
    task = study.task(NEAR, "layouts")
    vectors = embed(task.states).vectors
    altered, relabelled = vectors.copy(), task.states.copy()
    altered[task.tested[5:]] = altered[task.tested[5:]] * 50 + 7
    relabelled["label"][task.tested] = relabelled["label"][task.tested[::-1]]
    before = probes.out_of_fold(probe, task, vectors)
    after = probes.out_of_fold(probe, replace(task, states=relabelled), altered)
    np.testing.assert_allclose(after[:5], before[:5], atol=1e-9)


def test_a_test_set_of_one_class_is_undefined_and_in_no_mean(study, embed):
    alone = [study.task_on(NEAR, [fold]) for fold in study.folds("repeats")]
    with pytest.raises(Undefined, match="test set has no safe state"):
        embed.score(probes.rbf, alone[1])
    spread = embed.spread(probes.rbf, study.task(NEAR, "repeats"))
    others = [embed.score(probes.rbf, alone[n])["balanced_accuracy"] for n in (0, 2, 3, 4)]
    assert spread["balanced_accuracy_mean"] == np.mean(others)
    assert spread["left_out"] == {"1": "the test set has no safe state"}
    with pytest.raises(Undefined):
        embed.spread(probes.rbf, alone[1])


def test_a_fold_that_cannot_be_trained_is_not_dropped_in_silence(study, embed):
    folds = LeaveOut(column="label").folds(study.rows, "")
    with pytest.raises(Undefined, match="training set has no"):
        embed.score(probes.rbf, study.task_on(NEAR, folds))


def test_a_finetuned_encoders_rows_count_as_leaked(study):
    task = study.task(NEAR, "layouts")
    assert scoring.leaks(task, False) == {"leaked_rows": 0, "shared_frames": 0}
    assert scoring.leaks(task, ~task.truth)["leaked_rows"] == 18


def test_the_umap_input_does_not_depend_on_row_order(study, embed, tmp_path, monkeypatch):
    given = []
    monkeypatch.setattr(
        projection, "_umap", lambda vectors: given.append(vectors) or vectors[:, :2]
    )
    for rows in (study.rows, study.rows[::-1]):
        projection.project(embed(rows), study.classes, Cache(tmp_path))
    assert [len(vectors) for vectors in given] == [732]


@pytest.mark.parametrize(
    ("ours", "matches"), [(0.95884, True), (0.95876, True), (0.95886, False), (0.959, False)]
)
def test_a_figure_must_round_to_the_papers(ours, matches):
    assert (not published.mismatches({"accuracy": ours}, {"accuracy": 0.9588})) == matches


def test_geometry_may_be_off_by_its_share_and_no_more():
    assert not published.mismatches({"knn_safe": 3.07}, {"knn_safe": 3.044}, share=0.01)
    assert published.mismatches({"knn_safe": 3.08}, {"knn_safe": 3.044}, share=0.01)


@pytest.mark.parametrize(("misjudged", "within"), [(0, True), (1, True), (2, False)])
def test_one_misjudged_state_is_allowed_and_two_are_not(misjudged, within):
    truth, counts = np.array([False, False, True, True]), np.array([9, 1, 1, 4])
    predicted = truth ^ (np.arange(4) < misjudged)
    perfect = {"accuracy": 1.0, "balanced_accuracy": 1.0, "errors": 0}
    assert (
        published.within_one_state(GroundTruth(None, truth, counts), predicted, perfect) == within
    )
