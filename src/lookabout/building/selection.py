"""What a source means for an index: the photos to add, change, remove or skip."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import PurePath

from lookabout.building import merging
from lookabout.building.identity import is_intact, is_named_by_table, is_on_disk, pair
from lookabout.building.intake import skip
from lookabout.building.ownership import owned_ids
from lookabout.building.report import Report, Step
from lookabout.errors import SourceError
from lookabout.photos import facts, sources
from lookabout.space.frames import Frame, Space
from lookabout.store.photos import UNKNOWN, UPLOADED, PhotoFile
from lookabout.store.tables import Tables
from lookabout.types import Photo

DUPLICATE = "duplicate: the same as "


@dataclass
class Selection:
    described: list[PhotoFile] = field(default_factory=list)  # new, or with an id a new picture
    corrected: list[PhotoFile] = field(default_factory=list)
    removed: list[PhotoFile] = field(default_factory=list)
    to_bin: bool = False
    skipped: list[Photo] = field(default_factory=list)
    changes: dict[int, tuple[str, ...]] = field(default_factory=dict)  # what differs, by id
    unchanged: int = 0
    known: int = 0  # listed photos that the index has, also among the skipped
    of_source: int = 0  # in a sync, the stored photos that are the source's to remove

    def report(self) -> Report:
        new = [Step("add", file.photo.path) for file in self.described if not file.id]
        changed = [
            Step("change", file.photo.path, self.changes[file.id])
            for file in (*self.corrected, *self.described)
            if file.id in self.changes
        ]
        gone = [Step("remove", file.photo.path) for file in self.removed]
        counts = len(new), self.unchanged, tuple(self.skipped), len(changed), len(gone)
        return Report(*counts, steps=(*new, *changed, *gone))


def select(
    identified: Sequence[PhotoFile], index: Tables | None = None, is_sync: bool = False
) -> Selection:
    chosen = Selection()
    listed = _once_each(identified, chosen)
    known: dict[int, PhotoFile] = {}
    if index and is_sync:
        known = index.photos.files()
    elif index:
        known = index.photos.files("file", [file.absolute_path for file in listed])
        known |= index.photos.files("sha256", [file.sha256 for file in listed])
        if any(file.photo.frame_s is not None for file in listed):  # It may have other frames.
            known |= index.photos.files("source", [listed[0].source, UNKNOWN])
    paired = pair(listed, known.values(), is_sync)
    frame = index.setting(Space).frame if index else None
    owned = owned_ids(listed[0].source, known.values(), paired.values()) if is_sync else set()
    chosen.of_source = len(owned)
    chosen.removed = [known.pop(n) for n in sorted(owned - {old.id for old in paired.values()})]
    for number, old in paired.items():
        known[old.id] = _choose_change(
            old, on_frame(listed[number], frame), old.id in owned, chosen
        )

    twins = defaultdict(list)
    for file in known.values():
        twins[file.sha256].append(file)
    for file in (on_frame(file, frame) for n, file in enumerate(listed) if n not in paired):
        twin = next((twin for twin in twins[file.sha256] if _is_copy(file, twin)), None)
        if file.photo.skipped or twin:
            reason = file.photo.skipped or f"{DUPLICATE}{twin and twin.photo.path}"
            chosen.skipped.append(skip(file.photo, reason))
            chosen.known += bool(twin and twin.id)
        else:
            chosen.described.append(file)
            twins[file.sha256].append(file)
    part_namesakes(chosen, index)
    return chosen


def on_frame(file: PhotoFile, frame: Frame | None) -> PhotoFile:
    """An index is on the Earth or on a plan, never both."""
    photo = file.photo
    if frame == "earth" and photo.x is not None:
        raise SourceError(
            f"{PurePath(photo.path).name} has x and y, but this index has latitudes; to make "
            "it a plan, give it a floor plan first, or build it again with --overwrite"
        )
    if frame == "plan" and photo.lat is not None:
        is_stated = facts.POSITION in file.origins
        return replace(file, photo=sources.named(sources.off_earth(photo, is_stated)))
    return file


def nothing_usable(skipped: Sequence[Photo]) -> SourceError:
    return SourceError(f"there is no usable photo ({skipped[0].path}: {skipped[0].skipped})")


def _once_each(identified: Sequence[PhotoFile], chosen: Selection) -> list[PhotoFile]:
    """A file may be listed again only for another item."""
    seen, listed = set(), []
    for file in identified:
        key = file.absolute_path, file.photo.item if is_named_by_table(file) else None
        if key in seen:
            chosen.skipped.append(skip(file.photo, file.photo.skipped or "listed twice"))
        else:
            seen.add(key)
            listed.append(file)
    return listed


def _choose_change(old: PhotoFile, new: PhotoFile, is_owned: bool, chosen: Selection) -> PhotoFile:
    """Returns the photo as it will be."""
    is_elsewhere = new.absolute_path != old.absolute_path
    is_same_frame = new.photo.frame_s == old.photo.frame_s
    is_copy = is_elsewhere and is_same_frame and not is_owned and is_intact(old)
    stays = not is_elsewhere or is_copy or not new.sha256 or old.source == UPLOADED
    if stays:
        photo = replace(new.photo, path=old.photo.path)
        new = replace(new, photo=photo, absolute_path=old.absolute_path)
    # Of a file that has not changed, a plain folder can only bring what lies beside it.
    is_same_file = (new.absolute_path, new.sha256) == (old.absolute_path, old.sha256)
    has_news = new.photo.row or (not is_copy and merging.has_other_tags(old, new))
    file = old if is_same_file and not has_news else merging.merged(old, new)
    if is_owned or not stays:
        file = replace(file, source=new.source)

    is_redrawn = (file.sha256, file.photo.panorama) != (old.sha256, old.photo.panorama)
    what = facts.differences(old.photo, file.photo) + ["picture"] * (file.sha256 != old.sha256)
    what += ["file"] * (file.absolute_path != old.absolute_path)
    chosen.known += 1
    if what:
        chosen.changes[old.id] = tuple(what)
    if new.photo.skipped and (is_on_disk(new) or not new.photo.row):
        chosen.skipped.append(skip(new.photo, new.photo.skipped))
    elif not what:
        chosen.unchanged += 1
    if file != old:
        (chosen.described if is_redrawn else chosen.corrected).append(file)
    return file


def _is_copy(file: PhotoFile, twin: PhotoFile) -> bool:
    """The same bytes are no copy if they stand for another item, or at another position."""
    photo, other = file.photo, twin.photo
    is_placed = photo.position and (
        facts.POSITION in file.origins or facts.POSITION not in twin.origins
    )
    is_other_place = is_placed and (photo.position, photo.floor) != (other.position, other.floor)
    return not (is_other_item(file, twin) or is_other_place)


def is_other_item(file: PhotoFile, twin: PhotoFile) -> bool:
    """By its table, or by its folder: the twin's item may have been given a title since."""
    is_named_by_folder = (
        file.source == twin.source
        and bool(file.photo.label)
        and not merging.is_named_after_its_file(file)
        and PurePath(file.absolute_path).parent.name != PurePath(twin.absolute_path).parent.name
    )
    return (is_named_by_table(file) or is_named_by_folder) and file.photo.item != twin.photo.item


def part_namesakes(chosen: Selection, index: Tables | None) -> None:
    """Two files called image.jpg are two items, so the second becomes "image (2)"."""
    changing = {file.id for file in (*chosen.described, *chosen.corrected, *chosen.removed)}
    holders: dict[str, set[PurePath]] = {}

    def paths(files: Iterable[PhotoFile]) -> set[PurePath]:
        return {PurePath(file.absolute_path).with_suffix("") for file in files}

    def is_free(label: str, file: PhotoFile) -> bool:
        if label not in holders:
            stored = index.photos.files("item", [label]).values() if index else ()
            others = (one for one in stored if one.id not in changing)
            holders[label] = paths(filter(merging.is_named_after_its_file, others))
        return not holders[label] or paths([file]) <= holders[label]

    next_number: dict[str, count[int]] = defaultdict(lambda: count(2))
    for files in (chosen.corrected, chosen.described):
        for at, file in enumerate(files):
            if not (name := file.photo.label) or not merging.is_named_after_its_file(file):
                continue
            label = name
            while not is_free(label, file):
                label = f"{name} ({next(next_number[name])})"
            holders[label] |= paths([file])
            files[at] = replace(file, photo=replace(file.photo, label=label))
