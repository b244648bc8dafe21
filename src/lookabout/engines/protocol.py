"""What the rest of Lookabout needs from a recogniser.

    pixels ─extract─> features ─describe─> description ─search─> shortlist ─verify─> scores

Extraction is the slow step, and needs nothing from the references. Everything after it uses a
model that is fitted once and then frozen.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, cast

from lookabout.compute.routines import routine
from lookabout.engines.evidence import Check
from lookabout.photos.images import Sizing
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Arrays, Description, Floats, Ints, Lens, Pixels, Progress

# A frozen model: named files, each an ONNX graph, safetensors or JSON.
Files = Mapping[str, bytes]
# The fields of a typical `Calibration`, for a "photo" and for a "signature" alone.
UsualWrong = Mapping[str, tuple[float, float, int]]


@dataclass(frozen=True)
class Bearings:
    """Where each of two cameras sees the other, in radians clockwise from straight ahead."""

    from_first: float
    from_second: float
    matches: int


@dataclass(frozen=True)
class Pairs:
    """Points (N, 2) that match in two pictures, as shares of their width and height."""

    ours: Floats
    theirs: Floats
    weights: Floats  # (N,), about 1 for a good match


@dataclass(frozen=True)
class Verification:
    """For each reference of a shortlist, what its local features add to its score."""

    bonus: Floats
    evidence: Floats | None = None  # as `engines.evidence` defines it, if the engine has `checks`
    # Given a place in the shortlist, where that reference would lie in the picture if it is flat:
    # its corners (8), its aspect, and 1 if a plane fits or 0 if they are rough. NaN if unknown.
    sighting: Callable[[int], Floats] | None = None
    # The part of the bonus that says nothing of where the visitor stands, since the reference
    # shows the same thing from much nearer or farther.
    from_afar: Floats | float = 0.0
    # From two pictures' details and the second's lens, if these can tell.
    bearings: Callable[[Arrays, Arrays, Lens | None], Bearings | None] | None = None
    # Given a place in the shortlist, from engines whose matches are too rough for bearings.
    pairs: Callable[[int], Pairs] | None = None


class Extractor(Protocol):
    @property
    def extractor_id(self) -> str:
        """Equal for extractors that give the same features."""

    @property
    def thumbnail_side_px(self) -> int:
        """Enough to refit from, should the original be gone."""

    def extract(self, pixels: Pixels) -> Arrays: ...


class Engine(Extractor, Protocol):
    """A fitted recogniser."""

    @property
    def shortlist_size(self) -> int:
        """How many references are worth verifying."""

    @property
    def usual_wrong(self) -> UsualWrong: ...

    @property
    def fixed_cost(self) -> float:
        """The share of a look's time that `extract_part` takes, however few the pixels."""

    @property
    def kernel(self) -> str:
        """How signatures are compared: "cosine", or for sparse ones "intersection"."""

    @property
    def inputs(self) -> Mapping[str, Sizing]:
        """For a phone: the folder in `files` of each pair of graphs, and the size that it takes."""

    @property
    def checks(self) -> tuple[Check, ...]:
        """What its evidence is made of."""

    def files(self) -> Files: ...

    def extract_part(self, pixels: Pixels) -> Arrays:
        """Like `extract`, but it may keep the size of `pixels`, whose sides are multiples of 8."""

    def turn_chances(self, features: Arrays) -> Floats:
        """That 0, 1, 2 and 3 anticlockwise quarter turns suit the picture best."""

    def describe(self, features: Arrays) -> Description: ...

    def words(self, description: Description) -> Ints:
        """The picture as visual words, for the paper's content-based saliency."""

    def verify(self, query: Arrays, references: Sequence[Arrays]) -> Verification: ...


class Trainer(Extractor, Protocol):
    """A recogniser that has not yet seen its references."""

    def fit(
        self,
        features: Sequence[Arrays],
        poses: Poses,
        radius: Radius,
        views: int,
        progress: Progress,
    ) -> Engine:
        """From a sample of a collection that has `views` in all. It is read from disk on demand."""


@routine
def described(engine: Engine, pixels: Pixels) -> Description:
    return engine.describe(engine.extract(pixels))


def weighed(bonus_weights: Sequence[float], found: Sequence[Verification]) -> Verification:
    """Several checks' findings as one. Its evidence is their mean, if each has any."""
    bonus = from_afar = cast(Floats, 0.0)
    for weight, one in zip(bonus_weights, found, strict=True):
        bonus, from_afar = bonus + weight * one.bonus, from_afar + weight * one.from_afar
    shares = [one.evidence / len(found) for one in found if one.evidence is not None]
    evidence = cast(Floats, sum(shares)) if len(shares) == len(found) else None
    return Verification(bonus, evidence, from_afar=from_afar)
