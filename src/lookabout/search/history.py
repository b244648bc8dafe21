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
_LEAST_WAY_CONFIDENCE = 0.2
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
        before = self.judged(prior, rejected) if len(rejected) else self
        return History(looks, 1, before.belief if self.looks else None).judged(prior, rejected)

    def judged(self, prior: Prior, rejected: Poses) -> "History":
        """What the last look finds by itself is found, whatever came before."""
        if not self.looks:
            return self
        alone = belief.alone(prior, self.looks[-1], rejected)
        if self.from_here == 1 and self.earlier is None:
            return replace(self, belief=alone)
        every = belief.infer(prior, self.looks[-self.from_here :], rejected, self.earlier)
        first, sight_m = alone.places.first(), prior.radius.sight_m
        if not alone.is_found:
            sure = max(every.confidence, alone.confidence * _leads_to(every, first, 0))
            return replace(self, belief=replace(every, confidence=sure))
        if not _leads_to(every, first, sight_m):
            return History(self.looks, 1, None, alone)
        # Where a way leads here, it knows better than one picture which spot was reached.
        way = self.earlier if self.from_here == 1 else None
        if way and way.confidence >= _LEAST_WAY_CONFIDENCE and _leads_to(way, first, sight_m):
            return replace(self, belief=replace(every, confidence=alone.confidence))
        return replace(self, belief=alone)


def _leads_to(state: Belief, place: Poses, within_m: float) -> bool:
    return bool(same_answer(state.places.first(), place, within_m).any())


def _is_same_spot(before: Look, look: Look) -> bool:
    """Whoever turns away from a thing is asking about another."""
    turn_deg = turn_between(before, look)
    if turn_deg is None or abs(geo.signed_deg(turn_deg)) < _LEAST_TURN_DEG:
        return False
    return not before.views.is_thing[np.argsort(-before.scores)[:1]].any()
