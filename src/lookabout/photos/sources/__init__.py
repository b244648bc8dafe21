"""Readers that turn what is on the disk into `Photo` records."""

import os
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from lookabout.errors import SourceError
from lookabout.photos import video
from lookabout.photos.facts import HEADING, POSITION
from lookabout.photos.sources import research
from lookabout.photos.sources.coordinates import crs_name
from lookabout.photos.sources.csv_tables import read_csv
from lookabout.photos.sources.folder import list_folder
from lookabout.photos.sources.json_lists import read_json
from lookabout.photos.sources.metadata import with_metadata
from lookabout.photos.sources.sidecars import Sidecars
from lookabout.photos.sources.walks import place_along_tracks
from lookabout.photos.sources.workbooks import read_workbook
from lookabout.photos.suffixes import is_photo
from lookabout.types import Photo, Progress, Row, Walk, no_progress

MAX_LISTING_BYTES = 4_000_000_000

_WALKED = Row(frozenset({POSITION, HEADING}))
_READERS: dict[str, Callable[[Path, str | None], list[Photo]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_csv),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), read_workbook),
    **dict.fromkeys((".json", ".geojson"), read_json),
}


def is_listing(path: Path) -> bool:
    """Whether this is a file that lists photos."""
    return lists_photos(path.name) and path.is_file()


def lists_photos(name: str) -> bool:
    return Path(name).suffix.lower() in _READERS


def names_a_source(path: Path) -> bool:
    """Whether its suffix is that of a table, a video or a photo."""
    return lists_photos(path.name) or path.suffix.lower() in video.SUFFIXES or is_photo(path)


def scan(
    source: str | os.PathLike[str],
    progress: Progress = no_progress,
    *,
    walk: Walk | None = None,
    crs: str | None = None,
    role: Literal["references", "queries"] = "references",
) -> list[Photo]:
    """Every photo of a folder, a listing or a single file. Unusable ones say why in `skipped`.

    Of a research set that holds both, `role` picks the references or the queries. `crs` is the
    coordinate system of a table's x and y, or "plan".
    """
    path = research.part_of(Path(source), role)
    return _described(path, _files(path, crs), walk, progress)


def rows_of(listing: Path) -> list[Photo]:
    """What a table says, with no photo opened."""
    return _files(listing)


def scan_files(source: Path, files: list[Photo], progress: Progress) -> list[Photo]:
    """As `scan`, of only these files of a folder or rows of a table."""
    return _described(source, files, None, progress)


def _described(
    path: Path, files: list[Photo], walk: Walk | None, progress: Progress
) -> list[Photo]:
    listed = (
        files if is_listing(path) else [f for f in files if f.skipped or is_photo(Path(f.path))]
    )
    photos, sidecars = [], Sidecars()
    for photo in research.with_msls_facts(listed, files):
        photos.append(with_metadata(photo, sidecars))
        progress("Reading", len(photos), len(listed))
    others = [] if is_listing(path) else [Path(file.path) for file in files]
    photos = place_along_tracks(photos, others, walk)
    if walk:  # Whoever names a track or its clock is stating where the photos were taken.
        photos = [replace(p, row=_WALKED) if p.position and not p.row else p for p in photos]
    if not photos:
        raise SourceError(f"{path} holds no photos")
    if any(photo.x is not None for photo in photos):
        photos = [
            p if p.lat is None else off_earth(p, bool(p.row and POSITION in p.row.stated))
            for p in photos
        ]
    root = path if path.is_dir() else None
    return [photo if photo.skipped else named(photo, root) for photo in photos]


def off_earth(photo: Photo, is_stated: bool) -> Photo:
    """What a file's GPS says has no place on a plan. A table that says it is mistaken."""
    if is_stated:
        name = Path(photo.path).name
        raise SourceError(f"{name} has a latitude, but the other photos have x and y")
    return replace(photo, lat=None, lon=None)


def named(photo: Photo, root: Path | None = None) -> Photo:
    """A photo with no position, label or title is named after its sub-folder, or else its file."""
    if photo.position or photo.item:
        return photo
    path = Path(photo.path)
    label = path.stem if root in (None, path.parent) else path.parent.name
    return replace(photo, label=unicodedata.normalize("NFC", label))


def _files(path: Path, crs: str | None = None) -> list[Photo]:
    if not path.exists():
        raise SourceError(f"{path} does not exist")
    if path.is_dir():
        return list_folder(path)
    if is_listing(path):
        if path.stat().st_size > MAX_LISTING_BYTES:
            raise SourceError(f"{path} is larger than the limit of {MAX_LISTING_BYTES / 1e9:g} GB")
        try:
            return _READERS[path.suffix.lower()](path, crs_name(crs))
        except OSError as error:
            raise SourceError(f"cannot read {path}: {error.strerror or error}") from error
    if path.suffix.lower() in video.SUFFIXES:
        tracks = (path.with_suffix(suffix) for suffix in (".gpx", ".GPX"))
        return [Photo(str(file)) for file in (path, *tracks) if file.exists()][:2]
    if is_photo(path):
        return [Photo(str(path))]
    raise SourceError(f"{path} is not a folder, a table, a JSON list, a video or a photo")
