"""When two views are the same answer. Belief, rejection, saliency, survey and eval all ask here."""

from collections.abc import Callable
from typing import cast

import numpy as np

from lookabout.space import geo
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Floats, Ints, Mask, Spots

_MOST_PAIRS_EACH = 24


def sameness(first: Poses, second: Poses, by_distance: Callable[[Floats], Floats | Mask]) -> Floats:
    """(len(first), len(second)), from 0 to 1.

    Where both name an item, that decides, so two paintings in one room stay apart. Otherwise it
    is 1 for views of one photo, and what `by_distance` makes of the metres between the others.
    """
    named = (first.item[:, None] >= 0) & (second.item >= 0)
    near = np.nan_to_num(by_distance(distance_table_m(first, second)))
    same = np.where(named, first.item[:, None] == second.item, near)
    return cast(Floats, np.maximum(same, first.photo[:, None] == second.photo))


def same_answer(first: Poses, second: Poses, within_m: float) -> Mask:
    return sameness(first, second, lambda apart_m: apart_m <= within_m) > 0


def agreement(places: Poses, answers: Poses, radius: Radius) -> Floats:
    """(places, answers): the chance that an answer is correct for a visitor near a place."""
    return sameness(
        places, answers, lambda m: (1 + np.tanh((radius.m - m) / radius.doubt_m / 2)) / 2
    )


def distance_table_m(first: Poses, second: Poses) -> Floats:
    """(len(first), len(second)) straight lines. NaN for an unknown position or another floor."""
    ours, theirs = first.points_m, second.points_m
    # Squares of whole-Earth coordinates would lose the centimetres.
    origin = ours[first.placed][:1].sum(axis=0)
    ours, theirs = ours - origin, theirs - origin
    squares = np.vecdot(ours, ours)[:, None] + np.vecdot(theirs, theirs) - 2 * ours @ theirs.T
    apart_m = np.sqrt(np.abs(squares).astype(np.float32))
    return np.where(first.floor[:, None] == second.floor, apart_m, np.nan)


def offsets_m(poses: Poses, rows: Ints) -> Floats:
    """(N, K, 2): how far east and north of each view the K views in its `rows` stand."""
    return _offsets_to_m(poses, poses.position[rows])


def _offsets_to_m(origins: Poses, positions: Floats) -> Floats:
    own = origins.position[:, None]
    return np.where(origins.on_plan[:, None, None], positions - own, geo.offsets_m(own, positions))


def ground_m(poses: Poses, origins: Poses) -> Floats:
    """(origins, poses, 2): east and north to each view from each origin. NaN on another floor."""
    is_level = origins.floor[:, None] == poses.floor
    return np.where(is_level[..., None], _offsets_to_m(origins, poses.position), np.nan)


def plane_m(poses: Poses, origins: Poses) -> Spots:
    return as_spots(ground_m(poses, origins))


def as_spots(east_north: Floats) -> Spots:
    return np.asarray(east_north @ np.array([1j, 1]))


def neighbours(
    poses: Poses,
    within_m: float,
    most: int,
    within_deg: float | None = None,
    rows: Ints | slice = slice(None),
) -> Ints:
    """For each of `rows`, most + 1 that share its item or stand `within_m` of it, nearest first.

    With `within_deg`, those that look the same way come first. Spare slots hold the row itself.
    The cap keeps a crowd of photos at one spot from costing quadratic time.
    """
    from scipy.spatial import KDTree

    # One space for all rules: items, and then floors, lie far apart on an axis of their own.
    named, own = poses.item >= 0, np.arange(len(poses))[rows, None]
    points = np.nan_to_num(poses.points_m) * ~named[:, None]
    group = np.where(named, poses.item, -2 - poses.floor.astype(np.int64))
    group_axis_m = np.unique(group, return_inverse=True)[1] * 10 * within_m
    arm_m = within_m / (2 * np.sin(np.radians(within_deg / 2))) if within_deg else 0
    facing = np.nan_to_num(arm_m * np.exp(1j * np.radians(poses.heading)))
    points = np.column_stack([points, facing.real, facing.imag, group_axis_m])
    _, found = KDTree(points).query(points[rows], most + 1, distance_upper_bound=1.5 * within_m)
    found = np.where(found < len(poses), found, own)
    squares = sum((axis[found] - axis[own]) ** 2 for axis in poses.points_m.T)
    return np.where((squares <= within_m**2) | named[own], found, own)


def overlapping_pairs(poses: Poses, radius: Radius, within_deg: float = 40) -> Ints:
    """(P, 2) rows of different views that should show the same thing."""
    found = neighbours(poses, radius.overlap_m, _MOST_PAIRS_EACH, within_deg)
    first, second = np.repeat(np.arange(len(poses)), found.shape[1]), found.ravel()
    same_photo = poses.photo[first] == poses.photo[second]
    turn_deg = np.where(same_photo, *(of[first] - of[second] for of in (poses.yaw, poses.heading)))
    unaligned_views = np.isnan(turn_deg) & ~np.isnan(poses.yaw[first] + poses.yaw[second])
    keep = (first != second) & ~(np.abs(geo.signed_deg(turn_deg)) > within_deg) & ~unaligned_views
    return np.column_stack([first[keep], second[keep]])
