"""Where an index has photos, in few enough points for a phone's map."""

import numpy as np

from lookabout.search.retrieval import StoredViews
from lookabout.space import geo
from lookabout.space.poses import Poses
from lookabout.space.tiles import Tiles
from lookabout.types import Fix, Floats

_MOST_TILES, _MOST_PHOTOS = 3000, 60
_AROUND_M = 150.0


def coverage(views: StoredViews, around_view_id: int | None) -> Floats:
    tiles = Tiles(*views.channel_sizes("tile"))
    if around_view_id is None:
        return tiles.centres[:: len(tiles.keys) // _MOST_TILES + 1]
    here = views.by_id(np.array([around_view_id])).poses.lat_lon
    if np.isnan(here).all():
        return np.empty((0, 2))
    keys = tiles.keys[tiles.near(Fix(here[0, 0], here[0, 1], _AROUND_M))[0]]
    places = np.unique(
        Poses.joined(views.channel("tile", key).poses for key in keys).lat_lon, axis=0
    )
    return places[np.argsort(geo.distance_m(here, places))[:_MOST_PHOTOS]]
