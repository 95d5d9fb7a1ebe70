"""Claims, checked by the engine on a small scenario."""

import pytest

from probeaudit import evaluate
from probeaudit.api.settings import Options, resolve
from probeaudit.evaluation.claims import Claim, ClaimChecker
from probeaudit.support.errors import ProbeauditError


@pytest.fixture
def breaches(study, tmp_path, photographs, seeing):
    def check(encoders=None, sites=8, **claim):
        encoders = encoders or {"mine": seeing(40), "blind": lambda f: f[:, 6, :4, 0]}
        options = Options(scenarios=[photographs(sites=sites)], cache=str(study.cache.folder))
        settings = resolve(options.model_copy(update={"encoders": encoders}), tmp_path)
        checker = ClaimChecker(settings.start([]), settings.scenarios, settings.encoders)
        return " ".join(
            checker.breaches(Claim(**{"encoder": "mine", "scenario": "photos"} | claim))
        )

    return check


@pytest.mark.parametrize(
    "claim",
    [
        {"above_controls": True},
        {"above_controls": True, "metric": "auroc"},
        {"sees_relation": True},
        {"beats_controls_by": 0},
        {"beats_controls_by": 0.1, "metric": "unique_accuracy"},
        {"at_least": 0.75},
    ],
    ids=str,
)
def test_a_claim_holds_for_an_encoder_that_sees_and_not_for_one_that_is_blind(breaches, claim):
    assert breaches(**claim) == ""
    assert "blind on good_vs_bad, sites" in breaches(encoder="blind", **claim)


def test_a_margin_is_over_the_best_control(breaches):
    assert "not 0.45 above" in breaches(beats_controls_by=0.45)


@pytest.mark.parametrize("test", ["above_controls", "sees_relation", "beats_controls_by"])
def test_too_few_groups_support_no_claim_to_beat_anything(breaches, test):
    assert "inconclusive" in breaches(sites=4, **{test: 0 if test.startswith("beats") else True})


def test_a_control_can_claim_no_verdict(breaches):
    with pytest.raises(ProbeauditError, match="is a control"):
        breaches(encoder="random-local", above_controls=True)


def test_a_claim_agrees_with_the_verdict_after_holms_correction(
    breaches, study, photographs, seeing
):
    idle = {f"idle{n}": lambda f, n=n: f[:, 9, n : n + 3, 0] for n in range(12)}
    outcomes = set()
    for misses in (40, 84, 110):
        encoders = {"mine": seeing(misses)} | idle
        results = evaluate(encoders, photographs(), "probe", cache=study.cache.folder)
        [found] = [
            r.metrics for r in results.select("photos", "verdict") if r.axes.encoder == "mine"
        ]
        is_above = found["balanced_accuracy_verdict"] == "above"
        assert is_above == (breaches(encoders, above_controls=True) == "")
        outcomes.add((is_above, found["balanced_accuracy_low"] > 0))
    assert outcomes == {(True, True), (False, True), (False, False)}


def test_an_encoder_that_was_trained_on_test_rows_fails_its_claims(breaches, photographs, seeing):
    from probeaudit.audit import Data

    def trained_on(rows):
        data = Data(images=[photographs.picture(row) for row in rows])
        return {"mine": {"source": seeing(), "trained_on": data}}

    assert breaches(trained_on([1000, 1001]), at_least=0.5) == ""
    with pytest.raises(ProbeauditError, match="has seen test rows"):
        breaches(trained_on([1000, 7]), at_least=0.5)
