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
from lookabout.space.answers import same_answer, sameness
from lookabout.space.poses import NO_POSES, Poses, category_code
from lookabout.space.radius import Radius
from lookabout.types import Floats, Hints

FOUND_CONFIDENCE = 2 / 3
HEADING_STEP_DEG = 15
HEADINGS_DEG = np.arange(0.0, 360, HEADING_STEP_DEG)

VIEWS_PER_LOOK = 200

_PLACES_PER_LOOK = 100
_VIEW_SPREAD_DEG = 30.0
_COMPASS_SPREAD_DEG = 25.0
_WRONG_COMPASS = 0.02
# Neighbours' matches are not independent evidence, so they add little confidence. In ranking places
# they count in full: which of them scores highest is partly luck, and the visitor is among them.
_NEIGHBOUR_WEIGHT = 0.3
# The likelihood ratio of a look that misses the right place.
_MISS = 0.3
# A look that matches two places far apart shows something common, which other places may have
# too. Beside other looks, each place therefore keeps this share of that look's runner-up.
_LOOK_ALIKE = 0.01
# The odds of "none of these" are set so that this share of photos from elsewhere would be found.
# By the calibration, the best wrong match's odds exceed x in ln(2) / x of such looks.
_STRANGERS_FOUND = 0.0125
_ELSEWHERE = np.log(2) / _STRANGERS_FOUND * (1 - FOUND_CONFIDENCE) / FOUND_CONFIDENCE
_WRONG_FIX = 0.01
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

    hints: Hints  # with its fix widened
    radius: Radius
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
    places, radius = _best_views(prior, looks) if looks else NO_POSES, prior.radius
    if len(rejected):
        places = places[np.flatnonzero(~same_answer(places, rejected, radius.m).any(axis=1))]
    odds = np.zeros((2, len(places), len(HEADINGS_DEG)))
    if not len(places):
        return Belief(places, odds[0], 0.0)
    priors = prior.of(places)
    place_priors = priors / prior.photos
    if len(rejected):
        place_priors *= (1 - _agreement(places, rejected, radius)).prod(axis=1)

    # The first set of odds says how sure the answer is, and the second which place leads.
    for chain in _chains(looks):
        earlier = odds.sum(axis=2, keepdims=True) / len(HEADINGS_DEG)
        earlier *= min(1, _MOST_OLD_EVIDENCE / (odds[0].sum() + 1e-300))
        odds = earlier + place_priors[:, None] * _chain_likelihood(places, chain, radius)

    place_odds, ranking = odds.sum(axis=2)
    order, total = np.argsort(-ranking, kind="stable"), place_odds.sum() + _ELSEWHERE
    agreement = _agreement(places, places[order[:1]], radius)[:, 0]
    confidence = agreement @ place_odds / total * _harmony(place_odds, priors, agreement)
    chances = odds[1, order] / (ranking.sum() + 1e-300) * (place_odds.sum() / total)
    return Belief(places[order], chances, float(confidence))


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


def _agreement(places: Poses, answers: Poses, radius: Radius) -> Floats:
    """(places, answers): the chance that an answer is correct for a visitor near a place."""
    return sameness(places, answers, lambda apart_m: expit((radius.m - apart_m) / radius.doubt_m))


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


def _chain_likelihood(places: Poses, chain: tuple[list[Look], Floats], radius: Radius) -> Floats:
    """(2, places, headings) for the chain's last look, times the prior of each heading.

    The first is for confidence, and the second for ranking.
    """
    looks, offsets_deg = chain
    # Looks that show the same scene are not independent evidence.
    apart_deg = np.abs(geo.signed_deg(offsets_deg[:, None] - offsets_deg))
    shares = 1 / np.maximum(1 - apart_deg / _SHARED_VIEW_DEG, 0).sum(axis=1)
    log_likelihood = np.zeros((2, len(places), len(HEADINGS_DEG)))
    compass = []
    for look, offset_deg, share in zip(looks, offsets_deg, shares, strict=True):
        views = look.views
        own = places.photo[:, None] == views.photo
        close = sameness(places, views, lambda m: np.exp(-0.5 * (m / radius.neighbour_m) ** 2))
        weights = np.where(own, 1, _NEIGHBOUR_WEIGHT * close)
        ratios = np.exp(np.minimum(look.log_ratios, _LARGEST_LOG_RATIO))[:, None] * facing(
            views, _VIEW_SPREAD_DEG, offset_deg
        )
        ranking = np.where((places.item < 0)[:, None], close, weights)
        alike = _LOOK_ALIKE * _runner_up(look, radius) if len(looks) > 1 else 0
        log_likelihood += share * np.log(_MISS + alike + np.stack([weights, ranking]) @ ratios)
        if look.hints.heading is not None:
            compass.append(_bell(look.hints.heading - offset_deg, _COMPASS_SPREAD_DEG))
    likelihood = np.exp(log_likelihood - max(log_likelihood.max() - 2 * _LARGEST_LOG_RATIO, 0))
    if compass:
        # A compass's error hardly changes between looks, so its readings are averaged.
        reading = _WRONG_COMPASS + (1 - _WRONG_COMPASS) * np.mean(compass, axis=0)
        likelihood[:, ~np.isnan(places.heading)] *= reading
    return np.asarray(likelihood / len(HEADINGS_DEG))


def _runner_up(look: Look, radius: Radius) -> float:
    """The best ratio of a view that is out of sight of the best one."""
    best = look.views[np.argsort(-look.log_ratios)[:1]]
    elsewhere = ~same_answer(best, look.views, radius.sight_m).any(axis=0)
    return float(np.exp(min(look.log_ratios[elsewhere].max(initial=-np.inf), _LARGEST_LOG_RATIO)))
