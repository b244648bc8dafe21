"""Reranking by patches that match each other and move together with their neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookabout.engines.kernels import compiled, count_ones
from lookabout.engines.learned.dinov2 import WIDTH
from lookabout.types import Arrays, Floats, Ints

_CODE_WORDS = WIDTH // 64
# In 255ths of the picture's side.
_NEIGHBOUR_REACH = 51
_SHIFT_TOLERANCE = 23
_FULL_SUPPORT = 10
# A match that no neighbour supports still counts this much.
_LONE_MATCH = 0.3
# The best similarity that a patch finds in an unrelated photo. It fills up short shortlists.
_CHANCE_SIMILARITY = 0.3
_FEWEST_CANDIDATES = 8


def match_patches(query: Arrays, references: Sequence[Arrays]) -> Floats:
    """One score a reference. `codes` are (K, 48) sign bits, and `centres` (K, 2) bytes."""
    theirs = (np.stack([one[name] for one in references]) for name in ("codes", "centres"))
    similarity, support = nearest_patches(query["codes"], query["centres"], *theirs)
    # A patch that matches well in many candidates (a car, a tree) tells them apart no better.
    spare = max(_FEWEST_CANDIDATES - len(references), 0)
    ranked = np.sort(
        np.pad(similarity, ((spare, 0), (0, 0)), constant_values=_CHANCE_SIMILARITY), 0
    )
    usual = ranked[-1 - len(ranked) // 4]
    coherence = _LONE_MATCH + np.minimum(support / _FULL_SUPPORT, 1)
    return np.asarray(np.maximum(similarity - usual, 0) * coherence @ query["weights"])


def nearest_patches(
    codes: NDArray[Any], centres: NDArray[Any], their_codes: NDArray[Any], theirs: NDArray[Any]
) -> tuple[Floats, Ints]:
    """(references, K): each patch's best similarity in each reference, and that match's support.

    `centres` and `theirs` are in 255ths of the picture.
    """
    distance, support = _match(
        np.ascontiguousarray(codes.view(np.uint64).T),
        centres.astype(np.int32),
        their_codes.view(np.uint64),
        theirs.astype(np.int32),
    )
    return 1 - 2 * distance.astype(np.float32) / WIDTH, support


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
