"""Choosing a few by two opinions at once."""

import numpy as np

from lookabout.types import Floats, Ints

_ONE_IN = 4


def best_of_both(worth: Floats, scores: Floats, most: int) -> Ints:
    """Rows by falling `worth`, among which the best `scores` get a place in every few.

    A prior may favour whatever it likes, but must not hide what the picture alone would choose.
    """
    ranks = np.full(len(worth), np.inf)
    ranks[best_rows(worth, most)] = np.arange(min(most, len(worth)))
    unaided = best_rows(scores, most)
    ranks[unaided] = np.minimum(ranks[unaided], _ONE_IN * np.arange(len(unaided)) + 0.5)
    return best_rows(-ranks, most)


def best_rows(values: Floats, most: int) -> Ints:
    """By falling value, and then by row."""
    rows = np.arange(len(values))
    if len(rows) > most:
        rows = np.argpartition(-values, most)[:most]
    return rows[np.lexsort((rows, -values[rows]))]
