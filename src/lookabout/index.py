"""The index: a folder that can be searched, added to and removed from."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from lookabout import inputs, writer
from lookabout.collection import Collection
from lookabout.engines.words.options import WordsOptions
from lookabout.errors import LookaboutError
from lookabout.images import PhotoLike
from lookabout.intake import Report
from lookabout.model import ModelCard, Recipe
from lookabout.session import Session
from lookabout.store import database
from lookabout.store.tables import Tables, reading
from lookabout.survey import Place, survey
from lookabout.types import Description, Photo, Progress, no_progress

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

    def __init__(self, folder: PathLike, report: Report | None = None) -> None:
        with reading(Path(folder)):
            self.folder = Path(folder).absolute()
        self.report = report
        self._collection: Collection | None = None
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
    ) -> Session:
        """Begin one visitor's search.

        `accuracy_m` is the 95% radius of `near`. With `bits`, each look is encoded to a packet and
        searched from that alone. `context` is a category that the visitor is known to be in.
        """
        known = inputs.checked_context(near, accuracy_m, context)
        if not isinstance(candidates, int) or candidates < 1:
            raise LookaboutError(f"candidates must be 1 or more, not {candidates!r}")
        size = None if bits is None else inputs.checked_bits(bits)
        return Session(self.reading, known, size, advisor, candidates)

    def add(self, source: PathLike, *, progress: Progress = no_progress) -> Report:
        """Add a folder, a table or one photo. A file that has changed replaces its old self."""
        return writer.add(Path(source), self.folder, progress)

    def remove(self, paths: PathLike | Iterable[PathLike]) -> int:
        """Remove photos by path, and say how many. If one is not in the index, none is removed."""
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return writer.remove([os.fspath(path) for path in listed], self.folder)

    def refit(
        self,
        *,
        engine: str | None = None,
        codec: str | None = None,
        words: WordsOptions | None = None,
        progress: Progress = no_progress,
    ) -> None:
        """Fit a new model to the present photos. Ids stay; phones download the encoder anew."""
        writer.refit(self.folder, Recipe(engine, codec, words), progress)

    def info(self) -> Info:
        with reading(self.folder) as tables:
            card = ModelCard(**tables.setting("model"))
            photos, views = tables.counts()
            added = tables.views_after(card.last_fitted_view_id)
        return Info(
            photos=photos,
            views=views,
            engine=card.engine,
            engine_reason=card.engine_reason,
            codec=card.codec,
            fingerprint=card.fingerprint,
            format_version=database.FORMAT_VERSION,
            size_bytes=(self.folder / database.DATABASE_NAME).stat().st_size,
            views_added_since_fit=added,
            refit_due=added > _REFIT_SHARE * views,
        )

    def photos(self) -> dict[int, Photo]:
        """Every photo, by id."""
        with reading(self.folder) as tables:
            return {number: file.photo for number, file in tables.photo_files().items()}

    def thumbnail(self, view_id: int) -> bytes:
        """A JPEG of a candidate's view."""
        with reading(self.folder) as tables:
            jpeg = tables.thumbnail(view_id)
        if jpeg is None:
            raise LookaboutError(f"the index has no view {view_id}")
        return jpeg

    def describe(self, photo: PhotoLike) -> Description:
        """The slow part of a look, for showing one photo to several sessions."""
        pixels = inputs.query_pixels(photo)
        with self.reading() as (collection, _):
            return collection.describe(pixels)

    def survey(self) -> list[Place]:
        """How well each photo's place can be found, by direction."""
        with self.reading() as (collection, tables):
            return survey(collection, tables)

    def export(self, folder: PathLike) -> None:
        """Write the downlink: the encoder and channel files, all that a `Client` needs."""
        with self.reading() as (collection, _), database.explained(Path(folder)):
            for name in collection.downlink_names():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_bytes(collection.downlink_file(name))

    @contextmanager
    def reading(self) -> Iterator[tuple[Collection, Tables]]:
        """The present revision, held still for the length of the block."""
        with reading(self.folder) as tables:
            with self._loading:
                collection = self._collection
                if collection is None or collection.revision != tables.setting("revision"):
                    collection = self._collection = Collection(tables, collection)
            yield collection, tables


def build(
    source: PathLike,
    index: PathLike,
    engine: str = "auto",
    *,
    codec: str = "anchors",
    words: WordsOptions | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> Index:
    """Index a folder, a table or one photo. The result's `report` says what was skipped."""
    recipe = Recipe(engine, codec, words)
    return Index(index, writer.build(Path(source), Path(index), recipe, overwrite, progress))


def open(index: PathLike) -> Index:  # noqa: A001
    return Index(index)
