"""Sizes hold whatever the classes, folds serve scikit-learn, and copies are counted."""

import pickle

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from probeaudit.audit import Data, InputError, NoCleanSplitError, audit, split


@pytest.mark.parametrize(("classes", "each"), [(20, 2), (300, 3), (1500, 2), (120, 5), (600, 1)])
@pytest.mark.parametrize("whole_classes", [False, True])
def test_sizes_hold_with_many_small_classes(classes, each, whole_classes):
    labels = np.arange(classes * each) // each
    data = Data(keys=range(len(labels)), labels=labels, groups=labels if whole_classes else None)
    made = split(data, test_size=0.15, validation_size=0.05)
    sizes = [len(rows) for rows in made.rows.values()]
    assert sizes == [round(share * len(labels)) for share in (0.8, 0.05, 0.15)]
    if not whole_classes and each > 1:
        assert np.bincount(labels[made.rows["test"]]).max() == 1


def test_small_classes_are_held_out_at_random():
    labels = np.arange(400) // 2
    held_out = [
        labels[split(Data(keys=range(400), labels=labels), seed=n).rows["test"]] for n in (0, 1)
    ]
    assert len(set(held_out[0]) & set(held_out[1])) < 50


@pytest.fixture
def repeated():
    """Meaningless labels on 150 items that each occur three times: only memory beats chance."""
    generator = np.random.default_rng(0)
    items = generator.permutation(450) // 3
    return generator.normal(size=(150, 8))[items], items % 2, items


def test_folds_share_no_item_and_serve_as_cv(repeated):
    vectors, labels, items = repeated
    made = split(Data(embeddings=vectors, labels=labels), folds=5)
    assert {name: len(rows) for name, rows in made.rows.items()} == {
        f"fold_{n}": 90 for n in range(5)
    }
    assert set(made.audit.roles.values()) == {"fold"}
    for train, test in made.cv.split(vectors):
        assert sorted([*train, *test]) == list(range(450))
        assert set(items[train]).isdisjoint(items[test])
        assert labels[test].mean() == pytest.approx(0.5, abs=0.02)
    model = KNeighborsClassifier(1)
    assert cross_val_score(model, vectors, labels, cv=KFold(5)).mean() > 0.9
    assert cross_val_score(model, vectors, labels, cv=made.cv).mean() < 0.65
    search = GridSearchCV(model, {"n_neighbors": [1, 3]}, cv=pickle.loads(pickle.dumps(made.cv)))
    assert search.fit(vectors, labels).n_splits_ == 5
    with pytest.raises(InputError, match="made for 450 rows, and X has 449"):
        cross_val_score(model, vectors[1:], labels[1:], cv=made.cv)


def test_a_test_set_beside_folds_is_in_none_of_them(repeated):
    made = split(Data(keys=repeated[2]), folds=4, test_size=0.2)
    assert len(made.rows["test"]) == 90
    used = np.concatenate([rows for pair in made.cv.split(repeated[0]) for rows in pair])
    assert set(used) == set(range(450)) - set(made.rows["test"])


def test_without_folds_the_splitter_validates_on_the_validation_set(repeated):
    made = split(Data(keys=repeated[2]), validation_size=0.1)
    [(train, held_out)] = made.cv.split(repeated[0])
    assert (list(train), list(held_out)) == (
        list(made.rows["train"]),
        list(made.rows["validation"]),
    )


def test_written_folds_are_audited_as_folds(shell, here):
    (here / "m.csv").write_text("patient\n" + "".join(f"p{row % 9}\n" for row in range(27)))
    assert shell("split", "m.csv", "--group=patient", "--folds=3", "--out=folds.csv")[0] == 0
    result = audit("folds.csv", split="split", group="patient")
    assert [(entry["role"], entry["rows"]) for entry in result.sets] == [("fold", 9)] * 3
    assert result.passed


@pytest.mark.parametrize(
    ("data", "options", "error", "cause"),
    [
        (Data(groups=[1, 2, 3, 3]), {"folds": 4}, NoCleanSplitError, "3 independent blocks"),
        (Data(keys=range(9)), {"folds": 1}, InputError, "from 2 to 99"),
        (Data(keys=range(9)), {"folds": 3, "validation_size": 0.1}, InputError, "one or the other"),
        (Data(time=range(9)), {"folds": 3}, InputError, "the time column forbids"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(data, options, error, cause):
    with pytest.raises(error, match=cause):
        split(data, **options)


def test_independent_pictures_are_counted_with_groups_aside(picture, encoded):
    scenes = [0, 0, 0, 1, 1, 2, 3, 4, 5, 6]
    images = [encoded(picture(scene), quality=95 - row) for row, scene in enumerate(scenes)]
    made = split(Data(images=images, groups=[0, 0, 1, 2, 2, 2, 3, 3, 4, 4]), test_size=0.4)
    assert made.clusters.tolist() == scenes
    assert "10 rows hold 7 independent pictures: 5 rows are in 2 clusters (near_duplicates)" in str(
        made
    )
