"""What is known of the visitor's place before any picture."""

from dataclasses import dataclass, replace

import numpy as np

from lookabout.space import geo
from lookabout.space.poses import Poses, category_code
from lookabout.space.radius import Radius
from lookabout.types import Floats, Hints

_WRONG_FIX = 0.01


@dataclass(frozen=True)
class Prior:
    """What a fix and a category say, in a collection of this many photos and views."""

    hints: Hints  # with its fix widened
    radius: Radius
    photos: int
    views: int
    views_near: float = 0  # the sum of their `geo.nearness`
    views_in_category: int = 0

    @property
    def is_aided(self) -> bool:
        return bool(self.hints.fix or self.views_in_category)

    @property
    def unaided(self) -> "Prior":
        return replace(self, hints=Hints(), views_in_category=0)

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
