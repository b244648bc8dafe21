"""Keeping the lists in step with the views, a batch at a time."""

import numpy as np
from scipy import sparse

from lookabout.compute.parallel import batches
from lookabout.phone.tree import Tree
from lookabout.space.poses import Poses, References
from lookabout.space.tiles import tile_of
from lookabout.store.lists import POSTING, Kind
from lookabout.store.tables import Tables
from lookabout.types import Ints, Progress

_BATCH_VIEWS = 1 << 15


def enlist(tables: Tables, tree: Tree, view_ids: Ints, progress: Progress) -> Poses:
    """Put stored views, given by rising id, on their lists. Returns their poses."""
    parts, leaves = [], []
    for batch in batches(view_ids, _BATCH_VIEWS, "Sorting", progress):
        views = tables.references(batch)
        parts.append(views.poses)
        leaves.append(tree.assign(views.signatures))
        tables.put_leaves(batch, leaves[-1])
        if tables.layout.sparse:
            words, postings = _postings(views)
            tables.lists.append(Kind.WORD, words, postings["view"], postings)
    poses, entry = Poses.joined(parts), tables.layout.entry
    for kind, keys in _keys(poses, np.concatenate(leaves)).items():
        # In order of key, so that each list is written about once.
        order = np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]
        for rows in map(
            np.sort, batches(order, _BATCH_VIEWS, f"Listing by {kind.name.lower()}", progress)
        ):
            records = tables.records(view_ids[rows])
            entries = np.frombuffer(b"".join(record[: entry.itemsize] for record in records), entry)
            tables.lists.append(kind, keys[rows], view_ids[rows], entries)
    return poses


def delist(tables: Tables, view_ids: Ints) -> Poses:
    """Take stored views, given by rising id, off their lists. Returns their poses."""
    parts = []
    for batch in batches(view_ids, _BATCH_VIEWS):
        views = tables.references(batch)
        parts.append(views.poses)
        for kind, keys in _keys(views.poses, tables.leaves(batch)).items():
            listed = keys >= 0
            tables.lists.remove(kind, keys[listed], batch[listed], tables.layout.entry.itemsize)
        if tables.layout.sparse:
            words, postings = _postings(views)
            tables.lists.remove(Kind.WORD, words, postings["view"], POSTING.itemsize)
    return Poses.joined(parts)


def _keys(poses: Poses, leaves: Ints) -> dict[Kind, Ints]:
    """Each view's list of each kind, or -1."""
    return {Kind.LEAF: leaves, Kind.TILE: tile_of(poses.lat_lon), Kind.TAG: poses.category}


def _postings(views: References) -> tuple[Ints, np.ndarray]:
    rows = sparse.csr_array(views.signatures)
    postings = np.empty(rows.nnz, POSTING)
    postings["view"] = np.repeat(views.poses.view, np.diff(rows.indptr))
    postings["weight"] = rows.data
    return rows.indices, postings
