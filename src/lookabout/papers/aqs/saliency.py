"""Offline view saliency (AQS section 3.2): how well each view would find its own place.

Every view is a query against the rest of the index, with its own photo hidden.
"""

from dataclasses import dataclass

import numpy as np

from lookabout.compute.signatures import similarities
from lookabout.space.answers import neighbours, same_answer
from lookabout.space.poses import Poses, References
from lookabout.space.radius import Radius
from lookabout.types import Floats, Ints, Mask

# The columns of `view_saliency`.
SCORE_RATIO, AVERAGE_PRECISION, SUCCESS = range(MEASURES := 3)

_NEIGHBOURS = 8
_BLOCK_VIEWS = 256
_LONGEST_RANKING = 3 * _NEIGHBOURS
_LEAST_SCORE = 1e-3
# What a visitor's right match scores, in a chance match's score and in the best neighbour's.
_OVER_CHANCE, _FROM_NEIGHBOUR = 1.25, 0.3
# A likelihood ratio grows about as this power of a score.
_SCORE_POWER = 6


@dataclass(frozen=True)
class HeldOut:
    """What each of N views retrieves, place by place."""

    scores: Floats  # (N, 24) best first
    relevant: Mask  # (N, 24)
    positives: Ints  # (N,) relevant places in all
    right: Floats  # (N,) the best relevant score, NaN if there is no relevant place
    wrong: Floats  # (N,) the best other score
    rival: Ints  # (N,) the photo that gave it, 0 if there is none


def hold_out(references: References, asked: Ints, radius: Radius, rival_views: int) -> HeldOut:
    """For the rows `asked`. Wrong results come from about `rival_views` views."""
    poses = references.poses
    starts, place_of = poses.photo_starts, poses.photo_number
    places = poses[starts]
    asked_places, near_row = np.unique(place_of[asked], return_inverse=True)
    near = neighbours(places, radius.overlap_m, _NEIGHBOURS, rows=asked_places)
    order = np.random.default_rng(0).permutation(len(places))
    rivals = order[: rival_views * len(places) // len(poses)]
    ends = np.append(starts[1:], len(poses))
    blocks = []
    for block in np.array_split(np.arange(len(asked)), len(asked) // _BLOCK_VIEWS + 1):
        rows, compared = asked[block], np.union1d(rivals, near[near_row[block]])
        sizes = (ends - starts)[compared]
        firsts = np.cumsum(sizes) - sizes
        columns = np.repeat(starts[compared] - firsts, sizes) + np.arange(sizes.sum())
        scores = similarities(references.signatures[rows], references.signatures[columns])
        scores = np.maximum(np.maximum.reduceat(scores, firsts, axis=1), _LEAST_SCORE)
        own = compared == place_of[rows, None]
        relevant = same_answer(poses[rows], places[compared], radius.overlap_m) & ~own
        blocks.append(_rank(np.where(own, 0, scores), relevant, places.photo[compared]))
    return HeldOut(*map(np.concatenate, zip(*blocks, strict=True)))


def view_saliency(held_out: HeldOut) -> Floats:
    """(N, MEASURES)."""
    measures = (score_ratio(held_out), average_precision(held_out), success(held_out))
    return np.column_stack(measures)


def strongest_rivals(held_out: HeldOut, poses: Poses) -> tuple[Ints, Floats]:
    """For each photo: the other place that beats its neighbours with the highest score, or 0."""
    scores = np.where(held_out.right > held_out.wrong, 0, held_out.wrong * (held_out.rival > 0))
    best = np.lexsort((-scores, poses.photo_number))[poses.photo_starts]
    return held_out.rival[best], scores[best]


def score_ratio(held_out: HeldOut) -> Floats:
    """Equation 3, over three times as many results as there are positives (footnote 4).

    The printed denominator has lost a bar: it is the sum over the incorrect results.
    """
    ranks = np.arange(1, _LONGEST_RANKING + 1)
    weights = (ranks <= 3 * held_out.positives[:, None]) / ranks
    right, wrong = (
        (np.cumsum(held_out.scores * kind, axis=1) * weights).sum(axis=1)
        for kind in (held_out.relevant, ~held_out.relevant)
    )
    return np.asarray(right / (wrong + _LEAST_SCORE))


def average_precision(held_out: HeldOut) -> Floats:
    """Equation 2."""
    precision = np.cumsum(held_out.relevant, axis=1) / np.arange(1, _LONGEST_RANKING + 1)
    positives = np.clip(held_out.positives, 1, _LONGEST_RANKING)
    return np.asarray((precision * held_out.relevant).sum(axis=1) / positives)


def success(held_out: HeldOut) -> Floats:
    """Ours, not the paper's: a visitor's right match, as a share of that and all wrong ones.

    A visitor stands nearer than the neighbours do, so their score says little. Most is said by
    whether other places match, be they plain, or alike, or the rest of one long wall.
    """
    known, chance = ~np.isnan(held_out.right), np.quantile(held_out.wrong, 0.25)
    # With no neighbours to ask, one is taken to score twice as much as mere chance.
    usual = np.median(held_out.right[known]) if known.any() else 2 * chance
    right = _OVER_CHANCE * chance + _FROM_NEIGHBOUR * np.where(known, held_out.right, usual)
    rivals = (held_out.scores * ~held_out.relevant / right[:, None]) ** _SCORE_POWER
    return np.asarray(1 / (1 + rivals.sum(axis=1)))


def _rank(scores: Floats, relevant: Mask, photo_ids: Ints) -> tuple[np.ndarray, ...]:
    """The fields of `HeldOut`, from a block's scores against these photos."""
    padding = ((0, 0), (0, max(_LONGEST_RANKING - scores.shape[1], 0)))
    scores, relevant = np.pad(scores, padding), np.pad(relevant, padding)
    best = np.argpartition(-scores, _LONGEST_RANKING - 1, axis=1)[:, :_LONGEST_RANKING]
    best = np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1), axis=1), 1)
    wrong_scores = np.where(relevant, 0, scores)
    wrong = wrong_scores.max(axis=1)
    return (
        np.take_along_axis(scores, best, 1),
        np.take_along_axis(relevant, best, 1),
        relevant.sum(axis=1),
        np.where(relevant.any(axis=1), (scores * relevant).max(axis=1), np.nan),
        np.maximum(wrong, _LEAST_SCORE),
        np.where(wrong > 0, photo_ids[wrong_scores.argmax(axis=1)], 0),
    )
