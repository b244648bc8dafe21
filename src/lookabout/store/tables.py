"""Reading and writing the index's tables, inside one transaction."""

import json
import sqlite3
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from lookabout.errors import StoreError
from lookabout.store.database import transaction
from lookabout.types import Arrays, Floats, Ints, Panorama, Photo, Poses

_PHOTO_COLUMNS = "path, lat, lon, heading, label, category, sequence, panorama, extra"


@dataclass(frozen=True)
class PhotoFile:
    """A photo, and what identifies its file."""

    photo: Photo
    absolute_path: str
    sha256: str


@contextmanager
def reading(folder: Path) -> Iterator["Tables"]:
    with transaction(folder) as connection:
        yield Tables(connection)


@contextmanager
def writing(folder: Path) -> Iterator["Tables"]:
    with transaction(folder, write=True) as connection:
        tables = Tables(connection)
        # Random, not a count, so that an index rebuilt in place never looks unchanged.
        tables.put_setting("revision", uuid.uuid4().hex)
        yield tables


class Tables:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self._run_many = connection.executemany

    def setting(self, name: str) -> Any:
        row = self._run("SELECT json FROM settings WHERE name = ?", (name,)).fetchone()
        if row is None:
            raise StoreError(f"the index is damaged: it has no {name!r} setting")
        return json.loads(row[0])

    def put_setting(self, name: str, value: Any) -> None:
        self._run("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def model_files(self) -> dict[str, bytes]:
        return dict(self._run("SELECT name, data FROM model"))

    def put_model_files(self, files: Mapping[str, bytes]) -> None:
        self._run("DELETE FROM model")
        self._run_many("INSERT INTO model VALUES (?, ?)", files.items())

    def counts(self) -> tuple[int, int]:
        """Photos and views."""
        query = "SELECT (SELECT count(*) FROM photos), (SELECT count(*) FROM views)"
        photos, views = self._run(query).fetchone()
        return photos, views

    def views_after(self, view_id: int) -> int:
        return int(self._run("SELECT count(*) FROM views WHERE id > ?", (view_id,)).fetchone()[0])

    def photo_files(self) -> dict[int, PhotoFile]:
        query = f"SELECT id, absolute_path, sha256, {_PHOTO_COLUMNS} FROM photos ORDER BY id"
        return {row[0]: PhotoFile(_photo(row[3:]), row[1], row[2]) for row in self._run(query)}

    def photo(self, photo_id: int) -> Photo:
        query = f"SELECT {_PHOTO_COLUMNS} FROM photos WHERE id = ?"
        return _photo(self._run(query, (photo_id,)).fetchone())

    def add_photo(self, file: PhotoFile) -> int:
        photo = file.photo
        values = (
            *(file.absolute_path, file.sha256, photo.path, photo.lat, photo.lon, photo.heading),
            *(photo.label, photo.category, photo.sequence),
            json.dumps(asdict(photo.panorama)) if photo.panorama else None,
            json.dumps(dict(photo.extra)),
        )
        query = (
            f"INSERT INTO photos (absolute_path, sha256, {_PHOTO_COLUMNS}) "
            f"VALUES ({', '.join('?' * len(values))})"
        )
        return self._run(query, values).lastrowid or 0

    def remove_photos(self, photo_ids: Iterable[int]) -> None:
        self._run_many("DELETE FROM photos WHERE id = ?", ((number,) for number in photo_ids))

    def add_view(self, photo_id: int, yaw_deg: float | None) -> int:
        query = "INSERT INTO views (photo_id, yaw) VALUES (?, ?)"
        return self._run(query, (photo_id, yaw_deg)).lastrowid or 0

    def view_ids(self, photo_id: int) -> list[int]:
        query = "SELECT id FROM views WHERE photo_id = ? ORDER BY id"
        return [row[0] for row in self._run(query, (photo_id,))]

    def put_view_data(self, view_id: int, signature: bytes, details: Arrays, jpeg: bytes) -> None:
        packed = safetensors.numpy.save(details)
        self._run("REPLACE INTO descriptions VALUES (?, ?, ?)", (view_id, signature, packed))
        # A refit may have only the thumbnail to go on, and must not wear it down by resaving it.
        self._run(
            "INSERT INTO thumbnails VALUES (?, ?) ON CONFLICT DO UPDATE SET jpeg = excluded.jpeg "
            "WHERE length(excluded.jpeg) > 1.25 * length(jpeg)",
            (view_id, jpeg),
        )

    def poses(self) -> tuple[Ints, Poses]:
        """Every view's id, rising, and its pose."""
        rows = self._run(
            "SELECT views.id, photo_id, yaw, lat, lon, heading, label, category "
            "FROM views JOIN photos ON photos.id = photo_id ORDER BY views.id"
        ).fetchall()
        return np.array([row[0] for row in rows], np.int64), Poses.of([row[1:] for row in rows])

    def signatures(self) -> list[bytes]:
        return [row[0] for row in self._run("SELECT signature FROM descriptions ORDER BY view_id")]

    def details(self, view_ids: Ints) -> Iterator[Arrays]:
        for view_id in view_ids.tolist():
            query = "SELECT details FROM descriptions WHERE view_id = ?"
            try:
                yield safetensors.numpy.load(self._run(query, (view_id,)).fetchone()[0])
            except safetensors.SafetensorError as error:
                raise StoreError(f"the index is damaged at view {view_id}; refit it") from error

    def thumbnail(self, view_id: int) -> bytes | None:
        row = self._run("SELECT jpeg FROM thumbnails WHERE view_id = ?", (view_id,)).fetchone()
        return None if row is None else bytes(row[0])

    def saliency(self, measures: int) -> Floats:
        """(views, measures), in the order of `poses`."""
        blobs = (row[0] for row in self._run("SELECT saliency FROM views ORDER BY id"))
        return np.frombuffer(b"".join(blobs), "<f4").reshape(-1, measures)

    def put_saliency(self, view_ids: Ints, saliency: Floats) -> None:
        blobs = (row.tobytes() for row in saliency.astype("<f4"))
        query = "UPDATE views SET saliency = ? WHERE id = ?"
        self._run_many(query, zip(blobs, view_ids.tolist(), strict=True))


def _photo(row: Sequence[Any]) -> Photo:
    path, lat, lon, heading, label, category, sequence, panorama, extra = row
    sphere = Panorama(**json.loads(panorama)) if panorama else None
    return Photo(path, lat, lon, heading, label, category, sequence, sphere, json.loads(extra))
