"""The names that a table's columns go by."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

HEADER_WITHIN_ROWS = 50
METRES_IN = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048, "in": 0.0254}

_ONLY_FOR_POINTS = (
    *("geometry", "wkt", "geom", "thegeom", "wktgeom", "gpsposition", "gps", "geopoint"),
    *("latlon", "latlong", "latlng", "lonlat", "longlat", "lnglat"),
)
# For each field, its names, best first, without case, spaces, punctuation or anything in brackets.
COLUMN_NAMES = {
    "path": (
        *("path", "filepath", "imagepath", "photopath", "sourcefile", "filename", "file"),
        *("imagefile", "imagename", "image", "photo", "picture", "key", "images", "photos"),
        *("pictures", "imagefilename", "originalfilename", "photofile", "relpath", "imageurl"),
        "imagesrc",
    ),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "longitude", "lng", "long"),
    "heading": (
        *("heading", "bearing", "azimuth", "compassangle", "gpsimgdirection", "direction"),
        *("viewazimuth", "imgdirection", "gimbalyawdegree", "directionofview"),
    ),
    "label": ("label", "name"),
    "x": ("x", "xm", "easting", "pointx", "xcoord", "xcoordinate", "xdd"),
    "y": ("y", "ym", "northing", "pointy", "ycoord", "ycoordinate", "ydd"),
    "floor": ("floor", "storey", "level"),
    "category": ("category",),
    "sequence": ("sequence", "sequenceid"),
    "panorama": ("panorama", "pano", "ispano"),
    "crs": ("crs", "epsg", "srid", "srs", "coordinatesystem", "wkid", "spatialreference"),
    "point": (*_ONLY_FOR_POINTS, "coordinates", "point", "shape", "location", "position"),
    "lat minutes": ("latmin", "latminutes", "latitudeminutes"),
    "lon minutes": ("lonmin", "longmin", "lonminutes", "longitudeminutes"),
    "lat seconds": ("latsec", "latseconds", "latitudeseconds"),
    "lon seconds": ("lonsec", "longsec", "lonseconds", "longitudeseconds"),
}
# Words that may stand around the name of an angle, as in decimalLatitude or Lat_DD.
_FILLERS = re.compile(
    "^(?:gps|exif|xmp|composite|dwc|geo|wgs84|decimal|dec|dd|camera|photo|image|site|location)*(.+?)"
    "(?:dd|dms|decimal|dec|degrees|deg|wgs84|nad83|83|measure|va|north|south|east|west)*$"
)
_ANGLES = ("lat", "lon", "heading")
# Their cells tell which of the two they are for.
_OF_HEMISPHERES = re.compile(
    "(?:.*(?:lat|lon|lng).*(?:ref|dir|direction|hem|hemi|ns|ew)|.*hemisphere.*"
    "|(?:n|north|e|east)(?:or)?(?:s|south|w|west))"
)
_SIDE = re.compile(r"(?<![a-z])(?:north|south|east|west|[nsewo])(?![a-z])")
# As in "(west is negative)", which gives the usual signs.
_OF_NO_SIDE = re.compile(r"neg|[(\s]-\s*[a-z]\W|\b(s|w|south|west)\s*=?\s*-(?!\s*\w)|\(s\)")
_IN_PARTS = re.compile(r"\b(d+|deg)\W*m")
_UNITS = {
    "m": ("m", "metres", "meters", "easting"),
    "cm": ("cm",),
    "mm": ("mm",),
    "km": ("km",),
    "ft": ("ft", "feet"),
    "in": ("inch", "inches"),
    "deg": ("deg", "degrees", "dd", "lon", "longitude"),
    "rad": ("rad", "radians"),
    "px": ("px", "pixels"),
}


@lru_cache(maxsize=64)
def candidates(header: tuple[str, ...]) -> Mapping[str, list[int]]:
    """For each field, the columns that may hold it, best first."""
    plain = [_plain(name) for name in header]
    bare = [_FILLERS.sub(r"\1", _plain(_SIDE.sub("", _words(name)))) for name in header]
    is_in_degrees = [not units_in([name]) - {"deg"} for name in header]
    found = {
        field: [
            at
            for spellings in ((plain, bare) if field in _ANGLES else (plain,))
            for name in names
            for at, spelling in enumerate(spellings)
            if spelling == name and (is_in_degrees[at] or field not in _ANGLES)
        ]
        for field, names in COLUMN_NAMES.items()
    }
    sides = [at for at, name in enumerate(plain) if _OF_HEMISPHERES.fullmatch(name)]
    found |= {"lat side": sides, "lon side": sides}
    if {"key", "ca", "lat"} <= set(header):  # MSLS's compass angle. Anywhere else it is "circa".
        found["heading"].append(header.index("ca"))
    return {field: columns for field, columns in found.items() if columns}


def side_in(name: str) -> str:
    """The hemisphere that a name such as "Longitude (°W)" or lonWest gives, if it gives one."""
    words = _words(name)
    if _IN_PARTS.search(words):
        words = re.sub(r"m\W*s\b", "", words)
    sides = {side[0] for side in _SIDE.findall(words)}
    return sides.pop() if len(sides) == 1 and not _OF_NO_SIDE.search(words) else ""


def units_in(names: Sequence[str]) -> set[str]:
    """Those that a column's name, or a note under it, gives."""
    # Unless it stands alone in brackets, "in" is the word, as in "x (in cm)".
    text = _words(" ".join(names).replace("°", " deg ")).replace("(in)", " inch ")
    words = {"deg"} if _IN_PARTS.search(text) else set(re.findall("[a-z]+", text))
    return {unit for unit, spellings in _UNITS.items() if words.intersection(spellings)}


def is_only_for_points(name: str) -> bool:
    """As opposed to "location", which is as often a room."""
    return _plain(name) in _ONLY_FOR_POINTS or bool(re.search("lat|lon|wgs", name.lower()))


def has_longitude_first(name: str) -> bool:
    return bool(re.search(r"lo?ng?.*lat|geom|wkt|\bx\W+y\b", name.lower()))


def find_header(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """How many known columns the best header names, a path among them, and its row."""
    columns = (candidates(tuple(row)) for row in rows[:HEADER_WITHIN_ROWS])
    counts = [len(named) * ("path" in named) for named in columns]
    return max(counts, default=0), counts.index(max(counts)) if counts else 0


def _words(name: str) -> str:
    return re.sub("(?<=[a-z])(?=[A-Z])|[º°]", " ", name[:200]).lower()


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_º]", "", name[:200].lower())
