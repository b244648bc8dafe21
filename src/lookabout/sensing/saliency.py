"""Offline view saliency (AQS section 3.2): how well each view would find its own place."""

import numpy as np

from lookabout import geo
from lookabout.signatures import similarities
from lookabout.types import Floats, References

MEASURES = ("score_ratio",)

# Views are compared with this many others, so the cost grows linearly with the collection.
_RIVALS = 2048
_BLOCK_VIEWS = 512
_TOP_RIVALS = 5


def view_saliency(references: References) -> Floats:
    """(N, measures): the best score among neighbouring photos, over the best among far ones."""
    poses, signatures = references.poses, references.signatures
    rivals = np.sort(np.random.default_rng(0).permutation(len(poses))[:_RIVALS])
    wrong = np.zeros(len(poses))
    for start in range(0, len(poses), _BLOCK_VIEWS):
        rows = np.arange(start, min(start + _BLOCK_VIEWS, len(poses)))
        scores = similarities(signatures[rows], signatures[rivals])
        scores[geo.same_place(poses[rows], poses[rivals], 2 * geo.SAME_PLACE_M)] = 0
        wrong[rows] = np.sort(scores, axis=1)[:, -_TOP_RIVALS:].mean(axis=1)
    right = np.zeros(len(poses))
    pairs = geo.overlapping_pairs(poses, within_deg=40)
    for block in np.array_split(pairs, len(pairs) // _BLOCK_VIEWS + 1):
        scores = (signatures[block[:, 0]] * signatures[block[:, 1]]).sum(axis=1)
        np.maximum.at(right, block[:, 0], scores)
    return np.asarray((right + 0.1) / (np.maximum(wrong, 0) + 0.1))[:, None]
