"""Reading and writing the index's tables, inside one transaction."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from lookabout.errors import StoreError
from lookabout.space.poses import References
from lookabout.store.database import transaction
from lookabout.store.lists import Lists
from lookabout.store.records import Layout
from lookabout.types import Arrays, Floats, Ints, Panorama, Photo

_PHOTO_COLUMNS = "path, lat, lon, heading, label, category, sequence, panorama, extra, frame_s"
_LISTED = "(SELECT value FROM json_each(?))"


@dataclass(frozen=True)
class PhotoFile:
    """A photo, and what identifies its file."""

    photo: Photo
    absolute_path: str
    sha256: str


@dataclass(frozen=True)
class Saliency:
    """What is predicted for P photos, with V views in all."""

    photo_ids: Ints
    by_heading: Floats  # (P, headings)
    by_view: Sequence[Floats]  # for each photo, (views, measures)
    rival_ids: Ints  # (P,) the photo that beats its neighbours by most, 0 for none
    rival_scores: Floats


@contextmanager
def reading(folder: Path) -> Iterator["Tables"]:
    with transaction(folder) as connection:
        yield Tables(connection)


@contextmanager
def writing(folder: Path) -> Iterator["Tables"]:
    with transaction(folder, write=True) as connection:
        tables = Tables(connection)
        # Random, not a count, so that an index rebuilt in place never looks unchanged.
        tables.put_setting("revision", uuid.uuid4().hex[:12])
        yield tables


class Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._run_many = connection.executemany
        self.lists = Lists(connection)

    @cached_property
    def layout(self) -> Layout:
        return Layout(**self.setting("layout"))

    def setting(self, name: str) -> Any:
        row = self._run("SELECT json FROM settings WHERE name = ?", (name,)).fetchone()
        try:
            return json.loads(row[0])
        except (TypeError, ValueError) as error:
            raise StoreError(f"the index's {name} setting is damaged") from error

    def put_setting(self, name: str, value: Any) -> None:
        self._run("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def model_files(self) -> dict[str, bytes]:
        return dict(self._run("SELECT name, data FROM model"))

    def model_file(self, name: str) -> bytes:
        return bytes(self._run("SELECT data FROM model WHERE name = ?", (name,)).fetchone()[0])

    def put_model_files(self, files: Mapping[str, bytes]) -> None:
        self._run("DELETE FROM model")
        self._run_many("INSERT INTO model VALUES (?, ?)", files.items())

    def last_id(self, table: str) -> int:
        """The highest id that "photos" or "views" ever had."""
        row = self._run("SELECT seq FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()
        return int(row[0]) if row else 0

    def photo_files(self, column: str = "id", values: Any = None) -> dict[int, PhotoFile]:
        """All photos, or those whose `column` has one of the listed `values`."""
        query = f"SELECT id, absolute_path, sha256, {_PHOTO_COLUMNS} FROM photos"
        rows = self._select(query, column, values, "id")
        return {row[0]: PhotoFile(_photo(row[3:]), row[1], row[2]) for row in rows}

    def photo_ids(self, column: str = "id", values: Any = None) -> Ints:
        return _numbers(self._select("SELECT id FROM photos", column, values, "id"))

    def find_photo_ids(self, text: str, after_id: int, most: int) -> Ints:
        """Those whose path or label holds `text`."""
        query = (
            "SELECT id FROM photos WHERE id > ? AND "
            "instr(lower(path || ' ' || coalesce(label, '')), lower(?)) ORDER BY id LIMIT ?"
        )
        return _numbers(self._run(query, (after_id, text, most)))

    def add_photo(self, file: PhotoFile) -> int:
        photo = file.photo
        values = (
            *(file.absolute_path, file.sha256, photo.path, photo.lat, photo.lon, photo.heading),
            *(photo.label, photo.category, photo.sequence),
            json.dumps(vars(photo.panorama)) if photo.panorama else None,
            *(json.dumps(dict(photo.extra)), photo.frame_s),
        )
        query = (
            f"INSERT INTO photos (absolute_path, sha256, {_PHOTO_COLUMNS}) "
            f"VALUES ({', '.join('?' * len(values))})"
        )
        return self._run(query, values).lastrowid or 0

    def remove_photos(self, photo_ids: Ints) -> None:
        self._run(f"DELETE FROM photos WHERE id IN {_LISTED}", (_as_json(photo_ids),))

    def view_ids(self, photo_ids: Ints | None = None) -> Ints:
        """Rising."""
        if photo_ids is None:  # The index is far smaller than the table.
            return np.sort(_numbers(self._run("SELECT id FROM views INDEXED BY views_by_photo")))
        return _numbers(self._select("SELECT id FROM views", "photo_id", photo_ids, "id"))

    def views_after(self, view_id: int) -> int:
        return int(self._run("SELECT count(*) FROM views WHERE id > ?", (view_id,)).fetchone()[0])

    def put_views(self, views: References) -> None:
        ids = views.poses.view.tolist(), views.poses.photo.tolist()
        self._run_many(
            "INSERT INTO views VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET record = excluded.record",
            zip(*ids, self.layout.pack(views), strict=True),
        )

    def records(self, view_ids: Ints | None = None) -> list[bytes]:
        """Those that exist, by rising id."""
        return [row[0] for row in self._select("SELECT record FROM views", "id", view_ids, "id")]

    def references(self, view_ids: Ints | None = None) -> References:
        return self.layout.unpack(self.records(view_ids))

    def put_picture(self, view_id: int, details: Arrays, jpeg: bytes) -> None:
        # A refit may have only the thumbnail to go on, and must not wear it down by resaving it.
        self._run(
            "INSERT INTO pictures VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET "
            "details = excluded.details, "
            "jpeg = iif(length(excluded.jpeg) > 1.25 * length(jpeg), excluded.jpeg, jpeg)",
            (view_id, safetensors.numpy.save(details), jpeg),
        )

    def details(self, view_ids: Ints) -> Iterator[Arrays]:
        for view_id in view_ids.tolist():
            row = self._run("SELECT details FROM pictures WHERE view_id = ?", (view_id,)).fetchone()
            try:
                yield safetensors.numpy.load(row[0])
            except (TypeError, safetensors.SafetensorError) as error:
                raise StoreError(f"the index is damaged at view {view_id}; refit it") from error

    def thumbnail(self, view_id: int) -> bytes | None:
        row = self._run("SELECT jpeg FROM pictures WHERE view_id = ?", (view_id,)).fetchone()
        return None if row is None else bytes(row[0])

    def leaves(self, view_ids: Ints) -> Ints:
        return _numbers(self._select("SELECT leaf FROM leaves", "view_id", view_ids, "view_id"))

    def put_leaves(self, view_ids: Ints, leaves: Ints) -> None:
        pairs = zip(view_ids.tolist(), leaves.tolist(), strict=True)
        self._run_many("REPLACE INTO leaves VALUES (?, ?)", pairs)

    def success_by_heading(self, photo_ids: Ints) -> Floats:
        """(photos, headings), in the order given."""
        query = "SELECT by_heading FROM json_each(?) CROSS JOIN saliency ON photo_id = value"
        data = b"".join(row[0] for row in self._run(query, (_as_json(photo_ids),)))
        return np.frombuffer(data, "<f2").astype(np.float32).reshape(len(photo_ids), -1)

    def view_saliency(self, measures: int) -> Floats:
        """(views, measures), by rising view id."""
        data = b"".join(row[0] for row in self._run("SELECT by_view FROM saliency ORDER BY rowid"))
        return np.frombuffer(data, "<f4").reshape(-1, measures)

    def rivals(self, photo_ids: Ints, least_score: float) -> dict[int, int]:
        query = "SELECT photo_id, rival_id, rival_score FROM saliency"
        rows = self._select(query, "photo_id", photo_ids, "photo_id")
        return {photo_id: rival_id for photo_id, rival_id, score in rows if score > least_score}

    def put_saliency(self, saliency: Saliency) -> None:
        columns = (
            saliency.photo_ids.tolist(),
            (row.tobytes() for row in saliency.by_heading.astype("<f2")),
            (part.astype("<f4").tobytes() for part in saliency.by_view),
            saliency.rival_ids.tolist(),
            saliency.rival_scores.tolist(),
        )
        self._run_many("REPLACE INTO saliency VALUES (?, ?, ?, ?, ?)", zip(*columns, strict=True))

    def _select(self, query: str, column: str, values: Any, order: str) -> sqlite3.Cursor:
        if values is None:
            return self._run(f"{query} ORDER BY {order}")
        return self._run(
            f"{query} WHERE {column} IN {_LISTED} ORDER BY {order}", (_as_json(values),)
        )


def _as_json(values: Iterable[Any]) -> str:
    return json.dumps(values.tolist() if isinstance(values, np.ndarray) else list(values))


def _numbers(rows: Iterable[Sequence[int]]) -> Ints:
    return np.fromiter((row[0] for row in rows), np.int64)


def _photo(row: Sequence[Any]) -> Photo:
    *plain, panorama, extra, frame_s = row
    sphere = Panorama(**json.loads(panorama)) if panorama else None
    return Photo(*plain, panorama=sphere, extra=json.loads(extra), frame_s=frame_s)  # type: ignore[misc]
