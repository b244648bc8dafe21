"""Which of the matching places a visitor stands nearest, by triangulation.

The best matches of a look show the same things, so they also match each other. Their positions are
known, and their bearings from each other then tell which way each one faces. Each gives a ray
towards the visitor. Directions are complex numbers, north + i east.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from lookabout.engines.protocol import Bearings
from lookabout.search.belief import Belief
from lookabout.space.answers import distance_table_m, offsets_m
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Floats

SIGHTED_VIEWS = 6

_PLACES = 30
# In radians: of the facings that agree, and of a ray.
_FACING_SPREAD, _RAY_SPREAD = 0.2, 0.3
# A ray may be wrong altogether: this is its likelihood away from its line, and what it adds on it.
_OFF_RAY, _ON_RAY = 0.35, 1.5
# In radii: the reach of the grid of possible spots, and how near to the visitor is a good answer.
_GRID_STEPS = np.linspace(-1.2, 1.2, 33)
_GRID = (_GRID_STEPS[:, None] + 1j * _GRID_STEPS).ravel()
_NEAR, _NEAR_SOFTNESS = 0.4, 0.06


@dataclass(frozen=True)
class Ray:
    """From a reference towards the visitor."""

    origin: Poses  # one view
    direction: complex
    trust: float  # the share of the evidence that agrees on which way the reference faces


def rays(
    views: Poses,
    to_visitor: Sequence[Bearings | None],
    between: Callable[[int, int], Bearings | None],
    radius: Radius,
) -> list[Ray]:
    """`to_visitor` pairs each view with the look, and `between` two views, by their rows."""
    count = len(views)
    offsets = offsets_m(views, np.tile(np.arange(count), (count, 1))) @ [1j, 1]
    apart_m, votes = distance_table_m(views, views), np.zeros((count, count), complex)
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
            found_rays.append(Ray(views[np.array([row])], complex(direction), float(trust)))
    return found_rays


def nearest_first(state: Belief, sighted: Sequence[Ray], radius: Radius) -> Belief:
    """The place that is likeliest to be near the visitor swaps ranks with the first."""
    if not sighted or not len(state.places) or state.places.item[0] >= 0:
        return state
    best = state.places[np.arange(min(len(state.places), _PLACES))]
    points = Poses.joined([best, *(ray.origin for ray in sighted)])
    spots = offsets_m(points, np.zeros((len(points), 1), int))[:, 0] @ [-1j, -1]
    spots = np.where(points.floor == points.floor[0], spots / radius.m, np.nan)
    apart = np.nan_to_num(np.abs(_GRID[:, None] - spots[: len(best)]), nan=np.inf)
    chances = state.chances[: len(best)].sum(axis=1)
    likelihood = np.exp(-0.5 * (apart / _NEAR) ** 2) @ (chances / (chances[0] + 1e-300)) ** 2
    for ray, origin in zip(sighted, spots[len(best) :], strict=True):
        if not np.isnan(origin):
            on_ray = _bell(_GRID - origin, np.array(ray.direction), _RAY_SPREAD)
            likelihood *= _OFF_RAY + _ON_RAY * ray.trust * on_ray
    is_same_answer = (np.abs(spots[: len(best)]) <= 1) & (best.item < 0)
    nearest = int((likelihood @ expit((_NEAR - apart) / _NEAR_SOFTNESS) * is_same_answer).argmax())
    order = np.arange(len(state.places))
    order[[0, nearest]] = nearest, 0
    shares = state.chances.sum(axis=1, keepdims=True) + 1e-300
    return replace(
        state, places=state.places[order], chances=(state.chances / shares)[order] * shares
    )


def _bell(first: np.ndarray, second: np.ndarray, spread: float) -> Floats:
    """1 where two directions agree."""
    return np.asarray(np.exp((np.cos(np.angle(first) - np.angle(second)) - 1) / spread**2))
