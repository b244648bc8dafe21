"""One belief over place and heading, from every look, turn, rejection and sensor reading.

A place is a reference photo. Each look gives a likelihood ratio for every view; a view speaks
for its own place and, more weakly, for places near it, at headings near its own. What is left
over is the chance that the visitor is somewhere that the references do not show.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from lookabout import geo
from lookabout.types import Context, Floats, Ints, Mask, Poses

FOUND_CONFIDENCE = 2 / 3
HEADING_STEP_DEG = 15
HEADINGS_DEG = np.arange(0.0, 360, HEADING_STEP_DEG)

_PLACES_PER_LOOK = 100
_VIEW_SPREAD_DEG = 30.0
_COMPASS_SPREAD_DEG = 25.0
_WRONG_COMPASS = 0.02
_NEIGHBOUR_SPREAD_M = 20.0
_NEIGHBOUR_WEIGHT = 0.1
# The likelihood ratio of a look that misses the right place.
_MISS = 0.3
# The odds of "none of these" are set so that this share of photos from elsewhere would be found.
# By the calibration, the best wrong match's odds exceed x in ln(2) / x of such looks.
_STRANGERS_FOUND = 0.01
_ELSEWHERE = np.log(2) / _STRANGERS_FOUND * (1 - FOUND_CONFIDENCE) / FOUND_CONFIDENCE
_WRONG_FIX = 0.01
_POSITION_DOUBT_M = 5.0
_SHARED_VIEW_DEG = 55.0
# After an unknown turn the visitor may have walked on, so older looks count this much at most.
_MOST_OLD_EVIDENCE = 3 * _ELSEWHERE
_LARGEST_LOG_RATIO = 60.0


@dataclass(frozen=True)
class Look:
    """One look's scores for the views in `rows`, and their log likelihood ratios."""

    rows: Ints
    scores: Floats
    log_ratios: Floats
    context: Context

    def __getitem__(self, kept: Ints | Mask) -> "Look":
        return Look(self.rows[kept], self.scores[kept], self.log_ratios[kept], self.context)


@dataclass(frozen=True)
class Belief:
    """P places, best first. `chances` sums to less than 1: the rest is "none of these"."""

    rows: Ints  # (P,) each place's best view
    chances: Floats  # (P, headings) for the way that the phone points now
    confidence: float  # that the first place is right


def view_priors(poses: Poses, context: Context) -> Floats:
    """(N,): how much more likely each view is, given fix and tag, than without them."""
    priors = np.ones(len(poses))
    if context.fix and not np.isnan(poses.lat_lon).all():
        nearness = geo.nearness(context.fix, poses.lat_lon)
        # One view more stands for the unphotographed ground around the fix.
        shares = nearness / (np.nansum(nearness) + 1)
        priors = np.nan_to_num(_WRONG_FIX + (1 - _WRONG_FIX) * len(poses) * shares, nan=1)
    if context.tag and (tagged := poses.category == context.tag).any():
        priors *= _WRONG_FIX + (1 - _WRONG_FIX) * tagged / tagged.mean()
    return priors


def infer(poses: Poses, priors: Floats, looks: Sequence[Look], rejected: Ints) -> Belief:
    """The belief after `looks`, given that the views in `rejected` are not where the visitor is."""
    looks = [_strongest(look, priors) for look in looks]
    rows = _best_views(poses, priors, looks)
    rows = rows[~geo.same_place(poses[rows], poses[rejected]).any(axis=1)]
    if not len(rows):
        return Belief(rows, np.zeros((0, len(HEADINGS_DEG))), 0.0)
    places = poses[rows]
    photos = len(poses.photo_starts)
    place_priors = priors[rows] / photos * (1 - _agreement(places, poses[rejected])).prod(axis=1)

    odds = np.zeros((len(rows), len(HEADINGS_DEG)))
    for chain in _chains(looks):
        earlier = odds.sum(axis=1, keepdims=True) / len(HEADINGS_DEG)
        earlier *= min(1, _MOST_OLD_EVIDENCE / (odds.sum() + 1e-300))
        odds = earlier + place_priors[:, None] * _chain_likelihood(places, poses, chain)

    order = np.argsort(-odds.sum(axis=1), kind="stable")
    chances = odds[order] / (odds.sum() + _ELSEWHERE)
    confidence = _agreement(places[order], places[order[:1]])[:, 0] @ chances.sum(axis=1)
    return Belief(rows[order], chances, float(confidence))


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


def _strongest(look: Look, priors: Floats) -> Look:
    return look[np.argsort(-look.log_ratios - np.log(priors[look.rows]))[: 2 * _PLACES_PER_LOOK]]


def _best_views(poses: Poses, priors: Floats, looks: Sequence[Look]) -> Ints:
    """The strongest view of each photo that some look speaks for."""
    rows = np.concatenate([look.rows for look in looks])
    strength = np.concatenate([look.log_ratios for look in looks]) + np.log(priors[rows])
    rows = rows[np.argsort(-strength, kind="stable")]
    first = np.sort(np.unique(poses.photo[rows], return_index=True)[1])
    return rows[first[: _PLACES_PER_LOOK * len(looks)]]


def chain_offsets(looks: Sequence[Look]) -> Floats:
    """The directions of the latest looks that known turns connect, from the last one's."""
    return _chains(looks)[-1][1]


def _chains(looks: Sequence[Look]) -> list[tuple[list[Look], Floats]]:
    """Runs of looks joined by known turns, with each look's direction from the run's last."""
    runs: list[list[tuple[Look, float]]] = []
    for look in looks:
        turn_deg = look.context.turned_deg
        before, direction_deg = runs[-1][-1] if runs else (None, 0.0)
        if (
            turn_deg is None
            and before
            and None not in (look.context.heading, before.context.heading)
        ):
            turn_deg = (look.context.heading or 0) - (before.context.heading or 0)
        if before and turn_deg is not None:
            runs[-1].append((look, direction_deg + turn_deg))
        else:
            runs.append([(look, 0.0)])
    return [
        ([look for look, _ in run], np.array([deg for _, deg in run]) - run[-1][1]) for run in runs
    ]


def _chain_likelihood(places: Poses, poses: Poses, chain: tuple[list[Look], Floats]) -> Floats:
    """(places, headings) for the chain's last look, times the prior of each heading."""
    looks, offsets_deg = chain
    # Looks that show the same scene are not independent evidence.
    apart_deg = np.abs(geo.signed_deg(offsets_deg[:, None] - offsets_deg))
    shares = 1 / np.maximum(1 - apart_deg / _SHARED_VIEW_DEG, 0).sum(axis=1)
    log_likelihood = np.zeros((len(places), len(HEADINGS_DEG)))
    compass = []
    for look, offset_deg, share in zip(looks, offsets_deg, shares, strict=True):
        views = poses[look.rows]
        own = places.photo[:, None] == views.photo
        weights = np.where(
            own, 1, _NEIGHBOUR_WEIGHT * closeness(places, views, _NEIGHBOUR_SPREAD_M)
        )
        ratios = np.exp(np.minimum(look.log_ratios, _LARGEST_LOG_RATIO))[:, None] * facing(
            views, _VIEW_SPREAD_DEG, offset_deg
        )
        log_likelihood += share * np.log(_MISS + weights @ ratios)
        if look.context.heading is not None:
            compass.append(_bell(look.context.heading - offset_deg, _COMPASS_SPREAD_DEG))
    likelihood = np.exp(log_likelihood - max(log_likelihood.max() - 2 * _LARGEST_LOG_RATIO, 0))
    if compass:
        # A compass's error hardly changes between looks, so its readings are averaged.
        reading = _WRONG_COMPASS + (1 - _WRONG_COMPASS) * np.mean(compass, axis=0)
        likelihood[~np.isnan(places.heading)] *= reading
    return np.asarray(likelihood / len(HEADINGS_DEG))
