"""What a photo says about itself: EXIF position and heading, and GPano panorama tags."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from PIL.ExifTags import GPS, IFD, Base

from lookabout.errors import PhotoError
from lookabout.photos import decoding
from lookabout.photos.sources.research import with_facts_from_name
from lookabout.types import Panorama, Photo

# Matches a tag written as an attribute or as an element.
_GPANO_TAG = re.compile(rb"""GPano:(\w+)\s*(?:=\s*["']|>)\s*([^"'<>\s]+)""")
_SMALLEST_UNTAGGED_PANORAMA_PX = 1000


def with_metadata(listed: Photo) -> Photo:
    """`listed`, with gaps filled from its file. What the source already gave is kept."""
    if listed.skipped:
        return listed
    try:
        with decoding.opened(listed.path) as image:
            size = image.size
            gps = dict(image.getexif().get_ifd(IFD.GPSInfo))
            found = _GPANO_TAG.findall(image.info.get("xmp") or b"")
        tags = {name.decode(): value.decode("latin-1") for name, value in found}
        panorama = _panorama(listed, size, tags)
    except PhotoError as error:
        return replace(listed, skipped=str(error))

    if listed.position is None:
        listed = with_facts_from_name(listed)
    lat, lon = _position(gps) if listed.position is None else (listed.lat, listed.lon)
    pose_heading = tags.get("PoseHeadingDegrees") if panorama else None
    headings = (listed.heading, pose_heading, gps.get(GPS.GPSImgDirection), gps.get(GPS.GPSTrack))
    heading = next((deg % 360 for deg in map(_number, headings) if 0 <= deg <= 360), None)
    return replace(listed, lat=lat, lon=lon, heading=heading, panorama=panorama)


def taken_at(path: str) -> datetime | None:
    """The camera's clock. It has a time zone only if the photo names one."""
    with decoding.opened(path) as image:
        tags = image.getexif().get_ifd(IFD.Exif)
    fraction = str(tags.get(Base.SubsecTimeOriginal, "")).strip(" \0")[:6] or "0"
    zone = str(tags.get(Base.OffsetTimeOriginal, "")).strip(" :\0")
    text = f"{str(tags.get(Base.DateTimeOriginal))[:19]}.{fraction}{zone}"
    try:
        return datetime.strptime(text, "%Y:%m:%d %H:%M:%S.%f" + "%z" * bool(zone))
    except ValueError:
        return None


def _number(value: Any) -> float:
    """NaN for a missing tag, 0/0 or text."""
    try:
        return float(value)
    except (TypeError, ValueError, ZeroDivisionError):
        return math.nan


def _position(gps: Mapping[int, Any]) -> tuple[float, float] | tuple[None, None]:
    lat = _degrees(gps.get(GPS.GPSLatitude), gps.get(GPS.GPSLatitudeRef))
    lon = _degrees(gps.get(GPS.GPSLongitude), gps.get(GPS.GPSLongitudeRef))
    if abs(lat) <= 90 and abs(lon) <= 180 and (lat, lon) != (0, 0):
        return lat, lon
    return None, None


def _degrees(value: Any, hemisphere: Any) -> float:
    parts = value if isinstance(value, tuple) else (value,)
    degrees = sum(_number(part) / 60**place for place, part in enumerate(parts))
    return float(-degrees if str(hemisphere).upper().startswith(("S", "W")) else degrees)


def _panorama(listed: Photo, size: tuple[int, int], tags: Mapping[str, str]) -> Panorama | None:
    width, height = size
    # The tags are read as ratios, which stay right when the image has been resized.
    full_width, full_height, crop_width, crop_height, left, top = (
        _number(tags.get(f"{name}Pixels"))
        for name in (
            *("FullPanoWidth", "FullPanoHeight", "CroppedAreaImageWidth"),
            *("CroppedAreaImageHeight", "CroppedAreaLeft", "CroppedAreaTop"),
        )
    )
    equirectangular = tags.get("ProjectionType", "").lower() == "equirectangular"
    fits = 0 < crop_width <= full_width and 0 < crop_height <= full_height
    if equirectangular and fits and math.isfinite(left + top):
        # Another shape than the tags give means that an editor has cropped the image since.
        if not math.isclose(crop_width / crop_height, width / height, rel_tol=0.05):
            return listed.panorama
        across, down = 360 / full_width, 180 / full_height
        return Panorama(
            left * across - 180, crop_width * across, 90 - top * down, crop_height * down
        )
    if listed.panorama or equirectangular or _is_seamless_sphere(listed.path, size):
        height_deg = min(360 * height / width, 180)
        return Panorama(top_deg=height_deg / 2, height_deg=height_deg)
    return None


def _is_seamless_sphere(path: str, size: tuple[int, int]) -> bool:
    """Phones take plain 2:1 photos too, but only a panorama's right edge continues at its left."""
    width, height = size
    if width < _SMALLEST_UNTAGGED_PANORAMA_PX or abs(width - 2 * height) > 1:
        return False
    pixels = decoding.read_pixels(path).astype(np.float32)
    edges = pixels[:, [0, -1]]
    seam = np.abs(edges[:, 0] - edges[:, 1]).mean()
    neighbours = np.abs(np.diff(pixels, axis=1)).mean()
    plain_backdrop = edges.std(axis=0).max() < 2
    return bool(seam <= 2 * neighbours + 1 and not plain_backdrop)
