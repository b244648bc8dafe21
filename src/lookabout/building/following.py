"""Pictures that were uploaded to an item follow what its source says of the others."""

from collections import defaultdict

from lookabout.building import merging
from lookabout.building.selection import Selection
from lookabout.photos import facts
from lookabout.photos.facts import FLOOR, POSITION
from lookabout.store.photos import EDITED, UPLOADED, PhotoFile
from lookabout.store.tables import Tables
from lookabout.types import Photo


def add_followers(chosen: Selection, tables: Tables) -> None:
    """No source lists them, so a new title would otherwise leave them behind as a second item."""
    news = {f.id: f.photo for f in (*chosen.corrected, *chosen.described) if f.id in chosen.changes}
    names = {old.photo.item for old in tables.photos.files("id", news).values()} - {None}
    removed, items = {file.id for file in chosen.removed}, defaultdict(list)
    for file in tables.photos.files("item", names).values():
        if file.id not in removed:
            items[file.photo.item].append(file)
    for files in items.values():
        listed = [file for file in files if file.source != UPLOADED]
        # If the source parts its own pictures, nothing says which of them to follow.
        if len({news.get(file.id, file.photo).item for file in listed}) != 1:
            continue
        before, after = listed[0].photo, news.get(listed[0].id, listed[0].photo)
        for old in files:
            if old.source == UPLOADED and old.id not in news:
                new = merging.edited(old, after, _followed(old, before, after))
                if what := facts.differences(old.photo, new.photo):
                    chosen.corrected.append(new)
                    chosen.changes[old.id] = tuple(what)


def _followed(upload: PhotoFile, before: Photo, after: Photo) -> set[str]:
    """The facts that change, of those that the upload shared and that no table gave it."""
    own, old, new = map(facts.facts_of, (upload.photo, before, after))
    is_beside = (upload.photo.position, upload.photo.floor) == (before.position, before.floor)
    own_only = merging.OF_ONE_PICTURE - ({POSITION, FLOOR} if is_beside else set())
    return {
        name
        for name in (old | new).keys() - own_only
        if own.get(name) == old.get(name) != new.get(name)
        and upload.origins.get(name) in (None, EDITED, UPLOADED)
    }
