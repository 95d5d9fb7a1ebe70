import cv2
import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

from probeaudit.audit import Data, InputError, audit
from probeaudit.audit.matching import near_comparison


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
    assert audit(Data(images=turns[:3]), Data(images=[turns[3], *copies(turns[3])])).passed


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


def pairs(train, test):
    return [(match["row"], match["match_row"]) for match in flagged(train, test)]


def test_frames_that_are_all_alike_take_one_comparison_each(picture, monkeypatch):
    looks = []
    compare = near_comparison.allowance_used
    monkeypatch.setattr(
        near_comparison, "allowance_used", lambda *a, **k: looks.append(1) or compare(*a, **k)
    )
    frames = picture(0) // 2 + np.random.default_rng(0).integers(0, 3, (400, 64, 64, 3), np.uint8)
    assert len(flagged(frames[:300], frames[300:])) == len(looks) == 100


def test_an_original_is_found_among_hundreds_of_lookalikes():
    env = gymnasium.make("minigrid:MiniGrid-FourRooms-v0").unwrapped
    env.reset(seed=1)
    frames = []
    for x, y, env.agent_dir in np.ndindex(8, 8, 4):
        env.agent_pos = (1 + x, 1 + y)
        frames.append(env.get_frame(False, 24))
    chosen = range(0, len(frames), 9)
    shrunk = [cv2.resize(frames[row], (120, 120)) for row in chosen]
    # At this size the agent's cell shows, but hardly the way it faces.
    assert [match // 4 for _, match in pairs(frames, shrunk)] == [row // 4 for row in chosen]


def test_a_crowd_that_resampling_noise_has_tied_is_searched_further(monkeypatch):
    env = gymnasium.make("minigrid:MiniGrid-MultiRoom-N6-v0").unwrapped
    env.reset(seed=2)
    frames = []
    for room in env.rooms[:2]:
        for x, y, env.agent_dir in np.ndindex(room.size[0] - 2, room.size[1] - 2, 4):
            env.agent_pos = (room.top[0] + 1 + x, room.top[1] + 1 + y)
            frames.append(env.get_frame(False, 32))
    monkeypatch.setattr("probeaudit.audit.matching.near.CLOSE_LOOKS", 2)
    shrunk = [cv2.resize(frame, (136, 136)) for frame in frames[::9]]
    assert len(flagged(frames, shrunk)) == len(shrunk)


def test_small_frames_of_a_rendered_world_are_not_held_to_the_rule_for_handwriting(encoded):
    env = gymnasium.make("minigrid:MiniGrid-Dynamic-Obstacles-8x8-v0").unwrapped
    frames = []
    for seed in range(60):
        env.reset(seed=seed)
        frames.append(env.get_frame(False, 8))
    copies = [encoded(frame, quality=75) for frame in frames[:20]]
    assert pairs(frames, copies) == [(row, row) for row in range(20)]


def test_handwriting_that_is_honestly_alike_is_no_copy(strokes, encoded):
    train, test = strokes(500, seed=0), strokes(150, seed=1)
    result = audit(
        Data(images=train), Data(images=[*(encoded(each, quality=90) for each in train[:5]), *test])
    )
    assert result.leaking_rows("test") == [0, 1, 2, 3, 4]


@pytest.fixture
def cut_out(photo):
    def make(seed):
        image, mask = photo(seed), Image.new("L", (200, 150))
        ImageDraw.Draw(mask).polygon([(20, 130), (100, 10), (180, 130)], fill=255)
        image.putalpha(mask)
        return image

    return make


@pytest.mark.parametrize("ground", ["white", "black", "hidden colours", "no alpha"])
def test_a_translucent_picture_matches_what_programs_make_of_it(cut_out, encoded, ground):
    image = cut_out(1)
    if ground == "no alpha":
        copy = encoded(image.convert("RGB"))
    elif ground == "hidden colours":
        copy = Image.composite(image, Image.new("RGBA", image.size, (0, 255, 0, 0)), image)
    else:
        copy = encoded(
            Image.alpha_composite(Image.new("RGBA", image.size, ground), image).convert("RGB")
        )
    assert pairs([cut_out(0), image, cut_out(2)], [cut_out(3), copy]) == [(1, 1)]
    assert pairs([copy], [cut_out(0), image]) == [(1, 0)]


def test_a_shape_in_alpha_does_not_match_a_blank_picture(picture):
    icon = np.dstack([np.zeros((64, 64, 3), np.uint8), picture(0)[..., 0]])
    assert audit(Data(images=[icon]), Data(images=[np.zeros((64, 64, 3), np.uint8)])).passed


@pytest.mark.parametrize("palette", [Image.Palette.WEB, Image.Palette.ADAPTIVE])
@pytest.mark.parametrize("colours", [64, 256])
def test_a_palette_version_is_a_copy(picture, photo, encoded, palette, colours):
    train = [picture(s, 160) if colours == 256 else np.asarray(photo(s)) for s in range(6)]
    copy = Image.fromarray(train[4]).convert("P", palette=palette, colors=colours)
    assert pairs(train, [picture(9, 160), encoded(copy, "GIF")]) == [(1, 4)]


@pytest.mark.parametrize("dimmed", [6, 10])
def test_dark_photographs_are_compared_like_any_other(photo, encoded, dimmed):
    dark = [np.asarray(photo(seed)) // dimmed for seed in range(12)]
    assert pairs(dark[:6], [*dark[6:], encoded(dark[2], quality=85)]) == [(6, 2)]


def test_narrow_band_16_bit_pictures_match_only_their_own_copies(photo):
    frames = [np.asarray(photo(seed).convert("L")).astype(np.uint16) + 30_000 for seed in range(40)]
    copy = cv2.resize(frames[7], (100, 75), interpolation=cv2.INTER_AREA)
    assert pairs(frames[:30], [*frames[30:], copy]) == [(10, 7)]


def test_large_jpegs_are_duplicates_only_if_every_pixel_is_equal(photo, encoded):
    image = photo(0, (1200, 900))
    original = encoded(image, quality=90)
    test = [encoded(image, quality=90, progressive=True), encoded(image, quality=70)]
    result = audit(Data(images=[original]), Data(images=test))
    assert result.check("duplicates").evidence["rows"] == [0]
    assert result.check("near_duplicates").evidence["rows"] == [1]


def test_every_damaged_picture_is_named_in_one_run(save, here):
    for seed in range(40):
        save(f"{'train' if seed < 30 else 'test'}/{seed}.png", seed)
    damaged = ["train/3.png", "train/4.png", "test/39.png"]
    for name in damaged:
        (here / name).write_bytes((here / name).read_bytes()[:200])
    with pytest.raises(InputError, match="cannot read 3 images") as error:
        audit("train", "test")
    assert [line.split()[0] for line in str(error.value).splitlines()[1:]] == damaged
