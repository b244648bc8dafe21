"""The records that pass between the layers."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Floats: TypeAlias = NDArray[np.floating[Any]]
# Points or directions on the ground, as north + i east: the angle of one is its heading.
Spots: TypeAlias = NDArray[np.complexfloating[Any, Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Pixels: TypeAlias = NDArray[np.uint8]
Arrays: TypeAlias = dict[str, NDArray[Any]]
SparseRows: TypeAlias = "csr_array"
# One signature a row: dense from the learned engine, sparse from the words engine.
Signatures: TypeAlias = "Floats | csr_array"
# A flat thing's corners, clockwise from its top left, as shares of the photo's width and height.
Outline: TypeAlias = tuple[tuple[float, float], ...]
# Called with the name of a stage, the steps done and the steps in all.
Progress: TypeAlias = Callable[[str, int, int], None]


def no_progress(stage: str, done: int, total: int) -> None:
    """The progress callback for callers who pass none."""


@dataclass(frozen=True)
class Panorama:
    """The part of the sphere that an equirectangular or cylindrical image shows.

    `left_deg` is measured from the panorama's heading, `top_deg` up from its own horizon. Pitch
    and roll are GPano's: its centre looks up, and then its right side dips.
    """

    left_deg: float = -180.0
    width_deg: float = 360.0
    top_deg: float = 90.0
    height_deg: float = 180.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0
    is_cylindrical: bool = False

    @property
    def goes_round(self) -> bool:
        return self.width_deg > 359


@dataclass(frozen=True)
class Row:
    """The facts that a table's row speaks of: those that it states, and its empty cells."""

    stated: frozenset[str]
    blank: frozenset[str] = frozenset()
    read_as: tuple[tuple[str, str], ...] = ()  # each column that was understood, and as what


@dataclass(frozen=True)
class Photo:
    """One file of a source: what it shows, and where on the Earth or on a plan it was taken."""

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
    frame_s: float | None = None  # For a frame of a video; `path` then ends in "#t=" and this.
    x: float | None = None
    y: float | None = None
    floor: str | None = None
    row: Row | None = field(default=None, compare=False, repr=False)  # while it is being added

    @property
    def title(self) -> str | None:
        return next((text for name, text in self.extra.items() if name.lower() == "title"), None)

    @property
    def item(self) -> str | None:
        """The name of what it shows. Photos of one item are one answer."""
        # macOS writes an accent as a character of its own, and that must not make a second item.
        return self.label or unicodedata.normalize("NFC", self.title or "") or None

    @property
    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude, or x and y."""
        first, second = (self.lat, self.lon) if self.x is None else (self.x, self.y)
        return None if first is None or second is None else (first, second)


@dataclass(frozen=True)
class Walk:
    """How to place photos or a video along a GPX `track`. By default it is the one beside them."""

    track: str | os.PathLike[str] | None = None
    every_m: float = 5.0
    # How far the camera's clock is ahead of the track's. None goes by the zone that a photo names.
    clock_offset_s: float | None = None
    # A video's clock is the time of its start or of its end, or it starts when the track does.
    video_start: Literal["clock", "end", "track"] | None = None
    # Real seconds in one of a video's. "fit" makes it last until the track ends.
    video_speed: float | Literal["fit"] | None = None


@dataclass(frozen=True)
class Fix:
    """A phone's position. `accuracy_m` is the 95% radius."""

    lat: float
    lon: float
    accuracy_m: float


NO_FIX = Fix(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Hints:
    """What a phone knows about a look besides its picture."""

    fix: Fix | None = None
    heading: float | None = None
    turned_deg: float | None = None
    category: str | None = None


@dataclass(frozen=True)
class Lens:
    """A picture's width and height, in focal lengths."""

    width: float
    height: float


@dataclass(frozen=True)
class Description:
    """A picture as an engine sees it: a vector up to 1 long, and local features to verify with."""

    signature: Signatures  # (1, D)
    details: Arrays


@dataclass(frozen=True)
class Shot(Description):
    """A visitor's photo, described, and what is needed to look at it again."""

    model: str  # by fingerprint
    # The chances that 0, 1, 2 and 3 anticlockwise quarter turns set it upright.
    turn_chances: Floats
    lens: Lens
    read: Callable[[int], Pixels]  # no larger than so many pixels either way
    turns: int = 0  # those that it was given before it was described

    def upright(self, side_px: int) -> Pixels:
        return np.ascontiguousarray(np.rot90(self.read(side_px), self.turns))


@dataclass(frozen=True)
class Candidate:
    """A reference photo that may show the visitor's place. `score` is the chance that it does.

    `label` is the photo's label, or else its title. On a plan it has `x`, `y` and maybe `floor`.
    """

    lat: float | None
    lon: float | None
    heading: float | None
    label: str | None
    path: str
    score: float
    photo_id: int
    view_id: int
    extra: Mapping[str, str]
    x: float | None = None
    y: float | None = None
    floor: str | None = None
    outline: Outline | None = None  # for one of an answer's `objects`


@dataclass(frozen=True)
class Position:
    """Where the visitor stands, on the Earth or on a plan. `radius_m` is the 95% radius."""

    lat: float | None
    lon: float | None
    x: float | None
    y: float | None
    floor: str | None
    heading: float | None
    radius_m: float


@dataclass(frozen=True)
class Answer:
    """The result of all looks so far. `candidates` are best first, also when not `found`."""

    found: bool
    confidence: float
    candidates: tuple[Candidate, ...]
    bytes_sent: int | None
    outline: Outline | None = None  # of the first candidate, if it is found and flat
    objects: tuple[Candidate, ...] = ()  # every flat thing verified in the last photo
    position: Position | None = None  # It may lie between references.
    more_bits: int | None = None  # A packet of this size, sent in place of the last, may do better.


@dataclass(frozen=True)
class Advice:
    """Which way to turn, clockwise positive. When `turn_deg` is None, `text` says why."""

    turn_deg: float | None
    text: str
    reason: str = "turn"  # or another of `search.advice.REASONS`
