"""Build, add, remove and refit. Each does its slow work aside, then commits all or nothing."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from scipy.sparse import issparse

from lookabout import images, intake, model, signatures
from lookabout.collection import Collection, read_references
from lookabout.engines.protocol import Engine, Trainer
from lookabout.errors import LookaboutError, SourceError
from lookabout.intake import Report, StagedPhoto
from lookabout.model import ModelCard, Recipe
from lookabout.names import from_folder, in_folder
from lookabout.parallel import in_parallel
from lookabout.selection import select
from lookabout.sensing.saliency import view_saliency
from lookabout.store.tables import PhotoFile, Tables, reading, writing
from lookabout.store.workspace import StagedFeatures, Workspace, check_free, publish, workspace
from lookabout.types import Photo, Pixels, Progress, Signatures

_log = logging.getLogger("lookabout")


def build(
    source: Path, folder: Path, recipe: Recipe, overwrite: bool, progress: Progress
) -> Report:
    check_free(folder, overwrite)
    chosen = select(source, (), progress)
    files, skipped = chosen.new, chosen.skipped
    _require_some(source, files, skipped)
    engine, reason = model.choose_engine(recipe.engine or "auto", [file.photo for file in files])
    trainer = model.new_trainer(engine, recipe.words)
    with workspace(folder) as work:
        check_free(folder, overwrite)  # Another build may have finished while this one waited.
        staged, unreadable = intake.stage(files, trainer, work, progress)
        _require_some(source, staged, skipped + unreadable)
        fitted = _fit_engine(trainer, staged, work, progress)
        draft = work.new_index()
        with writing(draft) as tables:
            view_ids = _insert(tables, staged)
            signature = _describe(tables, fitted, staged, view_ids, work, progress)
            _freeze(tables, fitted, signature, (engine, reason, recipe.codec or "anchors"))
        publish(draft, folder)
    return Report(len(staged), 0, tuple(skipped + unreadable))


def add(source: Path, folder: Path, progress: Progress) -> Report:
    with workspace(folder) as work:
        with reading(folder) as tables:
            known = tables.photo_files()
            card = ModelCard(**tables.setting("model"))
            engine_files = from_folder("engine", tables.model_files())
        chosen = select(source, known.values(), progress)
        engine = model.load_engine(card.engine, engine_files, threads=1)
        staged, unreadable = intake.stage(chosen.new, engine, work, progress)
        skipped = chosen.skipped + unreadable
        if not chosen.unchanged + chosen.copies_of_known:
            _require_some(source, staged, skipped)
        if staged:
            paths = {photo.file.absolute_path for photo in staged}
            with writing(folder) as tables:
                tables.remove_photos(n for n, old in known.items() if old.absolute_path in paths)
                _describe(tables, engine, staged, _insert(tables, staged), work, progress)
                _update_saliency(tables)
    return Report(len(staged), chosen.unchanged, tuple(skipped))


def remove(paths: Iterable[str], folder: Path) -> int:
    with workspace(folder), writing(folder) as tables:
        known = tables.photo_files()
        by_absolute, by_given = _path_lookups(known)
        doomed: set[int] = set()
        for path in paths:
            found = by_absolute.get(os.path.realpath(path)) or by_given.get(os.path.normpath(path))
            if not found:
                raise LookaboutError(f"{path} is not in {folder}; nothing was removed")
            if len({known[number].photo.path for number in found}) < len(found):
                raise LookaboutError(f"several photos were added as {path}; give the full path")
            doomed.update(found)
        tables.remove_photos(doomed)
        _update_saliency(tables)
    return len(doomed)


def refit(folder: Path, recipe: Recipe, progress: Progress) -> None:
    with workspace(folder) as work:
        with reading(folder) as tables:
            known = tables.photo_files()
            view_ids = {file.absolute_path: tables.view_ids(n) for n, file in known.items()}
            card = ModelCard(**tables.setting("model"))
            old_files = from_folder("engine", tables.model_files())
        if not known:
            raise LookaboutError(f"{folder} has no photos to fit; add some first")
        engine, reason = card.engine, card.engine_reason
        if recipe.engine:
            engine, reason = model.choose_engine(recipe.engine, [f.photo for f in known.values()])
        trainer = model.new_trainer(
            engine, recipe.words, old_files if engine == card.engine else None
        )
        thumbnails_used = []

        def read(file: PhotoFile) -> list[Pixels]:
            with suppress(OSError):
                if intake.sha256(file.absolute_path) == file.sha256:
                    return intake.read_views(file)
            thumbnails_used.append(file)
            with reading(folder) as tables:
                jpegs = [tables.thumbnail(view_id) for view_id in view_ids[file.absolute_path]]
            return [images.read_pixels(jpeg or b"") for jpeg in jpegs]

        staged, unreadable = intake.stage(list(known.values()), trainer, work, progress, read)
        if unreadable:
            raise LookaboutError(f"{unreadable[0].path} cannot be read; remove it, then refit")
        if thumbnails_used:
            _log.warning(
                "%d photos have moved or changed: used their thumbnails", len(thumbnails_used)
            )
        fitted = _fit_engine(trainer, staged, work, progress)
        with writing(folder) as tables:
            ids = [view_id for photo in staged for view_id in view_ids[photo.file.absolute_path]]
            signature = _describe(tables, fitted, staged, ids, work, progress)
            _freeze(tables, fitted, signature, (engine, reason, recipe.codec or card.codec))


def _require_some(source: Path, usable: Sequence[object], skipped: Sequence[Photo]) -> None:
    if not usable:
        first = skipped[0]
        raise SourceError(f"{source} holds no usable photo ({first.path}: {first.skipped})")


def _path_lookups(
    known: Mapping[int, PhotoFile],
) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    by_given: dict[str, list[int]] = {}
    for number, file in known.items():
        by_given.setdefault(os.path.normpath(file.photo.path), []).append(number)
    return {file.absolute_path: [number] for number, file in known.items()}, by_given


def _fit_engine(
    trainer: Trainer, staged: Sequence[StagedPhoto], work: Workspace, progress: Progress
) -> Engine:
    poses = intake.poses_of([photo.file.photo for photo in staged], [p.yaws for p in staged])
    return trainer.fit(StagedFeatures(work, intake.staged_views(staged)), poses, progress)


def _insert(tables: Tables, staged: Sequence[StagedPhoto]) -> list[int]:
    view_ids = []
    for photo in staged:
        photo_id = tables.add_photo(photo.file)
        view_ids += [tables.add_view(photo_id, yaw) for yaw in photo.yaws]
    return view_ids


def _describe(
    tables: Tables,
    engine: Engine,
    staged: Sequence[StagedPhoto],
    view_ids: Sequence[int],
    work: Workspace,
    progress: Progress,
) -> Signatures:
    """Store each view's description and thumbnail. Returns one signature, as a sample."""
    views = (work.get(*view) for view in intake.staged_views(staged))
    described = in_parallel(lambda view: (engine.describe(view[0]), view[1]), views)
    for done, (view_id, (description, jpeg)) in enumerate(zip(view_ids, described, strict=True)):
        signature = signatures.to_bytes(description.signature)
        tables.put_view_data(view_id, signature, description.details, jpeg)
        progress("Indexing", done + 1, len(view_ids))
    return description.signature


def _freeze(
    tables: Tables, engine: Engine, sample: Signatures, choices: tuple[str, str, str]
) -> None:
    """Fit the codec, name the model, and measure what sensing needs."""
    engine_name, reason, codec = choices
    width, sparse = sample.shape[1], issparse(sample)
    references = read_references(tables, width, sparse)
    files = {
        **in_folder("engine", engine.files()),
        **in_folder("codec", model.CODECS[codec].fit(references)),
    }
    views = references.view_ids
    card = ModelCard(
        model.fingerprint(files),
        engine_name,
        reason,
        codec,
        width,
        sparse,
        int(views[-1]),
    )
    tables.put_model_files(files)
    tables.put_setting("model", asdict(card))
    calibrations = Collection(tables).calibrate(tables)
    tables.put_setting("calibration", {kind: asdict(c) for kind, c in calibrations.items()})
    _update_saliency(tables)


def _update_saliency(tables: Tables) -> None:
    card = ModelCard(**tables.setting("model"))
    references = read_references(tables, card.signature_width, card.sparse)
    tables.put_saliency(references.view_ids, view_saliency(references))
