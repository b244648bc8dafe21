"""Where a level camera stands among panoramas with headings, from rough matches of patches.

Every spot and heading near the best match is tried. A patch speaks for one if some distance along
its ray explains where one panorama, or two, see it. Matches are only good to a patch's width.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookabout.engines.kernels import compiled
from lookabout.engines.protocol import Pairs
from lookabout.photos.panoramas import VIEW_FOV_DEG
from lookabout.space.answers import plane_m
from lookabout.space.poses import Poses
from lookabout.types import Floats, Lens, Spots

SIGHTED_VIEWS = 4

_VIEW_LENS = Lens(*[2 * np.tan(np.radians(VIEW_FOV_DEG / 2))] * 2)
_FEWEST_MATCHES, _MOST_SIGHTS = 4, 80
# A near wall looks very different from ten metres on, so the visitor may face far from the view.
_TURNS = np.radians(np.arange(-84, 85, 7))
_MATCH_SPREAD = 0.04  # in radians
# Of one over a thing's distance in metres: the mean and spread in a street, and the limits.
_NEARNESS, _NEARNESS_SPREAD, _LEAST_NEARNESS, _MOST_NEARNESS = 0.12, 0.08, 0.004, 0.3
# Patches seldom match between sizes that differ much.
_ZOOM_PENALTY = 0.5
# Neighbouring patches share their errors, so evidence grows with the root of their weight.
_GAIN = 5.0


@dataclass(frozen=True)
class Sights:
    """N patches of the photo, each as two panoramas see it. Those two may be the same."""

    ours: Spots  # (N,) directions from straight ahead
    our_slopes: Floats  # (N,) the tangents of their elevations
    origins: Poses  # (2 N,)
    theirs: Spots  # (N, 2) directions from north
    their_slopes: Floats  # (N, 2)
    weights: Floats  # (N,)
    spread, error = 0.56, 0.7

    def weigh(self, spots: Spots, centre: Poses) -> tuple[Floats, Spots]:
        rough = self.weights @ (self.theirs[:, 0] / self.ours)
        headings = np.exp(1j * (np.angle(rough) + _TURNS))
        origins = np.nan_to_num(plane_m(self.origins, centre).reshape(-1, 2))
        # In each panorama's own axes: along its ray, and across.
        baselines = (spots - origins[..., None]) / self.theirs[..., None]
        rays = (headings * self.ours[:, None])[:, None] / self.theirs[..., None]
        parts = (baselines.real, baselines.imag, rays.real, rays.imag)
        rest = (self.our_slopes, self.their_slopes, self.weights)
        support = _support(*(np.ascontiguousarray(part, np.float32) for part in (*parts, *rest)))
        likelihood = np.exp((support - support.max()) * _GAIN / (self.weights.sum() + 3) ** 0.5)
        each = likelihood.sum(axis=0) + 1e-30
        return each, headings @ likelihood / each


def sights_of(views: Poses, matched: Sequence[Pairs], lens: Lens) -> Sights | None:
    """`matched` pairs the photo with each of these views of panoramas."""
    rows = np.repeat(np.arange(len(views)), [len(pairs.weights) for pairs in matched])
    if len(rows) < _FEWEST_MATCHES:
        return None
    ours, our_slopes = _rays(np.concatenate([pairs.ours for pairs in matched]), lens)
    theirs, their_slopes = _rays(np.concatenate([pairs.theirs for pairs in matched]), _VIEW_LENS)
    theirs *= np.exp(1j * np.radians(views.heading[rows]))
    weights, photos = np.concatenate([pairs.weights for pairs in matched]), views.photo[rows]
    is_same_patch = (ours[:, None] == ours) & (our_slopes[:, None] == our_slopes)
    twos = np.argwhere(is_same_patch & (photos[:, None] < photos) | np.eye(len(rows), dtype=bool))
    weights = np.sqrt(weights[twos].prod(axis=1))
    best = np.argsort(-weights, kind="stable")[:_MOST_SIGHTS]
    twos, first = twos[best], twos[best, 0]
    origins = views[rows[twos.ravel()]]
    return Sights(
        ours[first], our_slopes[first], origins, theirs[twos], their_slopes[twos], weights[best]
    )


def _rays(points: Floats, lens: Lens) -> tuple[Spots, Floats]:
    right, down = ((points - 0.5) * (lens.width, lens.height)).T
    length = np.hypot(1, right)
    return (1 + 1j * right) / length, -down / length


@compiled
def _support(
    along: Floats,
    across: Floats,
    ray_along: Floats,
    ray_across: Floats,
    our_slopes: Floats,
    slopes: Floats,
    weights: Floats,
) -> Floats:
    """(headings, spots), from baselines (N, 2, spots) and the photo's rays (N, 2, headings).

    A panorama sees a thing towards nearness * baseline + ray, so its errors across and upwards are
    linear in the nearness, and least squares gives the best one.
    """
    support = np.zeros((ray_along.shape[2], along.shape[2]), np.float32)
    single = np.float32  # Doubles would halve the speed.
    doubt, usual = single((_MATCH_SPREAD / _NEARNESS_SPREAD) ** 2), single(_NEARNESS)
    for n in range(len(weights)):
        for heading in range(len(support)):
            for spot in range(along.shape[2]):
                pull, stiffness = doubt * usual, doubt
                for k in range(2):
                    rise = slopes[n, k] * along[n, k, spot]
                    too_high = slopes[n, k] * ray_along[n, k, heading] - our_slopes[n]
                    pull -= across[n, k, spot] * ray_across[n, k, heading] + rise * too_high
                    stiffness += across[n, k, spot] ** 2 + rise**2
                nearness = min(
                    max(pull / stiffness, single(_LEAST_NEARNESS)), single(_MOST_NEARNESS)
                )
                misses, zooms = doubt * (nearness - usual) ** 2, single(0)
                for k in range(2):
                    ahead = ray_along[n, k, heading] + nearness * along[n, k, spot]
                    aside = ray_across[n, k, heading] + nearness * across[n, k, spot]
                    above, zoom = slopes[n, k] * ahead - our_slopes[n], max(ahead, single(0.05))
                    misses += single(2) * (aside**2 + above**2) / (single(1) + zoom**2)
                    zooms += (zoom - single(1)) ** 2 / zoom
                error = misses * single(_MATCH_SPREAD**-2) + single(_ZOOM_PENALTY) * zooms
                support[heading, spot] += weights[n] / (single(1) + single(0.25) * error)
    return support
