"""Changing an index under its present model: add, sync, edit, remove and restore."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lookabout.building import changes, intake, merging
from lookabout.building.following import add_followers
from lookabout.building.identity import identify
from lookabout.building.intake import Job
from lookabout.building.ownership import named_as_in_their_collection
from lookabout.building.recall import Recall
from lookabout.building.report import Report
from lookabout.building.selection import Selection, nothing_usable, on_frame, part_namesakes, select
from lookabout.compute.parallel import Mapper, in_parallel
from lookabout.errors import LookaboutError, SourceError, UnknownPhotoError
from lookabout.search.reader import Reader
from lookabout.space.frames import Space
from lookabout.store.photos import UPLOADED, PhotoFile, PhotoRows
from lookabout.store.tables import Tables, changing, writing
from lookabout.store.workspace import Workspace, publish, workspace
from lookabout.types import Photo, Pixels, Progress, no_progress

# A larger change would outgrow SQLite's cache and lock readers out, so it is made in a copy.
_MOST_VIEWS_IN_PLACE = 3000
# A source that has lost more than this many photos, and more than half, may not be all there.
_FEW_REMOVALS = 5


def add(
    photos: Sequence[Photo], source: str, index: Reader, progress: Progress, mapper: Mapper
) -> Report:
    with index.tables() as tables:
        photos = named_as_in_their_collection(photos, source, tables)
    identified = identify(photos, source, progress)
    with workspace(index.folder) as work:
        with index.tables() as tables:
            chosen = select(identified, tables)
            add_followers(chosen, tables)
        report = apply(chosen, index, work, progress, mapper)
    if not report.added + chosen.known:
        raise nothing_usable(report.skipped)
    return report


def sync(
    photos: Sequence[Photo],
    source: str,
    index: Reader,
    force: bool,
    approve: Callable[[Report], bool],
    progress: Progress,
    mapper: Mapper,
) -> Report:
    """`approve` is shown what is about to be done, and says whether to do it."""
    identified = identify(photos, source, progress)
    with workspace(index.folder) as work:
        with index.tables() as tables:
            chosen = select(identified, tables, is_sync=True)
            add_followers(chosen, tables)
        if not force:
            _check_is_all_there(chosen, source)
        planned = chosen.report()
        return apply(chosen, index, work, progress, mapper) if approve(planned) else planned


def edit(photo: str | int, facts: Mapping[str, Any], index: Reader) -> None:
    with changing(index.folder) as tables:
        (old, *others), frame = find(tables.photos, [photo], "changed"), tables.setting(Space).frame
        if others:
            raise LookaboutError(f"several items share {photo}; give the photo's id")
        correct(tables, [merging.edited(old, merging.row_of(old, facts, frame == "plan"))])


def correct(tables: Tables, files: Sequence[PhotoFile]) -> None:
    """Store these photos' new facts."""
    frame = tables.setting(Space).frame
    chosen = Selection(corrected=[on_frame(file, frame) for file in files])
    part_namesakes(chosen, tables)
    changes.change(tables, no_progress, corrected=chosen.corrected)


def remove(photos: Iterable[str | int], to_bin: bool, index: Reader) -> int:
    with workspace(index.folder) as work:
        with index.tables() as tables:
            chosen = Selection(removed=find(tables.photos, photos, "removed"), to_bin=to_bin)
        return apply(chosen, index, work, no_progress, in_parallel).removed


def restore(photos: Iterable[str | int] | None, index: Reader, progress: Progress) -> Report:
    """From the bin, each under its old id. None is all of them."""
    with workspace(index.folder) as work:
        with index.tables() as tables:
            frame = tables.setting(Space).frame
            files = find(tables.bin, photos, "restored")
            # One file may be the picture of two items, but another file of it was sent again.
            here = tables.photos.files("sha256", [file.sha256 for file in files]).values()
            again = {file.sha256: file.absolute_path for file in here if file.source == UPLOADED}
            chosen = Selection()
            for file in files:
                if again.get(file.sha256, file.absolute_path) != file.absolute_path:
                    chosen.skipped.append(intake.skip(file.photo, "it has been added again since"))
                else:
                    chosen.described.append(on_frame(file, frame))
            part_namesakes(chosen, tables)
        report = apply(chosen, index, work, progress, in_parallel, Recall(index.folder, files))
    return replace(report, added=len(chosen.described))


def find(rows: PhotoRows, photos: Iterable[str | int] | None, verb: str) -> list[PhotoFile]:
    """By id, or by path as it is or as it was added. None is all.

    A path stands for every item of that file.
    """
    if photos is None:
        return list(rows.files().values())
    found: dict[int, PhotoFile] = {}
    for photo in photos:
        if isinstance(photo, int):
            files = rows.files("id", [photo])
        elif not (files := rows.files("file", [os.path.realpath(photo)])):
            files = rows.files("path", [photo, os.path.normpath(photo)])
        if not files:
            raise UnknownPhotoError(f"{photo} is not in the {rows.name}; nothing was {verb}")
        if len({file.absolute_path for file in files.values()}) > 1:
            raise LookaboutError(f"several photos were added as {photo}; give the full path")
        found |= files
    return list(found.values())


def _check_is_all_there(chosen: Selection, source: str) -> None:
    removed, problem = len(chosen.removed), ""
    if not chosen.known + len(chosen.described):
        raise nothing_usable(chosen.skipped)
    if removed > max(_FEW_REMOVALS, chosen.of_source / 2):
        problem = f"no longer has {removed:,} of its {chosen.of_source:,} photos"
    elif removed and any(os.path.isdir(photo.path) for photo in chosen.skipped):
        problem = "has a folder that cannot be read"
    if problem:
        raise SourceError(
            f"{source} {problem}, so nothing was changed. Is its drive connected? "
            "To remove the missing photos, add --force (force=True in Python)"
        )


def apply(
    chosen: Selection,
    index: Reader,
    work: Workspace,
    progress: Progress,
    mapper: Mapper,
    read: Callable[[PhotoFile], list[Pixels]] = intake.read_views,
) -> Report:
    """Describe what is new, and commit it all in one step."""
    described: Iterable[intake.DescribedPhoto] = ()
    tree = None
    if chosen.described:
        with index.snapshot() as snapshot:
            engine, tree, card = snapshot.model.engine, snapshot.model.tree, snapshot.model.card
        job = Job(engine, engine, read, card.fingerprint)
        staged, unreadable = intake.stage(chosen.described, job, work, progress, mapper)
        chosen.described = [photo.file for photo in staged]
        chosen.skipped += unreadable
        described = intake.described(staged, engine, work, progress)
    if files := (*chosen.described, *chosen.corrected, *chosen.removed):
        views = sum(len(intake.yaws_of(file.photo)) for file in files)
        target = index.folder if views <= _MOST_VIEWS_IN_PLACE else work.copy_of(index.folder)
        with writing(target, index.folder) as tables:
            changes.change(
                tables,
                progress,
                removed=chosen.removed,
                to_bin=chosen.to_bin,
                corrected=chosen.corrected,
                described=described,
                redrawn_ids=[file.id for file in chosen.described if file.id],
                tree=tree,
            )
        if target != index.folder:
            publish(target, index.folder)
    return chosen.report()
