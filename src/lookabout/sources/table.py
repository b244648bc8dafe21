"""A CSV table of photos, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from lookabout.errors import SourceError
from lookabout.types import Panorama, Photo

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50
# For each field, the names that it goes by, best first, without case, spaces or punctuation.
_COLUMN_NAMES = {
    "path": (
        *("path", "filepath", "imagepath", "photopath", "sourcefile", "filename", "file"),
        *("imagefile", "imagename", "image", "photo", "picture"),
    ),
    "lat": ("lat", "latitude", "gpslatitude"),
    "lon": ("lon", "longitude", "lng", "long", "gpslongitude"),
    "heading": ("heading", "bearing", "azimuth", "compassangle", "gpsimgdirection", "direction"),
    "label": ("label", "name"),
    "category": ("category",),
    "sequence": ("sequence", "sequenceid"),
    "panorama": ("panorama", "pano", "ispano"),
}
_NO_NUMBER = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}
_YES = {"1", "true", "yes", "y", "x"}
_DEGREES = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*°?\s*([nsew]?)")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file()


def read_table(table: Path) -> list[Photo]:
    """One photo a row. Paths are relative to the table."""
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SourceError(f"{table} is not UTF-8 text; save it as 'CSV UTF-8'") from error
    except OSError as error:
        raise SourceError(f"cannot read {table}: {error.strerror}") from error
    try:
        separator, header_row = _find_header(table, text)
        rows = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise SourceError(f"{table} is not a readable table: {error}") from error

    header = [name.strip() for name in rows[header_row]]
    columns = _match_columns(header)
    if ("lat" in columns) != ("lon" in columns):
        raise SourceError(f"{table} needs both a lat and a lon column, or neither")
    photos = []
    for number, row in enumerate(rows[header_row + 1 :], start=header_row + 2):
        cells = [cell.strip() for cell in row]
        if any(cells) and cells != header:
            try:
                photos.append(_photo(table.parent, header, columns, cells))
            except ValueError as error:
                raise SourceError(f"{table}, row {number}: {error}") from error
    return photos


def _find_header(table: Path, text: str) -> tuple[str, int]:
    """The separator and row that name the most known columns, a path among them."""
    best_count, best = 0, None
    for separator in _SEPARATORS:
        rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        for number, row in enumerate(islice(rows, _HEADER_WITHIN_ROWS)):
            columns = _match_columns(row)
            if "path" in columns and len(columns) > best_count:
                best_count, best = len(columns), (separator, number)
    if best is None:
        raise SourceError(f"{table} has no header row with a 'path' column")
    return best


def _match_columns(header: Sequence[str]) -> dict[str, int]:
    # Units in brackets, as in "Heading (deg)", are not part of the name.
    plain = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", name.lower()) for name in header]
    return {
        field: plain.index(name)
        for field, names in _COLUMN_NAMES.items()
        for name in reversed(names)
        if name in plain
    }


def _photo(
    folder: Path, header: Sequence[str], columns: Mapping[str, int], cells: Sequence[str]
) -> Photo:
    if any(cells[len(header) :]):
        raise ValueError("more cells than the header has; quote a cell that holds the separator")
    known = {field: cells[at] for field, at in columns.items() if at < len(cells) and cells[at]}
    if "path" not in known:
        raise ValueError("the path is empty")
    lat = _degrees(known.get("lat", ""), "latitude", 90, "ns")
    lon = _degrees(known.get("lon", ""), "longitude", 180, "ew")
    if (lat is None) != (lon is None):
        raise ValueError("a position needs both a latitude and a longitude")
    if (lat, lon) == (0, 0):
        lat = lon = None
    heading = _degrees(known.get("heading", ""), "heading", 360, "")
    return Photo(
        path=str(folder / known["path"].replace("\\", "/")),
        lat=lat,
        lon=lon,
        heading=None if heading is None or heading == -1 else heading % 360,
        label=known.get("label"),
        category=known.get("category"),
        sequence=known.get("sequence"),
        panorama=Panorama() if known.get("panorama", "").lower() in _YES else None,
        extra={
            name: cell
            for at, (name, cell) in enumerate(zip(header, cells, strict=False))
            if name and cell and at not in columns.values()
        },
    )


def _degrees(cell: str, name: str, limit: float, hemispheres: str) -> float | None:
    """Decimal degrees. None has four digits, so a comma can only be a decimal mark."""
    text = cell.lower().replace(",", ".").replace("\N{MINUS SIGN}", "-").removeprefix("'")
    if text in _NO_NUMBER:
        return None
    match = _DEGREES.fullmatch(text)
    if match is None or match[2] not in hemispheres:
        raise ValueError(f"{name} {cell!r} is not a number of decimal degrees")
    value = -abs(float(match[1])) if match[2] in ("s", "w") else float(match[1])
    if abs(value) > limit:
        raise ValueError(f"{name} {cell} is outside -{limit:g} to {limit:g}")
    return value
