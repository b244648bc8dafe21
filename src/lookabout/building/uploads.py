"""Files that came over the network. They have no other home, so the index's folder keeps them."""

import logging
import os
import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from shutil import copyfileobj
from typing import BinaryIO

import numpy as np

from lookabout.building import updates
from lookabout.building.identity import identify
from lookabout.building.report import Report
from lookabout.building.selection import select
from lookabout.compute.parallel import in_parallel
from lookabout.errors import SourceError
from lookabout.photos import sources
from lookabout.search.reader import Reader
from lookabout.space.frames import Space
from lookabout.store.database import explained
from lookabout.store.photos import UPLOADED, UPLOADS_NAME, PhotoFile
from lookabout.store.tables import Tables, changing, reading
from lookabout.types import Photo, no_progress

_LONGEST_NAME_BYTES = 255


def receive(reader: Reader, files: Iterable[tuple[str, BinaryIO]]) -> Report:
    """Save one batch of named files, add the photos among them, and drop the rest."""
    index = reader.folder
    batch = index.resolve() / UPLOADS_NAME / uuid.uuid4().hex[:12]
    saved: list[Path] = []
    try:
        with explained(index):
            batch.mkdir(parents=True)
            for name, file in files:
                saved.append(_free_path(batch, name))
                with saved[-1].open("wb") as copy:
                    copyfileobj(file, copy)
        return updates.add(_photos(batch, saved), UPLOADED, reader, no_progress, in_parallel)
    except SourceError as error:
        raise SourceError(str(error).replace(f"{batch}{os.sep}", "")) from error
    finally:
        with reading(index) as tables:
            _delete_unused(tables, list(map(str, saved)))
        with suppress(OSError):
            batch.rmdir()


def purge(index: Path, photos: Iterable[str | int] | None) -> int:
    """Delete these photos of the bin, or all."""
    with changing(index) as tables:
        files = updates.find(tables.bin, photos, "purged")
        tables.bin.remove(np.array([file.id for file in files]))
        _delete_unused(tables, [file.absolute_path for file in files])
    return len(files)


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


def _delete_unused(tables: Tables, paths: Sequence[str]) -> None:
    used = (tables.photos.files("file", paths) | tables.bin.files("file", paths)).values()
    for path in map(Path, set(paths) - {file.absolute_path for file in used}):
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()


def _free_path(batch: Path, name: str) -> Path:
    plain = PureWindowsPath(name).name
    if plain in ("", "..") or not plain.isprintable() or len(plain.encode()) > _LONGEST_NAME_BYTES:
        raise SourceError(f"{name!r} cannot be a file's name")
    if (batch / plain).exists():
        raise SourceError(f"two files are named {plain}; upload them one at a time")
    return batch / plain


def _photos(batch: Path, saved: list[Path]) -> list[Photo]:
    listings = [path for path in saved if sources.is_listing(path)]
    if len(listings) > 1:
        raise SourceError("upload one table at a time, together with its photos")
    photos = sources.scan_upload(batch, listings[0] if listings else None)
    if any(photo.frame_s is not None for photo in photos):
        raise SourceError("a video cannot be uploaded; use 'lookabout add'")
    used = {photo.path for photo in photos} | set(map(str, listings))
    others = [Photo(str(path)) for path in saved if str(path) not in used]
    reason = "not in the table" if listings else "not a photo"
    return photos + [
        replace(p, skipped=reason) for p in others if not p.path.lower().endswith(".gpx")
    ]
