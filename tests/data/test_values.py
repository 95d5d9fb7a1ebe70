"""Keys, groups and times that are equal, however they are typed."""

from datetime import date
from decimal import Decimal
from uuid import UUID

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
        (["ann"], ["Ann."]),
        (["caf\u00e9"], ["cafe\u0301"]),
        (["p1"], ["\uff50\u200b1\u00a0"]),
        ([True], ["TRUE"]),
        ([2**63 + 1], [str(2**63 + 1)]),
        (pd.Series([3], dtype="Int64"), pd.Series(["3"], dtype="category")),
        (np.array(["2024-01-02"], "datetime64[ns]"), ["2024-01-02"]),
        ([date(2024, 1, 2)], ["2024-01-02 00:00:00"]),
        (["2024-05-01T09:00:00Z"], ["2024-05-01 11:00:00.000+02:00"]),
        (["2024-05-01 09:00:00 UTC"], ["Wed May 01 2024 12:00:00 GMT+0300 (MSK)"]),
        (["2024-01-15"], ["15/01/2024"]),
        (["2024-01-15"], ["Jan 15, 2024"]),
        (["1/2/2024"], ["01/02/2024"]),
        ([UUID(int=2**100 + 10)], [f"{{{UUID(int=2**100 + 10)}}}".upper()]),
        ([UUID(int=2**100 + 10).bytes], [UUID(int=2**100 + 10).hex]),
        ([123456789012], ["1.23456789012e+11"]),
        (np.array([1e20]), ["1e+20"]),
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
        (["2024-05-01T09:00:00.000000001"], ["2024-05-01T09:00:00.000000002"]),
        (["2024-05-01T09:00+02:00"], ["2024-05-01T09:00Z"]),
        (["01/02/2024"], ["02/01/2024"]),
        ([1234567890123456789], ["1.9e+18"]),
    ],
)
@pytest.mark.parametrize("part", ["keys", "groups"])
def test_distinct_values_do_not_match(one, other, part):
    assert shared(one, other, part) == 0


@pytest.mark.parametrize("part", ["keys", "groups"])
@pytest.mark.parametrize("blank", [None, "", "  ", np.nan, pd.NA, pd.NaT, "NA", "#N/A", "nan"])
def test_an_empty_cell_is_refused(blank, part):
    with pytest.raises(InputError, match=r"'id' at row 1 \(test\) is .*empty"):
        shared(["a"], ["b", blank], part)


def test_ids_that_have_lost_digits_are_refused():
    with pytest.raises(InputError, match="spreadsheet has rounded"):
        shared(["123456789012345"], ["1.23457E+14"], "groups")


IDS = np.arange(10) * 1_000_003 + 987654321098765433


@pytest.mark.parametrize(
    "rounded",
    [
        IDS.astype(float),
        IDS.astype(float).astype(np.int64),
        [repr(float(number)) for number in IDS],
        [f"{float(number):.1f}" for number in IDS],
        [f"{float(number):.0f}" for number in IDS],
        [str(number)[:15] + "000" for number in IDS],
    ],
)
def test_ids_that_went_through_a_float_are_refused(rounded):
    for sides in ((IDS, rounded), (rounded, IDS)):
        with pytest.raises(InputError, match="float too large"):
            shared(*sides, "groups")


@pytest.mark.parametrize("rounded", [np.array([123456789], np.float32), ["1.2345679e+08"]])
def test_ids_that_went_through_a_float32_are_refused(rounded):
    with pytest.raises(InputError, match="may be the 123456789"):
        shared([123456789], rounded, "keys")


@pytest.mark.parametrize("nullable", ["category", "Int64", "int64[pyarrow]"])
def test_a_null_never_takes_another_rows_value(here, nullable):
    table = pd.DataFrame({"id": pd.Series([5, None, 7], dtype=nullable)})
    table.to_parquet("t.parquet")
    for source in (table, "t.parquet"):
        with pytest.raises(InputError, match=r" 1 \(t(est)?\) is empty"):
            audit({"id": [7]}, source, group="id")


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        ("2024-01-15", "45306", "a number, where"),
        ("2024-01-15T09:00Z", "2024-01-15 09:00", "without a time zone"),
        ("2024-01-02", "01/02/2024", "order of day and month"),
        ("0 days 00:00:01", "1000", "a duration"),
        ([4], "[4]", "another set has lists"),
    ],
)
def test_ids_in_forms_that_cannot_be_compared_are_refused(one, other, cause):
    with pytest.raises(InputError, match=cause):
        shared([one], [other], "groups")


def test_no_message_holds_a_whole_picture(picture, encoded):
    content = encoded(picture(0), "PNG")
    with pytest.raises(InputError) as refusal:
        too_early([content], [content])
    assert f"{len(content):,} bytes" in str(refusal.value)
    assert len(str(audit(*[Data(groups=[content])] * 2))) < 1000


@pytest.mark.parametrize(
    ("plain", "local"),
    [
        (12004, "12,004"),
        (12004, "12.004"),
        (1234.5, "1.234,5"),
        (1.5, "1,5"),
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
        (["2024-03-01T09:00Z"], ["1 Mar 2024 11:00 GMT+0300", "1 Mar 2024 07:00 UTC-03:00"]),
        (["2024-03-01T09:00Z"], ["Fri, 01 Mar 2024 08:00:00 GMT", "20240301T100000Z"]),
        (["2024-02-20"], ["Wed 14/02/2024", "Fri 01/03/2024"]),
        (["2024-02-20"], ["10:00 14.02.2024", "10:00 01.03.2024"]),
        (["2024-02-20"], ["2024:01:30 10:00:00", "2024:03:01 10:00:00"]),
        (["2024-02-20"], ["1/15/24 3:00 PM", "3/1/24 9:00 AM"]),
        (np.array([[10]]), np.array([[9], [11]])),
        (np.array([10], "timedelta64[s]"), pd.Series(pd.to_timedelta([9, 11], unit="s"))),
    ],
)
def test_times_compare_by_value(train, test):
    assert too_early(train, test) == [0]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("01/02/2024", "ambiguous"),
        ("Fri 01/03/2024", "ambiguous"),
        ("24-01-15", "ambiguous"),
        ("2024-03-01 10:00 CST", "time zone CST"),
        ("2024-13-01", "not a number or a whole date"),
        ("Friday", "not a number or a whole date"),
        ("Fri March 2024", "not a number or a whole date"),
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
