"""Readers that turn what is on the disk into `Photo` records."""

import os
from pathlib import Path

from lookabout.errors import SourceError
from lookabout.sources.folder import is_photo, list_folder
from lookabout.sources.metadata import with_metadata
from lookabout.sources.table import is_table, read_table
from lookabout.types import Photo, Progress, no_progress

__all__ = ["is_table", "scan"]


def scan(source: str | os.PathLike[str], progress: Progress = no_progress) -> list[Photo]:
    """Every photo of a folder, a table or a single file. Unusable ones say why in `skipped`."""
    path = Path(source)
    if not path.exists():
        raise SourceError(f"{path} does not exist")
    if path.is_dir():
        listed = list_folder(path)
    elif is_table(path):
        listed = read_table(path)
    elif is_photo(path):
        listed = [Photo(str(path))]
    else:
        raise SourceError(f"{path} is not a folder, a CSV table or a photo")
    if not listed:
        raise SourceError(f"{path} holds no photos")
    photos = []
    for photo in listed:
        photos.append(with_metadata(photo, path if path.is_dir() else None))
        progress("Reading", len(photos), len(listed))
    return photos
