"""A stored photo's facts, brought up to date by a source or by an edit."""

import re
import unicodedata
from collections.abc import Mapping, Set
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from lookabout.errors import LookaboutError
from lookabout.photos import facts, sources
from lookabout.photos.cells import as_text
from lookabout.photos.facts import FLOOR, HEADING, LABEL, POSITION
from lookabout.photos.sources.table import photo_of_fields
from lookabout.store.photos import EDITED, UNKNOWN, UPLOADED, PhotoFile
from lookabout.types import Photo, Row

# The facts in which the pictures of one item may well differ.
OF_ONE_PICTURE = {POSITION, FLOOR, HEADING, "sequence", "panorama"}

_NO_ROW = Row(frozenset())
# The facts that a file or its sidecar may give.
_TAGGED = (POSITION, HEADING, "panorama")


def merged(old: PhotoFile, new: PhotoFile) -> PhotoFile:
    """`old`, with the file of `new` and the facts that its source speaks of.

    A cell that is filled wins. One that is empty, or a column that a table has dropped, clears the
    fact unless an edit gave it. What the file itself says only replaces what it said before.
    """
    row, is_read = new.photo.row or _NO_ROW, bool(new.sha256)
    kept, origins = facts.facts_of(old.photo), dict(old.origins)
    offered = facts.facts_of(new.photo)
    if LABEL not in row.stated:
        offered.pop(LABEL, None)
    for name in kept | offered:
        origin = origins.get(name)
        # The file may have given these, and is not here to be asked.
        may_be_own = not is_read and origin == UNKNOWN and name in _TAGGED
        is_dropped = is_read and bool(row.blank) and origin == new.source != UPLOADED
        is_cleared = name in row.blank or is_dropped
        if name in row.stated:
            origins[name] = new.source
        elif is_cleared and origin not in (None, EDITED) and not may_be_own:
            del origins[name], kept[name]
        elif origin:
            continue
        if name in offered:
            kept[name] = offered[name]
    photo = replace(old.photo, path=new.photo.path, frame_s=new.photo.frame_s)
    photo = facts.with_facts(photo, kept)
    if not is_read:  # The views cannot be cut anew.
        photo = replace(photo, panorama=old.photo.panorama, frame_s=old.photo.frame_s)
    file = replace(old, photo=photo, origins=origins)
    file = file if LABEL in origins else _relabelled(file, new)
    return replace(file, absolute_path=new.absolute_path, sha256=new.sha256 or old.sha256)


def has_other_tags(old: PhotoFile, new: PhotoFile) -> bool:
    """Whether the file or its sidecar now says otherwise of a fact that no table or edit gave."""
    kept, offered = facts.facts_of(old.photo), facts.facts_of(new.photo)
    own = (name for name in _TAGGED if name in offered and name not in old.origins)
    return any(offered[name] != kept.get(name) for name in own)


def row_of(old: PhotoFile, changes: Mapping[str, Any], on_plan: bool) -> Photo:
    """An edit's `changes`, read as a table's row would be. None is an empty cell."""
    photo = old.photo
    # One coordinate may be changed alone, and a floor is a plan's only beside x and y.
    implied = {"x": photo.x, "y": photo.y} if on_plan else {}
    if changes.keys() & {"lat", "lon"}:
        implied = {"lat": photo.lat, "lon": photo.lon}
    cells = {name: as_text(value) for name, value in {"path": "-", **implied, **changes}.items()}
    try:
        given = photo_of_fields(cells)
    except ValueError as error:
        raise LookaboutError(f"photo {old.id} was not changed: {error}") from error
    if "path" in changes or "panorama" in spoken_of(given):
        raise LookaboutError("an edit changes facts; for another picture, add its file")
    return given


def edited(old: PhotoFile, given: Photo, names: Set[str] | None = None) -> PhotoFile:
    """`old`, with the facts of these `names` as `given` has them; by default, those of its row."""
    photo, names = old.photo, spoken_of(given) if names is None else names
    if given.position == photo.position:
        names -= {POSITION}
    kept = {name: value for name, value in facts.facts_of(photo).items() if name not in names}
    stated = {name: value for name, value in facts.facts_of(given).items() if name in names}
    origins = {name: origin for name, origin in old.origins.items() if name not in names}
    # A fact that is removed is marked too, or the file's tags would bring it back.
    had = facts.facts_of(photo).keys() | old.origins.keys()
    removed = (name for name in _TAGGED if name in names and name in had)
    photo = sources.named(facts.with_facts(photo, kept | stated))
    return replace(old, photo=photo, origins=origins | dict.fromkeys((*stated, *removed), EDITED))


def is_named_after_its_file(file: PhotoFile) -> bool:
    stem = unicodedata.normalize("NFC", PurePath(file.photo.path).stem)
    pattern = rf"{re.escape(stem)}( \(\d+\))?"
    return LABEL not in file.origins and bool(re.fullmatch(pattern, file.photo.label or ""))


def spoken_of(given: Photo) -> Set[str]:
    row = given.row or _NO_ROW
    return row.stated | row.blank


def _relabelled(file: PhotoFile, new: PhotoFile) -> PhotoFile:
    """A label that no table gave follows the file's name, and yields to a title or a position."""
    label, paths = file.photo.label, (PurePath(one.absolute_path) for one in (file, new))
    is_renamed = label and len({(path.parent.name, path.stem) for path in paths}) > 1
    if new.photo.position or new.photo.title or is_renamed:
        label = new.photo.label
    return replace(file, photo=sources.named(replace(file.photo, label=label)))
