"""Decoding photos upright and small, and cutting views out of panoramas."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pi_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from lookabout.errors import PhotoError, TooLargeError
from lookabout.types import Floats, Panorama, Pixels

PhotoLike = str | os.PathLike[str] | bytes | Image.Image

MAX_PIXELS = 300_000_000
MAX_FILE_BYTES = 2_000_000_000
# No engine looks at more than this many pixels along a photo's longer side.
WORKING_SIDE_PX = 512
MINIATURE_SIDE_PX = 64
VIEW_FOV_DEG = 60.0
VIEW_STEP_DEG = 30.0

_FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "BMP", "GIF")
_PANORAMA_PX_PER_DEG = 7
_WIDEST_ASPECT = 4.0

pi_heif.register_heif_opener()
# Pillow's own limit is below a 200-megapixel phone photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


@contextmanager
def opened(photo: PhotoLike) -> Iterator[Image.Image]:
    """The photo, not yet decoded. A failure to read it, here or in the block, is a PhotoError."""
    if not isinstance(photo, str | os.PathLike | bytes | Image.Image):
        raise PhotoError(f"a photo is a path, bytes or a PIL image, not {type(photo).__name__}")
    too_large = f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels"
    try:
        if isinstance(photo, Image.Image):
            yield photo.copy()
            return
        if (len(photo) if isinstance(photo, bytes) else os.path.getsize(photo)) > MAX_FILE_BYTES:
            raise TooLargeError(f"larger than the limit of {MAX_FILE_BYTES // 10**6:,} MB")
        file = io.BytesIO(photo) if isinstance(photo, bytes) else photo
        with Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise TooLargeError(too_large)
            yield image
    except Image.DecompressionBombError as error:
        raise TooLargeError(too_large) from error
    except UnidentifiedImageError as error:
        raise PhotoError("not an image in a supported format") from error
    except FileNotFoundError as error:
        raise PhotoError("file not found") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise PhotoError(getattr(error, "strerror", None) or f"damaged image: {error}") from error


def read_pixels(photo: PhotoLike, side_px: int = WORKING_SIDE_PX) -> Pixels:
    """Upright RGB, (H, W, 3), no larger than `side_px` either way."""
    with opened(photo) as image:
        if not image.width or not image.height:
            raise PhotoError("the image has no pixels")
        scale = side_px / max(image.size)
        # JPEG can skip most of the work when it knows that less is wanted.
        image.draft("RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale)))
        small = _to_rgb(image)
        small.thumbnail((side_px, side_px), Image.Resampling.BICUBIC)
        return np.asarray(ImageOps.exif_transpose(small))


def read_panorama(photo: PhotoLike, panorama: Panorama) -> Pixels:
    """A panorama's pixels, with as much detail as its views can use."""
    extent_deg = max(panorama.width_deg, panorama.height_deg)
    return read_pixels(photo, round(extent_deg * _PANORAMA_PX_PER_DEG))


@dataclass(frozen=True)
class Sizing:
    """About `area_px` pixels, with sides that are multiples of `step_px`.

    A picture keeps its shape, unless a network demands a width of `aspect` times the height.
    """

    area_px: int
    step_px: int
    aspect: float | None = None

    def apply(self, pixels: Pixels) -> Pixels:
        own = min(max(pixels.shape[1] / pixels.shape[0], 1 / _WIDEST_ASPECT), _WIDEST_ASPECT)
        aspect, step = self.aspect or own, self.step_px
        width, height = (
            round((self.area_px * a) ** 0.5 / step) * step for a in (aspect, 1 / aspect)
        )
        return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BICUBIC))


def miniature(pixels: Pixels) -> Pixels:
    """Grey and square, (64, 64)."""
    grey = Image.fromarray(pixels).convert("L")
    return np.asarray(grey.resize((MINIATURE_SIDE_PX,) * 2, Image.Resampling.BOX))


def thumbnail(pixels: Pixels, side_px: int) -> bytes:
    """A small JPEG with no metadata, and no more pixels than a square of `side_px`."""
    image = Image.fromarray(pixels)
    longer_px = round(side_px * (max(image.size) / min(image.size)) ** 0.5)
    image.thumbnail((longer_px, longer_px), Image.Resampling.BILINEAR)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=42, optimize=True)
    return file.getvalue()


def view_yaws(panorama: Panorama) -> list[float]:
    """The centres of the overlapping views that cover a panorama, from its heading."""
    if panorama.width_deg > 359:
        return np.arange(0, 360, VIEW_STEP_DEG).tolist()  # type: ignore[no-any-return]
    spare_deg = max(panorama.width_deg - VIEW_FOV_DEG, 0)
    offsets = np.linspace(-spare_deg, spare_deg, math.ceil(spare_deg / VIEW_STEP_DEG) + 1) / 2
    return [float(panorama.left_deg + panorama.width_deg / 2 + offset) for offset in offsets]


def cut_view(
    pixels: Pixels, panorama: Panorama, yaw_deg: float, fov_deg: float = VIEW_FOV_DEG
) -> Pixels:
    """What a level, square pinhole camera sees when turned `yaw_deg` from the heading."""
    import cv2  # Plain photos never need it, and it slows a cold start.

    height, width = pixels.shape[:2]
    px_per_deg = width / panorama.width_deg
    side_px = min(round(2 * math.degrees(_half_width(fov_deg)) * px_per_deg), WORKING_SIDE_PX)
    azimuth, elevation = _ray_angles(fov_deg, max(side_px, 1))
    middle_deg = panorama.left_deg + panorama.width_deg / 2
    from_middle = (azimuth + np.float32(yaw_deg - middle_deg + 180)) % 360 - 180
    x = from_middle * px_per_deg + (width - 1) / 2
    y = (panorama.top_deg - elevation) * (height / panorama.height_deg) - 0.5
    border = cv2.BORDER_WRAP if panorama.width_deg > 359 else cv2.BORDER_REPLICATE
    view = cv2.remap(pixels, x, y.clip(0, height - 1), cv2.INTER_LINEAR, borderMode=border)
    return np.asarray(view, np.uint8)


def _half_width(fov_deg: float) -> float:
    return math.tan(math.radians(fov_deg / 2))


@lru_cache(maxsize=8)
def _ray_angles(fov_deg: float, side_px: int) -> tuple[Floats, Floats]:
    """Azimuth and elevation in degrees of every pixel of a view, each (side, side)."""
    steps = (2 * (np.arange(side_px, dtype=np.float32) + 0.5) / side_px - 1) * _half_width(fov_deg)
    right, down = np.meshgrid(steps, steps)
    return np.degrees(np.arctan(right)), np.degrees(np.arctan2(-down, np.hypot(right, 1)))


def _to_rgb(image: Image.Image) -> Image.Image:
    """RGB that keeps the orientation tag. Transparency becomes white, as on a page."""
    if image.mode == "RGB":
        return image
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        rgb = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
    elif image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        rgb = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    else:
        rgb = image.convert("RGB")
    rgb.info = image.info
    return rgb
