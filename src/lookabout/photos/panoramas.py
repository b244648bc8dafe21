"""Cutting views out of equirectangular and cylindrical panoramas."""

import math
from functools import lru_cache

import numpy as np

from lookabout.photos.decoding import WORKING_SIDE_PX, PhotoLike, read_pixels
from lookabout.types import Floats, Panorama, Pixels

VIEW_FOV_DEG = 60.0
VIEW_STEP_DEG = 30.0

_PANORAMA_PX_PER_DEG = 7


def read_panorama(photo: PhotoLike, panorama: Panorama) -> Pixels:
    """A panorama's pixels, with as much detail as its views can use."""
    extent_deg = max(panorama.width_deg, panorama.height_deg)
    return read_pixels(photo, round(extent_deg * _PANORAMA_PX_PER_DEG))


def view_yaws(panorama: Panorama) -> list[float]:
    """The centres of the overlapping views that cover a panorama, from its heading."""
    if panorama.goes_round:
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
    if panorama.pitch_deg or panorama.roll_deg:
        azimuth, elevation = _as_tilted(panorama, azimuth + np.float32(yaw_deg), elevation)
        yaw_deg = 0
    middle_deg = panorama.left_deg + panorama.width_deg / 2
    from_middle = (azimuth + np.float32(yaw_deg - middle_deg + 180)) % 360 - 180
    x = from_middle * px_per_deg + (width - 1) / 2
    y = _rows(panorama, elevation, height) - 0.5
    border = cv2.BORDER_WRAP if panorama.goes_round else cv2.BORDER_REPLICATE
    view = cv2.remap(pixels, x, y.clip(0, height - 1), cv2.INTER_LINEAR, borderMode=border)
    return np.asarray(view, np.uint8)


def _as_tilted(panorama: Panorama, azimuth: Floats, elevation: Floats) -> tuple[Floats, Floats]:
    """Level directions, in degrees from the heading, as the tilted camera saw them.

    With x right, y ahead and z up, the Photo Sphere XMP specification takes a camera's direction to
    the world's by R_Z(-heading) R_X(pitch) R_Y(roll). This undoes the last two.
    """
    turn, rise = np.radians(azimuth), np.radians(elevation)
    x, y, z = np.sin(turn) * np.cos(rise), np.cos(turn) * np.cos(rise), np.sin(rise)
    y, z = _turned(y, z, -panorama.pitch_deg)
    z, x = _turned(z, x, -panorama.roll_deg)
    return np.degrees(np.arctan2(x, y)), np.degrees(np.arctan2(z, np.hypot(x, y)))


def _turned(first: Floats, second: Floats, angle_deg: float) -> tuple[Floats, Floats]:
    """Turned from the first axis towards the second."""
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    return first * cos - second * sin, first * sin + second * cos


def _rows(panorama: Panorama, elevation: Floats, height_px: int) -> Floats:
    """How far below the image's top edge each elevation lies, in pixels."""
    if not panorama.is_cylindrical:
        return (panorama.top_deg - elevation) * (height_px / panorama.height_deg)
    top, bottom = (math.tan(math.radians(panorama.top_deg - d)) for d in (0, panorama.height_deg))
    rows: Floats = (top - np.tan(np.radians(elevation.clip(-89, 89)))) * (
        height_px / (top - bottom)
    )
    return rows


def _half_width(fov_deg: float) -> float:
    return math.tan(math.radians(fov_deg / 2))


@lru_cache(maxsize=8)
def _ray_angles(fov_deg: float, side_px: int) -> tuple[Floats, Floats]:
    """Azimuth and elevation in degrees of every pixel of a view, each (side, side)."""
    steps = (2 * (np.arange(side_px, dtype=np.float32) + 0.5) / side_px - 1) * _half_width(fov_deg)
    right, down = np.meshgrid(steps, steps)
    return np.degrees(np.arctan(right)), np.degrees(np.arctan2(-down, np.hypot(right, 1)))
