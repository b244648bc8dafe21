"""Location grades (AQS section 3.2), from how many of a place's eight views are good."""

import numpy as np

from lookabout.papers.aqs.view_estimation import VIEWS
from lookabout.types import Floats, Ints

GRADES = ("difficult", "searchable", "confident")


def eight_views(success: Floats) -> Floats:
    """(places, 8), from north clockwise, out of (places, headings)."""
    return success[:, :: success.shape[1] // VIEWS]


def good_views(success: Floats) -> Ints:
    """The predicted number of good views: the sum of their chances."""
    return np.asarray(np.round(eight_views(success).sum(axis=1)), int)


def grade(good: Ints) -> Ints:
    """Places in GRADES: no good view, some, or all but at most one."""
    return np.digitize(good, [1, VIEWS - 1])
