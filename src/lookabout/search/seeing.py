"""All that one photo tells: its matches, the things in it, and the geometry of its place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lookabout.engines.protocol import Bearings
from lookabout.search import belief, retries, triangulation
from lookabout.search.confidence import FOUND_CONFIDENCE
from lookabout.search.matching import Matcher, Matches
from lookabout.search.passes import find_things
from lookabout.search.position import Geometry
from lookabout.search.prior import Prior
from lookabout.search.snapshot import Snapshot
from lookabout.search.things import NO_THINGS, Things, with_things
from lookabout.space.answers import distance_table_m
from lookabout.space.poses import NO_POSES
from lookabout.space.radius import STREET_RADIUS_M
from lookabout.types import Description, Hints, Shot

# What a weak look may cost besides itself.
_MOST_EXTRA_LOOKS = 3
# The chance that a match is real.
_WORTH_A_TRY = 0.4


@dataclass(frozen=True)
class Seen:
    matches: Matches
    things: Things = NO_THINGS
    geometry: Geometry | None = None
    shot: Shot | None = None  # the right way up


def see(snapshot: Snapshot, query: Description, prior: Prior, is_of_a_walk: bool = False) -> Seen:
    # A zoom doubles a look's time. Alone it mends only a near miss, but weak looks add up to a way.
    least_zoomed = 0 if is_of_a_walk else _WORTH_A_TRY
    return despite_hints(snapshot, prior, partial(_see, snapshot, query, least_zoomed))


def despite_hints(matcher: Matcher, prior: Prior, search: Callable[[Prior], Seen]) -> Seen:
    """Wrong hints crowd the shortlist, so a photo that points elsewhere is tried without them."""
    seen = search(prior)
    if not prior.is_aided:
        return seen
    chances = matcher.chances_alone(seen.matches, prior.unaided)
    is_disfavoured = prior.of(seen.matches.views) < 1
    if chances[is_disfavoured].max(initial=0) < chances.max(initial=_WORTH_A_TRY):
        return seen
    unaided = search(prior.unaided)
    look = matcher.look(unaided.matches, Hints())
    return unaided if belief.alone(prior.unaided, look, NO_POSES).is_found else seen


def _see(snapshot: Snapshot, query: Description, least_zoomed: float, prior: Prior) -> Seen:
    matches, looks_left = snapshot.match(query, prior), _MOST_EXTRA_LOOKS
    if not isinstance(query, Shot):
        return Seen(matches)
    if snapshot.best_chance(matches, prior) < FOUND_CONFIDENCE:
        query, matches, spent = retries.set_upright(snapshot, prior, query, matches)
        looks_left -= spent
        # An engine that can say where a thing lies spends its looks there instead.
        is_blind = matches.verification and not matches.verification.sighting
        may_zoom = looks_left and is_blind
        if may_zoom and least_zoomed <= snapshot.best_chance(matches, prior) < FOUND_CONFIDENCE:
            matches = retries.with_zoom(snapshot, prior, query)
    things = find_things(snapshot, prior, query, matches, looks_left)
    geometry = _rays(snapshot, query, matches) or _sights(snapshot, query, matches)
    return Seen(with_things(matches, things), things, geometry, query)


def _rays(snapshot: Snapshot, shot: Shot, matches: Matches) -> Geometry | None:
    """Indoors, where a step matters and positions are surveyed."""
    radius, verified = snapshot.revision.space.radius, matches.verification
    if not verified or not (bearings := verified.bearings) or radius.m >= STREET_RADIUS_M:
        return None
    views = matches.views[np.argsort(-matches.scores)[: triangulation.SIGHTED_VIEWS]]
    views = views[views.placed & (views.item < 0)]
    views = views[np.argsort(views.view)]
    details, ids = snapshot.details(views.view), views.view.tolist()

    def between(one: int, other: int) -> Bearings | None:
        find = partial(bearings, details[one], details[other], None)
        return snapshot.model.bearings.get((ids[one], ids[other]), find)

    to_visitor = [bearings(one, shot.details, shot.lens) for one in details]
    return triangulation.triangulate(views, to_visitor, between, radius)


def _sights(snapshot: Snapshot, shot: Shot, matches: Matches) -> Geometry | None:
    """Only a panorama's views are known to be level, and to face as their headings say."""
    if not (verified := matches.verification) or not verified.pairs:
        return None
    rows = np.argsort(-matches.scores[: len(verified.bonus)])
    views, within_m = matches.views[rows], snapshot.revision.space.radius.street_m
    is_near = distance_table_m(matches.views[rows[:1]], views)[0] <= within_m
    rows = rows[is_near & ~np.isnan(views.yaw + views.heading)]
    if not len(rows):
        return None
    from lookabout.search import resection  # Packets skip Numba.

    rows = rows[: resection.SIGHTED_VIEWS]
    return resection.sights_of(matches.views[rows], list(map(verified.pairs, rows)), shot.lens)
