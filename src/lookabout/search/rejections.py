"""A visitor's "that's not it". It is about what was seen so far, so a better look overrules it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookabout.search import belief
from lookabout.search.belief import Belief
from lookabout.search.looks import Look
from lookabout.search.prior import Prior
from lookabout.search.retrieval import StoredViews
from lookabout.space.answers import same_answer
from lookabout.space.poses import NO_POSES, Poses

# Another photo of the same scene differs by less than this, in log odds.
_CLEARLY_BETTER = 2.0


@dataclass(frozen=True)
class Rejection:
    view_id: int
    # A look that finds the view by itself, with greater log odds than these, overrules it.
    log_odds_to_beat: float


def rejection_of(state: Belief, view_id: int, is_found: bool) -> Rejection:
    if is_found and state.grounds:
        return Rejection(view_id, float(state.grounds.log_odds) + _CLEARLY_BETTER)
    return Rejection(view_id, -math.inf)


def poses_of(rejections: Sequence[Rejection], views: StoredViews) -> Poses:
    view_ids = np.array([one.view_id for one in rejections], np.int64)
    return views.by_id(view_ids).poses if rejections else NO_POSES


def standing(
    rejections: tuple[Rejection, ...], look: Look, prior: Prior, views: StoredViews
) -> tuple[Rejection, ...]:
    """Those that a new look leaves in force."""
    if not rejections:
        return ()
    afresh = belief.alone(prior, look, NO_POSES)
    if not afresh.is_found or not afresh.grounds:
        return rejections
    rejected, log_odds = poses_of(rejections, views), afresh.grounds.log_odds
    shown = rejected.view[same_answer(afresh.places.first(), rejected, prior.radius.m)[0]]
    return tuple(
        one for one in rejections if one.view_id not in shown or log_odds <= one.log_odds_to_beat
    )
