"""The hidden folder in which a writer keeps its slow work until it can commit all at once."""

import os
import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import safetensors.numpy

from lookabout.errors import StoreError
from lookabout.store import database
from lookabout.store.locks import LOCK_NAME, WORK_NAME, writers_turn
from lookabout.types import Arrays

_DRAFT_NAME = "draft"
_STAGED_NAME = "staged.sqlite"


class Workspace:
    """Features and thumbnails by key. They outlive an interruption, so a second run resumes."""

    def __init__(self, folder: Path, cleanup: ExitStack) -> None:
        self._folder = folder
        self._cleanup = cleanup

    @cached_property
    def _connection(self) -> sqlite3.Connection:
        """Made when first needed: that would be a fifth of a removal, which stages nothing."""
        connection = sqlite3.connect(self._folder / _STAGED_NAME)
        self._cleanup.callback(connection.close)
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE IF NOT EXISTS "
            "staged (key TEXT, view INTEGER, jpeg BLOB, features BLOB, PRIMARY KEY (key, view))"
        )
        return connection

    def keys(self) -> set[str]:
        return {row[0] for row in self._connection.execute("SELECT key FROM staged")}

    def is_empty(self) -> bool:
        return self._connection.execute("SELECT 1 FROM staged LIMIT 1").fetchone() is None

    def put(self, key: str, views: Sequence[tuple[Arrays, bytes]]) -> None:
        """Keep all of one photo's views, or none."""
        rows = (
            (key, number, jpeg, safetensors.numpy.save(features))
            for number, (features, jpeg) in enumerate(views)
        )
        with self._connection:
            self._connection.executemany("REPLACE INTO staged VALUES (?, ?, ?, ?)", rows)

    def get(self, key: str, view: int) -> tuple[Arrays, bytes]:
        query = "SELECT features, jpeg FROM staged WHERE key = ? AND view = ?"
        features, jpeg = self._connection.execute(query, (key, view)).fetchone()
        return safetensors.numpy.load(features), jpeg

    def new_index(self) -> Path:
        """An empty index, out of sight until it is published."""
        draft = self._folder / _DRAFT_NAME
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        database.create(draft)
        return draft

    def copy_of(self, index: Path) -> Path:
        """A draft to change at leisure, while readers go on with the original."""
        draft = self.new_index()
        _copy_pages(index, draft)
        return draft


class StagedFeatures(Sequence[Arrays]):
    """The features of (key, view) pairs, read when asked for."""

    def __init__(self, workspace: Workspace, views: Sequence[tuple[str, int]]) -> None:
        self._workspace = workspace
        self._views = views

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, row: Any) -> Any:
        return self._workspace.get(*self._views[row])[0]


@contextmanager
def workspace(index: Path) -> Iterator[Workspace]:
    """A writer's turn, with room for its work. That is kept if the writer fails."""
    with database.explained(index), writers_turn(index) as folder:
        folder.mkdir(exist_ok=True)
        is_worth_keeping = False
        try:
            with ExitStack() as cleanup:
                work = Workspace(folder, cleanup)
                try:
                    yield work
                except BaseException:
                    is_worth_keeping = not work.is_empty()
                    raise
        finally:
            shutil.rmtree(folder / _DRAFT_NAME, ignore_errors=True)
            with suppress(OSError):
                for file in () if is_worth_keeping else folder.glob(f"{_STAGED_NAME}*"):
                    file.unlink()
                folder.rmdir()


def check_free(index: Path, overwrite: bool) -> None:
    """Refuse to build over anything but an empty folder or, if asked, an index."""
    with database.explained(index):
        if database.is_index(index):
            if not overwrite:
                raise StoreError(
                    f"{index} is already an index; add to it, or replace it with --overwrite "
                    "(overwrite=True in Python)"
                )
        elif index.exists() and (
            not index.is_dir() or set(os.listdir(index)) - {WORK_NAME, LOCK_NAME}
        ):
            raise StoreError(f"{index} exists and is not an index; choose another name")


def publish(draft: Path, index: Path) -> None:
    """Put a finished draft in place, in one atomic step."""
    if not index.exists():
        draft.rename(index)
        return
    # Opening the old index clears a crashed writer's journal, which must not meet the new file.
    with suppress(StoreError), database.transaction(index):
        pass
    try:
        (draft / database.DATABASE_NAME).replace(index / database.DATABASE_NAME)
    except PermissionError:
        # Windows replaces no file that is open. This is as atomic, but holds readers up meanwhile.
        _copy_pages(draft, index)


def _copy_pages(source: Path, target: Path) -> None:
    with closing(database.connect(source)) as ours, closing(database.connect(target)) as theirs:
        ours.backup(theirs)
