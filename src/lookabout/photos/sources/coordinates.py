"""Degrees, metres and points as people and programs write them. A bad one raises ValueError."""

import math
import re
import unicodedata
from contextlib import suppress
from functools import lru_cache
from typing import Any

PLAN, WGS84 = "plan", "EPSG:4326"

_LONGEST_NUMBER = 100
_WIDEST_PLAN_M = 1e8
_NO_NUMBER = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "point empty"}
_MARKS = str.maketrans(
    ",\u2212\u2013\u00ba\u02da\u2018\u2019\u2032\u00b4\u201c\u201d\u2033", ".--°°''''\"\"\""
)
_SIDE = "north|south|east|west|[nsew]|"
_SIXTIETHS = r"[0-5]?\d(?:\.\d+)?|60(?:\.0+)?"
_DEGREES = re.compile(
    rf"(?P<before>{_SIDE})\s*(?P<degrees>[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?)"
    rf"(?:\s*(?:deg(?:rees)?|[°d:\s]|-(?=\s*\d))\s*(?:(?P<minutes>{_SIXTIETHS})"
    rf"(?:\s*(?:['m:\s]|-(?=\s*\d))\s*"
    rf"(?:(?P<seconds>{_SIXTIETHS})\s*(?:\"|''|s(?=\s*[nsew]))?)?)?)?)?\s*(?P<after>{_SIDE})"
)
_LIMITS = {"latitude": (90, "ns"), "longitude": (180, "ew"), "heading": (360, "")}
_COMPASS = (
    *("n", "nne", "ne", "ene", "e", "ese", "se", "sse"),
    *("s", "ssw", "sw", "wsw", "w", "wnw", "nw", "nnw"),
)
_SPELT_OUT = re.compile(r"orth|outh|ast|est|[\s-]")
_WKT_POINT = re.compile(
    r"(?:srid=(?P<srid>\d+);)?\s*(?:multi)?point\s*z?m?\s*\(+\s*(?P<x>[^\s()]+)\s+(?P<y>[^\s()]+)[^,]*\)",
    re.IGNORECASE,
)
_HALF = r"[+-]?\d+(?:\.\d+)?°?|[^a-z]*\d[^a-z]*(?:deg[^a-z]*)?[nsew]|[nsew][\d\s.°'\"]+"
_PAIR = re.compile(rf"\(?({_HALF})\s*[,;/\s]\s*({_HALF})\)?", re.IGNORECASE)
# Rooms and shelves are numbered as in "1.05/1.06" and "2N 3E".
_PRECISE = re.compile(r"\.\d{4}|°|deg")


def degrees(cell: str, name: str, side: str = "") -> float | None:
    """`side` is the hemisphere that a header or another column gives, if the cell does not."""
    if (text := _number_text(cell, name)) is None:
        return None
    match, (limit, sides) = _DEGREES.fullmatch(text), _LIMITS[name]
    own_side = match and match["before"][:1] + match["after"][:1]
    if match is None or own_side not in ("", *sides):
        raise ValueError(f"{name} {cell!r} is not a number of degrees")
    parts = [abs(float(match[part] or 0)) for part in ("degrees", "minutes", "seconds")]
    if (value := parts[0] + parts[1] / 60 + parts[2] / 3600) > limit:
        raise ValueError(f"{name} {cell} is outside -{limit:g} to {limit:g}")
    if match["minutes"] and not parts[0].is_integer():
        raise ValueError(f"{name} {cell!r} has both decimals and minutes")
    if (side := own_side or side[:1].lower()) not in ("", *sides):
        raise ValueError(f"the hemisphere of {name} {cell} is not {' or '.join(sides.upper())}")
    return -value if side in ("s", "w") or match["degrees"].startswith("-") else value


def heading(cell: str) -> float | None:
    """Degrees, or a point of the compass."""
    if (letters := _SPELT_OUT.sub("", cell.lower())) in _COMPASS:
        return _COMPASS.index(letters) * 360 / len(_COMPASS)
    # A compass may add the nearest point, or a T for true.
    value = degrees(re.sub(r"(?<=[\d°])\s*(?:T|[NSEW]{1,3})$", "", cell), "heading")
    return None if value is None or value == -1 else value % 360


def number(cell: str, name: str) -> float | None:
    """An x or a y."""
    if (text := _number_text(cell, name)) is None:
        return None
    # Spaces and apostrophes group thousands, and so does the first of a point and a comma.
    text = re.sub(r"(?<=\d)[' ](?=\d{3}(?!\d))", "", text)
    if {".", ","} <= set(cell):
        text = text.replace(".", "", text.count(".") - 1)
    with suppress(ValueError):
        if abs(value := float(text.removesuffix("m").removesuffix("°"))) <= _WIDEST_PLAN_M:
            return value
    raise ValueError(f"{name} {cell!r} is not a number of metres")


def is_unknown(cell: str) -> bool:
    return cell.lower() in _NO_NUMBER


def is_surely_a_point(cell: str) -> bool:
    with suppress(ValueError):
        return bool((_WKT_POINT.fullmatch(cell) or _PRECISE.search(cell)) and point(cell))
    return False


def point(cell: str, is_lon_first: bool = False) -> tuple[float, float, str | None] | None:
    """From WKT or a latitude and longitude in one cell: x, y, and their system if it says."""
    if is_unknown(cell):
        return None
    if wkt := _WKT_POINT.fullmatch(cell):
        return number(wkt["x"], "x") or 0, number(wkt["y"], "y") or 0, wkt["srid"]
    if len(cell) <= _LONGEST_NUMBER and (pair := _PAIR.fullmatch(cell)):
        lat, lon = (half.strip(" ,;/") for half in pair.groups()[:: -1 if is_lon_first else 1])
        return degrees(lon, "longitude") or 0, degrees(lat, "latitude") or 0, WGS84
    raise ValueError(f"{cell[:40]!r} is not one point")


def crs_name(given: str | int | None) -> str | None:
    """As an option or a cell gives it: "plan" in any letter case, or an EPSG code as a number."""
    if not given:
        return None
    return PLAN if str(given).lower() == PLAN else str(given)


def on_earth(x: float, y: float, crs: str) -> tuple[float, float]:
    """The latitude and longitude of an easting or longitude `x`, and a northing or latitude `y`."""
    lon, lat = (x, y) if crs in (WGS84, "4326") else _transformer(crs).transform(x, y)
    if not (math.isfinite(lat + lon) and abs(lat) <= 90 and abs(lon) <= 180):
        raise ValueError(
            f"x {x:g}, y {y:g} is nowhere on the Earth in {crs[:40]}; "
            "name the right system with --crs, as in --crs EPSG:3857"
        )
    return lat, lon


@lru_cache(maxsize=128)
def _transformer(crs: str) -> Any:
    import pyproj

    # ArcGIS adds the system of heights after a semicolon, and has numbers of its own.
    code = re.fullmatch(r"(\d+)(?:\.0)?(?:;\d+)?", crs)
    for name in (f"EPSG:{code[1]}", f"ESRI:{code[1]}") if code else (crs,):
        with suppress(pyproj.exceptions.ProjError):
            return pyproj.Transformer.from_crs(name, WGS84, always_xy=True)
    raise ValueError(f"{crs[:40]!r} is no known coordinate system; write it like EPSG:27700")


def _number_text(cell: str, name: str) -> str | None:
    """None for an unknown value. A comma is a point, as spreadsheets in many countries write it."""
    if not cell:
        return None
    if len(cell) > _LONGEST_NUMBER:
        raise ValueError(f"{name} {cell[:20]!r}... is too long to be a number")
    text = unicodedata.normalize("NFKC", cell.lower().translate(_MARKS)).removeprefix("'")
    return None if text in _NO_NUMBER else text
