"""Where the visitor stands, which may be between references, and how far off that may be."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from lookabout.search.belief import HEADINGS_DEG, Belief
from lookabout.space import geo
from lookabout.space.answers import distance_table_m, plane_m
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Floats, Position, Spots

_PLACES = 30
# Lengths are in radii. These are the spots that geometry chooses among.
_GRID_STEPS = np.linspace(-1.2, 1.2, 21)
_SQUARE: Spots = np.asarray(_GRID_STEPS[:, None] + 1j * _GRID_STEPS).ravel()
_GRID = _SQUARE[np.abs(_SQUARE) <= 1.21]
# Without geometry, the places this near the first are averaged.
_AVERAGED = 0.5
# A reference this near the visitor is a good first candidate.
_NEAR, _NEAR_SOFTNESS = 0.4, 0.06
# The 95% radius holds this share of the places' chances. They are raised to a power first, from
# unsure to sure, since a belief's tail is too thin.
_HELD, _FLATTENING = 0.8, (0.5, 0.8)
_ERROR_WITHOUT_GEOMETRY = 0.9


class Geometry(Protocol):
    @property
    def spread(self) -> float:
        """In radii: how far from a matching place the visitor usually is."""

    @property
    def error(self) -> float:
        """In radii: what the 95% radius needs even when the geometry is sure."""

    def weigh(self, spots: Spots, centre: Poses) -> tuple[Floats, Spots]:
        """The likelihood of each spot, in metres from `centre`, and the visitor's heading there."""


@dataclass(frozen=True)
class Stand:
    """In metres from the place `centre`."""

    centre: Poses
    spot: complex
    heading: complex  # 0 if it is unknown
    radius_m: float

    def position(self, floor: str | None) -> Position:
        first, second = self.centre.position[0].tolist()
        east_m, north_m = self.spot.imag, self.spot.real
        heading = (
            round(float(np.degrees(np.angle(self.heading))), 1) % 360 if self.heading else None
        )
        radius_m = float(f"{self.radius_m:.3g}")
        if self.centre.on_plan[0]:
            x, y = round(first + east_m, 3), round(second + north_m, 3)
            return Position(None, None, x, y, floor, heading, radius_m)
        lat, lon = geo.moved(first, second, east_m, north_m).round(7).tolist()
        return Position(lat, lon, None, None, None, heading, radius_m)


def locate(state: Belief, geometry: Geometry | None, radius: Radius) -> tuple[Belief, Stand | None]:
    """With geometry, the place that is likeliest to be near the visitor becomes the first."""
    if not state.places.placed[:1].any():
        return state, None
    centre, best = state.places.first(), state.places.first(_PLACES)
    places = np.nan_to_num(plane_m(best, centre)[0] / radius.m, nan=1e9)
    chances = state.chances[: len(best)].sum(axis=1) + 1e-300
    chances /= chances[0]
    heading = state.chances[0] @ np.exp(1j * np.radians(HEADINGS_DEG))
    heading *= not np.isnan(centre.heading[0])
    spots, weights = places, chances * np.exp(-0.5 * (np.abs(places) / _AVERAGED) ** 2)
    usual = _ERROR_WITHOUT_GEOMETRY
    if geometry:
        apart = np.abs(_GRID[:, None] - places)
        likelihood, headings = geometry.weigh(np.asarray(radius.m * _GRID), centre)
        near_a_match = np.exp(-0.5 * (apart / geometry.spread) ** 2) @ chances
        spots, weights = _GRID, likelihood * near_a_match
        heading, usual = weights @ headings or heading, geometry.error
        is_same_answer = (np.abs(places) <= 1) & (best.item < 0) & (centre.item < 0)
        nearness = weights @ expit((_NEAR - apart) / _NEAR_SOFTNESS) * is_same_answer
        state = _with_first(state, int(nearness.argmax()))
    spot = complex(weights @ spots / weights.sum())
    spread = np.sqrt(weights @ np.abs(spots - spot) ** 2 / weights.sum())
    error_m = np.hypot(_rivals_m(state, centre, radius), radius.m * np.hypot(usual, spread))
    return state, Stand(centre, spot * radius.m, complex(heading), float(error_m))


def _rivals_m(state: Belief, centre: Poses, radius: Radius) -> float:
    """How far from the centre most of the belief lies."""
    apart_m = np.nan_to_num(distance_table_m(centre, state.places)[0])
    apart_m[apart_m <= _GRID_STEPS[-1] * radius.m] = 0
    power = np.interp(state.confidence, (0, 1), _FLATTENING)
    weights = (state.chances.sum(axis=1) + 1e-300) ** power
    return float(np.quantile(apart_m, _HELD, weights=weights, method="inverted_cdf"))


def _with_first(state: Belief, row: int) -> Belief:
    """That place swaps ranks, and chances, with the first."""
    order = np.arange(len(state.places))
    order[[0, row]] = row, 0
    shares = state.chances.sum(axis=1, keepdims=True) + 1e-300
    return replace(
        state, places=state.places[order], chances=(state.chances / shares)[order] * shares
    )
