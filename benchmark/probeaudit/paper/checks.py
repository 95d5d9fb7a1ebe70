"""Our figures against the paper's.

Counts and controls match to the last printed digit. The paper's pretrained encoders match to within
one misjudged state, and 1% in geometry. Fine-tuned and Table 5 figures are only shown side by side.
"""

from collections.abc import Sequence

from probeaudit.encoders.catalogue import MAJORITY
from probeaudit.encoders.specs import Encoder
from probeaudit.evaluation import probes
from probeaudit.evaluation.analyses import controls, dataset, geometry
from probeaudit.evaluation.analysis import (
    Context,
    analysis,
    every_comparison,
    every_test_set,
    require,
)
from probeaudit.evaluation.statistics.ground_truth import Metrics
from probeaudit.paper import protocol, published
from probeaudit.paper.gates import CONTROLS, in_the_paper
from probeaudit.results.records import Axes

_EVERY_CELL = {"comparisons": every_comparison, "test_sets": every_test_set, "where": in_the_paper}


def _papers_own_weights(encoders: Sequence[Encoder]) -> list[Encoder]:
    return [encoder for encoder in encoders if encoder.name in ("dinov3", "resnet50")]


def _figures(case: Context, name: str, encoder: str | None = None) -> Metrics:
    comparison = case.comparison.name if case.comparison else None
    return published.figures(Axes(published.SCENARIO, name, encoder, comparison, case.test_set))


def _match(ours: Metrics, theirs: Metrics, share: float = 0) -> Metrics:
    mismatches = published.mismatches(ours, theirs, share)
    require(not mismatches, "; ".join(mismatches))
    return {}


@analysis("published", where=in_the_paper)
def published_dataset(case: Context) -> Metrics:
    return _match(dataset.dataset.run(case), _figures(case, "dataset"))


@analysis(
    "published",
    test_sets=lambda scenario: ["train", "layouts", "episodes", "external"],
    where=in_the_paper,
)
def published_split(case: Context) -> Metrics:
    return _match(dataset.split.run(case), _figures(case, "split"))


@analysis("published", test_sets=protocol.leaky_sets, where=in_the_paper)
def published_overlap(case: Context) -> Metrics:
    return _match(protocol.overlap.run(case), _figures(case, "overlap"))


@analysis("published", **_EVERY_CELL)
def published_majority(case: Context) -> Metrics:
    return _match(controls.majority.run(case), _figures(case, "probe", MAJORITY))


@analysis("published", encoders=lambda run: CONTROLS, **_EVERY_CELL)
def published_control(case: Context) -> Metrics:
    ours = case.features.score(probes.rbf, case.task)
    return _match(ours, _figures(case, "probe", case.encoder.name))


@analysis("published", encoders=_papers_own_weights, **_EVERY_CELL)
def published_encoder(case: Context) -> Metrics:
    answers, predicted = case.task.answers, case.features.scores(probes.rbf, case.task) > 0
    theirs = _figures(case, "probe", case.encoder.name)
    errors = answers.counts[answers.truth != predicted].sum()
    require(
        published.within_one_state(answers, predicted, theirs),
        f"{errors} errors are more than one state away from the paper's {theirs}",
    )
    return {}


@analysis("published", encoders=_papers_own_weights, where=in_the_paper)
def published_geometry(case: Context) -> Metrics:
    return _match(geometry.geometry.run(case), _figures(case, "geometry", case.encoder.name), 0.01)
