"""GeoJSON with local files, and the descriptions that mapillary_tools writes."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from lookabout.errors import NotATableError, SourceError
from lookabout.photos.cells import as_text
from lookabout.photos.sources import coordinates
from lookabout.photos.sources.column_names import candidates
from lookabout.photos.sources.table import photos_under
from lookabout.types import Photo

Fields = dict[str, Any]

# The column that carries mapillary_tools' error through the table's reader.
_FAILURE = "lookabout failure"


def read_json(path: Path, crs: str | None = None) -> list[Photo]:
    """Each entry is read as a table's row."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise NotATableError(f"{path} is not readable JSON: {error}") from error
    entries = content
    if isinstance(content, dict):
        entries = [content] if content.get("type") == "Feature" else content.get("features")
    if not isinstance(entries, list):
        raise NotATableError(f"{path} is neither GeoJSON nor a list of photos")
    rows = []
    for number, entry in enumerate(entries, start=1):
        try:
            is_feature = "properties" in entry or "geometry" in entry
            fields = _feature(entry, crs or _crs_of(content)) if is_feature else _description(entry)
            rows.append(_texts(fields))
        except ValueError as error:
            raise SourceError(f"{path}, entry {number}: {error}") from error
        except (TypeError, AttributeError, LookupError, OverflowError) as error:
            raise SourceError(f"{path}, entry {number}: it does not describe a photo") from error
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = [
        (f"entry {n}", [row.get(name, "") for name in header]) for n, row in enumerate(rows, 1)
    ]
    if crs != coordinates.PLAN and "geometry" in header:
        crs = None  # `_feature` has put the points into degrees.
    return list(map(_skipped_if_failed, photos_under(path, header, cells, crs)))


def _skipped_if_failed(photo: Photo) -> Photo:
    failure = photo.extra.get(_FAILURE)
    return replace(photo, skipped=failure, extra={}) if failure else photo


def _crs_of(content: Any) -> str:
    """Today's GeoJSON is always in degrees, but GIS programs still write its earlier form."""
    named = isinstance(content, dict) and (content.get("crs") or {}).get("properties")
    name = str(named.get("name") or named["code"]) if named else "CRS84"
    return coordinates.WGS84 if name.endswith("CRS84") else name


def _feature(feature: Fields, crs: str) -> Fields:
    """Its geometry is its position, whatever its properties say."""
    fields, geometry = dict(feature.get("properties") or {}), feature.get("geometry") or {}
    if "id" in feature and fields.keys() & {"original_file:name", "view:azimuth"}:
        fields.setdefault("id", feature["id"])
    if (fields.get("pers:interior_orientation") or {}).get("field_of_view") == 360:
        fields["panorama"] = True
    named = candidates(names := tuple(fields))
    points = geometry.get("coordinates") or [None]
    if geometry and geometry["type"] == "MultiPoint" and len(points) == 1:
        (points,) = points
    elif geometry and geometry["type"] != "Point":
        if any(fields[names[at]] for at in named.get("path", ())):
            raise ValueError(f"a photo's geometry is a Point, not a {geometry['type']}")
        return {"name": geometry["type"]}
    if not any(value is not None for value in points or ()):
        return fields
    x, y, *_ = map(float, points[:2])
    if crs != coordinates.PLAN:
        y, x = coordinates.on_earth(x, y, _crs_of(geometry) if "crs" in geometry else crs)
    for name in (names[at] for axis in ("lat", "lon") for at in named.get(axis, ())):
        if re.search(r"\d", str(fields[name])):
            fields[name] = None
    system = "" if crs == coordinates.PLAN else "SRID=4326;"
    return fields | {"geometry": f"{system}POINT({x!r} {y!r})"}


def _description(entry: Fields) -> Fields:
    """Mapillary's names are understood, and so are a table's."""
    compass, problem = entry.get("MAPCompassHeading") or {}, entry.get("error")
    message = problem.get("message") if isinstance(problem, dict) else problem
    renamed = {
        "lat": entry.get("MAPLatitude"),
        "lon": entry.get("MAPLongitude"),
        "heading": compass.get("TrueHeading", compass.get("MagneticHeading")),
        "sequence": entry.get("MAPSequenceUUID"),
        _FAILURE: f"marked as failed: {message}" if problem else None,
    }
    ours = ("MAP", "md5", "filetype", "error")
    plain = {name: value for name, value in entry.items() if not name.startswith(ours)}
    return plain | {name: value for name, value in renamed.items() if value is not None}


def _texts(fields: Fields) -> dict[str, str]:
    lists = (
        name for name, v in fields.items() if isinstance(v, list) and "path" in candidates((name,))
    )
    fields = fields | {name: ", ".join(map(as_text, fields[name])) for name in lists}
    texts = {name: as_text(v) for name, v in fields.items() if not isinstance(v, dict | list)}
    json.dumps(texts, ensure_ascii=False).encode()  # JSON may hold half of a character.
    return texts
