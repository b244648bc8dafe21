"""A two-level k-means tree of signatures. Its leaves are channels, and the lists that are searched.

A phone and a large index both read only the few leaves that are most like the query.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lookabout.compute.kmeans import k_means, nearest
from lookabout.compute.recent import Recent
from lookabout.compute.signatures import similarities
from lookabout.phone.files import Downloads, pack_file, pack_rows, unpack_file, unpack_rows
from lookabout.phone.protocol import Fetch
from lookabout.types import Ints, Signatures

SAMPLES_PER_LEAF = 10

_LEAVES_PER_BRANCH = 128
_LEAF_BITS = 16
_ROUNDS = 8
_SAMPLES_PER_BRANCH = 200
_CENTRE_ENTRIES = 8000


def fit_tree(sample: Signatures, leaves: int) -> dict[str, bytes]:
    """The files of a tree with about this many leaves."""
    count = sample.shape[0]
    sample = sample[np.random.default_rng(0).permutation(count)]
    branches = -(-leaves // _LEAVES_PER_BRANCH)
    centres = k_means(sample[: _SAMPLES_PER_BRANCH * branches], branches, _ROUNDS, unit=True)
    branch_of = nearest(sample, centres, unit=True)
    used = np.unique(branch_of)
    files = {"tree": _pack(centres[used])}
    for number, branch in enumerate(used):
        members = sample[np.flatnonzero(branch_of == branch)]
        share = -(-leaves * members.shape[0] // count)
        files[f"tree-{number}"] = _pack(k_means(members, share, _ROUNDS, unit=True))
    return files


class Tree:
    """Centres are read when first needed."""

    def __init__(self, files: Downloads) -> None:
        self._centres = partial(files.read, parse=_unpack)

    @staticmethod
    def whole(fetch: Fetch) -> "Tree":
        """One that keeps every centre, as a server does."""
        return Tree(Downloads(fetch, Recent(1 << _LEAF_BITS)))

    def leaves(self) -> Iterator[int]:
        for branch in range(self._centres("tree").shape[0]):
            first = branch << _LEAF_BITS
            yield from range(first, first + self._centres(f"tree-{branch}").shape[0])

    def assign(self, signatures: Signatures) -> Ints:
        branch_of = nearest(signatures, self._centres("tree"), unit=True)
        leaves = branch_of << _LEAF_BITS
        for branch in np.unique(branch_of):
            rows = np.flatnonzero(branch_of == branch)
            leaves[rows] |= nearest(signatures[rows], self._centres(f"tree-{branch}"), unit=True)
        return leaves

    def nearest(self, signature: Signatures, count: int) -> Ints:
        """The `count` best leaves of the `count` best branches."""
        branches = np.argsort(-similarities(self._centres("tree"), signature)[:, 0])[:count]
        scores = [similarities(self._centres(f"tree-{n}"), signature)[:, 0] for n in branches]
        keys = [
            (n << _LEAF_BITS) + np.arange(len(s)) for n, s in zip(branches, scores, strict=True)
        ]
        return np.asarray(np.concatenate(keys)[np.argsort(-np.concatenate(scores))[:count]])


def _pack(centres: Signatures) -> bytes:
    return pack_file({}, pack_rows(centres, _CENTRE_ENTRIES))


def _unpack(data: bytes) -> Signatures:
    return unpack_rows(unpack_file(data)[1])
