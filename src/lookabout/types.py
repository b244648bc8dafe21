"""The records that pass between the layers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Pixels: TypeAlias = NDArray[np.uint8]
Arrays: TypeAlias = dict[str, NDArray[Any]]
# One signature a row: dense from the learned engine, sparse from the words engine.
Signatures: TypeAlias = "Floats | csr_array"
Outline: TypeAlias = tuple[tuple[float, float], ...]
# Called with the name of a stage, the steps done and the steps in all.
Progress: TypeAlias = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """The progress callback for callers who pass none."""


@dataclass(frozen=True)
class Panorama:
    """The part of the sphere that an equirectangular image shows.

    `left_deg` is measured from the panorama's heading, `top_deg` up from the horizon.
    """

    left_deg: float = -180.0
    width_deg: float = 360.0
    top_deg: float = 90.0
    height_deg: float = 180.0


@dataclass(frozen=True)
class Photo:
    """One file of a source, and what is known about it."""

    path: str
    lat: float | None = None
    lon: float | None = None
    heading: float | None = None
    label: str | None = None
    category: str | None = None
    sequence: str | None = None
    panorama: Panorama | None = None
    extra: Mapping[str, str] = field(default_factory=dict)
    skipped: str | None = None


@dataclass(frozen=True)
class Fix:
    """A phone's position. `accuracy_m` is the 95% radius."""

    lat: float
    lon: float
    accuracy_m: float


@dataclass(frozen=True)
class Context:
    """What a phone knows about a look besides its picture."""

    fix: Fix | None = None
    heading: float | None = None
    turned_deg: float | None = None
    tag: str | None = None


@dataclass(frozen=True)
class Description:
    """A picture as an engine sees it: one unit vector, and local features to verify with."""

    signature: Signatures  # (1, D)
    details: Arrays
    miniature: Pixels | None = None  # a query's layout, for the paper's view classifier


@dataclass(frozen=True)
class Poses:
    """Where each of N views stands and looks. Views of one photo are adjacent."""

    photo: Ints  # (N,) a number shared by the views of one photo
    lat_lon: Floats  # (N, 2), NaN if unknown
    heading: Floats  # (N,) from true north, NaN if unknown
    yaw: Floats  # (N,) from the centre of the view's panorama, NaN for a plain photo
    label: Ints  # (N,) a number for each label, -1 for none
    category: NDArray[np.str_]  # (N,) case-folded, empty for none

    @staticmethod
    def of(views: Sequence[Sequence[Any]]) -> Poses:
        """From rows of photo number, yaw, lat, lon, the photo's heading, label and category."""
        numbers = np.array([view[:5] for view in views], np.float64).reshape(-1, 5)
        labels: dict[str | None, int] = {None: -1}
        return Poses(
            photo=numbers[:, 0].astype(np.int64),
            lat_lon=numbers[:, 2:4],
            heading=(numbers[:, 4] + np.nan_to_num(numbers[:, 1])) % 360,
            yaw=numbers[:, 1],
            label=np.array([labels.setdefault(view[5], len(labels)) for view in views], np.int64),
            category=np.array([(view[6] or "").casefold() for view in views], np.str_),
        )

    @cached_property
    def photo_starts(self) -> Ints:
        """The first row of each photo."""
        return np.flatnonzero(np.diff(self.photo, prepend=-1))

    @cached_property
    def photo_number(self) -> Ints:
        """(N,) each view's place in `photo_starts`."""
        return np.asarray(np.cumsum(np.diff(self.photo, prepend=-1) != 0) - 1)

    @property
    def direction(self) -> Floats:
        """(N,) the heading or, in a panorama with no north, the yaw."""
        return np.where(np.isnan(self.heading), self.yaw, self.heading)

    def __len__(self) -> int:
        return len(self.photo)

    def __getitem__(self, rows: Ints) -> Poses:
        return Poses(*(getattr(self, name)[rows] for name in self.__dataclass_fields__))


@dataclass(frozen=True)
class References:
    """Every view of an index, by rising id."""

    view_ids: Ints
    signatures: Signatures
    poses: Poses

    def rows_of(self, view_ids: Ints) -> tuple[Ints, Mask]:
        """The rows of those ids that are still there, and which those are."""
        rows = np.searchsorted(self.view_ids, view_ids)
        present = rows < len(self.view_ids)
        present[present] = self.view_ids[rows[present]] == view_ids[present]
        return rows[present], present


@dataclass(frozen=True)
class Candidate:
    """A reference photo that may show the visitor's place. `score` is the chance that it does."""

    lat: float | None
    lon: float | None
    heading: float | None
    label: str | None
    path: str
    score: float
    photo_id: int
    view_id: int
    extra: Mapping[str, str]


@dataclass(frozen=True)
class Answer:
    """The result of all looks so far. `candidates` are best first, also when not `found`."""

    found: bool
    confidence: float
    candidates: tuple[Candidate, ...]
    bytes_sent: int | None
    # Corners of a verified flat object in the last photo, as shares of its width and height.
    outline: Outline | None = None


@dataclass(frozen=True)
class Advice:
    """Which way to turn, clockwise positive. When `turn_deg` is None, `text` says why."""

    turn_deg: float | None
    text: str
