"""The slow half of build, add and refit: from photo files to staged features, on every core."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lookabout import images
from lookabout.engines.protocol import Extractor
from lookabout.errors import PhotoError
from lookabout.parallel import in_parallel
from lookabout.store.tables import PhotoFile
from lookabout.store.workspace import Workspace
from lookabout.types import Arrays, Photo, Pixels, Poses, Progress

_log = logging.getLogger("lookabout")


@dataclass(frozen=True)
class Report:
    """What a build or an add did with its source."""

    added: int
    unchanged: int
    skipped: tuple[Photo, ...]


@dataclass(frozen=True)
class StagedPhoto:
    file: PhotoFile
    key: str

    @property
    def yaws(self) -> Sequence[float | None]:
        panorama = self.file.photo.panorama
        return images.view_yaws(panorama) if panorama else [None]


def skip(photo: Photo, reason: str) -> Photo:
    _log.warning("skipped %s: %s", photo.path, reason)
    return replace(photo, skipped=reason)


def sha256(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_views(file: PhotoFile) -> list[Pixels]:
    panorama = file.photo.panorama
    if panorama is None:
        return [images.read_pixels(file.absolute_path)]
    pixels = images.read_panorama(file.absolute_path, panorama)
    return [images.cut_view(pixels, panorama, yaw) for yaw in images.view_yaws(panorama)]


def stage(
    files: Sequence[PhotoFile],
    extractor: Extractor,
    workspace: Workspace,
    progress: Progress,
    read: Callable[[PhotoFile], list[Pixels]] = read_views,
) -> tuple[list[StagedPhoto], list[Photo]]:
    """Extract what the workspace does not hold yet. Returns the staged photos and the skipped."""

    def extract(photo: StagedPhoto) -> list[tuple[Arrays, bytes]] | Photo:
        try:
            views = read(photo.file)
        except PhotoError as error:
            return skip(photo.file.photo, str(error))
        side_px = extractor.thumbnail_side_px
        return [(extractor.extract(view), images.thumbnail(view, side_px)) for view in views]

    photos = [
        StagedPhoto(file, f"{extractor.extractor_id} {file.sha256} {file.photo.panorama}")
        for file in files
    ]
    ready = workspace.keys()
    missing = [photo for photo in photos if photo.key not in ready]
    skipped = []
    for done, (photo, views) in enumerate(zip(missing, in_parallel(extract, missing), strict=True)):
        if isinstance(views, Photo):
            skipped.append(views)
        else:
            workspace.put(photo.key, views)
            ready.add(photo.key)
        progress("Describing", done + 1, len(missing))
    return [photo for photo in photos if photo.key in ready], skipped


def staged_views(photos: Sequence[StagedPhoto]) -> list[tuple[str, int]]:
    return [(photo.key, view) for photo in photos for view in range(len(photo.yaws))]


def poses_of(photos: Sequence[Photo], yaws: Sequence[Sequence[float | None]]) -> Poses:
    return Poses.of(
        [
            (number, yaw, photo.lat, photo.lon, photo.heading, photo.label, photo.category)
            for number, photo in enumerate(photos)
            for yaw in yaws[number]
        ]
    )
