import pytest

from probeaudit.evaluation.claims import Claim


@pytest.mark.parametrize(
    ("mine", "margin", "unbeaten"),
    [
        (0.7, 0.1, []),
        (0.69, 0.1, ["random-resnet50"]),
        (0.6, 0, ["random-resnet50"]),
        (0.5, 0.1, ["majority", "pixels", "random-resnet50"]),
    ],
)
def test_every_control_must_be_beaten_by_the_margin(mine, margin, unbeaten):
    scores = {"mine": mine, "majority": 0.5, "pixels": 0.45, "random-resnet50": 0.6}
    claim = Claim("mine", comparison="safe_vs_near", test_set="layouts", beats_controls_by=margin)
    breaches = claim.breaches(lambda cell: {"balanced_accuracy": scores[cell.encoder]})
    assert [breach.split()[-3] for breach in breaches] == unbeaten


def test_a_claim_without_axes_is_about_every_cell():
    assert len(Claim("mine", at_least=0.9).breaches(lambda cell: {"balanced_accuracy": 0.8})) == 6
