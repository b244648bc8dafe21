"""Figures from lists of hits."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lookabout.types import Mask

_RESAMPLES = 1000


def percent(values: ArrayLike) -> float | None:
    array = np.asarray(values, np.float64)
    return round(100 * float(array.mean()), 1) if array.size else None


def interval(values: ArrayLike, groups: Sequence[str]) -> tuple[float, float]:
    """The 95% bootstrap interval of `percent(values)`, resampling whole groups."""
    _, group = np.unique(groups, return_inverse=True)
    sums, sizes = np.bincount(group, np.asarray(values, np.float64)), np.bincount(group)
    draws = np.random.default_rng(0).integers(len(sums), size=(_RESAMPLES, len(sums)))
    low, high = np.percentile(100 * sums[draws].sum(axis=1) / sizes[draws].sum(axis=1), [2.5, 97.5])
    return round(float(low), 1), round(float(high), 1)


def average_precision(hits: Mask, relevant: int) -> float:
    """`hits` is a ranking cut at its length, so no more than that many can count as relevant."""
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return float(precisions[hits].sum() / min(relevant, len(hits)))
