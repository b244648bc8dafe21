"""Files that came over the network. They have no other home, so the index's folder keeps them."""

import os
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from shutil import copyfileobj
from typing import BinaryIO

from lookabout.building.intake import Report
from lookabout.errors import SourceError
from lookabout.photos import sources
from lookabout.store.database import explained
from lookabout.store.tables import reading
from lookabout.types import Photo

_FOLDER_NAME = "uploads"
_LONGEST_NAME_BYTES = 255


def receive(
    index: Path, files: Iterable[tuple[str, BinaryIO]], add: Callable[[list[Photo]], Report]
) -> Report:
    """Save one batch of named files, `add` the photos among them, and drop the rest."""
    batch = index.resolve() / _FOLDER_NAME / uuid.uuid4().hex[:12]
    saved: list[Path] = []
    try:
        with explained(index):
            batch.mkdir(parents=True)
            for name, file in files:
                saved.append(_free_path(batch, name))
                with saved[-1].open("wb") as copy:
                    copyfileobj(file, copy)
        return add(_photos(batch, saved))
    except SourceError as error:
        raise SourceError(str(error).replace(f"{batch}{os.sep}", "")) from error
    finally:
        with reading(index) as tables:
            kept = tables.photo_files("absolute_path", map(str, saved)).values()
        forget(index, set(map(str, saved)) - {file.absolute_path for file in kept})
        with suppress(OSError):
            batch.rmdir()


def forget(index: Path, absolute_paths: Iterable[str]) -> None:
    """Delete those of these files that were uploaded, even if the index has moved since."""
    for path in map(Path, absolute_paths):
        if path.parent.parent.name == _FOLDER_NAME:
            with suppress(OSError):
                index.joinpath(*path.parts[-3:]).unlink()
                index.joinpath(*path.parts[-3:-1]).rmdir()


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
