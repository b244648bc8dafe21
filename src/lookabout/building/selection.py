"""Which photos of a source are new to an index, and which are unchanged, copies or unusable."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from lookabout.building.intake import sha256, skip
from lookabout.compute.parallel import in_parallel
from lookabout.photos import video
from lookabout.store.tables import PhotoFile, Tables
from lookabout.types import Photo, Progress


@dataclass
class Selection:
    new: list[PhotoFile] = field(default_factory=list)  # or changed
    skipped: list[Photo] = field(default_factory=list)
    unchanged: int = 0
    copies_of_known: int = 0  # among the skipped


def identify(photos: Sequence[Photo], progress: Progress) -> list[PhotoFile | Photo]:
    """Each photo with its file's identity, or marked as skipped."""
    identified = []
    for file in in_parallel(_identify, photos):
        identified.append(file)
        progress("Checking", len(identified), len(photos))
    return identified


def select(
    identified: Sequence[PhotoFile | Photo], index: Tables | None = None, corrects: bool = False
) -> Selection:
    """`corrects` is for a source that may say something new about a file that has not changed."""
    chosen = Selection()
    listed: dict[str, PhotoFile] = {}
    for file in identified:
        if isinstance(file, Photo):
            chosen.skipped.append(file)
        elif listed.setdefault(file.absolute_path, file) is not file:
            chosen.skipped.append(skip(file.photo, "listed twice"))

    known: dict[int, PhotoFile] = {}
    if index:
        known = index.photo_files("absolute_path", listed)
        known |= index.photo_files("sha256", [file.sha256 for file in listed.values()])
    by_path = {file.absolute_path: file for file in known.values()}
    # A photo that is about to be replaced cannot be the reason for skipping its copy.
    by_content = {
        _content(old): old
        for path, old in by_path.items()
        if listed.get(path, old).sha256 == old.sha256
    }
    for path, file in listed.items():
        old, twin = by_path.get(path), by_content.get(_content(file))
        corrected = corrects and old and replace(old.photo, path=file.photo.path) != file.photo
        if old and old.sha256 == file.sha256 and not corrected:
            chosen.unchanged += 1
        elif twin and not old:
            chosen.skipped.append(skip(file.photo, f"duplicate: the same as {twin.photo.path}"))
            chosen.copies_of_known += twin.absolute_path in by_path
        else:
            chosen.new.append(file)
            by_content[_content(file)] = file
    return chosen


def content_hash(name: str, frame_s: float | None) -> str:
    if frame_s is None:
        return sha256(name)
    path = video.file_of(name, frame_s)
    whole = _video_hash(path, os.stat(path).st_mtime_ns)
    return hashlib.sha256(video.frame_name(whole, frame_s).encode()).hexdigest()


@lru_cache(maxsize=8)
def _video_hash(path: str, modified_ns: int) -> str:
    return sha256(path)


def _identify(photo: Photo) -> PhotoFile | Photo:
    if photo.skipped:
        return skip(photo, photo.skipped)
    real_path = os.path.realpath(video.file_of(photo.path, photo.frame_s))
    absolute_path = video.frame_name(real_path, photo.frame_s)
    try:
        (photo.path + absolute_path).encode()
        return PhotoFile(photo, absolute_path, content_hash(absolute_path, photo.frame_s))
    except UnicodeEncodeError:
        return skip(photo, "its name is not UTF-8")
    except OSError as error:
        return skip(photo, str(error.strerror))


def _content(file: PhotoFile) -> tuple[str, float | None, float | None]:
    return file.sha256, file.photo.lat, file.photo.lon
