"""Which way to turn: the turn whose view is most likely to succeed, given the belief."""

import numpy as np

from lookabout import geo
from lookabout.sensing.belief import HEADINGS_DEG, Belief, closeness, facing
from lookabout.types import Advice, Floats, Poses

_PLACES = 30
_VIEW_SPREAD_DEG = 15.0
_NEIGHBOUR_SPREAD_M = 10.0
_SEEN_SPREAD_DEG = 45.0


def advise(belief: Belief, poses: Poses, saliency: Floats, seen_deg: Floats) -> Advice:
    """`seen_deg` are the directions already looked at, from the present one."""
    if not len(belief.rows):
        return Advice(None, "No other place is left to try.")
    places = poses[belief.rows[:_PLACES]]
    if np.isnan(places.heading).all() and np.isnan(places.yaw).all():
        return Advice(None, "The reference photos have no headings. Try another angle or distance.")
    weights = closeness(places, poses, _NEIGHBOUR_SPREAD_M)
    rows = np.flatnonzero(weights.max(axis=0) > 0.05)
    fit = facing(poses[rows], _VIEW_SPREAD_DEG)
    success = weights[:, rows] @ (fit * saliency[rows, :1]) / (weights[:, rows] @ fit + 1)
    chances = belief.chances[:_PLACES]
    expected = np.array(
        [(chances * np.roll(success, -steps, axis=1)).sum() for steps in range(len(HEADINGS_DEG))]
    )
    apart_deg = geo.signed_deg(HEADINGS_DEG[:, None] - seen_deg)
    expected *= (1 - np.exp(-0.5 * (apart_deg / _SEEN_SPREAD_DEG) ** 2)).prod(axis=1)
    return turn_advice(float(geo.signed_deg(HEADINGS_DEG[expected.argmax()])))


def turn_advice(turn_deg: float) -> Advice:
    if abs(turn_deg) > 170:
        return Advice(turn_deg, "Turn around")
    side = "right" if turn_deg > 0 else "left"
    return Advice(turn_deg, f"Turn {side} about {abs(turn_deg):.0f}°")
