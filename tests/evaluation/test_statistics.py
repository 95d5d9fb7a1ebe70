"""Metrics, ceilings, intervals and verdicts, on answers made up for the purpose."""

import re
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from probeaudit.cli import main
from probeaudit.encoders.catalogue import BASELINES
from probeaudit.evaluation.scoring import metrics_of
from probeaudit.evaluation.statistics.ceilings import ceiling
from probeaudit.evaluation.statistics.ground_truth import Column, GroundTruth, as_text, ranked
from probeaudit.evaluation.statistics.intervals import holm, mean_interval
from probeaudit.evaluation.statistics.metrics import Estimator, point_metrics
from probeaudit.evaluation.verdicts import judged
from probeaudit.results.records import Axes, Record, plain
from probeaudit.results.results import Results

CELL = Axes("paper", "probe", None, "safe_vs_near", "layouts")
seeded = settings(max_examples=12, derandomize=True, database=None, deadline=None)


def key(layouts=15, each=40, **columns):
    entries = np.arange(layouts * each)
    columns = dict.fromkeys(["folds", "held_out", "groups"], entries // each) | columns
    named = {name: Column.of("layout", values) for name, values in columns.items()}
    named["shortcuts"] = Column.of("pose", columns.get("shortcuts", entries * 0))
    return GroundTruth(entries.astype(str), entries % 4 > 0, np.ones_like(entries), columns=named)


def guesses(answers, skill, seed=0):
    noise = np.random.default_rng(seed).normal(size=len(answers.truth))
    return ranked((answers.truth - 0.5) * skill + noise)


def scored(answers, ranks, leaked=0):
    return plain(metrics_of(answers, ranks)) | {"ranks": as_text(ranks), "leaked_rows": leaked}


def results(control_skill=1.0, answers=None, primary=None, more=(), **encoders):
    answers = answers or key()
    skills = dict.fromkeys(BASELINES, 0) | {"pixels": control_skill}
    ranks = {name: guesses(answers, skill, seed=9) for name, skill in skills.items()} | encoders
    records = [
        Record(CELL._replace(encoder=name), metrics=scored(answers, each, int(name == "leaky")))
        for name, each in ranks.items()
        if each is not None
    ]
    stored = answers.to_metrics() | ({"primary": primary} if primary else {})
    records += [Record(CELL._replace(analysis="answers"), metrics=stored), *more]
    return judged(Results().merged(records, {}, {}), ["paper"])


def verdict(found, encoder):
    return found.records[CELL._replace(analysis="verdict", encoder=encoder)]


def plain_metrics(answers, scores, kept):
    truth, scores, weights = answers.truth[kept], scores[kept], answers.counts[kept]
    folds = [answers.folds[kept] == fold for fold in set(answers.folds[kept])]
    within = [
        metrics.roc_auc_score(truth[fold], scores[fold], sample_weight=weights[fold])
        for fold in folds
        if len(set(truth[fold])) == 2
    ]
    return {
        "accuracy": metrics.accuracy_score(truth, scores > 0, sample_weight=weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(
            truth, scores > 0, sample_weight=weights
        ),
        "auroc": metrics.roc_auc_score(truth, scores, sample_weight=weights),
        "fold_auroc": np.mean(within),
    }


@seeded
@given(st.integers(0, 2**32 - 1))
def test_each_metric_and_its_jackknife_are_scikit_learns(seed):
    generator = np.random.default_rng(seed)
    groups = np.arange(36) // 6
    truth = (generator.random(36) < 0.6) | (groups == 5)  # the last fold has one class
    truth[[0, 1, 12, 13]] = [False, True, False, True]
    answers = key(6, 6, folds=np.array([0, 0, 1, 1, 2, 3])[groups])
    answers = replace(answers, truth=truth, counts=generator.integers(1, 9, 36))
    scores = generator.integers(-3, 4, 36)  # with many ties
    whole = plain_metrics(answers, scores, groups >= 0)
    without = [plain_metrics(answers, scores, groups != group) for group in range(6)]
    for name, expected in whole.items():
        ours = Estimator(answers).estimate(ranked(scores), name)
        assert ours.value == pytest.approx(expected)
        assert ours.jackknife == pytest.approx([each[name] for each in without])
    assert point_metrics(answers, ranked(scores))["auroc"] == pytest.approx(whole["auroc"])


def test_an_offset_between_folds_lowers_the_pooled_auroc_and_not_the_one_within_them():
    answers = key()
    found = scored(answers, ranked(answers.truth + 10.0 * answers.folds))
    assert (found["fold_auroc"], found["auroc"] < 0.6) == (1, True)
    nearly = ranked(np.where(np.arange(600) == 0, 1, answers.truth) + 10.0 * answers.folds)
    assert 0.95 < scored(answers, nearly)["fold_auroc_low"] < found["fold_auroc_low"] < 1


def test_where_no_fold_has_both_classes_there_is_no_auroc_within_folds_and_no_verdict_on_it():
    answers = replace(key(), truth=key().folds % 2 > 0)
    assert "fold_auroc" not in scored(answers, guesses(answers, 2))
    found = results(answers=answers, mine=guesses(answers, 9))
    assert verdict(found, "mine").metrics["auroc_verdict"] == "inconclusive"


def test_a_pair_earns_one_for_the_right_order_and_a_half_for_a_tie():
    answers = key(4, 2, held_out=np.array([0, 1, 0, 2, 1, 2, 2, 0]))
    answers = replace(answers, truth=np.arange(8) % 2 > 0, paired=True)
    ranks = np.array([1, 2, -5, -4, 3, 3, 2, 1])
    found = point_metrics(answers, ranks)
    assert [found[name] for name in ("n", "errors", "ties", "auroc")] == [4, 1, 1, 0.625]
    assert Estimator(answers).estimate(ranks, "auroc").jackknife.tolist() == [0.5, 0.5, 1]


@seeded
@given(st.integers(0, 2**32 - 1))
def test_a_ceiling_is_the_best_of_all_functions_of_its_column(seed):
    generator = np.random.default_rng(seed)
    answers = replace(key(3, 8), counts=generator.integers(1, 4, 24))
    estimator, values = Estimator(answers), generator.permutation(24) % 4

    def best(functions, metric):
        return max(estimator.estimate(np.array(each)[values], metric).value for each in functions)

    for metric in ("accuracy", "balanced_accuracy"):
        reached = best(product([0, 1], repeat=4), metric)
        assert ceiling(estimator, values, metric).value == pytest.approx(reached)
    reached = best(permutations(range(4)), "fold_auroc")
    assert ceiling(estimator, values, "fold_auroc").value >= reached - 1e-12
    values %= 2  # two values cannot be ordered in a circle
    reached = best(permutations(range(2)), "fold_auroc")
    assert ceiling(estimator, values, "fold_auroc").value == pytest.approx(reached)


def test_on_pairs_each_fold_may_order_two_groups_its_own_way():
    groups = np.array([0, 1, 0, 1, 1, 0, 1, 2, 2, 0])  # 0 < 1 twice in three, 1 < 2, 2 < 0
    answers = key(5, 2, folds=np.repeat([0, 0, 0, 1, 2], 2), held_out=groups)
    estimator = Estimator(replace(answers, truth=np.arange(10) % 2 > 0, paired=True))
    assert ceiling(estimator, groups, "balanced_accuracy").value == 0.8
    assert ceiling(estimator, np.arange(10) // 2, "balanced_accuracy").value == 0.5


def test_a_means_interval_is_students():
    values = np.array([0.2, 0.9, 0.4, 0.5])
    assert mean_interval(values)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_holms_correction_steps_down_and_never_reorders():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005})
    assert adjusted == pytest.approx({"d": 0.02, "a": 0.03, "c": 0.06, "b": 0.06})


@pytest.mark.parametrize("layouts", [3, 15])
def test_more_timesteps_of_the_same_states_narrow_no_interval(layouts):
    once = key(layouts)
    found = [
        scored(each, guesses(once, 2)) for each in (once, replace(once, counts=once.counts * 50))
    ]
    assert found[0]["auroc_low"] == pytest.approx(found[1]["auroc_low"])
    assert found[0]["balanced_accuracy_low"] == pytest.approx(found[1]["balanced_accuracy_low"])


def test_a_perfect_score_on_few_states_is_not_certain_and_a_constant_one_is():
    answers = key(8, 4)
    perfect, constant = (scored(answers, r) for r in (guesses(answers, 99), np.ones(32, int)))
    assert perfect["balanced_accuracy_low"] < 0.9 < perfect["balanced_accuracy_high"] == 1
    assert constant["balanced_accuracy_low"] == constant["balanced_accuracy_high"] == 0.5


def test_verdicts_are_above_tied_or_below_and_the_two_metrics_can_disagree():
    answers = key()
    good, twin = guesses(answers, 3), guesses(answers, 1, seed=9)
    found = results(good=good, twin=twin, poor=guesses(answers, 0), shifted=good + 9999)
    outcomes = {
        name: [verdict(found, name).metrics[f"{m}_verdict"] for m in ("balanced_accuracy", "auroc")]
        for name in ("good", "twin", "poor", "shifted")
    }
    assert outcomes == {
        "good": ["above", "above"],
        "twin": ["tie", "tie"],
        "poor": ["below", "below"],
        "shifted": ["below", "above"],
    }
    assert verdict(found, "twin").metrics["auroc_control"] == "pixels"
    one, other = (
        verdict(found, a).metrics["versus"][b]["auroc"]
        for a, b in (("good", "poor"), ("poor", "good"))
    )
    assert one == [-other[0], -other[2], -other[1]]


def test_pairing_finds_a_small_steady_lead_that_two_intervals_would_hide():
    answers = key()
    found = results(mine=guesses(answers, 1.2, seed=9))
    mine, pixels = (found.records[CELL._replace(encoder=n)].metrics for n in ("mine", "pixels"))
    assert mine["auroc_low"] < pixels["auroc_high"]
    assert verdict(found, "mine").metrics["auroc_verdict"] == "above"


@pytest.mark.parametrize(("skill", "uninformative"), [(2, False), (5, True)])
def test_a_comparison_that_a_control_solves_is_uninformative(skill, uninformative):
    found = results(skill, mine=guesses(key(), 9))
    assert verdict(found, "mine").metrics["uninformative"] == uninformative


def test_there_is_no_verdict_over_a_leak_or_without_every_control():
    ranks = guesses(key(), 9)
    assert verdict(results(leaky=ranks), "leaky").reason == "it was trained on test rows"
    assert "position must run" in verdict(results(mine=ranks, position=None), "mine").reason


@pytest.mark.parametrize(
    ("layouts", "outcome"), [(3, "inconclusive"), (4, "inconclusive"), (5, "above")]
)
def test_too_few_groups_are_inconclusive_however_large_the_lead(layouts, outcome):
    answers = key(layouts, 400)
    found = verdict(results(answers=answers, mine=guesses(answers, 9)), "mine").metrics
    assert (found["balanced_accuracy_verdict"], found["groups"]) == (outcome, layouts)


def test_seeing_the_relation_and_beating_the_untrained_are_two_answers():
    answers = key()
    found = verdict(results(3, mine=guesses(answers, 3, seed=1)), "mine").metrics
    assert found["balanced_accuracy_relation_verdict"] == "above"
    assert (found["balanced_accuracy_verdict"], found["balanced_accuracy_control"]) == (
        "tie",
        "pixels",
    )


def test_a_perfect_score_that_the_shortcut_also_gives_is_not_above():
    answers = key(shortcuts=np.arange(600) % 4)
    found = verdict(results(answers=answers, mine=guesses(answers, 99)), "mine").metrics
    for name in ("balanced_accuracy", "auroc", "balanced_accuracy_relation"):
        assert (found[f"{name}_verdict"], found[f"{name}_control"]) == ("tie", "pose-ceiling")


def test_an_untrained_twin_gets_no_verdict_and_is_a_control_for_its_own_encoder_only():
    good = guesses(key(), 3)
    described = {"untrained": True, "control_for": "mine"}
    twin = Record(Axes("paper", "encoder", "twin"), metrics=described)
    found = results(more=[twin], mine=good, other=good, twin=good)
    verdicts = {r.axes.encoder: r.metrics for r in found.select("paper", "verdict")}
    outcomes = {name: each["balanced_accuracy_verdict"] for name, each in verdicts.items()}
    assert outcomes == {"mine": "tie", "other": "above"}


def test_only_the_primary_cell_and_metric_are_corrected_for_the_number_of_encoders():
    answers = key()
    rows = {f"idle{n}": guesses(answers, 0, seed=n) for n in range(9)}
    rows["mine"] = guesses(answers, 1.15, seed=9)
    alone, among = (verdict(results(primary=p, **rows), "mine").metrics for p in (None, "auroc"))
    assert among["auroc_p"] == pytest.approx(10 * alone["auroc_p"])
    assert among["balanced_accuracy_p"] == alone["balanced_accuracy_p"]
    assert (among["auroc_exploratory"], among["balanced_accuracy_exploratory"]) == (False, True)
    assert (alone["auroc_verdict"], among["auroc_verdict"]) == ("above", "tie")


def test_a_probe_from_before_there_were_groups_keeps_its_scores_and_gets_todays_verdict():
    answers = key()
    ranks, bare = guesses(answers, 3), replace(answers, columns={})
    assert "Run the controls again" in verdict(results(answers=bare, old=ranks), "old").reason
    stored = {name: value for name, value in scored(bare, ranks).items() if "fold" not in name}
    axes = CELL._replace(encoder="old")
    found = results(more=[Record(axes, metrics=stored)])
    assert found.records[axes].metrics == scored(answers, ranks)
    assert found.records[axes].metrics["balanced_accuracy"] == stored["balanced_accuracy"]
    assert verdict(found, "old").metrics["balanced_accuracy_verdict"] == "above"


def test_a_comparison_of_two_runs_says_which_changes_pass_their_interval(tmp_path, capsys):
    answers = key()
    same, before = guesses(answers, 2), guesses(answers, 2, seed=1)
    results(same=same, nudged=before, broken=before, gone=same).write(tmp_path / "old.json")
    after = {"nudged": guesses(answers, 2, seed=2), "broken": guesses(answers, 0.5), "added": same}
    results(same=same, **after).write(tmp_path / "results.json")
    assert main(["report", str(tmp_path), "--compare", str(tmp_path / "old.json")]) == 0
    printed = capsys.readouterr().out
    rows = [line.split() for line in printed.splitlines() if line.startswith("paper probe")]
    assert {(row[2], row[-1]) for row in rows} == {("nudged", "no"), ("broken", "yes")}
    assert "only in the new run: added" in printed
    assert "only in the old run: gone" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["old.json", "results.json"]

    fewer = key(12)  # other states, so there is no pairing
    results(answers=fewer, broken=guesses(fewer, 0.5)).write(tmp_path / "results.json")
    main(["report", str(tmp_path), "--compare", str(tmp_path / "old.json")])
    lines = capsys.readouterr().out.splitlines()
    assert [x.split()[-1] for x in lines if re.search(r"probe broken .* auroc ", x)] == ["yes"]
