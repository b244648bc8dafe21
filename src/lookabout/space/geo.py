"""Distances and bearings on a spherical Earth."""

import numpy as np
from numpy.typing import ArrayLike

from lookabout.space.poses import EARTH_RADIUS_M, Poses, to_cartesian_m
from lookabout.types import Fix, Floats, Ints, Mask

# An answer this close to the truth is correct.
SAME_PLACE_M = 25.0
# The 95% radius of a round Gaussian, in standard deviations of one axis.
SIGMAS_IN_ACCURACY = 2.4477

_OVERLAP_M = 40.0
_MOST_PAIRS_EACH = 24


def distance_m(first: ArrayLike, second: ArrayLike) -> Floats:
    """Great-circle distances between (..., 2) positions, which broadcast. NaN where unknown."""
    chord = np.linalg.norm(to_cartesian_m(first) - to_cartesian_m(second), axis=-1)
    return np.asarray(2 * EARTH_RADIUS_M * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS_M), 1)))


def distance_table_m(first: Poses, second: Poses) -> Floats:
    """(len(first), len(second)) straight-line distances, which are quicker than great circles."""
    squares = -2 * first.points_m @ second.points_m.T + 2 * EARTH_RADIUS_M**2
    return np.sqrt(np.abs(squares).astype(np.float32))  # Good to about 0.1 m.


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


def nearness(fix: Fix, points_m: Floats) -> Floats:
    """A Gaussian of Cartesian points (N, 3) that is 1 at the fix. NaN for unknown positions."""
    half_squares = EARTH_RADIUS_M**2 - points_m @ to_cartesian_m((fix.lat, fix.lon))
    # Exponentials that underflow are slow.
    return np.asarray(np.exp(-np.minimum(half_squares / spread_m(fix) ** 2, 80)))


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
    points = np.nan_to_num(poses.points_m) * ~labelled[:, None]
    label_axis_m = np.unique(poses.label, return_inverse=True)[1] * 10 * radius_m
    arm_m = radius_m / (2 * np.sin(np.radians(within_deg / 2))) if within_deg else 0
    facing = np.nan_to_num(arm_m * np.exp(1j * np.radians(poses.heading)))
    points = np.column_stack([points, facing.real, facing.imag, label_axis_m])
    _, found = KDTree(points).query(points, most + 1, distance_upper_bound=1.5 * radius_m)
    own = np.arange(len(poses))[:, None]
    found = np.where(found < len(poses), found, own)
    near = distance_m(poses.lat_lon[own], poses.lat_lon[found]) <= radius_m
    return np.where(near | labelled[own], found, own)


def overlapping_pairs(poses: Poses, within_deg: float = 40) -> Ints:
    """(P, 2) rows of different views that should show the same thing."""
    found = neighbours(poses, _OVERLAP_M, _MOST_PAIRS_EACH, within_deg)
    first, second = np.repeat(np.arange(len(poses)), found.shape[1]), found.ravel()
    same_photo = poses.photo[first] == poses.photo[second]
    turn_deg = np.where(same_photo, *(of[first] - of[second] for of in (poses.yaw, poses.heading)))
    unaligned_views = np.isnan(turn_deg) & ~np.isnan(poses.yaw[first] + poses.yaw[second])
    keep = (first != second) & ~(np.abs(signed_deg(turn_deg)) > within_deg) & ~unaligned_views
    return np.column_stack([first[keep], second[keep]])
