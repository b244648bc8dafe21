"""Files that came over the network. They have no other home, so the index's folder keeps them."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import numpy as np

from lookabout.building import merging, updates
from lookabout.building.identity import identify
from lookabout.building.selection import is_other_item, select
from lookabout.errors import SourceError
from lookabout.photos import sources
from lookabout.space.frames import Space
from lookabout.store.photos import UPLOADED, UPLOADS_NAME, PhotoFile
from lookabout.store.tables import Tables, changing
from lookabout.types import Photo, no_progress


def purge(index: Path, photos: Iterable[str | int] | None) -> int:
    """Delete these photos of the bin, or all. A source's own files are left alone."""
    with changing(index) as tables:
        files = updates.find(tables.bin, photos, "purged")
        tables.bin.remove(np.array([file.id for file in files]))
        delete_unused(tables, [file.absolute_path for file in files])
    return len(files)


def as_sent_again(sent: Sequence[PhotoFile], tables: Tables) -> list[PhotoFile]:
    """`sent`, where an earlier upload with a new sidecar or track has that upload's path.

    Each batch has a folder of its own, so it would else count as a second photo, taken elsewhere.
    """
    namesakes = defaultdict(list)
    stored = tables.photos.files("sha256", [file.sha256 for file in sent]).values()
    for file in (*sent, *(old for old in stored if old.source == UPLOADED)):
        namesakes[file.sha256, Path(file.absolute_path).name].append(file)

    def at_its_old_path(file: PhotoFile) -> PhotoFile:
        _, *others = namesakes[file.sha256, Path(file.absolute_path).name]
        if file.photo.row or len(others) != 1 or not (old := others[0]).id:
            return file
        if is_other_item(file, old) or not merging.has_other_tags(old, file):
            return file
        label = None if merging.is_named_after_its_file(old) else old.photo.label
        photo = replace(file.photo, path=old.photo.path, label=label)
        return replace(file, photo=photo, absolute_path=old.absolute_path)

    return list(map(at_its_old_path, sent))


def beside(
    uploads: Sequence[PhotoFile], listed: Sequence[PhotoFile], space: Space
) -> tuple[list[PhotoFile], list[PhotoFile]]:
    """Of an index that is built again: the uploads that stay, and those that go to the bin.

    One goes if the source has the same picture. One that stays loses a position of another kind.
    """
    listed_pictures = {file.sha256 for file in listed}
    kept, binned = [], []
    for file in uploads:
        photo = file.photo
        if file.sha256 in listed_pictures:
            logging.getLogger("lookabout").warning(
                "the source has the upload %s too, so that goes to the bin", Path(photo.path).name
            )
            binned.append(file)
            continue
        if photo.position and space.frame == ("plan" if photo.x is None else "earth"):
            photo = sources.named(replace(photo, lat=None, lon=None, x=None, y=None, floor=None))
        kept.append(replace(file, photo=photo))
    return kept, binned


def found_in(index: Path) -> list[PhotoFile]:
    """What the folder holds, for when the index cannot say."""
    photos: list[Photo] = []
    for batch in sorted((index.resolve() / UPLOADS_NAME).glob("*")):
        with suppress(SourceError):
            photos += sources.scan(batch)
    return select(identify(photos, UPLOADED, no_progress)).described


def delete_unused(tables: Tables, paths: Sequence[str]) -> None:
    """Those of these files that are uploads and that no photo has, and the folders left empty."""
    used = (tables.photos.files("file", paths) | tables.bin.files("file", paths)).values()
    home = tables.home / UPLOADS_NAME
    for path in map(Path, set(paths) - {file.absolute_path for file in used}):
        if path.is_relative_to(home):
            path.unlink(missing_ok=True)
            with suppress(OSError):
                for folder in takewhile(home.__ne__, path.parents):
                    folder.rmdir()
