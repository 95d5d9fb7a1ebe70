"""Our figures against the paper's.

Counts and controls match to the last printed digit. The paper's pretrained encoders match to within
one misjudged state, and 1% in geometry. Fine-tuned and Table 5 figures are only shown side by side.
"""

import pytest

from probeaudit.encoders.catalogue import CONTROLS, MAJORITY
from probeaudit.evaluation.analyses import baselines, census
from probeaudit.evaluation.analyses.geometry import score_geometry
from probeaudit.evaluation.analyses.probes import rbf
from probeaudit.evaluation.analyses.scoring import score
from probeaudit.paper import published
from probeaudit.results.records import Axes

pytestmark = pytest.mark.published


def paper(case):
    return case.scenario.name == published.SCENARIO


def papers_own_weights(case):
    return paper(case) and case.encoder.name in ("dinov3", "resnet50")


def figures(analysis, **axes):
    return published.figures(Axes(published.SCENARIO, analysis, **axes))


def assert_matches(ours, theirs, share=0):
    mismatches = published.mismatches(ours, theirs, share)
    assert not mismatches, "; ".join(mismatches)


@pytest.mark.records("published_dataset")
@pytest.mark.axes(where=paper)
def test_published_dataset(study):
    ours = census.describe_rows(study.rows, study.classes, study.frames(study.rows).digests)
    assert_matches(ours, figures("dataset"))


@pytest.mark.records("published_split")
@pytest.mark.axes(test_set=["train", "layouts", "episodes", "external"], where=paper)
def test_published_split(study, test_set):
    ours = census.count_rows(study.part(test_set), study.classes)
    assert_matches(ours, figures("split", test_set=test_set))


@pytest.mark.records("published_overlap")
@pytest.mark.axes(test_set=["internal", "external"], where=paper)
def test_published_overlap(study, test_set):
    ours = census.describe_overlap(study.part(test_set), study.fold(test_set).train, study.rows)
    assert_matches(ours, figures("overlap", test_set=test_set))


@pytest.mark.records("published_majority")
@pytest.mark.axes(where=paper)
def test_published_majority(task, comparison, test_set):
    theirs = figures("probe", encoder=MAJORITY, comparison=comparison.name, test_set=test_set)
    assert_matches(score(task, baselines.majority(task)), theirs)


@pytest.mark.records("published_control")
@pytest.mark.axes(encoder=CONTROLS, where=paper)
def test_published_control(embed, task, encoder, comparison, test_set):
    ours = embed.score(rbf, task)
    theirs = figures("probe", encoder=encoder.name, comparison=comparison.name, test_set=test_set)
    assert_matches(ours, theirs)


@pytest.mark.records("published_encoder")
@pytest.mark.axes(where=papers_own_weights)
def test_published_encoder(embed, task, encoder, comparison, test_set):
    answers, predicted = task.answers, embed.scores(rbf, task) > 0
    theirs = figures("probe", encoder=encoder.name, comparison=comparison.name, test_set=test_set)
    errors = answers.counts[answers.truth != predicted].sum()
    assert published.within_one_state(answers, predicted, theirs), (
        f"{errors} errors are more than one state away from the paper's {theirs}"
    )


@pytest.mark.records("published_geometry")
@pytest.mark.axes(where=papers_own_weights)
def test_published_geometry(embed, study, encoder):
    ours = score_geometry(embed(study.rows), study.classes)
    assert_matches(ours, figures("geometry", encoder=encoder.name), share=0.01)
