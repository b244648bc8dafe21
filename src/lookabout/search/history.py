"""A visitor's looks so far: those from the present spot, and what is known of the way there."""

from dataclasses import dataclass, replace

import numpy as np

from lookabout.search import belief
from lookabout.search.belief import NO_BELIEF, Belief
from lookabout.search.looks import Look, turn_between
from lookabout.search.prior import Prior
from lookabout.space import geo
from lookabout.space.answers import same_answer
from lookabout.space.poses import Poses

# Whoever looks again after a smaller turn than this has walked on, or is trying again.
_LEAST_TURN_DEG = 15
KEPT_LOOKS = 8


@dataclass(frozen=True)
class History:
    looks: tuple[Look, ...] = ()  # the latest
    from_here: int = 0  # how many of them are from the present spot
    earlier: Belief | None = None  # at the spot before
    belief: Belief = NO_BELIEF

    def then(self, look: Look, prior: Prior, rejected: Poses) -> "History":
        looks = (*self.looks, look)[-KEPT_LOOKS:]
        if self.looks and _is_same_spot(self.looks[-1], look):
            return History(looks, self.from_here + 1, self.earlier).judged(prior, rejected)
        return History(looks, 1, self.belief if self.looks else None).judged(prior, rejected)

    def judged(self, prior: Prior, rejected: Poses) -> "History":
        """What the last look finds by itself is found, whatever came before."""
        if not self.looks:
            return self
        alone = belief.alone(prior, self.looks[-1], rejected)
        if self.from_here == 1 and self.earlier is None:
            return replace(self, belief=alone)
        every = belief.infer(prior, self.looks[-self.from_here :], rejected, self.earlier)
        firsts, radius = (alone.places.first(), every.places.first()), prior.radius
        if alone.is_found and not same_answer(*firsts, radius.sight_m).any():
            return History(self.looks, 1, None, alone)
        agrees = alone.is_found or same_answer(*firsts, 0).any()
        is_surer = agrees and not every.is_found and alone.confidence > every.confidence
        return replace(self, belief=alone if is_surer else every)


def _is_same_spot(before: Look, look: Look) -> bool:
    """Whoever turns away from a thing is asking about another."""
    turn_deg = turn_between(before, look)
    if turn_deg is None or abs(geo.signed_deg(turn_deg)) < _LEAST_TURN_DEG:
        return False
    return not before.views.is_thing[np.argsort(-before.scores)[:1]].any()
