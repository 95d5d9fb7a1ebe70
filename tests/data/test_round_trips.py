"""A table matches itself in every format, for every type of column that Arrow has."""

import json
import tempfile
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeaudit.audit import audit

MOMENTS = st.datetimes(datetime(1971, 1, 1), datetime(2037, 1, 1))
SECONDS = MOMENTS.map(lambda moment: moment.replace(microsecond=0, fold=0))
NANOSECONDS = st.integers(10**17, 2 * 10**18)
WORDS = st.text("abcxyzé测_ ,\"'", min_size=1, max_size=6).map(lambda text: f"p{text}q")
TYPES = {
    "bool": (pa.bool_(), st.booleans()),
    "int8": (pa.int8(), st.integers(-128, 127)),
    "int64": (pa.int64(), st.integers(-(2**63), 2**63 - 1)),
    "uint64": (pa.uint64(), st.integers(2**63, 2**64 - 1)),
    "float16": (pa.float16(), st.floats(-1000, 1000, width=16).map(np.float16)),
    "float32": (pa.float32(), st.floats(allow_nan=False, width=32)),
    "float64": (pa.float64(), st.floats(allow_nan=False)),
    "decimal": (pa.decimal128(12, 4), st.decimals(-(10**7), 10**7, places=4)),
    "string": (pa.string(), WORDS),
    "large_string": (pa.large_string(), WORDS),
    "binary": (pa.binary(), st.binary(max_size=6).map(lambda value: b"p%bq" % value)),
    "dictionary": (pa.dictionary(pa.int32(), pa.string()), WORDS),
    "uuid": (pa.uuid(), st.uuids().map(lambda value: value.bytes)),
    "date32": (pa.date32(), MOMENTS.map(datetime.date)),
    "date64": (pa.date64(), MOMENTS.map(datetime.date)),
    "time32": (pa.time32("s"), SECONDS.map(datetime.time)),
    "time64": (pa.time64("us"), MOMENTS.map(datetime.time)),
    "seconds": (pa.timestamp("s"), SECONDS),
    "nanoseconds": (pa.timestamp("ns"), NANOSECONDS),
    "utc": (pa.timestamp("us", "UTC"), MOMENTS.map(lambda moment: moment.replace(tzinfo=UTC))),
    "zoned": (pa.timestamp("ns", "America/New_York"), NANOSECONDS),
    "offset": (pa.timestamp("ms", "+05:30"), st.integers(10**11, 2 * 10**12)),
    "duration": (pa.duration("us"), st.timedeltas(timedelta(days=-9), timedelta(days=9))),
}
ORDERED = ["int64", "float32", "decimal", "date32", "time64", "nanoseconds", "zoned", "duration"]


def saved_forms(array, folder):
    """The column in each format that can hold it, as that format's own library saves it."""
    table, kind = pa.table({"value": array}), array.type
    frame = table.to_pandas()
    if kind == pa.uuid():
        frame = pd.DataFrame({"value": [uuid.UUID(bytes=v.as_py()) for v in array.storage]})
    pyarrow.parquet.write_table(table, folder / "arrow.parquet", row_group_size=2)
    pyarrow.feather.write_feather(table, folder / "arrow.feather")
    lines = (json.dumps({"value": cell}, default=str) for cell in array.to_pylist())
    (folder / "python.jsonl").write_text("\n".join(lines))
    frame.to_csv(folder / "pandas.csv")
    frame.to_csv(folder / "pandas.tsv", sep="\t", index=False)
    # Arrow writes a duration as a bare count with no unit, and cannot write the other two.
    if not (pa.types.is_duration(kind) or kind in (pa.uuid(), pa.binary())):
        pyarrow.csv.write_csv(table, folder / "arrow.csv")
    values = frame["value"].to_numpy()
    if values.dtype != object:
        np.savez(folder / "numpy.npz", value=values)
    if values.dtype.kind in "biuf" or pa.types.is_string(kind):
        with h5py.File(folder / "h5py.h5", "w") as file:
            file["value"] = values
    in_memory = {"frame": frame, "backed": table.to_pandas(types_mapper=pd.ArrowDtype)}
    return in_memory | {path.name: path for path in sorted(folder.iterdir())}


def columns(name):
    kind, values = TYPES[name]
    distinct = st.lists(values, min_size=2, max_size=5, unique=True)
    return distinct.map(lambda chosen: pa.array(chosen, kind))


@pytest.mark.parametrize("name", TYPES)
@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_a_table_matches_itself_and_nothing_else(name, data):
    array = data.draw(columns(name))
    with tempfile.TemporaryDirectory() as folder:
        forms = saved_forms(array, Path(folder))
        for form, source in forms.items():
            result = audit({"value": array[1:]}, {form: source}, key="value", group="value")
            for check in ("duplicates", "group:value"):
                assert result.check(check).evidence["rows"] == list(range(1, len(array))), form


@pytest.mark.parametrize("name", ORDERED)
@settings(max_examples=4, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_times_keep_their_order(name, data):
    array = data.draw(columns(name).filter(lambda a: "inf" not in str(a))).sort()
    with tempfile.TemporaryDirectory() as folder:
        for form, source in saved_forms(array, Path(folder)).items():
            result = audit({"value": array[:-1]}, {form: source}, time="value")
            assert result.check("time").evidence["rows"] == list(range(len(array) - 1)), form
