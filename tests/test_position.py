"""Bearings from matched features, and the place that they show to be nearest."""

import numpy as np
import pytest

from lookabout.engines.words.bearings import bearings
from lookabout.search import position
from lookabout.search.belief import Belief
from lookabout.space import geo
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Photo

RANDOM = np.random.default_rng(0)
# Things from 7 to 11 m north of the origin: east, north and up.
THINGS = RANDOM.uniform((-3, 7, -1.5), (3, 11, 1.5), (150, 3))
CODES = RANDOM.integers(0, 256, (150, 16), np.uint8)
# East and north in metres, and the heading, which the index is not told.
CAMERAS = [(0, 0, 0), (-2, 0.5, 12), (2, -0.5, -10), (1.5, 2, -8), (-1.5, 2, 15), (0, -2, 3)]


def details(east_m, north_m, heading_deg):
    """What a level phone sees, with half a pixel of noise."""
    east, north, up = (THINGS - (east_m, north_m, 0)).T
    seen = (north + 1j * east) * np.exp(-1j * np.radians(heading_deg))
    spots = np.column_stack([seen.imag, -up]) * (0.72 * 512 / seen.real[:, None]) + (256, 192)
    spots += np.random.default_rng(1).normal(0, 0.5, spots.shape)
    frames = np.column_stack([spots, 30 / seen.real, np.zeros(150)]).astype(np.float16)
    return {
        "cells": np.zeros(150, np.int32),
        "codes": CODES,
        "frames": frames,
        "size": np.array([512.0, 384]),
    }


def test_two_cameras_see_each_other_where_they_stand():
    found = bearings(details(0, 0, 0), details(2, 2, -10))
    assert np.degrees([found.from_first, found.from_second]) == pytest.approx([45, -125], abs=6)
    assert bearings(details(0, 0, 0), details(2, 2, -10) | {"codes": ~CODES}) is None


@pytest.mark.parametrize("on_plan", [True, False], ids=["plan", "earth"])
@pytest.mark.parametrize(("visitor", "nearest"), [((-2.6, 2.9, 20), 4), ((3.1, -1.3, -15), 2)])
def test_the_nearest_place_leads_though_another_matched_best(on_plan, visitor, nearest):
    photos = [
        Photo("", x=x, y=y) if on_plan else Photo("", *geo.moved(47.0, -30.0, x, y))
        for x, y, _ in CAMERAS
    ]
    places, seen = Poses.of_photos(enumerate(photos)), [details(*camera) for camera in CAMERAS]
    to_visitor = [bearings(one, details(*visitor)) for one in seen]
    rays = position.rays(places, to_visitor, lambda a, b: bearings(seen[a], seen[b]), Radius(5))
    before = Belief(places, np.linspace(0.16, 0.14, 6)[:, None], 0.9)
    after = position.nearest_first(before, rays, Radius(5))
    assert (after.places.photo[0], sorted(after.places.photo)) == (nearest, [*range(6)])
    assert (after.chances, after.confidence) == (pytest.approx(before.chances), 0.9)
