"""What visitors are shown besides photos: which columns, and the pictures of a plan's floors."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image

from lookabout.errors import LookaboutError
from lookabout.photos import decoding
from lookabout.photos.columns import is_public
from lookabout.photos.sources.table import as_text, floor_name
from lookabout.search.inputs import checked_number, query_pixels
from lookabout.space.frames import Space
from lookabout.store.floors import FloorPicture
from lookabout.store.settings import Columns
from lookabout.store.tables import changing, reading

_FLOOR_SIDE_PX, _FLOOR_QUALITY = 2048, 85


def set_public(folder: Path, shown: Sequence[str], hidden: Sequence[str]) -> None:
    """Names are case-folded."""
    if always := [name for name in hidden if is_public(name, ())]:
        raise LookaboutError(f"visitors always see a column called {always[0]}; rename it")
    with reading(folder) as tables:  # A read-only replica may be started with the same options.
        public = set(tables.setting(Columns).public)
    if public.issuperset(shown) and public.isdisjoint(hidden):
        return
    with changing(folder) as tables:
        columns = tables.setting(Columns)
        tables.put_setting(replace(columns, public=sorted({*columns.public, *shown} - {*hidden})))


def set_floor_picture(
    folder: Path,
    floor: object,
    picture: decoding.PhotoLike | None,
    width_m: float | None,
    corner: tuple[float, float],
) -> None:
    name = floor_name(as_text(floor).strip())
    if picture is None:
        with changing(folder) as tables:
            if not tables.floors.remove(name):
                raise LookaboutError("that floor has no picture")
        return
    width_m = checked_number("the picture's width in metres", width_m, 0.01, 1e6)
    left_m, bottom_m = (checked_number("the corner", value, -1e7, 1e7) for value in corner)
    # Saved anew, so that none of the file's tags reach visitors.
    image, jpeg = Image.fromarray(query_pixels(picture, _FLOOR_SIDE_PX)), io.BytesIO()
    image.save(jpeg, "JPEG", quality=_FLOOR_QUALITY, optimize=True)
    top_m = bottom_m + width_m * image.height / image.width
    with changing(folder) as tables:
        if tables.setting(Space).frame != "plan":
            raise LookaboutError(f"{folder} is not a plan: its photos have no x and y")
        floors = tables.photos.floors()
        if (name or "").casefold() not in [(floor or "").casefold() for floor in floors]:
            names = ", ".join(floor or "the one with no name" for floor in floors)
            raise LookaboutError(f"no photo is on that floor; the floors are {names}")
        tables.floors.put(
            FloorPicture(name, left_m, bottom_m, left_m + width_m, top_m), jpeg.getvalue()
        )
