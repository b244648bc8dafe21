"""The survey as a map (the paper's figure 12) and as GeoJSON."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from lookabout.papers.aqs.grades import GRADES
from lookabout.reports.page import Section, Table, write_page, write_text
from lookabout.space import geo
from lookabout.space.poses import EARTH_RADIUS_M
from lookabout.survey.places import Place
from lookabout.types import Photo

# More marks than this would overlap, and make the page slow. The GeoJSON has every place.
_MOST_MARKS = 4000
_MOST_LISTED = 50
_SHADES = [to_hex(colormaps["viridis"](step / 20)) for step in range(21)]


def summary(places: Sequence[Place]) -> str:
    counts = Counter(place.grade for place in places)
    return (
        f"Of {len(places):,} places, {counts['confident']:,} can be found from any view, "
        f"{counts['searchable']:,} from some, and {counts['difficult']:,} are difficult."
    )


def tables(places: Sequence[Place]) -> list[Table]:
    urgent = sorted((p for p in places if p.photograph_next), key=lambda p: p.photograph_next or 0)
    confused = [(_name(p.photo), _name(p.confused_with)) for p in places if p.confused_with]
    found: list[Table] = [
        (
            "Where to photograph next",
            ("place", "lat", "lon", "good views", "face towards"),
            [
                (
                    _name(p.photo),
                    p.photo.lat,
                    p.photo.lon,
                    p.good_views,
                    _heading(p.photograph_heading),
                )
                for p in urgent
            ],
        ),
        (f"Confused places ({len(confused):,})", ("place", "looks like"), confused[:_MOST_LISTED]),
    ]
    return [table for table in found if table[2]]


def write_survey(places: Sequence[Place], path: Path) -> Path:
    """Write the page, and the GeoJSON beside it, whose path is returned."""
    collection = {"type": "FeatureCollection", "features": [place.feature() for place in places]}
    geojson = path.with_suffix(".geojson")
    write_text(geojson, json.dumps(collection))
    placed = [place for place in places if place.photo.lat is not None]
    text = "Predicted from the references alone: each view is searched for with its photo hidden."
    write_page(
        path,
        "survey.html",
        title="Lookabout survey",
        summary=summary(places),
        sections=[Section("What to do", text, tables=tables(places))],
        **(_map(placed) if placed else {"marks": []}),
    )
    return geojson


def _map(places: Sequence[Place]) -> dict[str, Any]:
    origin = np.array([places[0].photo.lat, places[0].photo.lon], np.float64)
    metres_per_deg = np.radians(EARTH_RADIUS_M) * np.array([-1, np.cos(np.radians(origin[0]))])

    def point(photo: Photo) -> list[float]:
        offset_deg = geo.signed_deg(np.array([photo.lat, photo.lon], np.float64) - origin)
        return [round(float(metres), 1) for metres in (offset_deg * metres_per_deg)[::-1]]

    points = np.array([point(place.photo) for place in places])
    span_m = max(float(np.ptp(points, axis=0).max()), 50)
    radius_m = span_m / np.clip(7 * len(places) ** 0.5, 20, 300)
    corner = points.min(axis=0) - 3 * radius_m
    shown = range(0, len(places), -(-len(places) // _MOST_MARKS))
    confused = [
        (p.photo, p.confused_with)
        for p in places
        if p.confused_with and p.confused_with.lat is not None
    ]
    return {
        "view_box": " ".join(
            f"{v:.1f}" for v in (*corner, *(np.ptp(points, axis=0) + 6 * radius_m))
        ),
        "radius": round(float(radius_m), 2),
        "span": f"{span_m:,.0f} m",
        "marks": [_mark(places[n], *points[n]) for n in shown],
        "confusions": [point(one) + point(other) for one, other in confused[:_MOST_MARKS]],
        "urgent": [point(place.photo) for place in places if place.photograph_next],
        "keys": [(f"{50 * n}%, or {name}", _shade(n / 2)) for n, name in enumerate(GRADES)],
    }


def _mark(place: Place, x: float, y: float) -> dict[str, Any]:
    return {
        "x": x,
        "y": y,
        "title": f"{_name(place.photo)}: {place.grade}, {place.good_views} good views of 8",
        "directions": list(map(_shade, place.confidence_by_direction)),
        "best": _shade(place.best_confidence),
        "grade": _shade(GRADES.index(place.grade) / 2),
    }


def _shade(share: float) -> str:
    return _SHADES[round(20 * share)]


def _name(photo: Photo) -> str:
    return photo.label or Path(photo.path).name


def _heading(heading: float | None) -> str | None:
    return None if heading is None else f"{heading:.0f}°"
