"""An item as a curator keeps it: one name and one set of facts, for all of its pictures."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lookabout.building import merging, updates
from lookabout.building.naming import Names
from lookabout.errors import LookaboutError
from lookabout.photos import facts
from lookabout.photos.facts import FLOOR, LABEL, POSITION
from lookabout.space.frames import Frame, Space
from lookabout.store.photos import PhotoFile
from lookabout.store.tables import Tables, changing
from lookabout.types import Photo, Row


@dataclass(frozen=True)
class Item:
    """A photo of a place has no name, and stands alone."""

    id: int  # that of its first photo, which gives its facts
    photos: Mapping[int, Photo]  # by rising id; perhaps only the first few
    count: int

    @property
    def first(self) -> Photo:
        return self.photos[self.id]

    def joined(self, photo: Photo, frame: Frame | None) -> Photo:
        """`photo` as a picture of this item. Without a position of its own it takes the item's."""
        if not self.first.item:
            raise LookaboutError("an item needs a title before other pictures can join it")
        is_placed = photo.position and (photo.x is not None) == (frame == "plan")
        own_only = merging.OF_ONE_PICTURE - (set() if is_placed else {POSITION, FLOOR})
        shared = {n: v for n, v in facts.facts_of(self.first).items() if n not in own_only}
        own = facts.facts_of(replace(photo, label=None))
        row = Row(frozenset(shared), frozenset({LABEL} - shared.keys()))
        return replace(facts.with_facts(photo, own | shared), row=row)


def item_of(tables: Tables, photo_id: int, most: int | None = None) -> Item:
    """The item that this photo shows, with up to `most` of its photos."""
    (file,) = updates.find(tables.photos, [photo_id], "changed")
    name = file.photo.item
    ids = tables.photos.ids_of_items({name}).tolist() if name else [photo_id]
    files = tables.photos.files("id", sorted(ids)[:most])
    return Item(min(ids), {number: one.photo for number, one in files.items()}, len(ids))


def edit(
    index: Path, photo_id: int, fields: Mapping[str, Any], extra: Mapping[str, str | None]
) -> None:
    """Its pictures stay one item, and never become one with another's."""
    with changing(index) as tables:
        files = files_of(tables, photo_id)
        first = _edited(files[0], fields, extra, tables).photo
        label = Names(tables).label_for(files[0], first, len(files), bool(fields.get(LABEL)))
        if (first.item, label) != (files[0].photo.item, files[0].photo.label):
            fields = {**fields, LABEL: label}
        _change(tables, files, lambda file: _edited(file, fields, extra, tables))


def edit_picture(
    index: Path, photo_id: int, fields: Mapping[str, Any], extra: Mapping[str, str | None]
) -> None:
    with changing(index) as tables:
        (file,) = updates.find(tables.photos, [photo_id], "changed")
        updates.correct(tables, [_edited(file, fields, extra, tables)])


def merge(index: Path, photo_id: int, into_id: int) -> None:
    """The pictures of one item become those of another, whose facts replace theirs."""
    with changing(index) as tables:
        item, frame = item_of(tables, into_id, 1), tables.setting(Space).frame

        def joined(file: PhotoFile) -> PhotoFile:
            bare = replace(file.photo, extra={}, category=None)
            given = item.joined(bare, frame)
            lost = facts.facts_of(file.photo).keys() - facts.facts_of(bare).keys()
            return merging.edited(file, given, merging.spoken_of(given) | lost)

        _change(tables, files_of(tables, photo_id), joined)


def files_of(tables: Tables, photo_id: int) -> list[PhotoFile]:
    return list(tables.photos.files("id", item_of(tables, photo_id).photos).values())


def _change(
    tables: Tables, files: Sequence[PhotoFile], change: Callable[[PhotoFile], PhotoFile]
) -> None:
    """Also its pictures that are in the bin, so that they come back as its own."""
    for binned in tables.bin.files("item", [files[0].photo.item]).values():
        tables.bin.put(change(binned))
    updates.correct(tables, list(map(change, files)))


def _edited(
    file: PhotoFile, fields: Mapping[str, Any], extra: Mapping[str, str | None], tables: Tables
) -> PhotoFile:
    row = merging.row_of(file, fields, tables.setting(Space).frame == "plan")
    return merging.edited(file, _with_extra(row, extra))


def _with_extra(row: Photo, extra: Mapping[str, str | None]) -> Photo:
    """These are no fields, even if a table's column of the same name would be."""
    cells = {name.strip(): (text or "").strip() for name, text in extra.items()}
    if "" in cells:
        raise LookaboutError("a fact needs a name")
    filled = {name: text for name, text in cells.items() if text}
    blank = merging.spoken_of(row) | set(map(facts.extra_fact, cells))
    row = replace(row, extra={**row.extra, **filled})
    stated = frozenset(facts.facts_of(row))
    return replace(row, row=Row(stated, frozenset(blank - stated)))
