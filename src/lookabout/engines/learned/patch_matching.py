"""Reranking by patches that match each other and move together with their neighbours."""

from collections.abc import Sequence

import numpy as np

from lookabout.engines.kernels import compiled, count_ones
from lookabout.engines.learned.dinov2 import WIDTH
from lookabout.types import Arrays, Floats, Ints

_CODE_WORDS = WIDTH // 64
# In 255ths of the picture's side.
_NEIGHBOUR_REACH = 51
_SHIFT_TOLERANCE = 23
_FULL_SUPPORT = 10
# The best similarity that a patch finds in an unrelated photo. It steadies short shortlists.
_CHANCE_SIMILARITY = 0.3
_CHANCE_WEIGHT = 3


def match_patches(query: Arrays, references: Sequence[Arrays]) -> Floats:
    """One score a reference. `codes` are (K, 48) sign bits, `centres` (K, 2) bytes."""
    codes = np.stack([reference["codes"] for reference in references]).view(np.uint64)
    centres = np.stack([reference["centres"] for reference in references]).astype(np.int32)
    distance, support = _match(
        np.ascontiguousarray(query["codes"].view(np.uint64).T),
        query["centres"].astype(np.int32),
        codes,
        centres,
    )
    similarity = 1 - 2 * distance / WIDTH
    # A patch that matches well in every candidate (a car, a tree) tells them apart no better.
    usual = (similarity.sum(axis=0) + _CHANCE_WEIGHT * _CHANCE_SIMILARITY) / (
        len(references) + _CHANCE_WEIGHT
    )
    coherence = np.minimum(support / _FULL_SUPPORT, 1)
    return np.asarray((np.maximum(similarity - usual, 0) * coherence).mean(axis=1))


@compiled
def _match(query_words: Ints, query_centres: Ints, codes: Ints, centres: Ints) -> tuple[Ints, Ints]:
    """For each reference and query patch: the least Hamming distance, and the match's support.

    Support is the number of nearby mutual matches with the same shift; 0 if it is not mutual.
    """
    references, patches = codes.shape[0], query_words.shape[1]
    least = np.empty((references, patches), np.int32)
    support = np.zeros((references, patches), np.int32)
    for reference in range(references):
        # A distance in the high bits and a patch in the low ones: one minimum finds both.
        forward = np.full(patches, 1 << 30, np.int32)
        backward = np.empty(codes.shape[1], np.int32)
        for theirs in range(codes.shape[1]):
            code = codes[reference, theirs]
            best = 1 << 30
            for ours in range(patches):
                distance = 0
                for word in range(_CODE_WORDS):
                    distance += count_ones(query_words[word, ours] ^ code[word])
                forward[ours] = min(forward[ours], distance << 12 | theirs)
                best = min(best, distance << 12 | ours)
            backward[theirs] = best & 4095
        least[reference] = forward >> 12
        partner = forward & 4095
        mutual = np.flatnonzero(backward[partner] == np.arange(patches))
        place = query_centres[mutual]
        shift = centres[reference][partner[mutual]] - place
        for one in range(len(mutual)):
            agreeing = -1
            for other in range(len(mutual)):
                reach = max(
                    abs(place[one, 0] - place[other, 0]), abs(place[one, 1] - place[other, 1])
                )
                slip = max(
                    abs(shift[one, 0] - shift[other, 0]), abs(shift[one, 1] - shift[other, 1])
                )
                agreeing += (reach < _NEIGHBOUR_REACH) & (slip < _SHIFT_TOLERANCE)
            support[reference, mutual[one]] = agreeing
    return least, support
