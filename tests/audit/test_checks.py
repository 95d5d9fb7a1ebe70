import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeaudit.audit import Data, InputError, LeakError, audit
from probeaudit.scenarios import PAPER

ids = st.lists(st.integers(0, 12), min_size=1, max_size=20)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(ids, ids)
def test_leaked_rows_are_those_that_a_set_lookup_finds(train, test):
    result = audit(
        *(Data(keys=side, groups={"g": [v // 3 for v in side]}) for side in (train, test))
    )
    check = result.check("duplicates")
    assert check.evidence["rows"] == [row for row, value in enumerate(test) if value in train]
    assert all(train[m["match_row"]] == test[m["row"]] for m in check.evidence["matches"])
    expected = sum(value // 3 in {v // 3 for v in train} for value in test)
    assert result.check("group:g").leaked == expected
    assert result.passed == bool(result) == (expected == 0)


def test_one_leaked_row_fails_unless_tolerated():
    sides = Data(keys=range(1000)), Data(keys=range(999, 1999))
    with pytest.raises(LeakError, match=r"1 of 1,000 rows.*\n  row 0 matches row 999 in train"):
        audit(*sides).raise_for_leaks()
    assert issubclass(LeakError, AssertionError)
    assert audit(*sides, tolerance=0.001).check("duplicates").verdict == "warning"
    assert not audit(*sides, tolerance=0.0009).passed


def test_rollouts_from_disjoint_seeds_share_states_and_layouts():
    sides = (r.collect(PAPER.world, PAPER.labelling).rows for r in (PAPER.sampling, PAPER.external))
    result = audit(*sides, key=["layout", "column", "row", "direction"], group=["layout", "seed"])
    assert result.check("duplicates").leaked == 4603
    assert result.check("group:layout").evidence["shared_groups"] == 15
    assert result.check("group:seed").status == "passed"


def test_keys_identify_a_row_together():
    train = Data(keys={"x": [1, 2], "y": [1, 2]})
    test = Data(keys={"y": [2, 2], "x": [1, 2]})
    assert audit(train, test).check("duplicates").evidence["rows"] == [1]


def test_pixels_or_key_is_enough_and_near_copies_are_counted_apart(picture, encoded):
    train = Data(images=[picture(0), picture(1)], keys=["a", "b"])
    test = Data(images=[picture(0), picture(5), encoded(picture(1)), picture(6)], keys=list("xbyz"))
    result = audit(train, test)
    assert [m["by"] for m in result.check("duplicates").evidence["matches"]] == ["pixels", "key"]
    assert result.check("near_duplicates").evidence["rows"] == [2]


def test_time_order_is_judged_within_each_group():
    train = Data(groups={"patient": ["a", "a", "b"]}, time=[1, 5, 100])
    test = Data(groups={"patient": ["a", "a", "a", "c"]}, time=[3, 5, 6, 0])
    check = audit(train, test).check("time:patient")
    assert (check.status, check.evidence["rows"]) == ("failed", [0, 1])
    assert check.evidence["matches"][0]["by"] == "time 3 is not after 5"


def test_a_fit_that_saw_a_test_row_or_a_copy_fails(picture, encoded):
    train, test = Data(images=[picture(0)]), Data(images=[picture(s) for s in (1, 2, 3)])
    seen = Data(images=[picture(0), picture(1), encoded(picture(3))])
    result = audit(train, test, fitted={"scaler": seen, "probe": train})
    assert result.check("fit:scaler").evidence["rows"] == [0, 2]
    assert [check.name for check in result.checks if not check] == ["fit:scaler"]


def test_a_fit_needs_only_one_of_the_identities(picture):
    train, test = (Data(images=[picture(seed)], keys=[seed]) for seed in (0, 1))
    for seen in (Data(keys=[1]), Data(images=[picture(1)])):
        assert audit(train, test, fitted={"model": seen}).check("fit:model").leaked == 1
    with pytest.raises(InputError, match="shares no images, keys or embeddings"):
        audit(train, test, fitted={"model": Data(groups=[1])})


@pytest.mark.parametrize("name", ["val", "Validation", "dev_set", "val2017"])
def test_a_test_set_must_not_overlap_validation(name):
    sets = {"test": Data(keys=[2, 3]), name: Data(keys=[2])}
    result = audit(Data(keys=[1]), sets, fitted={"checkpoint": sets[name]})
    assert [c.id for c in result.checks if not c] == ["duplicates@test", "fit:checkpoint@test"]
    assert result.check("duplicates", "test").evidence["matches"][0]["match_set"] == name


def test_overlap_between_test_sets_is_a_finding_until_one_is_validation():
    sets = {"tuning": Data(keys=[2]), "final": Data(keys=[2, 3])}
    result = audit(Data(keys=[1]), sets)
    assert result.passed
    assert result.check("test_overlap", "final").warning
    assert not audit(Data(keys=[1]), sets, validation="tuning").passed


def test_a_lone_validation_set_is_audited_as_the_test_set():
    held_out = Data(keys=[2])
    assert not audit(Data(keys=[1]), {"val": held_out}, fitted={"scaler": held_out}).passed


def test_conflicting_labels_give_the_accuracy_ceiling():
    train = Data(keys=[8, 9], labels=["a", "b"])
    test = Data(keys=[1, 1, 1, 2, 2, 2], labels=list("aabaaa"))
    result = audit(train, test)
    evidence = result.check("label_conflicts").evidence
    assert (evidence["conflicting_items"], evidence["rows"]) == (1, [0, 1, 2])
    assert evidence["accuracy_ceiling"] == pytest.approx(5 / 6)
    assert evidence["balanced_accuracy_ceiling"] == pytest.approx((3 / 5 + 1) / 2)
    assert result.check("distinct_items").evidence["distinct_items"] == 2
    assert result.passed
    strict = audit(train, test, strict=True)
    assert [c.name for c in strict.checks if not c] == ["label_conflicts", "distinct_items"]


def test_a_class_missing_from_either_side_is_named():
    sides = Data(keys=[1, 2], labels=[0, 1]), Data(keys=[3, 4], labels=["1.0", "2"])
    check = audit(*sides, strict=True).check("missing_classes")
    assert check.evidence == {"missing_from_test": ["0"], "missing_from_train": ["2"]}
    assert check.status == "failed"


def test_a_waiver_accepts_a_leak_and_fails_once_it_is_stale():
    train, leaky, clean = (Data(groups={"layout": [value]}) for value in (1, 1, 2))
    waive = {"group:layout": "layouts are shared on purpose"}
    result = audit(train, {"a": leaky, "b": clean}, waive=waive)
    assert result.passed
    assert [result.check("group:layout", name).status for name in "ab"] == ["waived", "passed"]
    with pytest.raises(LeakError, match="waiver no longer applies"):
        audit(train, clean, waive=waive).raise_for_leaks()
    narrow = audit(train, {"a": leaky, "b": leaky}, waive={"group:layout@a": "known"})
    assert [check.id for check in narrow.checks if not check] == ["group:layout@b"]


@pytest.mark.parametrize(
    ("test", "options", "cause"),
    [
        (Data(keys=[]), {}, "test is empty"),
        ({}, {}, "test side is empty"),
        (Data(), {}, "nothing can be checked"),
        (Data(labels=[1]), {}, "nothing can be checked"),
        (Data(groups=[1]), {}, "test has group 'group' but train does not"),
        (Data(keys=[2]), {"waive": {"duplicate": "x"}}, "Did you mean 'duplicates'"),
        (Data(keys=[2]), {"waive": {"duplicates": " "}}, "needs a reason"),
        (Data(keys=[2]), {"validation": "tune"}, "unknown validation set"),
        (Data(keys=[2]), {"tolerance": 5}, "share of the rows"),
        (Data(keys=[2]), {"group": "episode"}, "cannot be chosen from a Data"),
        (Data(keys=[2, 3], labels=["a", None]), {}, "label at row 1"),
    ],
)
def test_what_cannot_be_audited_is_never_a_pass(test, options, cause):
    with pytest.raises(InputError, match=cause):
        audit(Data(keys=[1], labels=["a"]), test, **options)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"keys": [1], "labels": [1, 2]}, "differ in their number of rows"),
        ({"groups": "episode"}, "one value for each row"),
        ({"embeddings": np.array([[1.0], [np.nan]])}, "row 1 holds NaN"),
        ({"images": "frames/"}, "use read"),
    ],
)
def test_malformed_data_is_refused(columns, cause):
    with pytest.raises(InputError, match=cause):
        Data(**columns)
