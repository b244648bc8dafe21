"""The index: a folder that can be searched, added to and removed from."""

import os
import threading
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from lookabout.building import cluster, uploads, writer
from lookabout.building.intake import Report
from lookabout.client import Client
from lookabout.compute.parallel import cores, in_parallel
from lookabout.engines.words.options import WordsOptions
from lookabout.errors import LookaboutError
from lookabout.photos import sources
from lookabout.photos.images import PhotoLike
from lookabout.search import inputs
from lookabout.search.coverage import coverage
from lookabout.search.model import ModelCard, Recipe
from lookabout.search.snapshot import Revision, Snapshot
from lookabout.session import Session
from lookabout.store import database
from lookabout.store.tables import Tables, reading
from lookabout.store.workspace import check_free
from lookabout.survey.places import Place, survey
from lookabout.types import Description, Floats, Hints, Photo, Progress, Walk, no_progress

PathLike = str | os.PathLike[str]

# A refit is due when photos that the model never saw are this share of the index.
_REFIT_SHARE = 1 / 3


@dataclass(frozen=True)
class Info:
    photos: int
    views: int
    engine: str
    engine_reason: str
    codec: str
    fingerprint: str
    format_version: int
    size_bytes: int
    views_added_since_fit: int
    refit_due: bool


class Index:
    """Made by `build` or `open`. Threads may share it, and it sees other processes' changes."""

    def __init__(
        self, folder: PathLike, report: Report | None = None, threads: int | None = None
    ) -> None:
        with reading(Path(folder)):
            self.folder = Path(folder).absolute()
        self.report = report
        self._threads = threads or cores()
        self._readers = database.Readers(self.folder)
        self._revision: Revision | None = None
        self._client: tuple[str, Client] | None = None
        self._loading = threading.Lock()

    def session(
        self,
        near: tuple[float, float] | None = None,
        accuracy_m: float | None = None,
        bits: int | None = None,
        *,
        context: str | None = None,
        advisor: str = "expected",
        candidates: int = 20,
        resume: str | None = None,
    ) -> Session:
        """Begin one visitor's search, or `resume` the one that `Session.save` gave.

        `accuracy_m` is the 95% radius of `near`. With `bits`, each look is encoded to a packet and
        searched from that alone. `context` is a category that the visitor is known to be in.
        """
        known = inputs.checked_hints(near, accuracy_m, context)
        if not isinstance(candidates, int) or candidates < 1:
            raise LookaboutError(f"candidates must be 1 or more, not {candidates!r}")
        size = None if bits is None else inputs.checked_bits(bits)
        return Session(self, known, size, advisor, candidates, resume)

    def add(
        self,
        source: PathLike,
        *,
        walk: Walk | None = None,
        scheduler: str | None = None,
        progress: Progress = no_progress,
    ) -> Report:
        """Add a folder, a table or one photo. A file that has changed replaces its old self."""
        photos = sources.scan(source, progress, walk=walk)
        # A plain folder has nothing new to say about a file that has not changed.
        corrects = walk is not None or sources.is_listing(Path(source))
        with cluster.mapper(scheduler, os.fspath(source)) as mapper:
            return writer.add(photos, corrects, self.folder, progress, mapper)

    def upload(self, files: Iterable[tuple[str, BinaryIO]]) -> Report:
        """Add named files that are nowhere on this disk. The index's folder keeps the photos."""
        add = partial(
            writer.add, corrects=False, folder=self.folder, progress=no_progress, mapper=in_parallel
        )
        return uploads.receive(self.folder, files, add)

    def remove(self, photos: PathLike | int | Iterable[PathLike | int]) -> int:
        """Remove photos by path or id, and say how many. If one is unknown, none is removed."""
        listed = [photos] if isinstance(photos, str | os.PathLike | int) else photos
        return writer.remove(
            [os.fspath(p) if isinstance(p, str | os.PathLike) else int(p) for p in listed],
            self.folder,
        )

    def refit(
        self,
        *,
        engine: str | None = None,
        codec: str | None = None,
        words: WordsOptions | None = None,
        model: PathLike | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """Fit a new model to the present photos. Ids stay; phones download the encoder anew."""
        writer.refit(self.folder, _recipe(engine, codec, words, model), progress)

    def info(self) -> Info:
        with self._tables() as tables:
            card, counts = ModelCard(**tables.setting("model")), tables.setting("counts")
            added = tables.views_after(card.last_fitted_view_id)
        return Info(
            **counts,
            engine=card.engine,
            engine_reason=card.engine_reason,
            codec=card.codec,
            fingerprint=card.fingerprint,
            format_version=database.FORMAT_VERSION,
            size_bytes=(self.folder / database.DATABASE_NAME).stat().st_size,
            views_added_since_fit=added,
            refit_due=added > _REFIT_SHARE * counts["views"],
        )

    def photos(self, text: str = "", after_id: int = 0, most: int = -1) -> dict[int, Photo]:
        """Photos by rising id: all, or one page of those whose path or label holds `text`."""
        with self._tables() as tables:
            files = tables.photo_files("id", tables.find_photo_ids(text, after_id, most))
        return {number: file.photo for number, file in files.items()}

    def view_ids(self, photo_id: int) -> list[int]:
        with self._tables() as tables:
            return list(tables.view_ids(np.array([photo_id])).tolist())

    def thumbnail(self, view_id: int) -> bytes:
        """A JPEG of a candidate's view."""
        with self._tables() as tables:
            jpeg = tables.thumbnail(view_id)
        if jpeg is None:
            raise LookaboutError(f"the index has no view {view_id}")
        return jpeg

    def coverage(self, around_view_id: int | None = None) -> Floats:
        """(N, 2) positions for a map: of the tiles with photos, or of the photos near a view."""
        with self.reading() as snapshot:
            return coverage(snapshot.views, around_view_id)

    def describe(self, photo: PhotoLike) -> Description:
        """The slow part of a look, for showing one photo to several sessions."""
        pixels = inputs.query_pixels(photo)
        with self.reading() as snapshot:
            frozen = snapshot.model
        return frozen.describe(pixels)  # Outside the transaction, so that no writer waits for it.

    def survey(self, most: int | None = None) -> list[Place]:
        """How well each photo's place can be found, by direction."""
        with self.reading() as snapshot:
            return survey(snapshot, most)

    def export(self, folder: PathLike) -> None:
        """Write the downlink: the encoder and channel files, all that a `Client` needs."""
        with self.reading() as snapshot, database.explained(Path(folder)):
            for name in snapshot.downlink_names():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(snapshot.downlink_file(name))

    @contextmanager
    def reading(self) -> Iterator[Snapshot]:
        """The present revision, held still for the length of the block."""
        with self._tables() as tables:
            name = tables.setting("revision")
            with self._loading:
                revision = self._revision
                if revision is None or revision.name != name:
                    revision = self._revision = Revision(tables, self._threads, revision)
            yield Snapshot(revision, tables)

    def packet_for(self, query: Description, bits: int, hints: Hints) -> bytes:
        """What a phone with the present downlink would send."""
        with self._tables() as tables:
            name = tables.setting("revision")
        if self._client is None or self._client[0] != name:
            # Weak, so that an index that is dropped closes its files at once.
            self._client = name, Client(partial(Index._downlink_file, weakref.proxy(self)))
        return self._client[1].encode_signature(query.signature, bits, hints)

    def _downlink_file(self, name: str) -> bytes:
        with self.reading() as snapshot:
            return snapshot.downlink_file(name)

    @contextmanager
    def _tables(self) -> Iterator[Tables]:
        with self._readers.transaction() as connection:
            yield Tables(connection)


def build(
    source: PathLike,
    index: PathLike,
    engine: str = "auto",
    *,
    codec: str = "anchors",
    words: WordsOptions | None = None,
    model: PathLike | None = None,
    walk: Walk | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Index:
    """Index a folder, a table or one photo. The result's `report` says what was skipped."""
    recipe, folder = _recipe(engine, codec, words, model), Path(index)
    check_free(folder, overwrite)
    photos = sources.scan(source, progress, walk=walk)
    with cluster.mapper(scheduler, os.fspath(source)) as mapper:
        return Index(folder, writer.build(photos, folder, recipe, overwrite, progress, mapper))


def open(index: PathLike) -> Index:  # noqa: A001
    return Index(index)


def _recipe(
    engine: str | None, codec: str | None, words: WordsOptions | None, model: PathLike | None
) -> Recipe:
    return Recipe(engine, codec, words, None if model is None else os.fspath(model))
