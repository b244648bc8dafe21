"""Whether an index lies on the Earth or on a plan, and the radius that suits its photos."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lookabout.space import geo
from lookabout.space.poses import Poses
from lookabout.space.radius import ROOM_RADIUS_M, SMALLEST_RADIUS_M, STREET_RADIUS_M, Radius
from lookabout.types import Floats

Frame = Literal["earth", "plan"]

# Positions on the Earth are a building's if they cover an area no wider than this, more closely
# than GPS could tell apart. Those of a street lie along a line.
_BUILDING_M, _SURVEYED_SPACING_M, _FEWEST_SURVEYED = 200.0, 3.0, 20
_LEAST_BREADTH, _LEAST_BREADTH_M = 0.25, 4.0


@dataclass(frozen=True)
class Space:
    frame: Frame | None = None  # None until some photo has a position
    radius_m: float = STREET_RADIUS_M
    is_radius_given: bool = False

    @property
    def radius(self) -> Radius:
        return Radius(self.radius_m)


def space_of(poses: Poses, radius_m: float | None = None, may_be_surveyed: bool = False) -> Space:
    """The space of these photos. A given radius is kept."""
    placed = poses[poses.placed]
    frame: Frame | None = "plan" if placed.on_plan.any() else "earth" if len(placed) else None
    if radius_m is not None or frame is None:
        return Space(frame, radius_m or STREET_RADIUS_M, radius_m is not None)
    if frame == "plan":
        return Space(frame, _radius_on_plan(placed))
    is_building = may_be_surveyed and fits_in_a_building(placed) and _fills_an_area(placed)
    return Space(frame, ROOM_RADIUS_M if is_building else STREET_RADIUS_M)


def fits_in_a_building(poses: Poses) -> bool:
    """Most of the positions do, since indoors a few fixes are far off."""
    points_m = poses.points_m[poses.placed]
    if not len(points_m):
        return True
    apart_m = np.linalg.norm(points_m - np.median(points_m, axis=0), axis=1)
    return bool(np.quantile(apart_m, 0.9) <= _BUILDING_M / 2)


def _radius_on_plan(poses: Poses) -> float:
    """A few steps; less on a very small plan, and more where that would leave gaps."""
    floors = [np.unique(poses.position[poses.floor == code], axis=0) for code in set(poses.floor)]
    floors = [spots for spots in floors if len(spots) > 1]
    if not floors:
        return ROOM_RADIUS_M
    extent_m = max(np.ptp(spots, axis=0).max() for spots in floors)
    spacing_m = np.median(np.concatenate([_gaps_m(spots) for spots in floors]))
    # Three quarters of the spacing reaches the middle of a grid's square, and not the next photo.
    radius_m = max(min(ROOM_RADIUS_M, extent_m / 4), 0.75 * spacing_m, SMALLEST_RADIUS_M)
    return float(f"{min(radius_m, STREET_RADIUS_M):.2g}")


def _fills_an_area(poses: Poses) -> bool:
    spots_m = np.unique(geo.offsets_m(poses.position[0], poses.position), axis=0)
    if len(spots_m) < _FEWEST_SURVEYED:
        return False
    breadth_m, length_m = np.sqrt(np.abs(np.linalg.eigvalsh(np.cov(spots_m.T))))
    is_area = breadth_m > max(_LEAST_BREADTH * length_m, _LEAST_BREADTH_M)
    return bool(is_area and np.median(_gaps_m(spots_m)) < _SURVEYED_SPACING_M)


def _gaps_m(spots_m: Floats) -> Floats:
    """From each spot to the nearest other."""
    from scipy.spatial import KDTree

    return np.asarray(KDTree(spots_m).query(spots_m, 2)[0][:, 1])
