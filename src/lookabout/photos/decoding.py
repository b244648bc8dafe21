"""Decoding photos upright and small, in bounded memory."""

import io
import math
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from itertools import product
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np
import pillow_heif
from PIL import Image, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import IFD, Base

from lookabout.errors import PhotoError, TooLargeError
from lookabout.photos import jpeg_endings, lenses, tags
from lookabout.photos.jpeg_endings import START_OF_SCAN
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
# The mode, bit depth and chroma of a phone's HEIF. Any other takes so many times the memory.
_USUAL_HEIF, _COSTLY_HEIF_FACTOR = ("RGB", 8, 420), 4
# Photos that need more are decoded one at a time, however many threads there are.
_LARGE_BYTES = 100_000_000
_TILE_PX = 512
_MOST_SCANS = 200
_USUAL_WHITES = (1, 255, 65535)
_START_OF_JPEG = b"\xff\xd8\xff"
# What sets each EXIF orientation upright. From 5 on, width and height change places.
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

_decoding_large = threading.Lock()

pillow_heif.register_heif_opener(depth_images=False, aux_images=False)
# Pillow's own limit is below a 200-megapixel phone photo.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class _Jpeg(JpegImagePlugin.JpegImageFile):
    def _read_dpi_from_exif(self) -> None:
        """Pillow would refuse the picture for an odd tag here, and we need no resolution."""


class _Tiff(TiffImagePlugin.TiffImageFile):
    """Pillow refuses a TIFF if one of these tags, which no picture needs, is of an odd type."""

    def _setup(self) -> None:
        self.info["xmp"] = tags.xmp_packet(self)
        for tag in (Base.XMLPacket, Base.XResolution, Base.YResolution, Base.ResolutionUnit):
            self.tag_v2.pop(tag, None)
        super()._setup()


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
        with _file_of(photo) as file, _image_in(file) as image:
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
    except (PhotoError, MemoryError):
        raise
    except Exception as error:  # A decoder raises whatever a strange file happens to cause.
        raise PhotoError(getattr(error, "strerror", None) or f"damaged image: {error}") from error


def _file_of(photo: str | os.PathLike[str] | bytes) -> BinaryIO:
    """Given a path, Pillow maps an uncompressed TIFF by its turned size, which scrambles it.

    Given a bare BytesIO, it asks for the buffer, which copies it.
    """
    return io.BufferedReader(io.BytesIO(photo)) if isinstance(photo, bytes) else open(photo, "rb")


def _image_in(file: BinaryIO) -> Image.Image:
    start = file.read(4)
    file.seek(0)
    if start.startswith(_START_OF_JPEG):
        return _Jpeg(file)
    if start in TiffImagePlugin.PREFIXES:
        return _Tiff(file)
    return Image.open(file, formats=tuple(_BYTES_PER_PIXEL))


def upright_size(image: Image.Image) -> tuple[int, int]:
    """Of an opened photo. Pillow has already turned a TIFF's."""
    is_turned = image.format != "TIFF" and _orientation(image) >= 5
    return (image.height, image.width) if is_turned else image.size


def _orientation(image: Image.Image) -> int:
    stated = tags.number(tags.exif_tags(image).get("Orientation"))
    return int(stated) if stated in _UPRIGHT else 1


def read_pixels(photo: PhotoLike, side_px: int = WORKING_SIDE_PX) -> Pixels:
    """Upright RGB, (H, W, 3), no larger than `side_px` either way."""
    return np.asarray(read_image(photo, side_px))


def read_image(photo: PhotoLike, side_px: int = WORKING_SIDE_PX) -> Image.Image:
    """As `read_pixels`. Of the photo's tags it keeps the focal length."""
    with opened(photo) as image:
        is_large = _prepare(image, side_px) > _LARGE_BYTES
        with _decoding_large if is_large else nullcontext():
            try:
                return _upright(photo, image, side_px, is_large)
            except OSError:
                if image.format != "JPEG" or isinstance(photo, Image.Image):
                    raise
                data = photo if isinstance(photo, bytes) else Path(photo).read_bytes()
                if not (whole := jpeg_endings.mended(data)):
                    raise
            with opened(whole) as mended:
                _prepare(mended, side_px)
                return _upright(whole, mended, side_px, is_large)


def _upright(photo: PhotoLike, image: Image.Image, side_px: int, is_large: bool) -> Image.Image:
    """Closes `image`. Pillow's own turning writes every tag again, and fails on an odd one."""
    with closing(image):
        small = _fitted(_decoded(photo, image, side_px, is_large), side_px)
        small.load()  # Tags may follow the pixels, and a TIFF is turned as it is loaded.
        turn = None if image.format == "TIFF" else _UPRIGHT.get(_orientation(image))
        upright = small.copy() if turn is None else small.transpose(turn)
        upright.info = {}
        if focal_mm := lenses.focal_mm_of(image):
            exif = Image.Exif()
            exif[IFD.Exif] = {Base.FocalLengthIn35mmFilm: focal_mm}
            upright.info["exif"] = exif.tobytes()
    return upright


def _fitted(image: Image.Image, side_px: int) -> Image.Image:
    """No larger than `side_px` either way. Pillow alone would leave a thin line no pixels."""
    if max(image.size) > side_px * min(image.size):
        return image.resize((side_px, 1) if image.width > image.height else (1, side_px))
    image.thumbnail((side_px, side_px), Image.Resampling.BICUBIC)
    return image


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
        if image.info.get("progressive") and data.count(START_OF_SCAN) > _MOST_SCANS:
            raise TooLargeError(f"a JPEG of more than the limit of {_MOST_SCANS} scans")
    return needed


def _prepare(image: Image.Image, side_px: int) -> int:
    """Tell the decoder how little is wanted. Returns the bytes that it will then take."""
    if not image.width or not image.height:
        raise PhotoError("the image has no pixels")
    kind = image.format or ""
    # Such a JPEG keeps two bytes for every sample until its last scan.
    samples = _samples(image) if kind == "JPEG" and _has_several_scans(image) else 0
    scale = side_px / max(image.size)
    # A JPEG can skip most of its work, and a HEIF may have a thumbnail that is large enough.
    wanted_size = math.ceil(image.width * scale), math.ceil(image.height * scale)
    is_drafted = image.draft("RGB", wanted_size)
    coding = image.mode, image.info.get("bit_depth"), image.info.get("chroma")
    is_costly = kind == "HEIF" and (is_drafted or coding != _USUAL_HEIF)
    per_pixel = _BYTES_PER_PIXEL.get(kind, 0) * (_COSTLY_HEIF_FACTOR if is_costly else 1)
    return round(2.2 * samples + per_pixel * _stored_pixels(image))


def _stored_pixels(image: Image.Image) -> int:
    """A TIFF's tile may be larger than its picture."""
    stored = getattr(image, "tag_v2", {})
    tile = int(stored.get(Base.TileWidth, 0)) * int(stored.get(Base.TileLength, 0))
    return max(image.width * image.height, tile)


def _samples(jpeg: Image.Image) -> float:
    rates = [across * down for _, across, down, _ in getattr(jpeg, "layer", ())]
    return float(jpeg.width * jpeg.height * sum(rates) / max([*rates, 1]))


def _has_several_scans(jpeg: Image.Image) -> bool:
    """It is progressive, or its first scan, whose header Pillow has just read, lacks a colour."""
    file, header_bytes = getattr(jpeg, "fp"), 8 + 2 * len(jpeg.getbands())  # noqa: B009
    file.seek(-header_bytes, os.SEEK_CUR)
    whole = START_OF_SCAN + (header_bytes - 2).to_bytes(2)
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
    if image.mode in ("I", "F"):  # Such a file does not say which value is white.
        brightest = cast(float, image.getextrema()[1])
        scale = 255 / next((white for white in _USUAL_WHITES if brightest <= white), brightest)
        image = image.point(lambda value: value * scale).convert("L")
    return _reduced_rgb(image.size, image.crop, side_px)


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
