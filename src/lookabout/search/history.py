"""A visitor's looks so far: those from the present spot, and what is known of the way there."""

from dataclasses import dataclass

from lookabout.search import belief
from lookabout.search.belief import Belief, Look, Prior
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

    def then(self, look: Look, prior: Prior, rejected: Poses) -> "History":
        looks = (*self.looks, look)[-KEPT_LOOKS:]
        if not self.looks:
            return History(looks, 1)
        turn_deg = belief.turn_between(self.looks[-1], look)
        if turn_deg is None or abs(geo.signed_deg(turn_deg)) < _LEAST_TURN_DEG:
            return History(looks, 1, self.infer(prior, rejected))
        return History(looks, self.from_here + 1, self.earlier)

    def infer(self, prior: Prior, rejected: Poses) -> Belief:
        """Looks that find a place by themselves overrule a way that leads elsewhere."""
        looks = self.looks[-self.from_here :]
        alone = belief.infer(prior, looks, rejected)
        if self.earlier is None or not len(alone.places):
            return alone
        walked = belief.infer(prior, looks, rejected, self.earlier)
        is_near = same_answer(alone.places.first(), walked.places.first(), prior.radius.m).any()
        is_lost = walked.confidence < belief.FOUND_CONFIDENCE <= alone.confidence
        return alone if is_lost and not is_near else walked
