"""Taking in a batch of uploaded photos and tables, with a true line about each file."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from lookabout.building import corrections, round_trip, updates, uploads
from lookabout.building.batches import Batch, NameFinder
from lookabout.building.identity import identify
from lookabout.building.items import item_of
from lookabout.building.report import FileLine, Report, UselessUploadError
from lookabout.building.selection import DUPLICATE, part_namesakes, select
from lookabout.compute.parallel import in_parallel
from lookabout.errors import NotATableError, SourceError
from lookabout.photos import sources, video
from lookabout.photos.sources.sidecars import sidecars_of
from lookabout.photos.sources.summary import columns_of
from lookabout.photos.sources.track import read_track
from lookabout.photos.suffixes import is_photo
from lookabout.search.reader import Reader
from lookabout.space.frames import Space, fits_in_a_building
from lookabout.space.poses import Poses
from lookabout.store.database import explained
from lookabout.store.photos import UPLOADED, PhotoFile
from lookabout.store.tables import Tables, reading
from lookabout.store.workspace import workspace
from lookabout.types import Photo, Progress

_MOST_OF_A_THING = 20
# Files of these kinds are more often notes than tables, so one that cannot be read stops nothing.
_OFTEN_NOTES = (".txt", ".json")


@dataclass
class _Contents:
    photos: list[Photo] = field(default_factory=list)
    rows: list[tuple[int | None, Photo]] = field(default_factory=list)  # with no file in the batch
    lines: list[FileLine] = field(default_factory=list)  # of the files that are no photos


def receive(
    index: Reader, files: Iterable[tuple[str, BinaryIO]], item_id: int | None, progress: Progress
) -> Report:
    """With `item_id`, the photos are further pictures of that photo's item."""
    batch = Batch(index.folder)
    try:
        with explained(index.folder):
            for name, file in files:
                batch.save(name, file)
        report = _take_in(batch, _contents(batch, progress), index, item_id, progress)
    except SourceError as error:
        raise SourceError(batch.without_paths(str(error))) from error
    finally:
        with reading(index.folder) as tables:
            uploads.delete_unused(tables, list(map(str, batch.sent_as)))
    if not report.added + report.changed + report.unchanged + _duplicates(report):
        first = "".join(f" ({line.name}: {line.note})" for line in report.files[:1])
        raise UselessUploadError(f"there is no usable photo{first}", report)
    return report


def _duplicates(report: Report) -> int:
    return sum(str(photo.skipped).startswith(DUPLICATE) for photo in report.skipped)


def _take_in(
    batch: Batch, contents: _Contents, index: Reader, item_id: int | None, progress: Progress
) -> Report:
    with workspace(index.folder) as work:
        with index.tables() as tables:
            photos = contents.photos
            if item_id is not None:
                item, frame = item_of(tables, item_id), tables.setting(Space).frame
                photos = [photo if photo.skipped else item.joined(photo, frame) for photo in photos]
            identified = identify(photos, UPLOADED, progress)
            chosen = select(uploads.as_sent_again(identified, tables), tables)
            of_rows = corrections.correct(contents.rows, tables, chosen, by_name=not photos)
            part_namesakes(chosen, tables)
        report = updates.apply(chosen, index, work, progress, in_parallel)
        with index.tables() as tables:
            of_photos = list(_lines(batch, identified, report, tables))
    lines = (*of_photos, *of_rows, *contents.lines)
    others = (line for line in (*of_rows, *contents.lines) if line.outcome == "skipped")
    skipped = (*report.skipped, *(Photo(line.name, skipped=line.note) for line in others))
    return replace(report, skipped=skipped, files=lines)


def _lines(
    batch: Batch, sent: Sequence[PhotoFile], report: Report, tables: Tables
) -> Iterator[FileLine]:
    stored = tables.photos.files("sha256", [file.sha256 for file in sent]).values()
    by_path = {file.photo.path: file.photo for file in stored}
    alike = defaultdict(list)
    for file in stored:
        alike[file.sha256].append(file.photo)
    reasons = {photo.path: str(photo.skipped) for photo in report.skipped}
    changes = {step.path: step.what for step in report.steps if step.action == "change"}
    for file in {file.photo.path: file for file in sent}.values():
        path, name = file.photo.path, batch.name_of(file.photo.path)
        kept = by_path.get(path) or next(iter(alike[file.sha256]), None)
        if kept and kept.path in changes:
            yield FileLine(name, "changed", ", ".join(changes[kept.path]))
        elif kept and kept.path == path:
            twins = [f"“{p.item}”" for p in alike[file.sha256] if p.item not in (None, kept.item)]
            also = [f"the same picture is in {', '.join(twins[:3])}"] * bool(twins)
            yield FileLine(name, "added", "; ".join([f"“{kept.item}”"] * bool(kept.item) + also))
        elif kept:
            twin = Path(kept.path).name + (f", in “{kept.item}”" if kept.item else "")
            yield FileLine(name, "skipped" if path in reasons else "unchanged", DUPLICATE + twin)
        else:
            yield FileLine(name, "skipped", batch.without_paths(reasons.get(path, "")))


def _contents(batch: Batch, progress: Progress) -> _Contents:
    found, sidecars = _Contents(), sidecars_of(filter(is_photo, batch.sent_as))
    found.lines += [
        FileLine(batch.sent_as[path], "read", "a photo's tags") for path in sorted(sidecars)
    ]
    files = [path for path in batch.sent_as if path not in sidecars]
    others = [path for path in files if not sources.is_listing(path)]
    finder = NameFinder((path, batch.sent_as[path]) for path in others)
    for table in filter(sources.is_listing, files):
        _add_listed(found, table, finder, batch, progress)
    if listed := {Path(photo.path) for photo in found.photos}:
        unlisted = (path for path in others if path not in listed)
        found.photos += [Photo(str(path), skipped="not in the table") for path in unlisted]
    else:
        _add_loose(found, others, batch, progress)
    return found


def _add_listed(
    found: _Contents, table: Path, finder: NameFinder[Path], batch: Batch, progress: Progress
) -> None:
    try:
        rows = list(map(round_trip.with_id, sources.rows_of(table)))
    except SourceError as error:
        if not isinstance(error, NotATableError) and table.suffix.lower() not in _OFTEN_NOTES:
            raise  # Its photos would go in without their facts.
        why = batch.without_paths(str(error).replace(str(table), "it"))
        found.lines.append(FileLine(batch.sent_as[table], "skipped", f"not a photo, and {why}"))
        return
    present = []
    for number, row in rows:
        paths = finder.closest(row.path)
        problem = corrections.AMBIGUOUS if paths[1:] else row.skipped
        present += [replace(row, path=str(path), skipped=problem) for path in paths]
        found.rows += [] if paths else [(number, row)]
    found.photos += sources.scan_files(table, present, progress) if present else []
    found.lines.append(FileLine(batch.sent_as[table], "read", _summary([row for _, row in rows])))


def _add_loose(found: _Contents, files: Sequence[Path], batch: Batch, progress: Progress) -> None:
    tracks = [path for path in files if path.suffix.lower() == ".gpx"]
    found.lines += [_track_line(batch, path) for path in tracks]
    if pictures := list(filter(is_photo, files)):
        listed = [Photo(str(path)) for path in (*pictures, *tracks)]
        root = _root_of(pictures, batch.folder)
        found.photos += _named_by_folder(sources.scan_files(root, listed, progress), root)
    strays = (path for path in files if not is_photo(path) and path not in tracks)
    found.lines += [FileLine(batch.sent_as[path], "skipped", _why_not(path)) for path in strays]


def _root_of(pictures: Sequence[Path], batch: Path) -> Path:
    """A folder that was dropped alone is the collection's, and those inside it are items."""
    top, *others = {path.relative_to(batch).parts[0] for path in pictures}
    return batch if others or not (batch / top).is_dir() else batch / top


def _named_by_folder(photos: list[Photo], root: Path) -> list[Photo]:
    """A phone also gives a position to the few photos of a thing. A walk has more, or goes far."""
    folders = defaultdict(list)
    for photo in photos:
        folders[Path(photo.path).parent].append(photo)
    things = {
        folder: unicodedata.normalize("NFC", folder.name)
        for folder, own in folders.items()
        if folder != root
        and len(own) <= _MOST_OF_A_THING
        and fits_in_a_building(Poses.of_photos(enumerate(own)))
    }
    return [replace(p, label=things.get(Path(p.path).parent, p.label)) for p in photos]


def _summary(rows: Sequence[Photo]) -> str:
    return " ".join([f"{len(rows):,} row{'s' * (len(rows) != 1)}.", *columns_of(rows)])


def _track_line(batch: Batch, path: Path) -> FileLine:
    try:
        read_track([path])
    except SourceError as error:
        return FileLine(batch.sent_as[path], "skipped", batch.without_paths(str(error)))
    return FileLine(batch.sent_as[path], "read", "a track, for photos that have no position")


def _why_not(path: Path) -> str:
    if path.suffix.lower() in (".ods", ".numbers"):
        return "save this table as .xlsx or CSV"
    is_video = path.suffix.lower() in video.SUFFIXES
    return "a video cannot be uploaded; use 'lookabout add'" if is_video else "not a photo"
