"""The same audit, unchanged, on other joblib backends."""

import joblib
from distributed import Client, LocalCluster

from probeaudit.audit import audit
from probeaudit.audit.matching import entries


def test_decoding_runs_on_a_dask_cluster(folders, here, monkeypatch):
    sides = here / "train", here / "test"
    expected = audit(*sides).to_dict()
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # From here on only a process other than this one can decode.
    monkeypatch.setattr(entries, "decode", None)
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, scheduler_port=0, **local) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        result = audit(*sides)
    assert result.to_dict() == expected
    assert result.check("near_duplicates").leaked == 1
