"""Edited copies fail the gate, and honest lookalikes do not."""

import re

import cv2
import gymnasium
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from probeaudit.audit import Data, audit, repair, split

BILINEAR = Image.Resampling.BILINEAR


def crop(image, share):
    width, height = (round(side * share) for side in image.size)
    return image.crop((5, 3, 5 + width, 3 + height))


def affine(image, *matrix):
    return image.transform(image.size, Image.Transform.AFFINE, matrix, BILINEAR)


def watermark(image):
    image = image.copy()
    ImageDraw.Draw(image).text((20, 100), "SAMPLE", "white", ImageFont.load_default(24))
    return image


def sticker(image):
    image = image.copy()
    ImageDraw.Draw(image).rectangle([130, 20, 170, 50], "red")
    return image


EDITS = {
    "^cropped to 8.%$": lambda image: crop(image, 0.82),
    "^cropped to 5.%, scaled to 1[78].%$": lambda image: crop(image, 0.55).resize(image.size),
    "^shifted by 10%$": lambda image: affine(image, 1, 0, 20, 0, 1, -6),
    "^mirrored$": ImageOps.mirror,
    "^flipped upside down$": ImageOps.flip,
    "^rotated by 90° clockwise$": lambda image: image.rotate(-90, expand=True),
    "^rotated by 7° anticlockwise": lambda image: image.rotate(7, BILINEAR),
    "^rotated by 140° clockwise": lambda i: i.rotate(220, BILINEAR, True, fillcolor="white"),
    "sheared": lambda image: affine(image, 1, 0.15, -11, 0, 1, 0),
    "^padded, scaled to 80%$": lambda image: ImageOps.pad(image, (160, 160), color="grey"),
    "^brightness or contrast changed$": lambda image: ImageEnhance.Brightness(image).enhance(0.6),
    "^recoloured$": lambda image: Image.merge("RGB", image.split()[::-1]),
    "^made grey$": ImageOps.grayscale,
    r"^an overlay on \d% of it$": watermark,
    r"^an overlay on \d+% of it$": sticker,
    "^mirrored, cropped to 8.%$": lambda image: ImageOps.mirror(crop(image, 0.82)),
    "^mirrored, rotated.*cropped.*grey, an overlay": lambda image: watermark(
        ImageOps.grayscale(ImageOps.mirror(crop(image.rotate(9, BILINEAR), 0.85)))
    ),
}


@pytest.fixture(scope="module")
def planted(photo, encoded):
    train = [photo(seed) for seed in range(40)]
    test = [
        encoded(edit(image), quality=85) for edit, image in zip(EDITS.values(), train, strict=False)
    ]
    return audit(Data(images=train), Data(images=test + [photo(seed) for seed in range(40, 70)]))


@pytest.mark.parametrize(("row", "words"), list(enumerate(EDITS)))
def test_each_edit_is_found_and_named(planted, row, words):
    matches = {m["row"]: m for m in planted.check("edited_copies").evidence["matches"]}
    assert matches[row]["match_row"] == row
    assert re.search(words, matches[row]["by"]), matches[row]["by"]


def test_the_total_counts_the_planted_rows_and_no_other(planted):
    assert not planted.passed
    assert planted.leaking_rows("test") == list(range(len(EDITS)))
    assert [entry["leaking_rows"] for entry in planted.to_dict()["sets"]] == [None, len(EDITS)]
    assert not planted.check("lookalikes").warning


def test_the_transform_takes_the_copys_pixels_to_the_originals(planted):
    row = list(EDITS).index("^mirrored, cropped to 8.%$")
    match = planted.check("edited_copies").evidence["matches"][row]
    corners = np.array(match["transform"]) @ [[0, 164], [0, 123], [1, 1]]
    assert corners == pytest.approx(np.array([[169, 5], [3, 126]]), abs=0.5)


def test_small_pictures_are_found_among_many(photo):
    train = [photo(seed, (96, 96)).resize((32, 32)) for seed in range(400)]
    edits = [
        ImageOps.mirror,
        lambda image: image.rotate(90),
        lambda image: image.rotate(33, BILINEAR),
        lambda image: affine(image, 1, 0, 3, 0, 1, -2),
        lambda image: image.crop((2, 1, 30, 29)).resize((32, 32)),
    ]
    test = [edit(image) for edit, image in zip(edits, train, strict=False)] + train[300:]
    assert audit(Data(images=train[:300]), Data(images=test)).leaking_rows("test") == [
        0,
        1,
        2,
        3,
        4,
    ]


@pytest.fixture(scope="module")
def augmented(photo):
    """Forty turned and shifted copies of each of five photographs."""
    generator = np.random.default_rng(0)
    sources = np.arange(200) % 5
    photos = [photo(seed, (128, 96)) for seed in range(5)]
    moves = zip(
        sources, generator.uniform(-30, 30, 200), generator.uniform(-9, 9, (200, 2)), strict=True
    )
    return [
        photos[s].rotate(angle, BILINEAR, translate=tuple(by)) for s, angle, by in moves
    ], sources


def test_a_picture_is_not_hidden_by_its_many_copies(augmented):
    images, _ = augmented
    assert (
        len(audit(Data(images=images[:180]), Data(images=images[180:])).leaking_rows("test")) == 20
    )


def test_a_split_keeps_augmented_copies_together_and_counts_the_originals(augmented):
    images, sources = augmented
    made = split(Data(images=images))
    assert set(sources[made.rows["test"]]).isdisjoint(sources[made.rows["train"]])
    assert "200 rows hold 5 independent pictures" in repr(made)


def test_repair_fits_and_label_conflicts_count_edited_copies(photo):
    train = Data(images=[photo(seed) for seed in range(4)], labels=list("abab"))
    test = Data(images=[photo(8), ImageOps.mirror(photo(0)), photo(9)], labels=list("abb"))
    result = audit(train, test, fitted={"scaler": Data(images=[crop(photo(9), 0.8)])})
    assert result.check("fit:scaler").evidence["rows"] == [2]
    conflicts = result.check("label_conflicts").evidence
    assert (conflicts["rows"], conflicts["accuracy_ceiling"]) == ([1], 1)
    assert repair(train, test).rows["test"].tolist() == [0, 2]


def test_leak_inflation_counts_edited_copies(photo):
    vectors = np.random.default_rng(0).normal(size=(16, 8))
    images = [photo(seed) for seed in range(15)] + [ImageOps.mirror(photo(0))]
    data = Data(images=images, labels=np.arange(16) % 2, embeddings=vectors)
    result = audit(data.take(slice(10)), data.take(slice(10, None)))
    assert result.check("leak_inflation").evidence["leaked_rows"] == 1


@pytest.mark.parametrize("side", [28, 96])
def test_simple_strokes_are_not_copies_of_each_other(strokes, side):
    result = audit(Data(images=strokes(200, 0, side)), Data(images=strokes(40, 1, side)))
    assert result.check("edited_copies").leaked == 0


@pytest.mark.parametrize("jitter", [0, 2])
@pytest.mark.parametrize(("cameras", "side"), [(1, 160), (6, 64)])
def test_frames_of_fixed_cameras_are_not_copies(photo, cameras, side, jitter):
    generator = np.random.default_rng(0)
    frames = []
    for number in range(60):
        frame = photo(number % cameras, (side, side))
        thing = photo(100 + number, (side // 6, side // 4)).point(lambda level: 255 * (level > 128))
        frame.paste(thing, tuple(generator.integers(4, side * 0.7, 2).tolist()))
        frames.append(affine(frame, 1, 0, generator.uniform(-jitter, jitter), 0, 1, 0))
    assert audit(Data(images=frames[:48]), Data(images=frames[48:])).leaking_rows("test") == []


@pytest.mark.parametrize(
    ("world", "tile", "highlight"),
    [("Empty-Random-5x5", 8, True), ("Empty-Random-6x6", 32, False), ("FourRooms", 12, False)],
)
def test_states_that_mirror_each_other_or_differ_in_a_turn_are_clean(world, tile, highlight):
    env = gymnasium.make(f"minigrid:MiniGrid-{world}-v0").unwrapped
    frames = {}
    for seed in range(20):
        env.reset(seed=seed)
        for env.agent_dir in range(4):
            frame = env.get_frame(highlight, tile)
            frames[frame.tobytes()] = frame
    frames = list(frames.values())
    result = audit(Data(images=frames[::2]), Data(images=frames[1::2]), strict=True)
    assert result.passed, result


def test_a_thing_that_moves_only_in_colour_makes_no_copy(photo):
    frames = np.repeat(np.asarray(photo(0, (64, 64)))[None] // 2 + 32, 300, axis=0)
    places = np.unravel_index(np.random.default_rng(0).choice(3**6, 300, replace=False), (3,) * 6)
    for frame, cells in zip(frames, np.transpose(places), strict=True):
        for channel, (top, left) in enumerate(cells.reshape(3, 2) * 20 + 8):
            frame[top : top + 6, left : left + 6, channel] = 255
    assert audit(frames[:270], frames[270:]).leaking_rows("test") == []


def test_skies_and_single_edges_are_not_copies(encoded):
    generator = np.random.default_rng(0)
    down, across = np.mgrid[-1:1:120j, -1:1:160j]
    tiles = []
    for number in range(24):
        angle, (start, end) = generator.uniform(0, 6.3), generator.uniform(90, 170, (2, 3))
        along = np.cos(angle) * across + np.sin(angle) * down
        share = 0.5 + (np.tanh(30 * along) / 2 if number % 2 else along / 3)
        tile = start + (end - start) * share[..., None] + generator.normal(0, 0.4, (120, 160, 3))
        tiles.append(encoded(tile.astype(np.uint8), quality=90))
    assert audit(Data(images=tiles[:14]), Data(images=tiles[14:])).leaking_rows("test") == []


def test_a_shared_logo_and_border_make_no_copy(photo):
    images = [
        ImageOps.expand(watermark(photo(seed).point(lambda v: v // 4)), 12, "white")
        for seed in range(20)
    ]
    assert audit(Data(images=images[:12]), Data(images=images[12:]), strict=True).passed


def test_lookalikes_warn_and_come_likeliest_first(photo):
    def distorted(seed, strength):
        """Another shot of the same thing: each part has moved a little, in its own way."""
        field = cv2.resize(np.random.default_rng(0).normal(size=(9, 9, 2)), (200, 150))
        places = (np.dstack(np.meshgrid(np.arange(200), np.arange(150))) + strength * field).astype(
            "f4"
        )
        return cv2.remap(np.asarray(photo(seed)), places, None, 1, None, cv2.BORDER_REFLECT)

    train = Data(images=[photo(seed) for seed in range(5)])
    result = audit(train, Data(images=[distorted(0, 1.6), photo(9), distorted(1, 1.35)]))
    assert result.passed
    finding = result.check("lookalikes")
    assert (finding.warning, finding.evidence["rows"]) == (True, [2, 0])
    assert [match["match_row"] for match in finding.evidence["matches"]] == [1, 0]
