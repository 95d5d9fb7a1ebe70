import numpy as np
import pytest

from probeaudit.audit.matching import neighbours


@pytest.mark.parametrize("few_pairs", [0, 10**9], ids=["faiss", "numpy"])
def test_the_exact_search_agrees_with_sorting_all_distances(monkeypatch, few_pairs):
    monkeypatch.setattr(neighbours, "_FEW_PAIRS", few_pairs)
    queries, references = np.split(
        np.random.default_rng(0).normal(size=(340, 8)).astype("f4"), [40]
    )
    found, distances = neighbours.nearest(queries, references, 5)
    table = np.linalg.norm(queries[:, None] - references, axis=2)
    assert (found == table.argsort(axis=1)[:, :5]).all()
    assert distances == pytest.approx(np.sort(table)[:, :5], abs=1e-4)


@pytest.mark.parametrize("spread", [False, True])
def test_the_inverted_file_finds_the_copies_that_the_exact_search_does(monkeypatch, spread):
    generator = np.random.default_rng(0)
    references = generator.normal(size=(12_000, 32)).astype("f4")
    if not spread:  # Ten scenes, whose frames differ far less than the scenes do.
        references = references / 50 + generator.normal(size=(10, 32)).astype("f4").repeat(1200, 0)
    noise = generator.normal(0, 0.3 if spread else 0.006, (1000, 32)).astype("f4")
    queries = references[::12] + noise
    exact = neighbours.nearest(queries, references, 8)[0]
    for limit in ("EXACT_PAIRS", "EXACT_PAIRS_IF_SPREAD"):
        monkeypatch.setattr(neighbours, limit, 0)
    found = neighbours.nearest(queries, references, 8, spread=spread)[0]
    assert (exact[:, 0] == np.arange(0, 12_000, 12)).all()
    assert (found[:, 0] == exact[:, 0]).mean() >= 0.99
