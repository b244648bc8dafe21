"""An open index, as searches see it. Threads may share one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lookabout.search.model import FrozenModel
from lookabout.search.revision import Revision
from lookabout.search.snapshot import Snapshot
from lookabout.store.database import Readers
from lookabout.store.tables import Tables


class Reader:
    def __init__(self, folder: Path, threads: int) -> None:
        self.folder = folder
        self._connections = Readers(folder)
        self._home = folder.resolve()
        self._threads = threads
        self._revision: Revision | None = None
        self._loading = threading.Lock()

    @contextmanager
    def tables(self) -> Iterator[Tables]:
        with self._connections.transaction() as connection:
            yield Tables(connection, self._home)

    @contextmanager
    def snapshot(self) -> Iterator[Snapshot]:
        """The present revision, held still for the length of the block."""
        with self.tables() as tables:
            name = tables.revision()
            with self._loading:
                revision = self._revision
                if revision is None or revision.name != name:
                    model = revision.model if revision else None
                    revision = self._revision = Revision(tables, self._threads, model)
            yield Snapshot(revision, tables)

    def last_model(self) -> FrozenModel:
        """The one last seen, which costs no transaction. A refit may have replaced it since."""
        if revision := self._revision:
            return revision.model
        with self.snapshot() as snapshot:
            return snapshot.model
