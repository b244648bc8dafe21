"""What one look says, and how the looks from one spot lie to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from lookabout.space import geo
from lookabout.space.poses import Poses
from lookabout.types import Floats, Hints

_SHARED_VIEW_DEG = 55.0


@dataclass(frozen=True)
class Look:
    """One look's most promising views. Each array has a value for each."""

    views: Poses
    scores: Floats
    log_ratios: Floats  # of likelihood, to rank by
    log_odds: Floats  # that the match is real
    hints: Hints
    evidence: Floats | None = None
    is_by_features: bool = False  # whose evidence is finer than that of patches
    items: tuple[int, ...] = ()  # those that were verified side by side in the photo


def turn_between(before: Look, look: Look) -> float | None:
    """As the phone gave it, or else by the compass."""
    first, second = before.hints.heading, look.hints.heading
    if look.hints.turned_deg is None and first is not None and second is not None:
        return second - first
    return look.hints.turned_deg


def chain_offsets(looks: Sequence[Look]) -> Floats:
    """The directions of the latest looks that known turns connect, from the last one's."""
    turns_deg = takewhile(
        lambda turn_deg: turn_deg is not None, map(turn_between, looks[-2::-1], looks[::-1])
    )
    return -np.cumsum([0.0, *(turn_deg or 0 for turn_deg in turns_deg)])[::-1]


def shares_of(offsets_deg: Floats) -> Floats:
    """Looks that show the same scene are not independent evidence."""
    apart_deg = np.abs(geo.signed_deg(offsets_deg[:, None] - offsets_deg))
    return np.asarray(1 / np.maximum(1 - apart_deg / _SHARED_VIEW_DEG, 0).sum(axis=1))
