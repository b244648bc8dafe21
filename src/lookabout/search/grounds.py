"""Gathering what speaks for the first answer, and what against it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from lookabout.search.confidence import Grounds, together
from lookabout.search.looks import Look, chain_offsets, shares_of
from lookabout.search.prior import Prior
from lookabout.space.answers import agreement, same_answer
from lookabout.space.poses import Poses
from lookabout.types import Floats, Mask

# An answer with twice the evidence of its look-alike is 2 ** this times as likely.
_LEAD_POWER = 2


def grounds_for(
    row: int, places: Poses, shares: Floats, looks: Sequence[Look], prior: Prior
) -> Grounds:
    """For `places[row]`. Each place has its share of all that the looks match."""
    answer, radius = places[np.array([row])], prior.radius
    shown = [same_answer(answer, look.views, radius.m)[0] for look in looks]
    log_odds = np.array(
        [look.log_odds[rows].max(initial=-np.inf) for look, rows in zip(looks, shown, strict=True)]
    )
    # Other things in the same photo are no rivals: each of them is a right answer too.
    beside = looks[-1].items if answer.item[0] in looks[-1].items else ()
    is_beside = np.isin(places.item, beside) if beside else False
    is_in_sight = same_answer(answer, places, radius.sight_m)[0] | is_beside
    in_sight = float(is_in_sight @ shares)
    near = float(np.maximum(agreement(places, answer, radius)[:, 0], is_beside) @ shares)
    telling = np.flatnonzero(log_odds >= min(log_odds.max(), 0)).tolist()
    lead = max(_lead(answer, looks[n], shown[n], beside, prior) for n in telling)
    return Grounds(
        log_odds=together(log_odds, shares_of(chain_offsets(looks))),
        prior=float(prior.of(answer)[0]),
        is_uncontested=bool(is_in_sight.all()),
        unrivalled=min(in_sight, lead),
        near=near / (in_sight + 1e-300),
    )


def _lead(
    answer: Poses, look: Look, is_shown: Mask, beside: tuple[int, ...], prior: Prior
) -> float:
    """An answer's share against its strongest rival, by their evidence.

    A series shares a logo or a frame, and so does a stranger from that series. Its matches are
    real, but none stands out. Between places, patches are too rough to tell.
    """
    if look.evidence is None or not (look.is_by_features or answer.is_thing[0]):
        return 1.0
    weights = look.evidence**_LEAD_POWER * prior.of(look.views)
    is_rival = ~same_answer(answer, look.views, prior.radius.sight_m)[0]
    is_rival &= ~np.isin(look.views.item, beside)
    own = weights[is_shown].max(initial=0)
    rival = (weights * expit(look.log_odds))[is_rival].max(initial=0)
    return float(own / (own + rival + 1e-300))
