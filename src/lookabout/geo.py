"""Distances and bearings on a spherical Earth."""

import numpy as np
from numpy.typing import ArrayLike

from lookabout.types import Fix, Floats, Ints, Mask, Poses

EARTH_RADIUS_M = 6_371_008.8
# An answer this close to the truth is correct.
SAME_PLACE_M = 25.0
# The 95% radius of a round Gaussian, in standard deviations of one axis.
SIGMAS_IN_ACCURACY = 2.4477

_MOST_PAIRS_EACH = 24


def to_cartesian_m(lat_lon: ArrayLike) -> Floats:
    """(..., 2) degrees as (..., 3) metres from the Earth's centre: no seam, no special pole."""
    lat, lon = np.moveaxis(np.radians(lat_lon), -1, 0)
    unit = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=-1)
    return np.asarray(EARTH_RADIUS_M * unit)


def distance_m(first: ArrayLike, second: ArrayLike) -> Floats:
    """Great-circle distances between (..., 2) positions, which broadcast. NaN where unknown."""
    chord = np.linalg.norm(to_cartesian_m(first) - to_cartesian_m(second), axis=-1)
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS_M), 1)))


def distance_table_m(first: Poses, second: Poses) -> Floats:
    """(len(first), len(second)) straight-line distances, which are quicker than great circles."""
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(to_cartesian_m(first.lat_lon), to_cartesian_m(second.lat_lon)))


def moved(
    lat: float | Floats, lon: float | Floats, east_m: ArrayLike, north_m: ArrayLike
) -> Floats:
    """The positions, (..., 2), a short way from (lat, lon)."""
    north_deg = np.degrees(np.divide(north_m, EARTH_RADIUS_M))
    east_deg = np.degrees(np.divide(east_m, EARTH_RADIUS_M * np.cos(np.radians(lat))))
    return np.stack([lat + north_deg, signed_deg(lon + east_deg)], axis=-1)


def signed_deg(angle_deg: ArrayLike) -> Floats:
    """The same direction, from -180 up to 180."""
    return np.asarray((np.asarray(angle_deg) + 180.0) % 360.0 - 180.0)


def spread_m(fix: Fix) -> float:
    """The standard deviation, on each axis, from a fix to a reference of the same place."""
    return float(np.hypot(fix.accuracy_m / SIGMAS_IN_ACCURACY, SAME_PLACE_M / 2))


def nearness(fix: Fix, lat_lon: Floats) -> Floats:
    """A Gaussian that is 1 at the fix. NaN for unknown positions."""
    return np.asarray(np.exp(-0.5 * (distance_m((fix.lat, fix.lon), lat_lon) / spread_m(fix)) ** 2))


def same_place(first: Poses, second: Poses, radius_m: float = SAME_PLACE_M) -> Mask:
    """(len(first), len(second)): one photo, one label, or within `radius_m`.

    Labels that differ overrule distance, so two paintings in one room stay apart.
    """
    labelled = (first.label[:, None] >= 0) & (second.label >= 0)
    near = distance_table_m(first, second) <= radius_m
    alike = np.where(labelled, first.label[:, None] == second.label, near)
    return np.asarray(alike | (first.photo[:, None] == second.photo))


def neighbours(poses: Poses, radius_m: float, most: int, within_deg: float | None = None) -> Ints:
    """(N, most + 1) rows that share each row's label or stand within `radius_m`, nearest first.

    With `within_deg`, those that look the same way come first. Spare slots hold the row itself.
    The cap keeps a crowd of photos at one spot from costing quadratic time.
    """
    from scipy.spatial import KDTree

    # One space for all rules: labels lie far apart on an axis of their own.
    labelled = poses.label >= 0
    points = np.nan_to_num(to_cartesian_m(poses.lat_lon)) * ~labelled[:, None]
    arm_m = radius_m / (2 * np.sin(np.radians(within_deg / 2))) if within_deg else 0
    facing = np.nan_to_num(arm_m * np.exp(1j * np.radians(poses.heading)))
    points = np.column_stack([points, facing.real, facing.imag, poses.label * 10 * radius_m])
    _, found = KDTree(points).query(points, most + 1, distance_upper_bound=1.5 * radius_m)
    own = np.arange(len(poses))[:, None]
    found = np.where(found < len(poses), found, own)
    near = distance_m(poses.lat_lon[own], poses.lat_lon[found]) <= radius_m
    return np.where(near | labelled[own], found, own)


def overlapping_pairs(poses: Poses, within_deg: float) -> Ints:
    """(P, 2) rows of views, from different photos, that should show the same thing."""
    found = neighbours(poses, SAME_PLACE_M, _MOST_PAIRS_EACH, within_deg)
    first, second = np.repeat(np.arange(len(poses)), found.shape[1]), found.ravel()
    turn_deg = np.abs(signed_deg(poses.heading[first] - poses.heading[second]))
    unaligned_views = np.isnan(turn_deg) & ~np.isnan(poses.yaw[first] + poses.yaw[second])
    keep = (poses.photo[first] != poses.photo[second]) & ~(turn_deg > within_deg) & ~unaligned_views
    return np.column_stack([first[keep], second[keep]])
