"""From a belief, and what the last photo showed, to the answer that a caller gets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lookabout.photos.columns import public_part
from lookabout.search import position
from lookabout.search.belief import Belief
from lookabout.search.seeing import Seen
from lookabout.search.snapshot import Snapshot
from lookabout.search.things import Thing
from lookabout.space.poses import Poses
from lookabout.types import Answer, Candidate, Floats


def answer_of(snapshot: Snapshot, state: Belief, seen: Seen, most: int, public: bool) -> Answer:
    state, stand = position.locate(state, seen.geometry, snapshot.revision.space.radius)
    chances = state.chances.sum(axis=1)
    candidates = _candidates(snapshot, state.places.first(most), chances, public)
    things = [thing for thing in seen.things if thing.view.item[0] in state.places.item]
    objects = _objects(snapshot, things, public)
    outlines = (one.outline for one in objects if one.label == candidates[0].label)
    outline = next(outlines, None) if state.is_found else None
    place = stand.position(candidates[0].floor) if stand else None
    return Answer(state.is_found, state.confidence, candidates, None, outline, objects, place)


def _objects(snapshot: Snapshot, things: Sequence[Thing], public: bool) -> tuple[Candidate, ...]:
    if not things:
        return ()
    views, chances = Poses.joined(one.view for one in things), np.array([t.chance for t in things])
    return tuple(
        replace(candidate, outline=tuple((x, y) for x, y in thing.part.corners.round(4).tolist()))
        for candidate, thing in zip(
            _candidates(snapshot, views, chances, public), things, strict=True
        )
    )


def _candidates(
    snapshot: Snapshot, views: Poses, chances: Floats, public: bool
) -> tuple[Candidate, ...]:
    named = snapshot.revision.public_columns
    columns = (views.photo, views.view, views.heading, chances[: len(views)])
    return tuple(
        Candidate(
            lat=photo.lat,
            lon=photo.lon,
            heading=None if np.isnan(heading) else round(heading, 3),
            label=photo.item,
            path=photo.path,
            score=chance,
            photo_id=photo_id,
            view_id=view_id,
            extra=public_part(photo.extra, named) if public else photo.extra,
            x=photo.x,
            y=photo.y,
            floor=photo.floor,
        )
        for photo, photo_id, view_id, heading, chance in zip(
            snapshot.tables.photos.of_views(views.photo),
            *(column.tolist() for column in columns),
            strict=True,
        )
    )
