"""The survey as a map (the paper's figure 12) and as GeoJSON."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from lookabout.reports.maps import write_map_page
from lookabout.reports.page import Section, Table, write_text
from lookabout.store.floors import FloorPicture
from lookabout.survey.places import MOST_DRAWN, Place
from lookabout.types import Photo

_MOST_LISTED = 50


def summary(places: Sequence[Place]) -> str:
    counts = Counter(place.grade for place in places)
    return (
        f"Of {len(places):,} places, {counts['confident']:,} can be found from any view, "
        f"{counts['searchable']:,} from some, and {counts['difficult']:,} are difficult."
    )


def tables(places: Sequence[Place]) -> list[Table]:
    urgent = sorted((p for p in places if p.photograph_next), key=lambda p: p.photograph_next or 0)
    confused = [(_name(p.photo), _name(p.confused_with)) for p in places if p.confused_with]
    on_plan = any(place.photo.x is not None for place in places)
    where = ("x", "y", "floor") if on_plan else ("lat", "lon")
    found: list[Table] = [
        (
            "Where to photograph next",
            ("place", *where, "good views", "face towards"),
            [
                (
                    _name(p.photo),
                    *(getattr(p.photo, name) for name in where),
                    p.good_views,
                    _heading(p.photograph_heading),
                )
                for p in urgent
            ],
        ),
        (f"Confused places ({len(confused):,})", ("place", "looks like"), confused[:_MOST_LISTED]),
    ]
    return [table for table in found if table[2]]


def write_survey(
    places: Sequence[Place], floors: Sequence[tuple[FloorPicture, bytes]], path: Path
) -> Path:
    """Write the page, and the GeoJSON beside it, whose path is returned."""
    features = [place.feature() for place in places]
    geojson = path.with_suffix(".geojson")
    write_text(geojson, json.dumps({"type": "FeatureCollection", "features": features}))
    placed = [place for place in places if place.photo.position]
    drawn = placed[:: len(placed) // MOST_DRAWN + 1]
    text = "Predicted from the references alone: each view is searched for with its photo hidden."
    write_map_page(
        path,
        "survey",
        [place.feature(os.path.basename) for place in drawn],
        floors,
        title="Lookabout survey",
        summary=summary(places),
        sections=[Section("What to do", text, tables=tables(places))],
    )
    return geojson


def _name(photo: Photo) -> str:
    return photo.item or Path(photo.path).name


def _heading(heading: float | None) -> str | None:
    return None if heading is None else f"{heading:.0f}°"
