"""Photos from rows of cells under a header, as people and spreadsheets write them."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from urllib.parse import unquote

from lookabout.errors import NotATableError, SourceError
from lookabout.photos import facts
from lookabout.photos.cells import unguarded
from lookabout.photos.sources import coordinates
from lookabout.photos.sources.column_names import candidates, find_header, has_longitude_first
from lookabout.photos.sources.file_names import PHOTO_NAME, Files
from lookabout.photos.sources.layout import Layout, Rows, layout_of
from lookabout.types import Panorama, Photo, Row

MAX_ROWS = 20_000_000

_SAMPLED_ROWS = 200
_FACT_OF_FIELD = dict.fromkeys(("lat", "lon", "x", "y", "point"), facts.POSITION)
_YES = {"1", "true", "yes", "y", "x"}
_SUMS = {"total", "totals", "subtotal", "grand total", "sum", "average", "mean", "count"}
_FOR_AN_ADDRESS = re.compile(r"link|url|audio|web|www|homepage", re.IGNORECASE)


def photos_of_rows(table: Path, rows: Rows, crs: str | None = None) -> list[Photo]:
    known_columns, at = find_header(rows)
    if not known_columns:
        raise NotATableError(f"{table} has no header row with a 'path' column")
    numbered = ((f"row {number}", row) for number, row in enumerate(rows[at + 1 :], start=at + 2))
    return photos_under(table, rows[at], list(numbered), crs)


def photos_under(
    table: Path, names: Sequence[str], rows: Sequence[tuple[str, Sequence[str]]], crs: str | None
) -> list[Photo]:
    """Each row has a name for messages. Paths are relative to the table."""
    header, files = tuple(map(unguarded, names)), Files(table.parent)
    stripped = ((where, tuple(map(unguarded, row))) for where, row in rows)
    filled = [(where, cells) for where, cells in stripped if any(cells) and cells != header]
    # The rows that name a photo tell what the columns hold, and those above them are of units.
    naming = [any(map(PHOTO_NAME.search, cells)) for _, cells in filled]
    named = [cells for (_, cells), has_name in zip(filled, naming, strict=True) if has_name]
    units = [cells for _, cells in filled[: naming.index(True) if named else 1]]
    try:
        layout = layout_of(_distinct(header), named or [cells for _, cells in filled], units, crs)
    except ValueError as error:
        raise SourceError(f"{table} {error}") from error
    sample = [cells for _, cells in filled[:: len(filled) // _SAMPLED_ROWS + 1]]
    if (column := _path_column(header, sample, Files(table.parent))) is None:
        raise NotATableError(f"{table} has no 'path' for its photos")
    reader = _RowReader(replace(layout, at={**layout.at, "path": column}))
    photos: list[Photo] = []
    for where, cells in filled:
        try:
            photos += _photos_in(cells, reader, files, f"{table}, {where}")
        except ValueError as error:
            raise SourceError(f"{table}, {where}: {error}") from error
    contested = "several rows' paths end in this file's name"
    return [replace(p, skipped=contested) if files.is_contested(p.path) else p for p in photos]


def photo_of_fields(fields: Mapping[str, str]) -> Photo:
    """From named values, as if they were one row. Raises ValueError."""
    reader = _RowReader(layout_of(tuple(fields)))
    return reader.photo([value.strip() for value in fields.values()])


def floor_name(cell: str | None) -> str | None:
    """A program that writes numbers may give floor 2 as 2.0."""
    return re.sub(r"^(-?\d{1,4})[.,]0+$", r"\1", cell) if cell else None


def _distinct(header: tuple[str, ...]) -> tuple[str, ...]:
    """A name that comes again is numbered, so that no column hides another."""
    taken, names = set(map(str.casefold, header)), list(header)
    numbers: dict[str, Iterator[int]] = {}
    for at, name in enumerate(header):
        if name and name.casefold() in numbers:
            numbered = (f"{name} ({number})" for number in numbers[name.casefold()])
            names[at] = next(one for one in numbered if one.casefold() not in taken)
        numbers.setdefault(name.casefold(), count(2))
    return tuple(names)


def _path_column(header: tuple[str, ...], sample: Rows, files: Files) -> int | None:
    """Of those that are named so, the one whose cells most often lead to photos."""
    named = candidates(header).get("path", [])
    # Panoramax gives the name that a photo once had, and its downloads are named by their ids.
    ids = [at for at, name in enumerate(header) if name.lower() == "id"]

    def merit(column: int) -> tuple[int, int]:
        names = [n for row in sample if row[column:] for n in files.names_in(row[column]) if n]
        found = sum(len(files.fitting(name)) == 1 for name in names)
        return found, sum(bool(PHOTO_NAME.search(name)) for name in names)

    is_only_a_hint = all(header[at].startswith("original_file") for at in named)
    columns = named + [at for at in ids if is_only_a_hint and merit(at)[0]]
    return columns[0] if len(columns) == 1 else max(columns, key=merit, default=None)


def _photos_in(cells: Sequence[str], reader: "_RowReader", files: Files, where: str) -> list[Photo]:
    """A row of totals or of units, or of an item with no picture, is skipped by its place."""
    cell = next(iter(cells[reader.layout.at["path"] :]), "")
    named = {name: files.fitting(name) for name in files.names_in(str(cell)) if name}
    for hidden in (getattr(cell, "exact", ""), unquote(getattr(cell, "address", ""))):
        if hidden and not any(named.values()) and (found := files.fitting(hidden)):
            named = {hidden: found}
    if cell.casefold().rstrip(":") in _SUMS and not any(named.values()):
        named = {}
    try:
        photos = [
            reader.photo(cells, *_file_of(name, found, files)) for name, found in named.items()
        ]
    except ValueError:
        if any(named.values()) or PHOTO_NAME.search(cell):
            raise
        photos = []
    first = next(filter(None, cells))[:40]
    return photos or [Photo(where, skipped=f"the row has no picture: it starts with {first!r}")]


def _file_of(name: str, found: Sequence[str], files: Files) -> tuple[str, str | None]:
    """Its path, and why it is skipped if that is known already."""
    if len(found) > 1:
        several = ", ".join(sorted(map(os.path.basename, found)))
        return files.as_written(name), f"several files fit its name: {several}"
    return found[0] if found else files.as_written(name), None


class _RowReader:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        used = set(layout.at.values())
        self._extra_columns = {at for at, name in enumerate(layout.header) if name} - used
        # Cached, so that the rows of a long table share a few.
        self._row = cache(self._row_stating)

    def photo(self, cells: Sequence[str], path: str = "", skipped: str | None = None) -> Photo:
        if any(cells[len(self.layout.header) :]):
            raise ValueError(
                "more cells than the header has; quote a cell that holds the separator"
            )
        known = {name: cells[at] for name, at in self.layout.at.items() if cells[at:] and cells[at]}
        exact = {name: getattr(cell, "exact", cell) for name, cell in known.items()}
        texts = {name: str(cell) for name, cell in known.items()}
        lat, lon, x, y = _position(exact, self.layout)
        photo = Photo(
            path=path,
            skipped=skipped,
            lat=lat,
            lon=lon,
            heading=coordinates.heading(exact.get("heading", "")),
            label=unicodedata.normalize("NFC", texts.get("label", "")) or None,
            category=texts.get("category"),
            sequence=texts.get("sequence"),
            panorama=Panorama() if texts.get("panorama", "").lower() in _YES else None,
            extra=dict(self._extra(cells)),
            x=x,
            y=y,
            floor=floor_name(texts.get("floor")),
        )
        return replace(photo, row=self._row(frozenset(facts.facts_of(photo))))

    def _extra(self, cells: Sequence[str]) -> Iterator[tuple[str, str]]:
        """The address behind a title may be an internal one, so it gets a private column."""
        for at, (name, cell) in enumerate(zip(self.layout.header, cells, strict=False)):
            address, is_extra = getattr(cell, "address", ""), at in self._extra_columns
            if is_extra and address and _FOR_AN_ADDRESS.search(name):
                yield name, address
                continue
            if is_extra and cell:
                yield name, str(cell)
            if address.removeprefix("mailto:") not in ("", cell) and at != self.layout.at["path"]:
                yield f"{name} link", address

    def _row_stating(self, stated: frozenset[str]) -> Row:
        fields = {_FACT_OF_FIELD.get(name, name) for name in self.layout.at.keys() - {"path"}}
        # A column that is read as a field is no extra, whatever an earlier table made of it.
        spoken_of = fields | set(map(facts.extra_fact, self.layout.header))
        return Row(stated, frozenset(spoken_of - stated), self.layout.meanings())


def _position(known: Mapping[str, str], layout: Layout) -> tuple[float | None, ...]:
    """Latitude and longitude, or else x and y on a plan."""
    lat, lon = _angle(known, "lat", layout), _angle(known, "lon", layout)
    if (lat is None) != (lon is None):
        raise ValueError("a position needs both a latitude and a longitude")
    if lat is not None:
        return (None,) * 4 if (lat, lon) == (0, 0) else (lat, lon, None, None)
    x, y = (coordinates.number(known.get(name, ""), name) for name in "xy")
    if (x is None) != (y is None):
        raise ValueError("a position on a plan needs both x and y")
    crs = coordinates.crs_name(known.get("crs")) or layout.crs
    if cell := known.get("point"):
        point = coordinates.point(cell, has_longitude_first(layout.header[layout.at["point"]]))
        x, y, crs = (point[0], point[1], point[2] or crs) if point else (None, None, None)
    if x is None or y is None or not crs:
        return (None,) * 4
    if crs == coordinates.PLAN:
        return None, None, x * layout.unit_m, y * layout.unit_m
    return (*(coordinates.on_earth(x, y, crs) if (x, y) != (0, 0) else (None, None)), None, None)


def _angle(known: Mapping[str, str], axis: str, layout: Layout) -> float | None:
    cell, side = known.get(axis, ""), known.get(f"{axis} side") or layout.sides.get(axis, "")
    if cell and f"{axis} minutes" in known:
        cell = " ".join((cell, known[f"{axis} minutes"], known.get(f"{axis} seconds", ""))).strip()
    name = "latitude" if axis == "lat" else "longitude"
    # A minus may repeat the hemisphere of a column beside it, but under "°W" it may mean east.
    is_doubtful = side[:1].lower() in ("n", "e") if f"{axis} side" in known else side
    if is_doubtful and cell.startswith(("-", "\N{MINUS SIGN}")) and cell[1:2].isdigit():
        raise ValueError(
            f"{name} {cell} has both a sign and the hemisphere {side.upper()}; keep one of them"
        )
    return coordinates.degrees(cell, name, side)
