"""Which of a table's columns holds what. Where a name could mislead, the cells decide."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import TypeVar

from lookabout.photos.sources import column_names, coordinates
from lookabout.photos.sources.coordinates import PLAN, WGS84

Rows = Sequence[Sequence[str]]
Reading = TypeVar("Reading")

_SAMPLED_CELLS = 200
_AXES = {"lat": "latitude", "lon": "longitude"}
_MEANINGS = _AXES | {"path": "the photo's file", "point": "position"}
# Photos that are all within this many units of each other, and far from 0, are more likely degrees.
_NARROW, _FAR, _MANY_DECIMALS = 1.0, 2.0, 5


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]
    at: Mapping[str, int]  # each field's column
    crs: str | None = None  # of x and y, or of a point, in a row that names none
    sides: Mapping[str, str] = field(default_factory=dict)  # hemispheres, for "lat" and "lon"
    unit_m: float = 1  # of x and y

    def meanings(self) -> tuple[tuple[str, str], ...]:
        """Each column that is read as a field, and as what."""
        said = dict(_MEANINGS)
        for axis, side in self.sides.items():
            said[axis] += f", {side.upper()}" * bool(side)
        system = "on a plan" if self.crs == PLAN else f"in {(self.crs or '')[:30]}"
        said |= {axis: f"{axis} {system}" for axis in "xy"}
        ordered = sorted(self.at, key=self.at.__getitem__)
        return tuple((self.header[self.at[name]], said.get(name, name)) for name in ordered)


def layout_of(
    header: tuple[str, ...], rows: Rows = (), units: Rows = (), crs: str | None = None
) -> Layout:
    """`units` are the rows above the first photo's. With no `rows`, names are taken at their word.

    Raises ValueError.
    """
    columns = _Columns(header, rows, units)
    plain = ("path", "label", "category", "sequence", "panorama")
    at = columns.first(*plain) | columns.holding("heading", _as_direction)
    degrees, point = columns.degrees(), columns.point()
    axes = columns.first("x", "y")
    if len(axes) < 2 or not any(columns.holds(column, _as_number) for column in axes.values()):
        axes = {}
    system = {} if crs else columns.first("crs")
    if system:
        crs = coordinates.crs_name(next(columns.cells(system["crs"]), None))
    # One way of giving positions is read, and the columns of any other are plain facts.
    has_degrees = degrees and (not rows or any(columns.cells(degrees["lat"])))
    if degrees and not (axes and (crs == PLAN or not has_degrees)):
        sides = {axis: columns.side(degrees[axis]) for axis in _AXES}
        return Layout(header, at | degrees | point, crs or WGS84, sides)
    floor = columns.first("floor")
    if point and not (axes and crs == PLAN):
        return Layout(header, at | point | system | (floor if crs == PLAN else {}), crs or WGS84)
    units_of = [column_names.units_in(columns.notes(column)) for column in axes.values()]
    named, unit_m = set().union(*units_of), _unit_m(units_of)
    crs = crs or (WGS84 if "deg" in named else None)
    if not axes or "px" in named:
        return Layout(header, at)
    if not (crs or unit_m or "floor" in map(str.lower, header)) and columns.may_be_degrees(axes):
        raise ValueError(
            "has x and y that could be degrees or metres. For degrees, call them lon and lat or "
            "give --crs EPSG:4326; for a plan, call them x (m) and y (m) or give --crs plan"
        )
    if crs in (None, PLAN):
        return Layout(header, at | axes | system | floor, PLAN, unit_m=unit_m or 1)
    return Layout(header, at | axes | system, crs)


class _Columns:
    def __init__(self, header: tuple[str, ...], rows: Rows, units: Rows) -> None:
        self._header, self._rows, self._units = header, rows, units
        self._named = column_names.candidates(header)

    def cells(self, column: int, most: int | None = _SAMPLED_CELLS) -> Iterator[str]:
        """Those that say something."""
        cells = (getattr(row[column], "exact", row[column]) for row in self._rows if row[column:])
        return islice((cell for cell in cells if not coordinates.is_unknown(cell)), most)

    def notes(self, column: int) -> list[str]:
        """Its name, and what any rows of units say under it."""
        below = (row[column] for row in self._units if row[column:])
        return [self._header[column], *(note for note in below if not re.search(r"\d", note))]

    def first(self, *fields: str) -> dict[str, int]:
        return {name: self._named[name][0] for name in fields if name in self._named}

    def readings(self, column: int, read: Callable[[str], Reading | None]) -> list[Reading]:
        found = []
        for cell in self.cells(column):
            with suppress(ValueError):
                found.append(read(cell))
        return [one for one in found if one is not None]

    def holds(self, column: int, read: Callable[[str], object]) -> bool:
        """Whether over half of its cells, if it has any, can be `read`."""
        count = len(list(self.cells(column)))
        return not count or 2 * len(self.readings(column, lambda cell: [read(cell)])) > count

    def holding(self, name: str, read: Callable[[str], object]) -> dict[str, int]:
        fitting = [column for column in self._named.get(name, ()) if self.holds(column, read)]
        return {name: fitting[0]} if fitting else {}

    def degrees(self) -> dict[str, int]:
        """A latitude and a longitude, with any columns that complete them."""
        at = self.first(*_AXES)
        readable = [axis for axis in at if self.holds(at[axis], _first_digit)]
        if len(at) == 2 and readable:
            for axis in _AXES:
                at |= self.holding(f"{axis} side", partial(_as_side, axis))
                if all(cell.lstrip("-").isdigit() for cell in self.cells(at[axis])):
                    at |= self.first(f"{axis} minutes", f"{axis} seconds")
            return at
        # Alone, it may be a Latin name, a long description or a length.
        for column in (at[axis] for axis in readable):
            is_length = re.match(r"long(?![a-z])", self._header[column].lower())
            if (self.readings(column, _as_degrees) or not self._rows) and not is_length:
                raise ValueError("needs both a lat and a lon column, or neither")
        return {}

    def point(self) -> dict[str, int]:
        for column in self._named.get("point", ()):
            name, cells = self._header[column], list(self.cells(column, None))
            if cells and column_names.is_only_for_points(name):
                if self.holds(column, coordinates.point):
                    return {"point": column}
            elif cells and all(map(coordinates.is_surely_a_point, cells)):
                return {"point": column}
        return {}

    def side(self, column: int) -> str:
        """The hemisphere that its name or its units give, unless its cells' signs already do."""
        side = next(filter(None, map(column_names.side_in, self.notes(column))), "")
        values = self.readings(column, _as_degrees)
        return "" if side in "ne" or (values and max(values) < 0) else side

    def may_be_degrees(self, axes: Mapping[str, int]) -> bool:
        xs, ys = (self.readings(axes[axis], _as_number) for axis in "xy")
        if not (xs and ys and max(map(abs, xs)) <= 180 and max(map(abs, ys)) <= 90):
            return False
        spread = max(max(values) - min(values) for values in (xs, ys))
        is_fine = any(round(value, _MANY_DECIMALS - 1) != value for value in (*xs, *ys))
        return max(map(abs, xs + ys)) > _FAR and spread < _NARROW and (spread > 0 or is_fine)


def _unit_m(units_of_axes: Sequence[set[str]]) -> float | None:
    """That of x and y, if either names one. An easting is in metres unless it says otherwise."""
    lengths = (named & column_names.METRES_IN.keys() for named in units_of_axes)
    units = [min(named - {"m"}, default="m") for named in lengths if named]
    if len(set(units)) > 1:
        raise ValueError(f"has x in {units[0]} and y in {units[1]}; give both in one unit")
    return column_names.METRES_IN[units[0]] if units else None


def _as_number(cell: str) -> float | None:
    return coordinates.number(cell, "x")


def _first_digit(cell: str) -> int:
    """Degrees that cannot be read are a mistake to report, and no sign of a column of text."""
    return int("".join(filter(str.isdecimal, cell))[:1])


def _as_degrees(cell: str) -> float | None:
    with suppress(ValueError):
        return coordinates.degrees(cell, "latitude")
    return coordinates.degrees(cell, "longitude")


def _as_direction(cell: str) -> float | None:
    with suppress(ValueError):
        return _as_number(cell)
    return coordinates.heading(cell)


def _as_side(axis: str, cell: str) -> float | None:
    """Only a hemisphere can follow the minutes and seconds."""
    return coordinates.degrees(f"0 0 0 {cell}", _AXES[axis])
