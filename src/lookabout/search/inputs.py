"""Checks on what callers pass for a look, shared by sessions and clients."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from numbers import Integral
from typing import Any

from lookabout.errors import LookaboutError, PhotoError
from lookabout.phone.packet import MAX_BITS, MIN_BITS
from lookabout.photos import decoding
from lookabout.space.radius import LARGEST_RADIUS_M, SMALLEST_RADIUS_M
from lookabout.types import Fix, Hints, Pixels

# For a position that comes with no accuracy: a phone among tall buildings.
DEFAULT_ACCURACY_M = 120.0


def checked_hints(
    near: tuple[float, float] | None = None,
    accuracy_m: float | None = None,
    category: str | None = None,
    heading: float | None = None,
    turned_deg: float | None = None,
) -> Hints:
    fix = None
    if near is not None:
        try:
            lat, lon = near
        except (TypeError, ValueError):
            raise LookaboutError(f"near must be (latitude, longitude), not {near!r}") from None
        radius_m = DEFAULT_ACCURACY_M if accuracy_m is None else accuracy_m
        fix = Fix(
            checked_number("latitude", lat, -90, 90),
            checked_number("longitude", lon, -180, 180),
            checked_number("accuracy_m", radius_m, 0, 4e7),
        )
    if not isinstance(category, str | None):
        raise LookaboutError(f"context must be text, not {category!r}")
    return Hints(
        fix,
        None if heading is None else checked_number("heading", heading),
        None if turned_deg is None else checked_number("turned_deg", turned_deg),
        category.strip().casefold() if category else None,
    )


def parsed_fix(text: str) -> tuple[tuple[float, float], float | None]:
    """A position and its accuracy, from LAT,LON or LAT,LON,ACCURACY_M."""
    with suppress(ValueError):
        lat, lon, *accuracy_m = map(float, text.split(","))
        if len(accuracy_m) < 2:
            return (lat, lon), next(iter(accuracy_m), None)
    raise LookaboutError(f"a position is LAT,LON, such as 51.52,-0.17, not {text!r}")


def checked_bits(bits: Any) -> int:
    if not isinstance(bits, Integral) or not MIN_BITS <= int(bits) <= MAX_BITS:
        raise LookaboutError(
            f"bits must be a whole number from {MIN_BITS} to {MAX_BITS}, not {bits!r}"
        )
    return int(bits)


def checked_count(candidates: Any) -> int:
    if not isinstance(candidates, int) or candidates < 1:
        raise LookaboutError(f"candidates must be 1 or more, not {candidates!r}")
    return candidates


def checked_radius(radius_m: Any) -> float | None:
    if radius_m is None:
        return None
    return checked_number("the radius", radius_m, SMALLEST_RADIUS_M, LARGEST_RADIUS_M)


def checked_choice(kind: str, name: str, choices: Sequence[str]) -> str:
    if name not in choices:
        raise LookaboutError(f"there is no {kind} {name!r}; choose from {', '.join(choices)}")
    return name


def query_pixels(photo: decoding.PhotoLike, side_px: int = decoding.WORKING_SIDE_PX) -> Pixels:
    with naming_the_photo(photo):
        return decoding.read_pixels(photo, side_px)


@contextmanager
def naming_the_photo(photo: decoding.PhotoLike) -> Iterator[None]:
    try:
        yield
    except PhotoError as error:
        name = os.fspath(photo) if isinstance(photo, str | os.PathLike) else "the photo"
        raise type(error)(f"cannot read {name}: {error}") from error


def checked_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise LookaboutError(f"{name} must be a number, not {value!r}")
    if not low <= number <= high:
        raise LookaboutError(f"{name} must be from {low:g} to {high:g}, not {value!r}")
    return number
