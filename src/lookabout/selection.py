"""Which photos of a source are new to an index, and which are unchanged, copies or unusable."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from lookabout import sources
from lookabout.intake import sha256, skip
from lookabout.parallel import in_parallel
from lookabout.store.tables import PhotoFile
from lookabout.types import Photo, Progress


@dataclass
class Selection:
    new: list[PhotoFile] = field(default_factory=list)  # or changed
    skipped: list[Photo] = field(default_factory=list)
    unchanged: int = 0
    copies_of_known: int = 0  # among the skipped


def select(source: Path, known: Iterable[PhotoFile], progress: Progress) -> Selection:
    photos, chosen = sources.scan(source, progress), Selection()
    listed: dict[str, PhotoFile] = {}
    for done, file in enumerate(in_parallel(_identify, photos)):
        if isinstance(file, Photo):
            chosen.skipped.append(file)
        elif listed.setdefault(file.absolute_path, file) is not file:
            chosen.skipped.append(skip(file.photo, "listed twice"))
        progress("Checking", done + 1, len(photos))

    by_path = {file.absolute_path: file for file in known}
    # A photo that is about to be replaced cannot be the reason for skipping its copy.
    by_content = {
        _content(old): old
        for path, old in by_path.items()
        if listed.get(path, old).sha256 == old.sha256
    }
    is_table = sources.is_table(source)
    for path, file in listed.items():
        old, twin = by_path.get(path), by_content.get(_content(file))
        # Only a table corrects what is known of an unchanged file: a folder has nothing new to say.
        corrected = is_table and old and replace(old.photo, path=file.photo.path) != file.photo
        if old and old.sha256 == file.sha256 and not corrected:
            chosen.unchanged += 1
        elif twin and not old:
            chosen.skipped.append(skip(file.photo, f"duplicate: the same as {twin.photo.path}"))
            chosen.copies_of_known += twin.absolute_path in by_path
        else:
            chosen.new.append(file)
            by_content[_content(file)] = file
    return chosen


def _identify(photo: Photo) -> PhotoFile | Photo:
    """The photo with its file's identity, or marked as skipped."""
    if photo.skipped:
        return skip(photo, photo.skipped)
    absolute_path = os.path.realpath(photo.path)
    try:
        (photo.path + absolute_path).encode()
        return PhotoFile(photo, absolute_path, sha256(photo.path))
    except UnicodeEncodeError:
        return skip(photo, "its name is not UTF-8")
    except OSError as error:
        return skip(photo, str(error.strerror))


def _content(file: PhotoFile) -> tuple[str, float | None, float | None]:
    return file.sha256, file.photo.lat, file.photo.lon
