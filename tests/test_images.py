import io

import numpy as np
import pytest
from PIL import Image

from lookabout.errors import PhotoError
from lookabout.photos import decoding, panoramas
from lookabout.types import Panorama


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_orientation_is_applied(kind, mode):
    upright = np.zeros((400, 800, 3), np.uint8)
    upright[:200, :400] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    data = saved(Image.fromarray(np.rot90(upright)).convert(mode), kind, exif=exif)
    for photo in (data, Image.open(io.BytesIO(data))):
        pixels = decoding.read_pixels(photo)
        assert pixels.shape == (256, 512, 3)
        assert pixels[:120, :250].min() > 200 > 50 > pixels[136:].max()


def test_sixteen_bit_grey_is_scaled_and_transparency_is_white():
    deep = saved(Image.fromarray(np.full((8, 8), 0x8000, np.uint16)), "PNG")
    assert (decoding.read_pixels(deep) == 128).all()
    assert (decoding.read_pixels(saved(Image.new("RGBA", (8, 8)), "PNG")) == 255).all()


@pytest.mark.parametrize(
    ("dtype", "white"), [("f4", 1), ("f4", 255), ("i4", 255), ("i4", 65535), ("i4", 2**31 - 1)]
)
def test_grey_of_32_bits_is_scaled(dtype, white):
    shades = np.array([[0, white / 2, white]]).astype(dtype)
    pixels = decoding.read_pixels(saved(Image.fromarray(shades), "TIFF"))
    assert pixels[0, :, 0].tolist() == pytest.approx([0, 127, 255], abs=1)


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_thin_line_keeps_a_pixel(kind):
    for size, shape in (((3000, 2), (1, 512, 3)), ((2, 3000), (512, 1, 3))):
        assert decoding.read_pixels(saved(Image.new("RGB", size), kind)).shape == shape


def test_a_callers_image_is_left_alone():
    image = Image.new("RGB", (2000, 1000))
    assert decoding.read_pixels(image).shape == (256, 512, 3)
    assert image.size == (2000, 1000)


@pytest.mark.parametrize(
    ("photo", "cause"),
    [
        (b"", "not an image"),
        (saved(Image.effect_noise((200, 200), 50), "JPEG")[:3000], "truncated"),
        ("no such file.jpg", "not found"),
        (42, "not int"),
    ],
    ids=["empty", "truncated", "missing", "number"],
)
def test_an_unreadable_photo_names_the_cause(photo, cause):
    with pytest.raises(PhotoError, match=cause):
        decoding.read_pixels(photo)


def test_too_many_pixels_are_refused_before_decoding():
    data = bytearray(saved(Image.new("RGB", (8, 8)), "JPEG"))
    size_at = data.index(b"\xff\xc0") + 5
    data[size_at : size_at + 4] = (60_000).to_bytes(2) * 2
    with pytest.raises(PhotoError, match="megapixels"):
        decoding.read_pixels(bytes(data))


@pytest.mark.parametrize(
    ("panorama", "yaw_deg"),
    [(Panorama(), 0), (Panorama(), 100), (Panorama(), 180), (Panorama(-20, 160, 50, 80), 90)],
)
def test_a_view_shows_what_lies_at_its_yaw(panorama, yaw_deg):
    pixels = np.zeros((int(4 * panorama.height_deg), int(4 * panorama.width_deg), 3), np.uint8)
    x, y = int(4 * ((yaw_deg + 10 - panorama.left_deg) % 360)), int(4 * panorama.top_deg)
    pixels[y - 2 : y + 2, x - 2 : x + 2] = 255
    view = panoramas.cut_view(pixels, panorama, yaw_deg)[..., 0]
    rows, columns = np.nonzero(view > 100)
    right = np.tan(np.radians(10)) / np.tan(np.radians(30))
    assert (columns.mean() + 0.5) / len(view) == pytest.approx((1 + right) / 2, abs=0.005)
    assert (rows.mean() + 0.5) / len(view) == pytest.approx(0.5, abs=0.005)


def test_views_of_a_partial_panorama_stay_inside_it():
    assert panoramas.view_yaws(Panorama(-60, 120, 30, 60)) == [-30, 0, 30]
    assert len(panoramas.view_yaws(Panorama())) == 12
