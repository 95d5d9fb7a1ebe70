"""Repair drops only the chosen side of each leak, and gives the cost of both choices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from probeaudit.audit import Data, NoCleanSplitError, repair
from probeaudit.audit.checks import held_out
from probeaudit.audit.splitting import repairing


def kept(made):
    return {name: rows.tolist() for name, rows in made.rows.items()}


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 10_000), st.sampled_from(["test", "train"]))
def test_exactly_the_rows_that_leak_are_dropped(seed, drop):
    generator = np.random.default_rng(seed)
    names = ["train", "val", "test"]
    rows = {name: generator.integers(0, 200, (40, 2)) for name in names}
    sets = {name: Data(keys=own[:, 0], groups=own[:, 1]) for name, own in rows.items()}
    made = repair(sets.pop("train"), sets, drop=drop)
    safe = np.empty((0, 2), int)
    for name in names if drop == "test" else names[::-1]:
        leaks = np.isin(rows[name][:, 0], safe[:, 0]) | np.isin(rows[name][:, 1], safe[:, 1])
        assert kept(made)[name] == np.flatnonzero(~leaks).tolist()
        safe = np.vstack([safe, rows[name][~leaks]])


def test_dropping_training_rows_takes_every_copy_and_gives_both_costs(
    picture, encoded, monkeypatch
):
    audits, audit_sets = [], repairing.audit_sets
    monkeypatch.setattr(
        repairing, "audit_sets", lambda *a, **k: audits.append(a) or audit_sets(*a, **k)
    )
    copies = [encoded(picture(0), quality=quality) for quality in range(70, 95)]
    train = Data(images=[*copies, picture(1), picture(2)])
    test = Data(images=[picture(0), picture(3)])
    made = repair(train, test, drop="train")
    assert kept(made) == {"train": [25, 26], "test": [0, 1]}
    assert len(audits) == 3
    assert "Dropped 25 of 27 rows from train" in str(made)
    assert "--drop test would instead drop at least 1 of 2 rows from test" in str(made)
    assert "--drop train would instead drop at least 25 of 27 rows from train" in str(
        repair(train, test)
    )


def test_training_rows_from_after_a_test_row_are_dropped():
    made = repair(Data(time=[1, 2, 5, 6, 9]), Data(time=[5, 8]), drop="train")
    assert kept(made) == {"train": [0, 1], "test": [0, 1]}


@pytest.mark.parametrize("drop", ["test", "train"])
def test_a_group_in_several_folds_stays_in_one(drop):
    table = {"fold": [0, 0, 1, 1, 1, 2, 2], "patient": list("abbbcbd")}
    made = repair(table, split="fold", group="patient", drop=drop)
    assert kept(made) == {"fold_0": [0, 1], "fold_1": [4], "fold_2": [6]}


def test_leaks_past_the_named_matches_are_dropped_too(monkeypatch):
    monkeypatch.setattr(held_out, "NAMED_MATCHES", 2)
    sets = {"val": Data(keys=[0, 1, 2, 20]), "test": Data(keys=[*range(8), 20, 30])}
    assert kept(repair(Data(keys=range(10)), sets))["test"] == [9]


def test_a_test_set_that_leaks_whole_can_still_be_kept(shell, here):
    (here / "m.csv").write_text("id,split\n1,train\n2,train\n3,train\n1,test\n")
    command = ["split", "--repair", "m.csv", "--split=split", "--key=id", "--out=new.csv"]
    status, printed = shell(*command)
    assert status == 1
    assert "--drop train would instead drop at least 1 of 3 rows from train" in printed
    assert shell(*command, "--drop", "train")[0] == 0
    assert (here / "new.csv").read_text().split()[1:] == ["2,train,1", "3,train,2", "1,test,3"]
    with pytest.raises(NoCleanSplitError, match="every row of train leaks"):
        repair(Data(keys=[1]), Data(keys=[1, 2]), drop="train")
