"""Which way to turn: the turn whose view is most likely to succeed, given the belief."""

from typing import cast

import numpy as np

from lookabout.compute.routines import routine
from lookabout.photos.flaws import Flaw
from lookabout.search.belief import HEADING_STEP_DEG, HEADINGS_DEG, Belief, facing
from lookabout.space import geo
from lookabout.space.answers import neighbours, offsets_m
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Advice, Floats, Ints

# A flaw's own number is its place here.
REASONS = (*(flaw.name.lower() for flaw in Flaw), "turn", "closer", "another", "nothing", "changed")

_TEXTS = {
    "dark": "It is too dark. Find more light.",
    "plain": "There is little to see here. Point at something with more detail.",
    "blurred": "The picture is blurred. Hold the phone steady.",
    "closer": "Move closer, so that one thing fills the picture.",
    "another": "Turn to face something else, and look again.",
    "nothing": "Nothing else matches this view. Try something more distinctive.",
    "changed": "The collection has changed. Take another look.",
}
_VIEW_SPREAD_DEG = 15.0
_NEIGHBOURS = 16
# The weight, among views that weigh about 7 each, of "nothing was photographed this way".
_UNSEEN_WEIGHT = 1.0
_SEEN_SPREAD_DEG = 45.0
# A belief that needs advice is too sure of its best places, so its chances count to this power.
_HEDGING = 0.7


def blended_places(places: Poses, radius: Radius, rows: Ints | slice = slice(None)) -> Ints:
    """For each of these places, the rows of those whose views count towards its success."""
    return neighbours(places, 3 * radius.neighbour_m, _NEIGHBOURS, rows=rows)


def success_by_heading(poses: Poses, success: Floats, radius: Radius) -> Floats:
    """(photos, headings): the chance that a look succeeds, from that of the views close by."""
    from scipy import sparse  # Looks never need it.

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


@routine
def advised(belief: Belief, success: Floats, seen_deg: Floats, flaw: int) -> tuple[float, int]:
    """The turn or else NaN, and the reason, by its place in `REASONS`."""
    if not np.isnan(belief.places.direction).all():
        return best_turn(belief, success, seen_deg), REASONS.index("turn")
    if flaw:
        return np.nan, flaw
    if not belief.places.size:
        return np.nan, REASONS.index("nothing")
    is_place = belief.places.placed[0] & ~belief.places.is_thing[0]
    return np.nan, REASONS.index("another" if is_place else "closer")


def best_turn(belief: Belief, success: Floats, seen_deg: Floats) -> float:
    """`success` is (places, headings) in the belief's order; `seen_deg` are from the last look."""
    # The expected success of every turn is a circular correlation over the headings.
    steps = np.arange(len(HEADINGS_DEG))
    after_turns = (steps[:, None] + steps) % len(steps)
    by_headings = belief.chances.T**_HEDGING @ success
    expected = np.take_along_axis(by_headings, after_turns, axis=1).sum(axis=0)
    apart_deg = geo.signed_deg(HEADINGS_DEG[:, None] - seen_deg)
    expected *= (1 - np.exp(-0.5 * (apart_deg / _SEEN_SPREAD_DEG) ** 2)).prod(axis=1)
    return cast(float, geo.signed_deg(HEADING_STEP_DEG * expected.argmax()))


def advice_for(turn_deg: float, reason: str = "turn") -> Advice:
    if reason != "turn":
        return Advice(None, _TEXTS[reason], reason)
    if abs(turn_deg) > 170:
        return Advice(float(turn_deg), "Turn around")
    side = "right" if turn_deg > 0 else "left"
    return Advice(float(turn_deg), f"Turn {side} about {abs(turn_deg):.0f}°")
