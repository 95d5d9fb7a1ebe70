"""What counts as the same pixels."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from probeaudit.audit import Data, InputError, audit


def leaks(one, other):
    result = audit(Data(images=[one]), Data(images=[other]))
    return result.check("duplicates").leaked, result.check("near_duplicates").leaked


@pytest.mark.parametrize("file_format", ["PNG", "BMP", "TIFF", "WEBP", "PPM"])
def test_another_lossless_format_is_a_duplicate(picture, encoded, file_format):
    assert leaks(picture(0), encoded(picture(0), file_format, lossless=True)) == (1, 0)


def test_an_opaque_alpha_channel_is_a_duplicate(picture, encoded):
    assert leaks(picture(0), encoded(Image.fromarray(picture(0)).convert("RGBA"), "PNG")) == (1, 0)


@pytest.mark.parametrize("mode", ["L", "LA", "P", "1"])
def test_grey_and_palette_files_equal_their_rgb(picture, encoded, mode):
    image = Image.fromarray(picture(0)).convert(mode)
    assert leaks(encoded(image, "PNG"), image.convert("RGB")) == (1, 0)


def test_shapes_drawn_only_in_alpha_are_distinct(picture):
    icons = [np.dstack([np.zeros((64, 64, 3), np.uint8), picture(s)[..., 0]]) for s in (0, 1)]
    assert leaks(*icons) == (0, 0)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("channels", [0, slice(None)], ids=["grey", "colour"])
def test_16_bit_pictures_keep_their_depth(picture, channels, suffix):
    # These differ only in the low byte, and every value is over 255.
    one, other = (picture(seed)[..., channels].astype(np.uint16) + 256 for seed in (0, 1))
    files = [cv2.imencode(suffix, values)[1].tobytes() for values in (one, other)]
    assert leaks(*files) == (0, 0)
    assert leaks(files[0], one[..., ::-1] if one.ndim == 3 else one) == (1, 0)


def test_flat_16_bit_pictures_are_distinct():
    assert leaks(*(np.full((32, 32), level, np.uint16) for level in (300, 400))) == (0, 0)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF", "WEBP", "JPEG"])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_turns_a_picture_upright(picture, encoded, orientation, file_format):
    stored = Image.fromarray(picture(0)[:48])
    stored.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored))
    file = encoded(stored, file_format, exif=stored.getexif(), lossless=True)
    assert leaks(upright, file) == ((0, 1) if file_format == "JPEG" else (1, 0))


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame / 255,
        lambda frame: frame.astype(np.float32) / 255,
        lambda frame: (frame / 255).astype(np.float16),
        lambda frame: frame.astype(np.float32),
        lambda frame: frame.astype(np.int64),
        lambda frame: frame.astype(np.uint16) * 257,
        lambda frame: frame.transpose(2, 0, 1),
    ],
)
def test_a_frame_is_the_same_in_any_type_or_layout(picture, convert):
    assert leaks(picture(0), convert(picture(0))) == (1, 0)


def test_a_mask_is_the_same_in_any_type(picture):
    mask = picture(0)[..., 0] > 128
    assert leaks(mask.astype(np.uint8), mask.astype(float)) == leaks(mask, mask) == (1, 0)


@pytest.mark.parametrize("fault", [lambda f: f / 127.5 - 1, lambda f: f * np.nan])
def test_normalised_frames_are_refused(picture, fault):
    with pytest.raises(InputError, match="before normalisation"):
        leaks(picture(0), fault(picture(0)))


def test_the_same_bytes_in_another_shape_are_distinct(picture):
    assert leaks(picture(0), picture(0).reshape(32, 128, 3)) == (0, 0)


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP"])
def test_a_file_cut_short_is_refused(picture, encoded, file_format):
    file = encoded(picture(0, 256), file_format)
    with pytest.raises(InputError, match="cannot read the image row 0"):
        leaks(picture(0), file[: len(file) * 2 // 3])


def test_an_animation_is_refused(picture, encoded):
    file = encoded(picture(0), "GIF", save_all=True, append_images=[Image.fromarray(picture(1))])
    with pytest.raises(InputError, match="several frames"):
        leaks(picture(1), file)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_an_oversized_image_is_refused_from_its_header(picture, encoded, side):
    small = encoded(picture(0), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    with pytest.raises(InputError, match="too large"):
        leaks(picture(0), small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_cut_short_is_refused_even_if_it_ends_properly(picture, encoded, progressive):
    file = encoded(picture(0, 256), progressive=progressive)
    with pytest.raises(InputError, match="cut short"):
        leaks(picture(0), file[: len(file) * 3 // 5] + b"\xff\xd9")


def test_a_jpeg_with_stray_bytes_is_read(picture, encoded):
    file = encoded(picture(0))
    assert leaks(file, file[:-2] + bytes(40) + file[-2:]) == (1, 0)


@pytest.mark.parametrize(("mode", "subsampling"), [("RGB", 0), ("RGB", 2), ("L", 0), ("CMYK", 0)])
@pytest.mark.parametrize("side", [61, 1001])
def test_a_jpeg_is_a_duplicate_of_the_pixels_that_pillow_decodes(
    picture, encoded, mode, subsampling, side
):
    file = encoded(Image.fromarray(picture(0, side)).convert(mode), subsampling=subsampling)
    assert leaks(file, Image.open(io.BytesIO(file)).convert("RGB")) == (1, 0)


def test_16_bit_colour_jpeg_2000_keeps_its_depth(picture):
    values = picture(0).astype(np.uint16) * 200 + 77
    file = cv2.imencode(".jp2", values[..., ::-1], [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])
    assert leaks(values, file[1].tobytes()) == (1, 0)


def test_a_tiff_may_have_previews_but_no_second_picture(picture, encoded):
    def tiff(page_type):
        second = Image.fromarray(picture(0, 16))
        second.encoderinfo = {"tiffinfo": {254: page_type}}
        return encoded(picture(0), "TIFF", save_all=True, append_images=[second])

    assert leaks(picture(0), tiff(1)) == (1, 0)
    with pytest.raises(InputError, match="several frames"):
        leaks(picture(0), tiff(2))


@pytest.mark.parametrize("scale", [1, 255])
def test_float_frames_may_overshoot_their_range(picture, scale):
    frame = (picture(0, 96) // 128 * 255).astype(np.uint8)
    resized = cv2.resize(frame * np.float32(scale / 255), (80, 80), interpolation=cv2.INTER_CUBIC)
    assert resized.min() < 0 < scale * 1.05 < resized.max()
    assert leaks(frame, resized) == (0, 1)


def test_a_bright_standardised_frame_is_refused(picture):
    with pytest.raises(InputError, match="before normalisation"):
        leaks(picture(0), picture(0) / 100 - 0.2)
