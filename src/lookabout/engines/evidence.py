"""How much of two pictures matches as one scene: the one measure that no collection can bend.

It is in multiples of what one stranger in fifty reaches by chance. Each engine's `definition.py`
works it out in plain arrays, which a phone runs too. A test holds the server's loops to those.
"""

from typing import Literal, NamedTuple

from lookabout.types import Arrays

# Patches. Lengths are in 255ths of the picture's side.
NEIGHBOUR_REACH, SHIFT_TOLERANCE, FULL_SUPPORT = 51, 23, 10
CHANCE_PATCHES = 0.007

# Features.
# A short code holds only within its feature's cell. A long one can be compared with any other.
SHORT_CODE_BYTES, LONG_CODE_BYTES = 8, 16
HYPOTHESES = 30
TOLERANCE_PX, TOLERANCE_SLOPE, ANGLE_TOLERANCE, SCALE_TOLERANCE = 10.0, 0.25, 0.5, 1.7
# In shares of the picture's sides. A watermark, a date or a bonnet is at the same spot in both
# pictures, so matches that have not moved count once for each crowd of them. They count more as
# the matches near this share of all features, which shows that it is the same picture.
STILL, CROWD, SAME_PICTURE = 0.03, 0.15, 0.2
CHANCE_FEATURES = 4.5
# The weight that a visitor's photo of a flat thing usually verifies, for each feature of it.
_USUAL_WEIGHT = 0.1


def code_limits(code_bytes: int) -> tuple[int, float]:
    """The bits by which features' codes differ too much, and the spread of a match's weight.

    Short and long codes then give the same evidence, to strangers and to true matches.
    """
    eights = code_bytes // 8
    return 17 * eights, 16.0 + 12.0 * eights


class Check(NamedTuple):
    """One term of an engine's evidence."""

    kind: Literal["patches", "features"]
    width: int  # the bits of a code
    folder: str = ""  # of its arrays in the details
    bonus_weight: float = 1.0

    def part_of(self, details: Arrays) -> Arrays:
        own = (name for name in details if name.startswith(self.folder))
        return {name.removeprefix(self.folder): details[name] for name in own}

    def named(self, part: Arrays) -> Arrays:
        return {self.folder + name: array for name, array in part.items()}


def usual(checks: tuple[Check, ...], details: Arrays) -> float | None:
    """What a visitor's photo of this reference usually gives, if its details can tell."""
    counts = [len(details[f"{one.folder}cells"]) for one in checks if one.kind == "features"]
    return _USUAL_WEIGHT * counts[0] / CHANCE_FEATURES if counts else None
