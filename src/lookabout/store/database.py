"""The index's SQLite file: its schema, its format version, and its transactions."""

import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from lookabout.errors import StoreError

FORMAT_VERSION = 2
DATABASE_NAME = "index.sqlite"

_APPLICATION_ID = 0x4C4B4254  # "LKBT"
_BUSY_TIMEOUT_S = 120
# Changes stay in memory up to this size, and until they spill readers are not held up.
_WRITE_CACHE_KB = 256 * 1024
_SCHEMA = f"""
PRAGMA page_size = 4096;
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE model (name TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE photos (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    path TEXT NOT NULL,
    absolute_path TEXT NOT NULL UNIQUE,
    sha256 TEXT NOT NULL,
    lat REAL, lon REAL, heading REAL,
    label TEXT, category TEXT, sequence TEXT,
    panorama TEXT,
    extra TEXT NOT NULL,
    frame_s REAL
);
CREATE INDEX photos_by_path ON photos (path);
CREATE INDEX photos_by_content ON photos (sha256);
CREATE INDEX photos_by_label ON photos (label) WHERE label IS NOT NULL;
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    photo_id INTEGER NOT NULL REFERENCES photos ON DELETE CASCADE,
    record BLOB NOT NULL
);
CREATE INDEX views_by_photo ON views (photo_id);
CREATE TABLE pictures (
    view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    details BLOB NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE TABLE leaves (
    view_id INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    leaf INTEGER NOT NULL
);
CREATE TABLE saliency (
    photo_id INTEGER PRIMARY KEY REFERENCES photos ON DELETE CASCADE,
    by_heading BLOB NOT NULL,
    by_view BLOB NOT NULL,
    rival_id INTEGER,
    rival_score REAL NOT NULL
);
CREATE TABLE lists (id INTEGER PRIMARY KEY, views INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX channel_sizes ON lists (views) WHERE id < {3 << 60};
"""


def is_index(folder: Path) -> bool:
    return (folder / DATABASE_NAME).is_file()


def create(folder: Path) -> None:
    """An empty index in `folder`, which must exist."""
    with explained(folder), closing(sqlite3.connect(folder / DATABASE_NAME)) as connection:
        connection.executescript(_SCHEMA)


@contextmanager
def transaction(folder: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view of the index. A write is committed only if the block ends well.

    Each has its own connection, so an index may be used from any thread or process.
    """
    with explained(folder), closing(connect(folder)) as connection:
        if write:
            connection.execute("PRAGMA foreign_keys = ON")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute(f"PRAGMA cache_size = -{_WRITE_CACHE_KB}")
        connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        _check_format(folder, connection)
        yield connection
        connection.commit()


class Readers:
    """Read transactions on connections that are kept: opening one costs a tenth of a look."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = str(folder / DATABASE_NAME)
        self._idle: list[tuple[tuple[int, int], sqlite3.Connection]] = []
        weakref.finalize(self, _close_all, self._idle)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with explained(self._folder):
            # A refit replaces the file, and a connection must not cross a fork.
            identity = os.stat(self._file).st_ino, os.getpid()
            connection = self._take(identity)
            try:
                connection.execute("BEGIN")
                yield connection
            finally:
                connection.rollback()
                self._idle.append((identity, connection))

    def _take(self, identity: tuple[int, int]) -> sqlite3.Connection:
        with suppress(IndexError):
            while True:
                opened_as, connection = self._idle.pop()
                if opened_as == identity:
                    return connection
                connection.close()
        connection = connect(self._folder)
        _check_format(self._folder, connection)
        return connection


def _close_all(idle: list[tuple[tuple[int, int], sqlite3.Connection]]) -> None:
    for _, connection in idle:
        connection.close()


def connect(folder: Path) -> sqlite3.Connection:
    if not is_index(folder):
        problem = "is not a Lookabout index" if folder.exists() else "does not exist"
        raise StoreError(f"{folder} {problem}; make an index with 'lookabout build'")
    uri = (folder / DATABASE_NAME).absolute().as_uri() + "?mode=rw"
    connection = sqlite3.connect(
        uri, _BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False, uri=True
    )
    connection.execute("PRAGMA trusted_schema = OFF")
    return connection


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    """Report a failure of the disk or the database as a StoreError."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise StoreError(
                f"{folder} is damaged ({error}); restore it or build it again"
            ) from error
        raise StoreError(f"cannot use {folder}: {error}") from error
    except OSError as error:
        raise StoreError(f"cannot use {folder}: {error.strerror or error}") from error


def _check_format(folder: Path, connection: sqlite3.Connection) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise StoreError(f"{folder} is damaged or is not a Lookabout index")
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version != FORMAT_VERSION:
        remedy = "upgrade Lookabout" if version > FORMAT_VERSION else "build it again"
        raise StoreError(
            f"{folder} has index format {version}, and this Lookabout reads {FORMAT_VERSION}; "
            + remedy
        )
