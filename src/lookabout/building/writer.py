"""Build, add, remove and refit. Each does its slow work aside, then commits all or nothing."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from lookabout.building import changes, intake, uploads
from lookabout.building.intake import Job, Report, StagedPhoto
from lookabout.building.selection import content_hash, identify, select
from lookabout.compute.names import from_folder
from lookabout.compute.parallel import Mapper, in_parallel
from lookabout.engines.protocol import Engine, Trainer
from lookabout.errors import LookaboutError, SourceError, UnknownPhotoError
from lookabout.photos import images
from lookabout.search import model
from lookabout.search.model import Choices, ModelCard, Recipe
from lookabout.store.tables import PhotoFile, Tables, reading, writing
from lookabout.store.workspace import StagedFeatures, Workspace, check_free, publish, workspace
from lookabout.types import Ints, Photo, Pixels, Progress, no_progress

# A larger change would outgrow SQLite's cache and lock readers out, so it is made in a copy.
_MOST_VIEWS_IN_PLACE = 3000

_log = logging.getLogger("lookabout")


def build(
    photos: Sequence[Photo],
    folder: Path,
    recipe: Recipe,
    overwrite: bool,
    progress: Progress,
    mapper: Mapper,
) -> Report:
    chosen = select(identify(photos, progress))
    if not chosen.new:
        raise _nothing_usable(chosen.skipped)
    name, reason = model.choose_engine(recipe, [file.photo for file in chosen.new])
    trainer = model.new_trainer(name, recipe)
    with workspace(folder) as work:
        check_free(folder, overwrite)  # Another build may have finished while this one waited.
        engine, staged, unreadable = _fit_and_stage(chosen.new, trainer, work, progress, mapper)
        draft = work.new_index()
        with writing(draft) as tables:
            described = intake.described(staged, engine, work, progress)
            choices = Choices(name, reason, recipe.codec or "anchors")
            changes.fill(tables, described, engine, choices, progress)
        publish(draft, folder)
    return Report(len(staged), 0, tuple(chosen.skipped + unreadable))


def add(
    photos: Sequence[Photo], corrects: bool, folder: Path, progress: Progress, mapper: Mapper
) -> Report:
    identified = identify(photos, progress)
    with workspace(folder) as work:
        with reading(folder) as tables:
            chosen = select(identified, tables, corrects)
            card = ModelCard(**tables.setting("model"))
            engine = model.load_engine(card.engine, from_folder("engine", tables.model_files()), 1)
        staged, unreadable = intake.stage(chosen.new, Job(engine, engine), work, progress, mapper)
        skipped = chosen.skipped + unreadable
        if not len(staged) + chosen.unchanged + chosen.copies_of_known:
            raise _nothing_usable(skipped)
        if staged:
            with _writing(folder, work, len(intake.staged_views(staged))) as tables:
                paths = [photo.file.absolute_path for photo in staged]
                described = intake.described(staged, engine, work, progress)
                changes.change(
                    tables, tables.photo_ids("absolute_path", paths), described, progress
                )
    return Report(len(staged), chosen.unchanged, tuple(skipped))


def remove(photos: Sequence[str | int], folder: Path) -> int:
    with workspace(folder) as work:
        with reading(folder) as tables:
            doomed = np.unique([n for one in photos for n in _photo_ids(tables, one)]).astype(int)
            views = len(tables.view_ids(doomed))
            paths = [file.absolute_path for file in tables.photo_files("id", doomed).values()]
        with _writing(folder, work, views) as tables:
            changes.change(tables, doomed, (), no_progress)
        uploads.forget(folder, paths)
    return len(doomed)


def refit(folder: Path, recipe: Recipe, progress: Progress) -> None:
    with workspace(folder) as work:
        with reading(folder) as tables:
            known = tables.photo_files()
            card = ModelCard(**tables.setting("model"))
            old_files = from_folder("engine", tables.model_files())
        if not known:
            raise LookaboutError(f"{folder} has no photos to fit; add some first")
        photo_ids = {file.absolute_path: number for number, file in known.items()}
        name, reason = card.engine, card.engine_reason
        if recipe.engine or recipe.model:
            name, reason = model.choose_engine(recipe, [file.photo for file in known.values()])
        trainer = model.new_trainer(name, recipe, old_files if name == card.engine else None)
        thumbnails_used = []

        def read(file: PhotoFile) -> list[Pixels]:
            with suppress(OSError):
                if content_hash(file.absolute_path, file.photo.frame_s) == file.sha256:
                    return intake.read_views(file)
            thumbnails_used.append(file)
            with reading(folder) as tables:
                view_ids = tables.view_ids(np.array([photo_ids[file.absolute_path]]))
                jpegs = list(map(tables.thumbnail, view_ids.tolist()))
            return [images.read_pixels(jpeg or b"") for jpeg in jpegs]

        files = list(known.values())
        engine, staged, unreadable = _fit_and_stage(files, trainer, work, progress, read=read)
        if unreadable:
            raise LookaboutError(f"{unreadable[0].path} cannot be read; remove it, then refit")
        if count := len(thumbnails_used):
            _log.warning("%d photos have moved or changed: used their thumbnails", count)
        with _writing(folder, work, views=None) as tables:
            described = intake.described(staged, engine, work, progress)
            choices = Choices(name, reason, recipe.codec or card.codec)
            changes.fill(tables, described, engine, choices, progress, photo_ids)


@contextmanager
def _writing(folder: Path, work: Workspace, views: int | None) -> Iterator[Tables]:
    """A transaction that changes this many views, or all."""
    in_place = views is not None and views <= _MOST_VIEWS_IN_PLACE
    target = folder if in_place else work.copy_of(folder)
    with writing(target) as tables:
        yield tables
    if not in_place:
        publish(target, folder)


def _fit_and_stage(
    files: Sequence[PhotoFile],
    trainer: Trainer,
    work: Workspace,
    progress: Progress,
    mapper: Mapper = in_parallel,
    read: Callable[[PhotoFile], list[Pixels]] = intake.read_views,
) -> tuple[Engine, list[StagedPhoto], list[Photo]]:
    """An engine fitted to a sample, the photos staged in their own order, and the unreadable."""
    sample, rest = intake.split_sample(files)
    staged, unreadable = intake.stage(sample, Job(trainer, None, read), work, progress, mapper)
    if not staged:
        raise _nothing_usable(unreadable)
    features = StagedFeatures(work, intake.staged_views(staged))
    views = len(features) * len(files) // len(sample)
    engine = trainer.fit(features, intake.poses_of(staged), views, progress)
    more, more_unreadable = intake.stage(rest, Job(engine, engine, read), work, progress, mapper)
    place = {file.absolute_path: number for number, file in enumerate(files)}
    staged = sorted(staged + more, key=lambda photo: place[photo.file.absolute_path])
    return engine, staged, unreadable + more_unreadable


def _nothing_usable(skipped: Sequence[Photo]) -> SourceError:
    return SourceError(f"there is no usable photo ({skipped[0].path}: {skipped[0].skipped})")


def _photo_ids(tables: Tables, photo: str | int) -> Ints:
    if isinstance(photo, int):
        found = tables.photo_ids("id", [photo])
    elif not len(found := tables.photo_ids("absolute_path", [os.path.realpath(photo)])):
        found = tables.photo_ids("path", [photo, os.path.normpath(photo)])
    if not len(found):
        raise UnknownPhotoError(f"{photo} is not in the index; nothing was removed")
    if len(found) > 1:
        raise LookaboutError(f"several photos were added as {photo}; give the full path")
    return found
