"""Rays from references towards the visitor, from features that are placed to the pixel.

The best matches of a look show the same things, so they also match each other. Their positions are
known, and their bearings from each other then tell which way each one faces. Each gives a ray
towards the visitor.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lookabout.engines.protocol import Bearings
from lookabout.space.answers import plane_m
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Floats, Spots

SIGHTED_VIEWS = 6

# In radians: of the facings that agree, and of a ray.
_FACING_SPREAD, _RAY_SPREAD = 0.2, 0.2
# A ray may be wrong altogether: this is its likelihood away from its line, and what it adds on it.
_OFF_RAY, _ON_RAY = 0.15, 1.5


@dataclass(frozen=True)
class Ray:
    """From a reference towards the visitor."""

    origin: Poses  # one view
    direction: complex
    heading: complex  # the visitor's
    trust: float  # the share of the evidence that agrees on which way the reference faces


@dataclass(frozen=True)
class Rays:
    rays: Sequence[Ray]
    spread, error = 0.26, 0.22

    def weigh(self, spots: Spots, centre: Poses) -> tuple[Floats, Spots]:
        likelihood, heading = np.ones(len(spots)), np.zeros(len(spots), complex)
        for ray in self.rays:
            if not np.isnan(origin := plane_m(ray.origin, centre)[0, 0]):
                on_ray = ray.trust * _bell(spots - origin, np.array(ray.direction), _RAY_SPREAD)
                likelihood *= _OFF_RAY + _ON_RAY * on_ray
                heading += on_ray * ray.heading
        return likelihood, heading


def triangulate(
    views: Poses,
    to_visitor: Sequence[Bearings | None],
    between: Callable[[int, int], Bearings | None],
    radius: Radius,
) -> Rays | None:
    """`to_visitor` pairs each view with the look, and `between` two views, by their rows."""
    count = len(views)
    offsets = plane_m(views, views)
    apart_m, votes = np.abs(offsets), np.zeros((count, count), complex)
    for one, other in combinations(range(count), 2):
        is_useful = (to_visitor[one] or to_visitor[other]) and apart_m[one, other] > 0.05 * radius.m
        if is_useful and (found := between(one, other)):
            # A short baseline's direction is lost in the doubt about its ends.
            weight = found.matches**0.5 * min(apart_m[one, other], 3 * radius.doubt_m)
            for row, column, bearing in (
                (one, other, found.from_first),
                (other, one, found.from_second),
            ):
                votes[row, column] = weight * np.exp(
                    1j * (np.angle(offsets[row, column]) - bearing)
                )
    found_rays = []
    for row, seen in enumerate(to_visitor):
        facings = votes[row][votes[row] != 0]
        if seen and len(facings) > 1:
            support = _bell(facings[:, None], facings, _FACING_SPREAD) * np.abs(facings)
            agreed = support[support.sum(axis=1).argmax()]
            direction = (agreed @ (facings / np.abs(facings))) * np.exp(1j * seen.from_first)
            trust = agreed.sum() / np.abs(facings).sum()
            heading = -direction / abs(direction) * np.exp(-1j * seen.from_second)
            found_rays.append(Ray(views[np.array([row])], direction, heading, float(trust)))
    return Rays(found_rays) if found_rays else None


def _bell(first: np.ndarray, second: np.ndarray, spread: float) -> Floats:
    """1 where two directions agree."""
    return np.asarray(np.exp((np.cos(np.angle(first) - np.angle(second)) - 1) / spread**2))
