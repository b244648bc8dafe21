"""Decoding photos upright and small, in bounded memory."""

import io
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import product

import numpy as np
import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base

from lookabout.errors import PhotoError, TooLargeError
from lookabout.types import Pixels

PhotoLike = str | os.PathLike[str] | bytes | Image.Image

MAX_PIXELS = 300_000_000
MAX_SIDE_PX = 200_000
MAX_FILE_BYTES = 2_000_000_000
# Along a photo's longer side: what an engine looks at, and what a closer look is cut from.
WORKING_SIDE_PX, DETAIL_SIDE_PX = 512, 1600

# What each format's decoder holds for a pixel at most, with the picture that it fills.
_BYTES_PER_PIXEL = {
    "JPEG": 4,
    "PNG": 5,
    "WEBP": 17,
    "TIFF": 12,
    "AVIF": 20,
    "HEIF": 5,
    "BMP": 5,
    "GIF": 5,
}
_COSTLY_HEIF_FACTOR = 4
# Photos that need more are decoded one at a time, however many threads there are.
_LARGE_BYTES = 100_000_000
_TILE_PX = 512
_MOST_SCANS = 200
_START_OF_SCAN = b"\xff\xda"

_decoding_large = threading.Lock()

pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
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
        # Pillow would ask a bare BytesIO for its buffer, which copies it.
        file = io.BufferedReader(io.BytesIO(photo)) if isinstance(photo, bytes) else photo
        with Image.open(file, formats=tuple(_BYTES_PER_PIXEL)) as image:
            if _stored_pixels(image) > MAX_PIXELS:
                raise TooLargeError(too_large)
            if max(image.size) > MAX_SIDE_PX:
                raise TooLargeError(f"longer than the limit of {MAX_SIDE_PX:,} pixels a side")
            yield image
    except Image.DecompressionBombError as error:
        raise TooLargeError(too_large) from error
    except UnidentifiedImageError as error:
        raise PhotoError("not an image in a supported format") from error
    except FileNotFoundError as error:
        raise PhotoError("file not found") from error
    except (OSError, ValueError, TypeError, SyntaxError, EOFError, RuntimeError) as error:
        raise PhotoError(getattr(error, "strerror", None) or f"damaged image: {error}") from error


def read_pixels(photo: PhotoLike, side_px: int = WORKING_SIDE_PX) -> Pixels:
    """Upright RGB, (H, W, 3), no larger than `side_px` either way."""
    return np.asarray(read_image(photo, side_px))


def read_image(photo: PhotoLike, side_px: int = WORKING_SIDE_PX) -> Image.Image:
    """As `read_pixels`, with the photo's tags."""
    with opened(photo) as image:
        is_large = _prepare(image, side_px) > _LARGE_BYTES
        with _decoding_large if is_large else nullcontext():
            small = _decoded(photo, image, side_px, is_large)
            small.thumbnail((side_px, side_px), Image.Resampling.BICUBIC)
            upright = ImageOps.exif_transpose(small)
            image.close()
    return upright


def decoding_bytes(data: bytes, most_bytes: int, side_px: int = WORKING_SIDE_PX) -> int:
    """The memory that `read_pixels` would take, told from the header. Too much is refused."""
    with opened(data) as image:
        megapixels = _stored_pixels(image) / 1e6
        if (needed := _prepare(image, side_px)) > most_bytes:
            limit = math.floor(megapixels * most_bytes / needed)
            raise TooLargeError(
                f"larger than the limit of {limit} megapixels for this kind of {image.format}; "
                "send a smaller picture"
            )
        # Each scan is a pass over the whole picture, and may take only a few bytes.
        if image.info.get("progressive") and data.count(_START_OF_SCAN) > _MOST_SCANS:
            raise TooLargeError(f"a JPEG of more than the limit of {_MOST_SCANS} scans")
    return needed


def _prepare(image: Image.Image, side_px: int) -> int:
    """Tell the decoder how little is wanted. Returns the bytes that it will then take."""
    if not image.width or not image.height:
        raise PhotoError("the image has no pixels")
    kind = "JPEG" if image.format == "MPO" else image.format or ""
    # Such a JPEG keeps two bytes for every sample until its last scan.
    samples = _samples(image) if kind == "JPEG" and _has_several_scans(image) else 0
    scale = side_px / max(image.size)
    # A JPEG can skip most of its work, and a HEIF may have a thumbnail that is large enough.
    is_drafted = image.draft(
        "RGB", (math.ceil(image.width * scale), math.ceil(image.height * scale))
    )
    is_usual = (image.mode, image.info.get("bit_depth"), image.info.get("chroma")) == (
        "RGB",
        8,
        420,
    )
    is_costly = kind == "HEIF" and (is_drafted or not is_usual)
    per_pixel = _BYTES_PER_PIXEL.get(kind, 0) * (_COSTLY_HEIF_FACTOR if is_costly else 1)
    return round(2.2 * samples + per_pixel * _stored_pixels(image))


def _stored_pixels(image: Image.Image) -> int:
    """A TIFF's tile may be larger than its picture."""
    tags = getattr(image, "tag_v2", {})
    tile = int(tags.get(Base.TileWidth, 0)) * int(tags.get(Base.TileLength, 0))
    return max(image.width * image.height, tile)


def _samples(jpeg: Image.Image) -> float:
    rates = [across * down for _, across, down, _ in getattr(jpeg, "layer", ())]
    return float(jpeg.width * jpeg.height * sum(rates) / max([*rates, 1]))


def _has_several_scans(jpeg: Image.Image) -> bool:
    """It is progressive, or its first scan, whose header Pillow has just read, lacks a colour."""
    file, header_bytes = getattr(jpeg, "fp"), 8 + 2 * len(jpeg.getbands())  # noqa: B009
    file.seek(-header_bytes, os.SEEK_CUR)
    whole = _START_OF_SCAN + (header_bytes - 2).to_bytes(2)
    return not file.read(header_bytes).startswith(whole) or bool(jpeg.info.get("progressive"))


def _decoded(photo: PhotoLike, image: Image.Image, side_px: int, is_large: bool) -> Image.Image:
    """In RGB, and perhaps reduced already."""
    heif = pillow_heif.open_heif(photo) if is_large and image.format == "HEIF" else None
    if heif and heif.size == image.size:  # Pillow's copy would nearly double the memory.
        upright = np.asarray(heif)
        return _reduced_rgb(
            (upright.shape[1], upright.shape[0]),
            lambda box: Image.fromarray(upright[box[1] : box[3], box[0] : box[2]]),
            side_px,
        )
    if image.mode == "RGB":
        return image
    image.load()  # A TIFF is turned upright here, which changes its size.
    small = _reduced_rgb(image.size, image.crop, side_px)
    small.info = image.info  # It has the orientation.
    return small


def _reduced_rgb(
    size: tuple[int, int], crop: Callable[[tuple[int, int, int, int]], Image.Image], side_px: int
) -> Image.Image:
    """Converted a tile at a time, since all of it in RGB would take up to 14 times the memory."""
    (width, height), factor = size, max(max(size) // (2 * side_px), 1)
    step = factor * math.ceil(_TILE_PX / factor)
    small = Image.new("RGB", (math.ceil(width / factor), math.ceil(height / factor)))
    for left, top in product(range(0, width, step), range(0, height, step)):
        tile = crop((left, top, min(left + step, width), min(top + step, height)))
        small.paste(_to_rgb(tile).reduce(factor), (left // factor, top // factor))
    return small


def _to_rgb(image: Image.Image) -> Image.Image:
    """Transparency becomes white, as on a page."""
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it.
        return Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)).convert("RGB")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image.convert("RGB")
