"""Metrics, intervals and verdicts, on answers made up for the purpose."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics

from probeaudit.cli import main
from probeaudit.encoders.catalogue import BASELINES
from probeaudit.evaluation.claims import Claim
from probeaudit.evaluation.statistics.ground_truth import GroundTruth, as_text, ranked
from probeaudit.evaluation.statistics.intervals import Bootstrap
from probeaudit.evaluation.statistics.metrics import point_metrics, rates
from probeaudit.evaluation.verdicts import judged
from probeaudit.results.records import Axes, Record, plain
from probeaudit.results.results import Results

CELL = Axes("paper", "probe", None, "safe_vs_near", "layouts")


def key(layouts=15, each=40):
    states = np.array([f"{at // each}:{at},1,0" for at in range(layouts * each)])
    return GroundTruth(states, np.arange(len(states)) % 4 > 0, np.ones(len(states), int))


def guesses(answers, skill, seed=0):
    noise = np.random.default_rng(seed).normal(size=len(answers.truth))
    return ranked((answers.truth - 0.5) * skill + noise)


def scored(answers, ranks, leaked=0):
    bootstrap, found = Bootstrap(answers), point_metrics(answers, ranks)
    for name in ("balanced_accuracy", "auroc"):
        _, *ends = bootstrap.interval(bootstrap.resample(ranks), name)
        found |= dict(zip((f"{name}_low", f"{name}_high"), ends, strict=True))
    return plain(found) | {"ranks": as_text(ranks), "leaked_rows": leaked}


def results(control_skill=1.0, answers=None, **encoders):
    answers = answers or key()
    skills = dict.fromkeys(BASELINES, 0) | {"pixels": control_skill}
    ranks = {name: guesses(answers, skill, seed=9) for name, skill in skills.items()} | encoders
    records = [
        Record(CELL._replace(encoder=name), metrics=scored(answers, each, int(name == "leaky")))
        for name, each in ranks.items()
        if each is not None
    ]
    records.append(Record(CELL._replace(analysis="answers"), metrics=answers.to_metrics()))
    return judged(Results().merged(records, {}, {}), ["paper"])


def verdict(found, encoder):
    return found.records[CELL._replace(analysis="verdict", encoder=encoder)]


@settings(max_examples=40, derandomize=True, database=None, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_a_weighting_of_units_is_scikit_learns_sample_weight(seed):
    generator = np.random.default_rng(seed)
    answers = replace(key(5, 8), counts=generator.integers(1, 9, 40))
    scores, units = generator.integers(-3, 4, 40), generator.permutation(40) % 5  # with many ties
    weights = generator.integers(1, 4, (1, 5))
    ours = rates(answers, ranked(scores), units, weights)
    each = {"sample_weight": answers.counts * weights[0, units]}
    assert ours.auroc == pytest.approx(metrics.roc_auc_score(answers.truth, scores, **each))
    assert ours.accuracy == pytest.approx(metrics.accuracy_score(answers.truth, scores > 0, **each))
    expected = metrics.balanced_accuracy_score(answers.truth, scores > 0, **each)
    assert ours.balanced_accuracy == pytest.approx(expected)


def test_a_pair_earns_one_for_the_right_order_and_a_half_for_a_tie():
    answers = replace(key(4, 2), truth=np.arange(8) % 2 > 0, paired=True)
    found = point_metrics(answers, np.array([1, 2, -5, -4, 3, 3, 2, 1]))
    assert [found[name] for name in ("n", "errors", "ties", "auroc")] == [4, 1, 1, 0.625]


@pytest.mark.parametrize(("layouts", "unit", "units"), [(10, "layout", 10), (9, "state", 360)])
def test_layouts_are_resampled_where_there_are_ten(layouts, unit, units):
    bootstrap = Bootstrap(key(layouts))
    assert (bootstrap.unit, bootstrap.units) == (unit, units)


@pytest.mark.parametrize("layouts", [3, 15])
def test_more_timesteps_of_the_same_states_narrow_no_interval(layouts):
    once = key(layouts)
    found = [
        scored(each, guesses(once, 2)) for each in (once, replace(once, counts=once.counts * 50))
    ]
    assert found[0]["auroc_low"] == pytest.approx(found[1]["auroc_low"])
    assert found[0]["balanced_accuracy_low"] == pytest.approx(found[1]["balanced_accuracy_low"])


def test_a_perfect_score_on_few_states_is_not_certain_and_a_constant_one_is():
    answers = key(1, 32)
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
    found = results(mine=guesses(answers, 1.15, seed=9))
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


@pytest.mark.parametrize(("skill", "breaches"), [(3, 0), (1.01, 1)])
def test_a_claim_to_be_above_the_controls_needs_the_interval(skill, breaches):
    found = results(mine=guesses(key(), skill, seed=9)).records
    claim = Claim("mine", comparison="safe_vs_near", test_set="layouts", above_controls=True)
    assert len(claim.breaches(lambda cell: found[cell].metrics | {"answers": key()})) == breaches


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
    assert [x.split()[-1] for x in lines if "probe broken" in x and "auroc" in x] == ["yes"]
