"""Keys, groups and times that are equal, however they are typed."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from probeaudit.audit import Data, InputError, audit


def shared(one, other, part):
    sides = (Data(**{part: {"id": values}}) for values in (one, other))
    return audit(*sides).check("duplicates" if part == "keys" else "group:id").leaked


@pytest.mark.parametrize("part", ["keys", "groups"])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (np.array([1]), np.array([1.0])),
        (np.array([1]), ["1"]),
        (np.array([7], np.uint8), np.array([7], np.int64)),
        (["007"], [" 7.0 "]),
        ([Decimal("1.50")], [1.5]),
        ([0], [-0.0]),
        (np.array([0.1], np.float32), np.array([0.1])),
        (np.array([0.1], np.float32), ["0.1"]),
        (np.array([b"abc"]), ["abc"]),
        (["P01"], ["p01"]),
        (["caf\u00e9"], ["cafe\u0301"]),
        (["p1"], ["\uff50\u200b1\u00a0"]),
        ([True], ["TRUE"]),
        ([2**63 + 1], [str(2**63 + 1)]),
        (pd.Series([3], dtype="Int64"), pd.Series(["3"], dtype="category")),
        (np.array(["2024-01-02"], "datetime64[ns]"), ["2024-01-02"]),
        ([date(2024, 1, 2)], ["2024-01-02 00:00:00"]),
        ([(2, 3)], np.array([[2.0, 3.0]], np.float32)),
        ([("a", 3)], [("a", "3.0")]),
    ],
)
def test_equal_values_match(one, other, part):
    assert shared(one, other, part) == 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ([2**63 + 1], [str(2**63 + 2)]),
        (np.array([2**60 + 1]), np.array([2**60], np.uint64)),
        ([0.1], [0.1000001]),
        (["12e34567"], ["12e34568"]),
        ([(1, 23)], [(12, 3)]),
        (["Kk", "kK"], ["kk"]),
    ],
)
def test_distinct_keys_do_not_match(one, other):
    assert shared(one, other, "keys") == 0


@pytest.mark.parametrize("part", ["keys", "groups"])
@pytest.mark.parametrize("blank", [None, "", "  ", np.nan, pd.NA, pd.NaT, "NA", "#N/A", "nan"])
def test_an_empty_cell_is_refused(blank, part):
    with pytest.raises(InputError, match=r"'id' at row 1 \(test\) is .*empty"):
        shared(["a"], ["b", blank], part)


def test_ids_that_have_lost_digits_are_refused():
    with pytest.raises(InputError, match="spreadsheet has rounded"):
        shared(["123456789012345"], ["1.23457E+14"], "groups")
    with pytest.raises(InputError, match="float too large"):
        shared(np.array([2**60 + 1]), np.array([float(2**60 + 1)]), "groups")


@pytest.mark.parametrize(
    ("plain", "local"),
    [
        (12004, "12,004"),
        (12004, "12.004"),
        (1234.5, "1.234,5"),
        (1.5, "1,5"),
        ("2024-01-15", "15/01/2024"),
        ("2024-01-15", "45306"),
        ("2024-01-15", "Jan 15, 2024"),
    ],
)
def test_a_value_that_a_locale_may_have_respelled_is_refused(plain, local):
    with pytest.raises(InputError, match=f"may or may not be the {plain}"):
        shared([plain], [local], "groups")
    assert shared([local], [local], "groups") == 1


def test_full_stops_are_decimal_points_where_the_column_shows_it():
    assert shared(["1234", "0.5"], ["1.234"], "keys") == 0


def test_labels_ignore_case_unless_they_are_single_letters():
    sides = Data(keys=[1, 2, 3], labels=["cat", "CAT", "a"]), Data(keys=[4, 5], labels=["Cat", "A"])
    assert audit(*sides).check("missing_classes").evidence["missing_from_test"] == ["a"]


def test_keys_of_different_widths_are_refused():
    with pytest.raises(InputError, match="2 values in a row"):
        shared(["(2, 3)"], [(2, 3)], "keys")


def too_early(train, test):
    return audit(Data(time=train), Data(time=test)).check("time").evidence["rows"]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        (["9", "10"], ["9.5", "11"]),
        ([10], ["9,5", "10,5"]),
        ([10], [10.0, 11]),
        (["2024-02-01"], ["13/01/2024", "02/03/2024"]),
        (["2024-02-15"], ["1/13/2024", "3/2/2024"]),
        (["2024-02-01"], ["5 Jan 2024", "March 1, 2024"]),
        (np.array(["2024-02-01"], "datetime64[ns]"), ["2024-01-31 23:59", "2024/02/02"]),
        (["2024-01-01T12:00Z"], ["2024-01-01T13:00+02:00", "2024-01-01T11:00-02:00"]),
        (np.array([10], "timedelta64[s]"), pd.Series(pd.to_timedelta([9, 11], unit="s"))),
    ],
)
def test_times_compare_by_value(train, test):
    assert too_early(train, test) == [0]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2024", "ambiguous"),
        ("soon", "not a number or a whole date"),
        ("March 5", "not a number or a whole date"),
        ("45000", "a number"),
        ("2024-01-01T00:00Z", "time zone"),
        ("", "empty"),
    ],
)
def test_an_unclear_time_is_refused(value, cause):
    with pytest.raises(InputError, match=rf"row 1 \(test\).*{cause}"):
        too_early(["2024-01-01"], ["2024-05-05", value])
