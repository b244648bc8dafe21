"""Where views stand and look, as arrays."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lookabout.types import Floats, Ints, Mask, Photo, Signatures

EARTH_RADIUS_M = 6_371_008.8

# One view's pose, as it is stored. Unknown numbers are NaN, and unknown names are -1.
POSE = np.dtype(
    [
        ("view", "<i4"),
        ("photo", "<i4"),
        ("lat_lon", "<f8", 2),
        ("heading", "<f4"),  # from true north
        ("yaw", "<f4"),  # from the centre of the view's panorama; NaN for a plain photo
        ("label", "<i8"),
        ("category", "<i8"),
    ]
)


def to_cartesian_m(lat_lon: ArrayLike) -> Floats:
    """(..., 2) degrees as (..., 3) metres from the Earth's centre: no seam, no special pole."""
    radians = np.radians(lat_lon)
    sines, cosines = np.sin(radians), np.cos(radians)
    unit = np.empty((*radians.shape[:-1], 3))
    unit[..., 0], unit[..., 1] = cosines[..., 0] * cosines[..., 1], cosines[..., 0] * sines[..., 1]
    unit[..., 2] = sines[..., 0]
    return EARTH_RADIUS_M * unit


def label_code(label: str | None) -> int:
    """A 63-bit hash, so that poses have one size and need no table of names."""
    return int.from_bytes(hashlib.sha256(label.encode()).digest()[:8]) >> 1 if label else -1


def category_code(category: str | None) -> int:
    """A 39-bit hash that ignores letter case."""
    return label_code(category and category.casefold()) >> 24


class Poses:
    """Where each of N views stands and looks. Each field of `POSE` is an array of length N."""

    def __init__(self, records: NDArray[np.void]) -> None:
        self.records = records
        self.view: Ints = records["view"]
        self.photo: Ints = records["photo"]
        self.lat_lon: Floats = records["lat_lon"]
        self.heading: Floats = records["heading"]
        self.yaw: Floats = records["yaw"]
        self.label: Ints = records["label"]
        self.category: Ints = records["category"]

    @staticmethod
    def of(photo: Photo, yaws: Sequence[float | None], photo_id: int, first_view_id: int) -> Poses:
        """The views of one photo."""
        poses = Poses(np.empty(len(yaws), POSE))
        poses.view[:] = range(first_view_id, first_view_id + len(yaws))
        poses.photo[:], poses.lat_lon[:], poses.yaw[:] = photo_id, (photo.lat, photo.lon), yaws
        centre_deg = math.nan if photo.heading is None else photo.heading
        poses.heading[:] = [(centre_deg + (yaw or 0)) % 360 for yaw in yaws]
        poses.label[:], poses.category[:] = label_code(photo.label), category_code(photo.category)
        return poses

    @staticmethod
    def joined(parts: Iterable[Poses]) -> Poses:
        return Poses(np.frombuffer(b"".join(part.records.tobytes() for part in parts), POSE))

    @cached_property
    def photo_starts(self) -> Ints:
        """The first row of each photo, if the views of one photo are adjacent."""
        return np.flatnonzero(np.diff(self.photo, prepend=-1))

    @cached_property
    def photo_number(self) -> Ints:
        """(N,) each view's place in `photo_starts`."""
        return np.asarray(np.cumsum(np.diff(self.photo, prepend=-1) != 0) - 1)

    @cached_property
    def points_m(self) -> Floats:
        return to_cartesian_m(self.lat_lon)

    @property
    def direction(self) -> Floats:
        """(N,) the heading or, in a panorama with no north, the yaw."""
        return np.where(np.isnan(self.heading), self.yaw, self.heading)

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, rows: Ints | Mask) -> Poses:
        return Poses(self.records.take(np.flatnonzero(rows) if rows.dtype == bool else rows))


NO_POSES = Poses(np.empty(0, POSE))


@dataclass(frozen=True)
class References:
    """Some or all views of an index."""

    signatures: Signatures
    poses: Poses

    def __getitem__(self, rows: Ints) -> References:
        return References(self.signatures[rows], self.poses[rows])
