"""Lists of views by leaf, tile, tag or word. Reading or changing one touches no other."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lookabout.store.queries import parsing
from lookabout.types import Ints

POSTING = np.dtype([("view", "<i4"), ("weight", "<f2")])

_KIND_SHIFT, _KEY_SHIFT = 60, 20
_KEY_MASK, _SEGMENT_MASK = (1 << 40) - 1, (1 << _KEY_SHIFT) - 1


class Kind(IntEnum):
    LEAF = 0
    TILE = 1
    TAG = 2
    WORD = 3


# Lists that grow with the collection are cut by view id, so that a change rewrites little.
_SEGMENT_SHIFT = {Kind.LEAF: 31, Kind.TILE: 31, Kind.TAG: 12, Kind.WORD: 16}


class Lists:
    """An entry is a record of a fixed size that starts with its view's id."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def read(self, kind: Kind, keys: Ints) -> tuple[Ints, list[bytes]]:
        """The segments of these lists, and for each the place of its key in `keys`."""
        firsts = json.dumps((kind << _KIND_SHIFT | keys.astype(np.int64) << _KEY_SHIFT).tolist())
        rows = self._connection.execute(
            "SELECT key, entries FROM json_each(?) CROSS JOIN lists "
            f"ON lists.id BETWEEN value AND value + {_SEGMENT_MASK}",
            (firsts,),
        ).fetchall()
        return np.array([row[0] for row in rows], np.int64), [row[1] for row in rows]

    def sizes(self) -> dict[Kind, tuple[Ints, Ints]]:
        """For leaves, tiles and tags: the keys, rising, and how many views each has."""
        rows = self._connection.execute(
            f"SELECT id, views FROM lists INDEXED BY channel_sizes WHERE id < {3 << 60}"
        ).fetchall()
        ids, views = np.array(rows, np.int64).reshape(-1, 2).T
        names, list_of = np.unique(ids >> _KEY_SHIFT, return_inverse=True)
        totals = np.bincount(list_of, views, len(names)).astype(np.int64)
        kinds = names >> _KIND_SHIFT - _KEY_SHIFT
        return {kind: (names[kinds == kind] & _KEY_MASK, totals[kinds == kind]) for kind in Kind}

    def append(self, kind: Kind, keys: Ints, view_ids: Ints, entries: NDArray[Any]) -> None:
        self._connection.executemany(
            "INSERT INTO lists VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET "
            "views = views + excluded.views, entries = CAST(entries || excluded.entries AS BLOB)",
            _segments(_row_ids(kind, keys, view_ids), entries),
        )

    def remove(self, kind: Kind, keys: Ints, view_ids: Ints, entry_bytes: int) -> None:
        run = self._connection.execute
        for row_id, _, doomed in _segments(_row_ids(kind, keys, view_ids), view_ids.astype("<i4")):
            row = run("SELECT entries FROM lists WHERE id = ?", (row_id,)).fetchone()
            with parsing("lists"):
                kept = _without(
                    row[0], entry_bytes, (doomed[n : n + 4] for n in range(0, len(doomed), 4))
                )
            if kept:
                values = (len(kept) // entry_bytes, kept, row_id)
                run("UPDATE lists SET views = ?, entries = ? WHERE id = ?", values)
            else:
                run("DELETE FROM lists WHERE id = ?", (row_id,))

    def overwrite(self, kind: Kind, keys: Ints, poses: NDArray[Any], entry_bytes: int) -> None:
        """Put new poses at the start of their views' entries. Only their own pages are written."""
        for row_id, pose in zip(_row_ids(kind, keys, poses["view"]).tolist(), poses, strict=True):
            with parsing("lists"), self._connection.blobopen("lists", "entries", row_id) as blob:
                blob.seek(_offset_of(blob.read(), entry_bytes, pose.tobytes()[:4]))
                blob.write(pose.tobytes())

    def clear(self) -> None:
        self._connection.execute("DELETE FROM lists")


def _row_ids(kind: Kind, keys: Ints, view_ids: Ints) -> Ints:
    segments = view_ids >> _SEGMENT_SHIFT[kind]
    return np.asarray(kind << _KIND_SHIFT | keys.astype(np.int64) << _KEY_SHIFT | segments)


def _segments(row_ids: Ints, entries: NDArray[Any]) -> Iterator[tuple[int, int, bytes]]:
    """Each row id, with the count and bytes of its entries."""
    order = np.argsort(row_ids, kind="stable")
    row_ids, data, size = row_ids[order], entries.take(order).tobytes(), entries.itemsize
    bounds = np.flatnonzero(np.diff(row_ids, prepend=-1, append=-1))
    for row_id, start, end in zip(
        row_ids[bounds[:-1]].tolist(), bounds[:-1].tolist(), bounds[1:].tolist(), strict=True
    ):
        yield row_id, end - start, data[start * size : end * size]


def _without(data: bytes, entry_bytes: int, packed_ids: Iterable[bytes]) -> bytes:
    for packed_id in packed_ids:
        at = _offset_of(data, entry_bytes, packed_id)
        data = data[:at] + data[at + entry_bytes :]
    return data


def _offset_of(data: bytes, entry_bytes: int, packed_id: bytes) -> int:
    """A byte search, since a NumPy call for each of a photo's thousand words would be slow."""
    at = data.index(packed_id)
    while at % entry_bytes:
        at = data.index(packed_id, at + 1)
    return at
