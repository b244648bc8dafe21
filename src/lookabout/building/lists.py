"""Keeping the lists in step with the views, a batch at a time."""

import numpy as np

from lookabout.compute.parallel import batches
from lookabout.compute.signatures import sparse_rows
from lookabout.phone.tree import Tree
from lookabout.search import retrieval
from lookabout.space.poses import Poses, References
from lookabout.space.tiles import tile_of
from lookabout.store.lists import POSTING, Kind
from lookabout.store.tables import Tables
from lookabout.types import Ints, Progress

_BATCH_VIEWS = 1 << 15
_STAGES = {
    Kind.LEAF: "Listing by likeness",
    Kind.TILE: "Listing by place",
    Kind.TAG: "Listing by category",
}


def enlist(tables: Tables, tree: Tree, view_ids: Ints, progress: Progress, to_annex: bool) -> Poses:
    """Put stored views, given by rising id, on their lists. Returns their poses."""
    parts, leaves = [], []
    for batch in batches(view_ids, _BATCH_VIEWS, "Sorting", progress):
        views = tables.references(batch)
        parts.append(views.poses)
        leaves.append(tree.assign(views.signatures))
        tables.put_leaves(batch, leaves[-1])
    if tables.layout.sparse:
        _post(tables, view_ids, to_annex)
    poses = Poses.joined(parts)
    for kind, keys in _keys(poses, np.concatenate(leaves)).items():
        # In order of key, so that each list is written about once.
        order = np.argsort(keys, kind="stable")[np.count_nonzero(keys < 0) :]
        for rows in map(np.sort, batches(order, _BATCH_VIEWS, _STAGES[kind], progress)):
            listed = view_ids[rows]
            tables.lists.append(kind, keys[rows], listed, _entries(tables, listed), to_annex)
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
        if tables.lists.has(Kind.WORD):
            words, postings = _postings(views)
            tables.lists.remove(Kind.WORD, words, postings["view"], POSTING.itemsize)
    return Poses.joined(parts)


def relist(tables: Tables, before: Poses, after: Poses) -> None:
    """One photo's views have been given new poses. Their leaves and words stay."""
    leaves, size = tables.leaves(before.view), tables.layout.entry.itemsize
    for (kind, old), new in zip(
        _keys(before, leaves).items(), _keys(after, leaves).values(), strict=True
    ):
        if np.array_equal(old, new):
            tables.lists.overwrite(kind, new[new >= 0], after.records[new >= 0], size)
            continue
        tables.lists.remove(kind, old[old >= 0], before.view[old >= 0], size)
        listed = after.view[new >= 0]
        tables.lists.append(kind, new[new >= 0], listed, _entries(tables, listed), to_annex=True)


def _post(tables: Tables, view_ids: Ints, to_annex: bool) -> None:
    """A small index is searched in memory, so it gets lists of words only when it outgrows that."""
    if not tables.lists.has(Kind.WORD):
        view_ids, to_annex = tables.view_ids(), False
        if len(view_ids) <= retrieval.SMALL_INDEX_VIEWS:
            return
    for batch in batches(view_ids, _BATCH_VIEWS):
        words, postings = _postings(tables.references(batch))
        tables.lists.append(Kind.WORD, words, postings["view"], postings, to_annex)


def _entries(tables: Tables, view_ids: Ints) -> np.ndarray:
    size = tables.layout.entry.itemsize
    return tables.layout.entries([record[:size] for record in tables.records(view_ids)])


def _keys(poses: Poses, leaves: Ints) -> dict[Kind, Ints]:
    """Each view's list of each kind, or -1."""
    return {Kind.LEAF: leaves, Kind.TILE: tile_of(poses), Kind.TAG: poses.category}


def _postings(views: References) -> tuple[Ints, np.ndarray]:
    rows = sparse_rows(views.signatures)
    postings = np.empty(rows.nnz, POSTING)
    postings["view"] = np.repeat(views.poses.view, np.diff(rows.indptr))
    postings["weight"] = rows.data
    return rows.indices, postings
