"""One belief over place and heading, from every look, turn, rejection and sensor reading.

A place is a reference photo. Each look gives a likelihood ratio for every view; a view speaks
for its own place and, more weakly, for places near it, at headings near its own. What is left
over is the chance that the visitor is somewhere that the references do not show.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lookabout.space import geo
from lookabout.space.poses import NO_POSES, Poses, category_code
from lookabout.types import Floats, Hints

FOUND_CONFIDENCE = 2 / 3
HEADING_STEP_DEG = 15
HEADINGS_DEG = np.arange(0.0, 360, HEADING_STEP_DEG)

VIEWS_PER_LOOK = 200

_PLACES_PER_LOOK = 100
_VIEW_SPREAD_DEG = 30.0
_COMPASS_SPREAD_DEG = 25.0
_WRONG_COMPASS = 0.02
_NEIGHBOUR_SPREAD_M = 12.0
_NEIGHBOUR_WEIGHT = 0.3
# The likelihood ratio of a look that misses the right place.
_MISS = 0.3
# The odds of "none of these" are set so that this share of photos from elsewhere would be found.
# By the calibration, the best wrong match's odds exceed x in ln(2) / x of such looks.
_STRANGERS_FOUND = 0.0125
_ELSEWHERE = np.log(2) / _STRANGERS_FOUND * (1 - FOUND_CONFIDENCE) / FOUND_CONFIDENCE
_WRONG_FIX = 0.01
_POSITION_DOUBT_M = 5.0
_SHARED_VIEW_DEG = 55.0
# After an unknown turn the visitor may have walked on, so older looks count this much at most.
_MOST_OLD_EVIDENCE = 3 * _ELSEWHERE
_LARGEST_LOG_RATIO = 60.0


@dataclass(frozen=True)
class Look:
    """One look's scores for its most promising views, and their log likelihood ratios."""

    views: Poses
    scores: Floats
    log_ratios: Floats
    hints: Hints


@dataclass(frozen=True)
class Belief:
    """P places, best first. `chances` sums to less than 1: the rest is "none of these"."""

    places: Poses  # each place's best view
    chances: Floats  # (P, headings) for the way that the phone points now
    confidence: float  # that the first place is right


@dataclass(frozen=True)
class Prior:
    """What a fix and a category say, in a collection of this many photos and views."""

    hints: Hints
    photos: int
    views: int
    views_near: float = 0  # the sum of their `geo.nearness`
    views_in_category: int = 0

    def of(self, poses: Poses) -> Floats:
        """(N,): how much more likely each view is than without fix and category."""
        priors = np.ones(len(poses))
        if self.hints.fix:
            # One view more stands for the unphotographed ground around the fix.
            shares = geo.nearness(self.hints.fix, poses.points_m) / (self.views_near + 1)
            priors = np.where(np.isnan(shares), 1, _WRONG_FIX + self.views * shares)
        if self.views_in_category:
            inside = poses.category == category_code(self.hints.category)
            priors *= _WRONG_FIX + inside * (self.views / self.views_in_category)
        return priors


def infer(prior: Prior, looks: Sequence[Look], rejected: Poses) -> Belief:
    """The belief after `looks`, given that the views in `rejected` are not where the visitor is."""
    places = _best_views(prior, looks) if looks else NO_POSES
    if len(rejected):
        places = places[np.flatnonzero(~geo.same_place(places, rejected).any(axis=1))]
    odds = np.zeros((len(places), len(HEADINGS_DEG)))
    if not len(places):
        return Belief(places, odds, 0.0)
    priors = prior.of(places)
    place_priors = priors / prior.photos
    if len(rejected):
        place_priors *= (1 - _agreement(places, rejected)).prod(axis=1)

    for chain in _chains(looks):
        earlier = odds.sum(axis=1, keepdims=True) / len(HEADINGS_DEG)
        earlier *= min(1, _MOST_OLD_EVIDENCE / (odds.sum() + 1e-300))
        odds = earlier + place_priors[:, None] * _chain_likelihood(places, chain)

    place_odds = odds.sum(axis=1)
    order, total = np.argsort(-place_odds, kind="stable"), place_odds.sum() + _ELSEWHERE
    agreement = _agreement(places, places[order[:1]])[:, 0]
    confidence = agreement @ place_odds / total * _harmony(place_odds, priors, agreement)
    return Belief(places[order], odds[order] / total, float(confidence))


def _harmony(place_odds: Floats, priors: Floats, agreement: Floats) -> float:
    """1, or near 0 when the pictures alone are sure of another place, which the prior rules out."""
    unaided = place_odds / priors
    overruled = unaided * (1 - agreement) * (priors < 2 * _WRONG_FIX)
    return float(1 - (overruled.max() / (unaided.sum() + _ELSEWHERE)) ** 2)


def facing(poses: Poses, spread_deg: float, turned_deg: float = 0) -> Floats:
    """(N, headings), of mean 1: how well each view fits a phone `turned_deg` past each heading.

    A panorama with no north goes by its own centre. A plain photo with none fits every heading.
    """
    return np.nan_to_num(_bell(poses.direction[:, None] - turned_deg, spread_deg), nan=1)


def closeness(places: Poses, views: Poses, spread_m: float) -> Floats:
    """(places, views): 1 for one photo or label, else a Gaussian of the distance."""
    return _or_identity(
        np.exp(-0.5 * (geo.distance_table_m(places, views) / spread_m) ** 2), places, views
    )


def _agreement(places: Poses, answers: Poses) -> Floats:
    """(places, answers): the chance that an answer is correct for a visitor near a place."""
    margin_m = geo.SAME_PLACE_M - geo.distance_table_m(places, answers)
    return _or_identity(expit(margin_m / _POSITION_DOUBT_M), places, answers)


def _or_identity(by_distance: Floats, first: Poses, second: Poses) -> Floats:
    labelled = (first.label[:, None] >= 0) & (second.label >= 0)
    same = np.where(labelled, first.label[:, None] == second.label, np.nan_to_num(by_distance))
    return np.asarray(np.maximum(same, first.photo[:, None] == second.photo))


def _bell(centre_deg: Floats, spread_deg: float) -> Floats:
    """A von Mises curve over the headings, of mean 1."""
    curve = np.exp(np.cos(np.radians(HEADINGS_DEG - centre_deg)) / np.radians(spread_deg) ** 2)
    return np.asarray(curve / curve.mean(axis=-1, keepdims=True))


def _best_views(prior: Prior, looks: Sequence[Look]) -> Poses:
    """The strongest view of each photo that some look speaks for."""
    views = Poses.joined(look.views for look in looks)
    strength = np.concatenate([look.log_ratios for look in looks]) + np.log(prior.of(views))
    rows = np.argsort(-strength, kind="stable")
    first = np.sort(np.unique(views.photo[rows], return_index=True)[1])
    return views[rows[first[: _PLACES_PER_LOOK * len(looks)]]]


def chain_offsets(looks: Sequence[Look]) -> Floats:
    """The directions of the latest looks that known turns connect, from the last one's."""
    return _chains(looks)[-1][1]


def _chains(looks: Sequence[Look]) -> list[tuple[list[Look], Floats]]:
    """Runs of looks joined by known turns, with each look's direction from the run's last."""
    runs: list[list[tuple[Look, float]]] = []
    for look in looks:
        turn_deg = look.hints.turned_deg
        before, direction_deg = runs[-1][-1] if runs else (None, 0.0)
        if turn_deg is None and before and None not in (look.hints.heading, before.hints.heading):
            turn_deg = (look.hints.heading or 0) - (before.hints.heading or 0)
        if before and turn_deg is not None:
            runs[-1].append((look, direction_deg + turn_deg))
        else:
            runs.append([(look, 0.0)])
    return [
        ([look for look, _ in run], np.array([deg for _, deg in run]) - run[-1][1]) for run in runs
    ]


def _chain_likelihood(places: Poses, chain: tuple[list[Look], Floats]) -> Floats:
    """(places, headings) for the chain's last look, times the prior of each heading."""
    looks, offsets_deg = chain
    # Looks that show the same scene are not independent evidence.
    apart_deg = np.abs(geo.signed_deg(offsets_deg[:, None] - offsets_deg))
    shares = 1 / np.maximum(1 - apart_deg / _SHARED_VIEW_DEG, 0).sum(axis=1)
    log_likelihood = np.zeros((len(places), len(HEADINGS_DEG)))
    compass = []
    for look, offset_deg, share in zip(looks, offsets_deg, shares, strict=True):
        views = look.views
        own = places.photo[:, None] == views.photo
        weights = np.where(
            own, 1, _NEIGHBOUR_WEIGHT * closeness(places, views, _NEIGHBOUR_SPREAD_M)
        )
        ratios = np.exp(np.minimum(look.log_ratios, _LARGEST_LOG_RATIO))[:, None] * facing(
            views, _VIEW_SPREAD_DEG, offset_deg
        )
        log_likelihood += share * np.log(_MISS + weights @ ratios)
        if look.hints.heading is not None:
            compass.append(_bell(look.hints.heading - offset_deg, _COMPASS_SPREAD_DEG))
    likelihood = np.exp(log_likelihood - max(log_likelihood.max() - 2 * _LARGEST_LOG_RATIO, 0))
    if compass:
        # A compass's error hardly changes between looks, so its readings are averaged.
        reading = _WRONG_COMPASS + (1 - _WRONG_COMPASS) * np.mean(compass, axis=0)
        likelihood[~np.isnan(places.heading)] *= reading
    return np.asarray(likelihood / len(HEADINGS_DEG))
