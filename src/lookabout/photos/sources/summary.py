"""What was made of a source, for whoever must notice that a column was missed."""

from collections.abc import Sequence

from lookabout.types import Photo


def summary_of(photos: Sequence[Photo]) -> tuple[str, ...]:
    usable = [photo for photo in photos if not photo.skipped]
    unplaced = sum(photo.position is None for photo in usable)
    why = " Things need none. For places use the originals: phones strip it from uploads."
    count = f"Photos with no position: {unplaced:,} of {len(usable):,}."
    return (*columns_of(photos), *_other_readings(usable), count + why * bool(unplaced))


def columns_of(photos: Sequence[Photo]) -> list[str]:
    """Which of a table's columns was read as what."""
    read_as = next((photo.row.read_as for photo in photos if photo.row), ())
    others = dict.fromkeys(name for photo in photos for name in photo.extra)
    lines = {
        "Columns": "; ".join(f"{name} as {field}" for name, field in read_as),
        "Kept as facts": ", ".join(others),
    }
    return [f"{heading}: {names}." for heading, names in lines.items() if names]


def _other_readings(photos: Sequence[Photo]) -> list[str]:
    spots = [photo.position for photo in photos if photo.x is not None and photo.position]
    if spots and all(abs(x) <= 180 and abs(y) <= 90 for x, y in spots):
        return ["If x and y are degrees and not a plan, give --crs EPSG:4326."]
    return ["If x and y are a map's grid, name it, as in --crs EPSG:27700."] * bool(spots)
