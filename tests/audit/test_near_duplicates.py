import gymnasium
import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from probeaudit.audit import Data, audit
from probeaudit.audit.matching import near, neighbours


def flagged(train, test):
    result = audit(Data(images=train), Data(images=test))
    assert result.check("duplicates").leaked == 0
    return result.check("near_duplicates").evidence["matches"]


@pytest.fixture(
    scope="module",
    params=[("LavaGapS7", 32, True), ("LavaGapS7", 32, False), ("DoorKey-16x16", 16, False)],
    ids=str,
)
def turns(request):
    """Four frames that differ only in the way that the agent faces."""
    name, tile, highlight = request.param
    env = gymnasium.make(f"minigrid:MiniGrid-{name}-v0").unwrapped
    env.reset(seed=3)
    frames = []
    for env.agent_dir in range(4):
        frames.append(env.get_frame(highlight, tile))
    return frames


@pytest.fixture(scope="module")
def copies(encoded):
    def make(frame):
        image = Image.fromarray(frame)
        half, larger = ((int(image.width * s), int(image.height * s)) for s in (0.5, 1.3))
        return [
            encoded(frame, "JPEG", quality=75),
            encoded(frame, "WEBP", quality=75),
            image.resize(half, Image.Resampling.BILINEAR),
            image.resize(half, Image.Resampling.NEAREST),
            image.resize(larger, Image.Resampling.LANCZOS),
            encoded(image.resize(half)),
        ]

    return make


def test_a_copy_of_a_frame_is_matched_to_its_original(turns, copies):
    assert [match["match_row"] for match in flagged(turns, copies(turns[2]))] == [2] * 6


def test_a_turned_agent_is_not_a_near_duplicate(turns, copies):
    assert flagged(turns[:3], [turns[3], *copies(turns[3])]) == []


def test_photographs_with_the_same_setting(copies):
    tiles = [
        photo[top : top + 140, left : left + 160]
        for photo in load_sample_images().images
        for top in (0, 140, 280)
        for left in (0, 160, 320, 480)
    ]
    train, clean = tiles[::2], tiles[1::2]
    planted = [copies(tile)[index % 6] for index, tile in enumerate(train)]
    found = [(match["row"], match["match_row"]) for match in flagged(train, planted + clean)]
    assert found == [(row, row) for row in range(12)]


def test_faint_pictures_are_judged_by_their_own_contrast(picture):
    assert flagged([picture(0, 128) // 40 + 100], [picture(1, 128) // 40 + 100]) == []


def test_symbolic_grids_are_compared_only_exactly():
    grid = np.ones((19, 19, 3), np.uint8) * 2
    moved = grid.copy()
    moved[4, 4, 0] = 10
    result = audit(grid[None], moved[None])
    assert result.passed
    assert result.check("near_duplicates").status == "not_applicable"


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


def test_the_partitioned_search_finds_copies_in_bounded_work(monkeypatch):
    monkeypatch.setattr(neighbours, "EXHAUSTIVE_PAIRS", 0)
    monkeypatch.setattr(neighbours, "CELL_PAIRS", 0)
    compared = []
    smallest = neighbours._smallest
    monkeypatch.setattr(
        neighbours, "_smallest", lambda t, k: compared.append(t.size) or smallest(t, k)
    )
    generator = np.random.default_rng(0)
    known = generator.normal(size=(20_000, 32)).astype("f4")
    points = np.vstack([known, known[:1000] + generator.normal(0, 0.05, (1000, 32)).astype("f4")])
    found, distances = neighbours.nearest(points, np.arange(20_000, 21_000), np.arange(20_000), 3)
    assert (found[:, 0] == np.arange(1000)).all()
    assert (np.diff(distances) > 0).all()
    assert sum(compared) < 1000 * 20_000 / 8


def test_frames_that_are_all_alike_take_one_comparison_each(picture, monkeypatch):
    looks = []
    compare = near.is_near_copy
    monkeypatch.setattr(near, "is_near_copy", lambda *pair: looks.append(1) or compare(*pair))
    frames = picture(0) // 2 + np.random.default_rng(0).integers(0, 3, (400, 64, 64, 3), np.uint8)
    assert len(flagged(frames[:300], frames[300:])) == len(looks) == 100
