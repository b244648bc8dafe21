"""Keeping the stored saliencies in step with the views, a region at a time."""

import numpy as np

from lookabout.compute.parallel import batches
from lookabout.compute.signatures import similarities
from lookabout.papers.aqs import saliency
from lookabout.search.advice import blended_places, success_by_heading
from lookabout.search.retrieval import SMALL_INDEX_VIEWS
from lookabout.space.frames import Space
from lookabout.space.poses import Poses, References
from lookabout.space.radius import Radius
from lookabout.space.tiles import tile_of, tiles_around
from lookabout.store.lists import Kind
from lookabout.store.saliency import Saliency
from lookabout.store.settings import Counts
from lookabout.store.tables import Tables
from lookabout.types import Ints, Progress

_REGION_VIEWS = 4096
# Each view's wrong results come from this many others.
_RIVALS_IN_SMALL_INDEX, _RIVALS_IN_LARGE_INDEX = 4096, 256
_TYPICAL_PLACES = 32
_LOOK_ALIKES, _BLOCK_VIEWS = 8, 256


def measure_all(tables: Tables, poses: Poses, progress: Progress) -> None:
    if len(poses) <= SMALL_INDEX_VIEWS:
        _measure(tables, tables.photos.ids(), tables.references(), _RIVALS_IN_SMALL_INDEX)
    else:
        _measure_by_region(tables, poses[poses.photo_starts], progress)


def measure_around(tables: Tables, changed: Poses, items: set[str], progress: Progress) -> None:
    """After views came, went or moved: them, their neighbours and those that look like them.

    `changed` has both their old and their new poses, and `items` all that they showed or show.
    """
    if not len(changed) or not (views := tables.setting(Counts).views):
        return
    rivalled = tables.saliency.rivalled_by(changed.photo)
    photo_ids = np.union1d(_with_neighbours(tables, changed, items), rivalled)
    if views > SMALL_INDEX_VIEWS:
        files = tables.photos.files("id", photo_ids)
        places = Poses.of_photos((number, file.photo) for number, file in files.items())
        _measure_by_region(tables, places, progress)
        return
    everything = tables.references()
    for rows in batches(
        np.flatnonzero(np.isin(everything.poses.photo, changed.photo)), _BLOCK_VIEWS
    ):
        scores = similarities(everything.signatures, everything.signatures[rows])
        alike = np.argsort(-scores, axis=0)[: _LOOK_ALIKES + 1]
        photo_ids = np.union1d(photo_ids, everything.poses.photo[alike])
    _measure(tables, photo_ids, everything, _RIVALS_IN_SMALL_INDEX)


def _measure_by_region(tables: Tables, places: Poses, progress: Progress) -> None:
    random, counts = np.random.default_rng(0), tables.setting(Counts)
    # Even a lone photo is compared with some others.
    others = random.integers(1, tables.last_id("photos") + 1, _RIVALS_IN_LARGE_INDEX // 4)
    order = np.lexsort((places.item, tile_of(places)))
    for rows in batches(
        order, _REGION_VIEWS * counts.photos // counts.views, "Surveying", progress
    ):
        files = tables.photos.files("id", places.photo[rows]).values()
        items = {file.photo.item for file in files if file.photo.item}
        photo_ids = np.union1d(_with_neighbours(tables, places[rows], items), others)
        region = tables.references(tables.view_ids(photo_ids))
        _measure(tables, places.photo[rows], region, _RIVALS_IN_LARGE_INDEX)


def _measure(tables: Tables, photo_ids: Ints, region: References, rival_views: int) -> None:
    """Store the saliency of these photos, which `region` holds together with their neighbours."""
    radius, poses = _radius(tables), region.poses
    places = poses[poses.photo_starts]
    if not (wanted := np.isin(places.photo, photo_ids)).any():
        return
    # A photo with no neighbours is judged by what is usual, which these few others show.
    typical = np.random.default_rng(0).permutation(len(places))[:_TYPICAL_PLACES]
    rows = np.flatnonzero(wanted)
    needed = np.union1d(np.union1d(rows, typical), blended_places(places, radius, rows))
    asked = np.flatnonzero(np.isin(poses.photo_number, needed))
    poses, held_out = poses[asked], saliency.hold_out(region, asked, radius, rival_views)
    measures = saliency.view_saliency(held_out)
    by_view = np.split(measures, poses.photo_starts[1:])
    rival_ids, rival_scores = saliency.strongest_rivals(held_out, poses)
    kept = np.flatnonzero(wanted[needed])
    tables.saliency.put(
        Saliency(
            poses.photo[poses.photo_starts[kept]],
            success_by_heading(poses, measures[:, saliency.SUCCESS], radius)[kept],
            [by_view[number] for number in kept],
            rival_ids[kept],
            rival_scores[kept],
        )
    )


def _with_neighbours(tables: Tables, places: Poses, items: set[str]) -> Ints:
    """The ids of these photos, of those close to them, and of some of these items."""
    from scipy.spatial import KDTree

    found = [places.photo, tables.photos.ids_of_items(items, _REGION_VIEWS)]
    placed, reach_m = places[places.placed], _radius(tables).overlap_m
    if len(placed):
        around = tables.layout.poses(tables.lists.read(Kind.TILE, tiles_around(placed, reach_m))[1])
        around = around[around.photo_starts]
        apart_m, _ = KDTree(placed.points_m).query(around.points_m)
        found.append(around.photo[apart_m <= reach_m])
    return np.unique(np.concatenate(found))


def _radius(tables: Tables) -> Radius:
    return tables.setting(Space).radius
