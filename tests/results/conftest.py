import gzip
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """Part of the results.json that release 0.2.0 committed: the paper, for some encoders."""
    packed = Path(__file__).with_name("results-0.2.0.json.gz").read_bytes()
    (path := tmp_path / "reports" / "results.json").parent.mkdir()
    path.write_bytes(gzip.decompress(packed))
    return path
