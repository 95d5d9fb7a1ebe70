import numpy as np
import pytest

from probeaudit.audit import Data, audit


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("width", [16, 300])
def test_neighbours_in_the_users_embeddings(scale, width):
    generator = np.random.default_rng(0)
    train, test = generator.normal(5, size=(2, 300, width))
    test[:7] = train[:7] + generator.normal(scale=0.02, size=(7, width))
    test[7] = train[7]
    sides = Data(embeddings=train * scale), Data(embeddings=test * scale)
    assert audit(*sides).check("near_duplicates").evidence["rows"] == list(range(8))
    assert audit(*sides, embedding_radius=0).check("near_duplicates").evidence["rows"] == [7]


@pytest.mark.parametrize("width", [1, 2, 3, 8])
def test_independent_embeddings_of_few_dimensions_are_not_neighbours(width):
    train, test = np.random.default_rng(0).normal(size=(2, 200, width))
    assert audit(Data(embeddings=train), Data(embeddings=test)).passed
