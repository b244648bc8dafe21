"""Research sets as they are published: `database/` and `queries/`, `@` names, and MSLS."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from lookabout.photos.sources.coordinates import on_earth
from lookabout.photos.sources.csv_tables import read_csv
from lookabout.photos.sources.table import photo_of_fields
from lookabout.types import Photo

_MSLS_TABLE = "raw.csv"
# With no zone, eastings and northings still give true distances. This one is open ocean.
_STAND_IN_ZONE = (25, "T")


def part_of(source: Path, role: str) -> Path:
    """The folder for this role if `source` holds both, else `source`."""
    for name in ("queries", "query"):
        if (source / "database").is_dir() and (source / name).is_dir():
            return source / (name if role == "queries" else "database")
    return source


def with_facts_from_name(photo: Photo) -> Photo:
    """From a name such as `@east@north@zone@letter@lat@lon@panorama@tile@heading@...@.jpg`."""
    name = Path(photo.path).name
    if not name.startswith("@"):
        return photo
    east, north, zone, letter, lat, lon, _, _, heading = [*name.split("@")[1:-1], *[""] * 9][:9]
    with suppress(ValueError):  # Any other name may start with "@" too.
        grid = float(east), float(north)
        if not (lat and lon):
            number, band = (int(zone), letter) if zone and letter else _STAND_IN_ZONE
            system = f"EPSG:32{6 if band.upper() >= 'N' else 7}{number:02}"
            lat, lon = map(str, on_earth(*grid, system))
        named = photo_of_fields({"path": name, "lat": lat, "lon": lon, "heading": heading})
        heading_deg = named.heading if photo.heading is None else photo.heading
        return replace(photo, lat=named.lat, lon=named.lon, heading=heading_deg)
    return photo


def with_msls_facts(photos: Sequence[Photo], files: Sequence[Photo]) -> list[Photo]:
    """Photos in an `images` folder, as the `raw.csv` beside it describes them."""
    described: dict[str, Photo] = {}
    for table in (Path(file.path) for file in files if file.path.endswith(_MSLS_TABLE)):
        for row in read_csv(table) if _is_msls(table) else ():
            path = str(table.parent / "images" / f"{Path(row.path).name}.jpg")
            described[path] = replace(row, path=path)
    return [described.get(photo.path, photo) for photo in photos]


def _is_msls(table: Path) -> bool:
    if not (table.name == _MSLS_TABLE and table.is_file() and (table.parent / "images").is_dir()):
        return False
    with table.open("rb") as file:
        return bool(re.search(rb"\bkey\b", file.readline(1000).lower()))
