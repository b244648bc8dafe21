"""Which way to turn: the turn whose view is most likely to succeed, given the belief."""

import numpy as np
from scipy import sparse

from lookabout.search.belief import HEADINGS_DEG, Belief, facing
from lookabout.space import geo
from lookabout.space.answers import neighbours, offsets_m
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Advice, Floats, Ints

_VIEW_SPREAD_DEG = 15.0
_NEIGHBOURS = 16
# The weight, among views that weigh about 7 each, of "nothing was photographed this way".
_UNSEEN_WEIGHT = 1.0
_SEEN_SPREAD_DEG = 45.0


def blended_places(places: Poses, radius: Radius) -> Ints:
    """For each place, the rows of those whose views count towards its success."""
    return neighbours(places, 3 * radius.neighbour_m, _NEIGHBOURS)


def success_by_heading(poses: Poses, success: Floats, radius: Radius) -> Floats:
    """(photos, headings): the chance that a look succeeds, from the views there and close by."""
    places = poses[poses.photo_starts]
    if not len(places):
        return np.zeros((0, len(HEADINGS_DEG)))
    near = blended_places(places, radius)
    own = np.arange(len(places))[:, None]
    apart_m = np.nan_to_num(np.linalg.norm(offsets_m(places, near), axis=-1))
    weights = np.exp(-0.5 * (apart_m / radius.neighbour_m) ** 2) * (near != own)
    pairs = (np.broadcast_to(own, near.shape).ravel(), near.ravel())
    blend = sparse.csr_array((weights.ravel(), pairs), (len(places),) * 2) + sparse.eye_array(
        len(places)
    )
    fit = facing(poses, _VIEW_SPREAD_DEG)
    fit[np.isnan(poses.direction)] = fit.shape[1]  # With no heading, a photo stands for them all.
    good, seen = (
        blend @ np.add.reduceat(part, poses.photo_starts) for part in (fit * success[:, None], fit)
    )
    return np.asarray(good / (seen + _UNSEEN_WEIGHT))


def best_turn(belief: Belief, success: Floats, seen_deg: Floats) -> float:
    """`success` is (places, headings) in the belief's order; `seen_deg` are from the last look."""
    # The expected success of every turn is a circular correlation over the headings.
    joint = belief.chances.T @ success
    steps = np.arange(len(HEADINGS_DEG))
    expected = joint[steps, (steps + steps[:, None]) % len(steps)].sum(axis=1)
    apart_deg = geo.signed_deg(HEADINGS_DEG[:, None] - seen_deg)
    expected *= (1 - np.exp(-0.5 * (apart_deg / _SEEN_SPREAD_DEG) ** 2)).prod(axis=1)
    return float(geo.signed_deg(HEADINGS_DEG[expected.argmax()]))


def turn_advice(turn_deg: float) -> Advice:
    if abs(turn_deg) > 170:
        return Advice(turn_deg, "Turn around")
    side = "right" if turn_deg > 0 else "left"
    return Advice(turn_deg, f"Turn {side} about {abs(turn_deg):.0f}°")
