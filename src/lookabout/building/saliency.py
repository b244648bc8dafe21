"""Keeping the stored saliencies in step with the views, a region at a time."""

import numpy as np

from lookabout.compute.parallel import batches
from lookabout.papers.aqs import saliency
from lookabout.search.advice import success_by_heading
from lookabout.search.retrieval import SMALL_INDEX_VIEWS
from lookabout.space import geo
from lookabout.space.poses import Poses, References
from lookabout.space.tiles import tile_of
from lookabout.store.lists import Kind
from lookabout.store.tables import Saliency, Tables
from lookabout.types import Ints, Progress

_REGION_VIEWS = 4096
# Each view's wrong results come from this many others.
_RIVALS_IN_SMALL_INDEX, _RIVALS_IN_LARGE_INDEX = 4096, 256


def update_saliency(
    tables: Tables, changed: Poses, progress: Progress, is_all: bool = False
) -> None:
    """After these views came or went. A small index is redone whole."""
    views = tables.setting("counts")["views"]
    if views <= SMALL_INDEX_VIEWS:
        if views:
            _measure(tables, tables.photo_ids(), tables.references(), _RIVALS_IN_SMALL_INDEX)
        return
    places = changed[changed.photo_starts]
    if not is_all:
        places = _places(tables, _with_neighbours(tables, places))
    random = np.random.default_rng(0)
    # Even a lone photo is compared with some others.
    others = random.integers(1, tables.last_id("photos") + 1, _RIVALS_IN_LARGE_INDEX // 4)
    order = np.lexsort((places.label, tile_of(places.lat_lon)))
    size = _REGION_VIEWS * tables.setting("counts")["photos"] // views
    for rows in batches(order, size, "Surveying", progress):
        photo_ids = np.union1d(_with_neighbours(tables, places[rows]), others)
        region = tables.references(tables.view_ids(photo_ids))
        _measure(tables, places.photo[rows], region, _RIVALS_IN_LARGE_INDEX)


def _measure(tables: Tables, photo_ids: Ints, region: References, rival_views: int) -> None:
    """Store the saliency of these photos, which `region` holds together with their neighbours."""
    poses, held_out = region.poses, saliency.hold_out(region, rival_views)
    measures = saliency.view_saliency(held_out)
    by_view = np.split(measures, poses.photo_starts[1:])
    rival_ids, rival_scores = saliency.strongest_rivals(held_out, poses)
    kept = np.flatnonzero(np.isin(poses.photo[poses.photo_starts], photo_ids))
    tables.put_saliency(
        Saliency(
            poses.photo[poses.photo_starts[kept]],
            success_by_heading(poses, measures[:, saliency.SUCCESS])[kept],
            [by_view[number] for number in kept],
            rival_ids[kept],
            rival_scores[kept],
        )
    )


def _with_neighbours(tables: Tables, places: Poses) -> Ints:
    """The ids of these photos, of those close to them, and of some with their labels."""
    from scipy.spatial import KDTree

    labels = {file.photo.label for file in tables.photo_files("id", places.photo).values()}
    found = [places.photo, tables.photo_ids("label", labels - {None})[:_REGION_VIEWS]]
    placed = places[~np.isnan(places.lat_lon[:, 0])]
    if len(placed):
        east_m, north_m = saliency.RELEVANT_M * np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]])
        corners = geo.moved(placed.lat_lon[:, :1], placed.lat_lon[:, 1:], east_m, north_m)
        keys = np.unique(tile_of(corners.reshape(-1, 2)))
        around = tables.layout.poses(tables.lists.read(Kind.TILE, keys)[1])
        around = around[around.photo_starts]
        apart_m, _ = KDTree(placed.points_m).query(around.points_m)
        found.append(around.photo[apart_m <= saliency.RELEVANT_M])
    return np.unique(np.concatenate(found))


def _places(tables: Tables, photo_ids: Ints) -> Poses:
    files = tables.photo_files("id", photo_ids)
    return Poses.joined(Poses.of(file.photo, [None], number, 0) for number, file in files.items())
