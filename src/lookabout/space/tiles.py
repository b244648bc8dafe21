"""Tiles of about 220 m on the Earth, or 20 m on a plan. They suit photos added anywhere."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from lookabout.space import geo
from lookabout.space.geo import EARTH_RADIUS_M, to_cartesian_m
from lookabout.space.poses import Poses
from lookabout.types import Fix, Floats, Ints

_SIDE_DEG = 0.002
_PLAN_SIDE_M = 20.0
_COLUMN_BITS = 18
_MOST_STEPS_AROUND = 7  # spots tried along each axis around a view
# A fix reaches the tiles within so many of its standard deviations, but only the nearest few.
_REACH_SIGMAS, _MOST_TILES = 2.75, 12


def tile_of(poses: Poses) -> Ints:
    """Each view's key, or -1 where its position is unknown. A plan's floors share their tiles."""
    return (_plan_tile if poses.on_plan.any() else earth_tile)(poses.position)


def tiles_around(poses: Poses, reach_m: float) -> Ints:
    """The keys of the tiles within about `reach_m` of these views."""
    on_plan, (first, second) = poses.on_plan.any(), poses.position[poses.placed].T[:, :, None]
    side_m = _PLAN_SIDE_M if on_plan else np.radians(_SIDE_DEG) * EARTH_RADIUS_M
    steps_m = np.linspace(-reach_m, reach_m, min(int(2 * reach_m / side_m) + 2, _MOST_STEPS_AROUND))
    east_m, north_m = (grid.ravel() for grid in np.meshgrid(steps_m, steps_m))
    if on_plan:
        spots = np.stack([first + east_m, second + north_m], axis=-1)
        return np.unique(_plan_tile(spots.reshape(-1, 2)))
    return np.unique(earth_tile(geo.moved(first, second, east_m, north_m).reshape(-1, 2)))


def _plan_tile(x_y: Floats) -> Ints:
    columns, rows = (np.nan_to_num(x_y) // _PLAN_SIDE_M).astype(np.int64).T % (1 << _COLUMN_BITS)
    return np.where(np.isnan(x_y[:, 0]), -1, rows << _COLUMN_BITS | columns)


def earth_tile(lat_lon: Floats) -> Ints:
    lat, lon = np.nan_to_num(lat_lon).T
    rows = np.clip((lat + 90) // _SIDE_DEG, 0, 180 / _SIDE_DEG - 1).astype(np.int64)
    columns = ((lon + 180) % 360 / 360 * _columns_in(rows)).astype(np.int64)
    return np.where(np.isnan(lat_lon[:, 0]), -1, rows << _COLUMN_BITS | columns)


def centres_of(keys: Ints) -> Floats:
    """(N, 2) latitudes and longitudes of the Earth's tiles."""
    rows, columns = keys // (1 << _COLUMN_BITS), keys % (1 << _COLUMN_BITS)
    return np.column_stack([_latitude(rows), (columns + 0.5) / _columns_in(rows) * 360 - 180])


def _latitude(rows: Ints) -> Floats:
    return (rows + 0.5) * _SIDE_DEG - 90


def _columns_in(rows: Ints) -> Ints:
    return cast(Ints, np.ceil(360 / _SIDE_DEG * np.cos(np.radians(_latitude(rows)))).astype(int))


def _reach_deg(fix: Fix) -> float:
    return cast(float, np.degrees(_REACH_SIGMAS * geo.spread_m(fix) / EARTH_RADIUS_M))


def nearest_tiles(centres: Floats, fix: Fix) -> tuple[Ints, bool]:
    """The rows of those nearest a fix, and whether they are all in its reach."""
    offsets = np.abs(geo.signed_deg(centres - np.hstack([fix.lat, fix.lon])))
    gaps_deg = offsets * np.hstack([1, np.cos(np.radians(fix.lat))]) - _SIDE_DEG / 2
    gaps_deg = np.linalg.norm(np.maximum(gaps_deg, 0), axis=1)
    within = np.flatnonzero(gaps_deg <= _reach_deg(fix))
    nearest = within[np.argsort(gaps_deg[within], kind="stable")[:_MOST_TILES]]
    return nearest, within.size <= _MOST_TILES


@dataclass(frozen=True)
class Tiles:
    """The Earth's tiles that hold photos, by rising key, and so from south to north."""

    keys: Ints
    views: Ints

    @cached_property
    def centres(self) -> Floats:
        return centres_of(self.keys)

    def near(self, fix: Fix) -> tuple[Ints, bool]:
        """As `nearest_tiles`, by places in `keys`."""
        reach_deg = _reach_deg(fix)
        rows = (fix.lat + 90 + np.array([-reach_deg, reach_deg + _SIDE_DEG])) // _SIDE_DEG
        start, end = np.searchsorted(self.keys, rows.astype(np.int64) << _COLUMN_BITS)
        nearest, is_all = nearest_tiles(self.centres[start:end], fix)
        return start + nearest, is_all

    def views_near(self, fix: Fix) -> float:
        """The sum of every view's `geo.nearness`, for a fix much wider than a tile."""
        return float(self.views @ geo.nearness(fix, to_cartesian_m(self.centres)))
