"""Which sets are compared with which."""

import numpy as np
import pandas as pd
import pytest

from probeaudit.audit import Data, InputError, audit
from probeaudit.data.roles import assign_roles


def roles(result):
    return {entry["name"]: entry["role"] for entry in result.sets}


def leaks(result):
    return {check.id: check.leaked for check in result.checks if check.leaked}


def by_split(values, patients=None, column="split", **options):
    patients = list(patients or range(len(values)))
    table = pd.DataFrame({"patient": patients, column: values})
    return audit(table, split=column, group="patient", **options)


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("test-dev", "test"),
        ("devTest2017", "test"),
        ("dev/ood.csv", "test"),
        ("C:\\val\\ood.csv", "test"),
        ("device", "test"),
        ("interval", "test"),
        ("valSet", "validation"),
        ("VALIDATION", "validation"),
        ("train-dev", "validation"),
        ("train_holdout", "validation"),
        ("trainval", "validation"),
        ("train_extra", "train"),
        ("train2", "train"),
    ],
)
def test_a_role_comes_from_the_words_of_a_name(name, role):
    assert assign_roles(["train", name, "final"])[name] == role


@pytest.mark.parametrize("above", ["dev", "test", "my_validation/train"])
@pytest.mark.parametrize("layout", ["{}.csv", "{}/rows.csv", "{}/lists/rows.csv"])
def test_the_folders_above_a_set_do_not_change_its_role(here, above, layout):
    paths = [here / above / layout.format(name) for name in ("train", "val", "ood")]
    for path, patients in zip(paths, ("ab", "cd", "de"), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(["patient", *patients]))
    result = audit(paths[0], paths[1:], group="patient")
    assert roles(result) == {"train": "train", "val": "validation", "ood": "test"}
    assert leaks(result) == {"group:patient@ood": 1}


def test_a_second_training_set_is_one_that_tests_are_checked_against():
    sets = {"train_extra": Data(keys=[1, 2]), "test": Data(keys=[2, 3])}
    assert leaks(audit(Data(keys=[0, 1]), sets)) == {"duplicates@test": 1}
    assert not audit(Data(keys=[1]), {"train2": Data(keys=[1])})


@pytest.mark.parametrize(
    ("column", "values", "options", "names"),
    [
        ("kfold", [3, 1, 2, 0], {}, "fold_2 fold_0"),
        ("split", [3.0, 1.0, 2.0, 0.0], {}, "fold_2 fold_0"),
        ("cv_fold", [3, 1, 2, 0], {"train_value": 3}, "fold_2 fold_0"),
        ("Fold", list("ABCD"), {}, "fold_C fold_D"),
        ("split", ["fold1", "fold2", "fold3", "fold4"], {}, "fold3 fold4"),
    ],
)
def test_each_fold_is_checked_against_all_the_others(column, values, options, names):
    result = by_split(values, "abcc", column, **options)
    assert leaks(result) == {f"group:patient@{name}": 1 for name in names.split()}
    assert set(roles(result).values()) == {"fold"}
    assert by_split(values, "abcd", column, **options).passed


def test_a_test_set_beside_folds_is_checked_against_every_fold():
    result = by_split(["0", "1", "2", "test"], "abcc", "fold")
    assert leaks(result) == {"group:patient@test": 1}


def test_folds_can_be_files(here):
    for fold, patients in enumerate(("ab", "cd", "de")):
        (here / f"fold{fold}.csv").write_text("\n".join(["patient", *patients]))
    result = audit("fold0.csv", ["fold1.csv", "fold2.csv"], group="patient")
    assert leaks(result) == {"group:patient@fold1": 1, "group:patient@fold2": 1}


def test_the_classes_of_a_fold_are_compared_with_those_of_all_the_others():
    table = pd.DataFrame({"id": range(4), "y": list("caab"), "fold": np.array([0, 0, 1, 2])})
    evidence = audit(table, split="fold", key="id", label="y").check("missing_classes", "fold_0")
    assert evidence.evidence == {"missing_from_test": ["b"], "missing_from_train": ["c"]}


def test_numbers_are_not_folds_once_the_training_value_is_named():
    assert roles(by_split([0, 1, 2], train_value=0)) == {"0": "train", "1": "test", "2": "test"}


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("train,", "train"),
        ("trian", "train"),
        ("Trainn", "train"),
        ("traning", "train"),
        ("tr", "train"),
        ("tra1n", "train"),
        ("t rain", "train"),
        ("rain", "train"),
        ("vla", "val"),
        ("validaton", "val"),
        ("tset", "test"),
    ],
)
def test_a_mistyped_split_value_is_refused_by_name(slip, meant):
    with pytest.raises(InputError, match=f"{slip!r} in 1 of its rows.* slip of '{meant}'"):
        by_split(["train"] * 60 + ["val", "val", "test", "test", slip])


@pytest.mark.parametrize(
    "name", ["rain", "eval", "test2", "testB", "test_a", "transfer", "terrain", "target", "trial"]
)
def test_a_set_with_a_name_of_its_own_is_no_slip(name):
    assert roles(by_split(["train", "train", "val", "test", name]))[name] == "test"
