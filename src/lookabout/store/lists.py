"""Lists of views by leaf, tile, category or word. Reading or changing one touches no other.

A list is cut into short segments, so that a change rewrites as little of a long one as of a short.
Ids are taken in runs of 4,096, and a segment has the number of the run with which it began. So a
view's entry is in the last segment up to its own run, or seldom in an earlier one.

What is added after a fit lies in an annex, apart from the rest. There a change's entries share a
few pages, where among those of a large index each would rewrite pages of its own.
"""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import closing
from enum import IntEnum
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookabout.store.queries import LISTED, as_json, damaged, parsing
from lookabout.types import Ints

POSTING = np.dtype([("view", "<i4"), ("weight", "<f2")])

_KIND_SHIFT, _KEY_SHIFT = 60, 20
_KEY_MASK, _SEGMENT_MASK = (1 << 39) - 1, (1 << _KEY_SHIFT) - 1
_ANNEX = 1 << 59
_RUN_SHIFT = 12
_SEGMENT_BYTES = 16_000
# New entries join a segment only if it then still fits in one page.
_PAGE_BYTES = 4000
_LAST_SEGMENT = f"FROM lists WHERE id BETWEEN ?1 & ~{_SEGMENT_MASK} AND ?1 ORDER BY id DESC LIMIT 1"
_READ_LAST_SEGMENT = f"SELECT id, entries {_LAST_SEGMENT}"

_Found = tuple[int, bytes, dict[int, int]]  # a segment's id, its entries, and some views' offsets


class Kind(IntEnum):
    LEAF = 0
    TILE = 1
    TAG = 2
    WORD = 3


class Lists:
    """An entry is a record of a fixed size that starts with its view's id."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def read(self, kind: Kind, keys: Ints) -> tuple[Ints, list[bytes]]:
        """The segments of these lists, and for each the place of its key in `keys`."""
        firsts = _first_ids(kind, keys)
        rows = self._connection.execute(
            "SELECT key, entries FROM json_each(?) CROSS JOIN lists "
            f"ON lists.id BETWEEN value AND value + {_SEGMENT_MASK}",
            (as_json(np.column_stack([firsts, firsts | _ANNEX]).ravel()),),
        ).fetchall()
        return np.array([row[0] for row in rows], np.int64) // 2, [row[1] for row in rows]

    def has(self, kind: Kind) -> bool:
        query = "SELECT 1 FROM lists WHERE id >= ? AND id < ? LIMIT 1"
        bounds = (kind << _KIND_SHIFT, kind + 1 << _KIND_SHIFT)
        return self._connection.execute(query, bounds).fetchone() is not None

    def sizes(self, kind: Kind) -> tuple[Ints, Ints]:
        """For leaves, tiles or categories: the keys, rising, and how many views each has."""
        rows = self._connection.execute(
            "SELECT id, views FROM lists INDEXED BY channel_sizes "
            f"WHERE id >= ? AND id < ? AND id < {Kind.WORD << _KIND_SHIFT}",
            (kind << _KIND_SHIFT, kind + 1 << _KIND_SHIFT),
        ).fetchall()
        ids, views = np.array(rows, np.int64).reshape(-1, 2).T
        keys, list_of = np.unique(ids >> _KEY_SHIFT & _KEY_MASK, return_inverse=True)
        return keys, np.bincount(list_of, views, len(keys)).astype(np.int64)

    def append(
        self, kind: Kind, keys: Ints, view_ids: Ints, entries: NDArray[Any], to_annex: bool
    ) -> None:
        row_ids = _first_ids(kind, keys) | _ANNEX * to_annex | view_ids >> _RUN_SHIFT
        most = _PAGE_BYTES // entries.itemsize
        with_room = f"SELECT iif(views + ?2 <= {most}, id, NULL) {_LAST_SEGMENT}"
        self._connection.executemany(
            f"INSERT INTO lists VALUES (coalesce(({with_room}), ?1), ?2, ?3) "
            "ON CONFLICT DO UPDATE SET "
            "views = views + excluded.views, entries = CAST(entries || excluded.entries AS BLOB)",
            _segments(row_ids, entries),
        )

    def remove(self, kind: Kind, keys: Ints, view_ids: Ints, entry_bytes: int) -> None:
        emptied, run = [], self._connection.execute
        for row_id, data, offsets in self._find(kind, keys, view_ids, entry_bytes):
            for at in sorted(offsets.values(), reverse=True):
                data = data[:at] + data[at + entry_bytes :]
            if data:
                values = (len(data) // entry_bytes, data, row_id)
                run("UPDATE lists SET views = ?, entries = ? WHERE id = ?", values)
            else:
                emptied.append(row_id)
        run(f"DELETE FROM lists WHERE id IN {LISTED}", (as_json(emptied),))

    def overwrite(self, kind: Kind, keys: Ints, poses: NDArray[Any], entry_bytes: int) -> None:
        """Put new poses at the start of their views' entries. Only their own pages are written."""
        pose_of = dict(zip(poses["view"].tolist(), poses, strict=True))
        for row_id, _, offsets in self._find(kind, keys, poses["view"], entry_bytes):
            with self._connection.blobopen("lists", "entries", row_id) as blob:
                for view_id, at in offsets.items():
                    blob.seek(at)
                    blob.write(pose_of[view_id].tobytes())

    def clear(self) -> None:
        self._connection.execute("DELETE FROM lists")

    def _find(self, kind: Kind, keys: Ints, view_ids: Ints, entry_bytes: int) -> Iterator[_Found]:
        """Each segment that has any of these views."""
        order = np.lexsort((view_ids, keys))
        pairs = zip(_first_ids(kind, keys)[order].tolist(), view_ids[order].tolist(), strict=True)
        with parsing("lists"), closing(self._connection.cursor()) as cursor:
            for first, group in groupby(pairs, itemgetter(0)):
                wanted = [pair[1] for pair in group]
                yield from _take(cursor, first | _ANNEX, wanted, entry_bytes)
                yield from _take(cursor, first, wanted, entry_bytes)
                if wanted:
                    raise damaged("lists")


def _first_ids(kind: Kind, keys: Ints) -> Ints:
    return np.asarray(kind << _KIND_SHIFT | keys.astype(np.int64) << _KEY_SHIFT)


def _take(
    cursor: sqlite3.Cursor, first: int, wanted: list[int], entry_bytes: int
) -> Iterator[_Found]:
    """From the segments that begin at row `first`. What is found leaves `wanted`, which rises."""
    last = first | _SEGMENT_MASK
    while wanted and last >= first:
        last = min(last, first | wanted[-1] >> _RUN_SHIFT)
        if not (row := cursor.execute(_READ_LAST_SEGMENT, (last,)).fetchone()):
            return
        row_id, data = row
        if not first <= row_id <= last:  # The search would never end.
            raise damaged("lists")
        start = bisect_left(wanted, row_id - first << _RUN_SHIFT)
        if offsets := _offsets(data, entry_bytes, wanted[start:]):
            yield row_id, data, offsets
        wanted[start:] = [view_id for view_id in wanted[start:] if view_id not in offsets]
        last = row_id - 1


def _segments(row_ids: Ints, entries: NDArray[Any]) -> Iterator[tuple[int, int, bytes]]:
    """Each one's id, count and bytes. A list's runs are joined, up to about a full segment."""
    order = np.argsort(row_ids, kind="stable")
    row_ids, data, size = row_ids[order], entries.take(order).tobytes(), entries.itemsize
    starts = np.flatnonzero(np.diff(row_ids, prepend=-1))
    opens_list = np.diff(row_ids[starts] >> _KEY_SHIFT, prepend=-1) != 0
    ahead_in_list = starts - np.maximum.accumulate(starts * opens_list)
    starts = starts[opens_list | (np.diff(ahead_in_list * size // _SEGMENT_BYTES, prepend=0) != 0)]
    bounds = pairwise([*starts.tolist(), len(row_ids)])
    for row_id, (start, end) in zip(row_ids[starts].tolist(), bounds, strict=True):
        yield row_id, end - start, data[start * size : end * size]


def _offsets(data: bytes, entry_bytes: int, view_ids: list[int]) -> dict[int, int]:
    """A byte search, since a NumPy call for each of a photo's thousand words would be slow."""
    offsets, first_bytes = {}, data[::entry_bytes]
    for view_id in view_ids:
        packed = view_id.to_bytes(4, "little")
        row = first_bytes.find(packed[0])
        while row >= 0 and not data.startswith(packed, row * entry_bytes):
            row = first_bytes.find(packed[0], row + 1)
        if row >= 0:
            offsets[view_id] = row * entry_bytes
    return offsets
