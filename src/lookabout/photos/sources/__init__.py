"""Readers that turn what is on the disk into `Photo` records."""

import os
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

from lookabout.errors import SourceError
from lookabout.photos import video
from lookabout.photos.sources import research
from lookabout.photos.sources.folder import is_photo, list_folder
from lookabout.photos.sources.json_lists import read_json
from lookabout.photos.sources.metadata import with_metadata
from lookabout.photos.sources.spreadsheets import read_csv, read_workbook
from lookabout.photos.sources.walks import place_along_tracks
from lookabout.types import Photo, Progress, Walk, no_progress

__all__ = ["is_listing", "scan", "scan_upload"]

MAX_LISTING_BYTES = 4_000_000_000

_READERS: dict[str, Callable[[Path], list[Photo]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_csv),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls"), read_workbook),
    **dict.fromkeys((".json", ".geojson"), read_json),
}


def is_listing(path: Path) -> bool:
    """Whether this is a file that lists photos."""
    return path.suffix.lower() in _READERS and path.is_file()


def scan(
    source: str | os.PathLike[str],
    progress: Progress = no_progress,
    *,
    walk: Walk | None = None,
    role: Literal["references", "queries"] = "references",
) -> list[Photo]:
    """Every photo of a folder, a listing or a single file. Unusable ones say why in `skipped`.

    Of a research set that holds both, `role` picks the references or the queries.
    """
    path = research.part_of(Path(source), role)
    return _described(path, _files(path), walk, progress)


def scan_upload(folder: Path, listing: Path | None) -> list[Photo]:
    """A listing can name only files in `folder`, whatever its paths say."""
    files = _files(listing or folder)
    beside = [replace(file, path=str(folder / Path(file.path).name)) for file in files]
    try:
        return _described(listing or folder, beside, None, no_progress)
    except SourceError as error:
        raise SourceError(str(error).replace(f"{folder} ", "the upload ")) from error


def _described(
    path: Path, files: list[Photo], walk: Walk | None, progress: Progress
) -> list[Photo]:
    listed = (
        files if is_listing(path) else [f for f in files if f.skipped or is_photo(Path(f.path))]
    )
    photos = []
    for photo in research.with_msls_facts(listed, files):
        photos.append(with_metadata(photo))
        progress("Reading", len(photos), len(listed))
    others = [] if is_listing(path) else [Path(file.path) for file in files]
    photos = place_along_tracks(photos, others, walk)
    if not photos:
        raise SourceError(f"{path} holds no photos")
    return [_named(photo, path if path.is_dir() else None) for photo in photos]


def _named(photo: Photo, root: Path | None) -> Photo:
    """With neither position nor label, a photo is named after its sub-folder, or else its file."""
    label, path = photo.label, Path(photo.path)
    if label is None and photo.lat is None and not photo.skipped:
        label = path.stem if root in (None, path.parent) else path.parent.name
    # macOS writes an accent as a character of its own, and that must not make a second label.
    return replace(photo, label=label and unicodedata.normalize("NFC", label))


def _files(path: Path) -> list[Photo]:
    if not path.exists():
        raise SourceError(f"{path} does not exist")
    if path.is_dir():
        return list_folder(path)
    if is_listing(path):
        if path.stat().st_size > MAX_LISTING_BYTES:
            raise SourceError(f"{path} is larger than the limit of {MAX_LISTING_BYTES / 1e9:g} GB")
        try:
            return _READERS[path.suffix.lower()](path)
        except OSError as error:
            raise SourceError(f"cannot read {path}: {error.strerror or error}") from error
    if path.suffix.lower() in video.SUFFIXES:
        tracks = (path.with_suffix(suffix) for suffix in (".gpx", ".GPX"))
        return [Photo(str(file)) for file in (path, *tracks) if file.exists()][:2]
    if is_photo(path):
        return [Photo(str(path))]
    raise SourceError(f"{path} is not a folder, a table, a JSON list, a video or a photo")
