"""Every column that a split carries along comes out unchanged."""

import h5py
import numpy as np
import pandas as pd
import pytest

from probeaudit.audit import audit, split

LARGE = [2**60 + row for row in range(9)]
TABLE = pd.DataFrame(
    {
        "id": range(10),
        "owner": pd.array([None, *LARGE], "Int64"),
        "kind": pd.Categorical([None, *"abcabcabc"]),
        "flag": pd.array([None, *[True, False, False] * 3], "boolean"),
        "weight": np.float32([np.nan, *np.arange(9) / 10]),
        "seen": pd.to_datetime([None, *[f"2024-03-0{n} 10:00+02:00" for n in range(1, 10)]]),
    }
)


def written():
    return pd.read_csv("new.csv", dtype=str, keep_default_na=False)


@pytest.mark.parametrize("form", ["DataFrame", "parquet", "csv"])
def test_values_beside_a_null_are_exact(here, form):
    TABLE.to_parquet("m.parquet")
    TABLE.to_csv("m.csv", index=False)
    split(TABLE if form == "DataFrame" else f"m.{form}", key="id").save("new.csv")
    expected = pd.read_csv("m.csv", dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(written()[list(TABLE)], expected)


@pytest.mark.parametrize("name", ["arrays.npz", "arrays.h5"])
def test_an_n_by_1_array_is_a_column_and_an_array_of_another_length_is_not(here, name):
    arrays = {"id": np.arange(10), "y": np.arange(10, 20)[:, None], "wide": np.ones((10, 2))}
    arrays |= {"longer": np.arange(11), "shorter": np.arange(3)}
    np.savez("arrays.npz", **arrays)
    with h5py.File("arrays.h5", "w") as file:
        file.update(arrays)
    split(name, key="id").save("new.csv")
    assert list(written()) == ["id", "y", "split", "source_row", "cluster"]
    assert written().y.tolist() == [str(value) for value in range(10, 20)]


def test_columns_named_like_ours_are_kept(here):
    own = {"split": list("abcdefgh"), "Source Row": list("ijklmnop"), "cluster": list("qqrrsstt")}
    split({"id": range(8), "original_split": ["x"] * 8, **own}, key="id", group="cluster").save(
        "new.csv"
    )
    assert written().original_split.tolist() == ["x"] * 8
    kept = written()[["original_split_2", "original_Source Row", "cluster"]]
    assert kept.T.to_numpy().tolist() == list(own.values())
    assert written().cluster_2.nunique() == 8
    assert audit("new.csv", split="split", key="id", group="cluster").passed


def test_the_list_of_accepted_pairs_is_an_input_too(shell, here):
    (here / "m.csv").write_text("id\n1\n2\n3\n4\n5\n")
    (here / "pairs.csv").write_text("\n")
    status, printed = shell("split", "m.csv", "--key=id", "--accepted=pairs.csv", "--out=pairs.csv")
    assert (status, (here / "pairs.csv").read_text()) == (2, "\n")
    assert "would be overwritten" in printed


def test_the_cluster_column_shows_the_copies(save, shell):
    for name, seed in {"a.png": 0, "b.png": 1, "c.jpg": 0, "d.png": 2, "e.bmp": 1}.items():
        save(f"pictures/{name}", seed)
    status, printed = shell("split", "pictures", "--out", "new.csv")
    assert (status, written().cluster.tolist()) == (0, list("01021"))
    assert "5 rows hold 3 independent pictures" in printed
