"""Where an index has photos, in few enough points for a phone's map."""

import numpy as np

from lookabout.search.snapshot import Snapshot
from lookabout.space.answers import distance_table_m
from lookabout.space.tiles import Tiles, tiles_around
from lookabout.store.lists import Kind
from lookabout.types import Floats

_MOST_POINTS, _MOST_PHOTOS = 3000, 60


def coverage(snapshot: Snapshot, around_view_id: int | None) -> Floats:
    views, tables, space = snapshot.views, snapshot.tables, snapshot.revision.space
    if around_view_id is None and space.frame == "plan":
        poses = views.sample(_MOST_POINTS).poses
        return np.unique(poses.position[poses.placed], axis=0)
    if around_view_id is None:
        tiles = Tiles(*views.channel_sizes("tile"))
        return tiles.centres[:: len(tiles.keys) // _MOST_POINTS + 1]
    here = views.by_id(np.array([around_view_id])).poses
    if not here.placed.any():
        return np.empty((0, 2))
    keys = tiles_around(here, space.radius.elsewhere_m)
    around = tables.layout.poses(tables.lists.read(Kind.TILE, keys)[1])
    around = around[around.floor == here.floor[0]]
    around = around[np.unique(around.position, axis=0, return_index=True)[1]]
    return around.position[np.argsort(distance_table_m(here, around)[0])[:_MOST_PHOTOS]]
