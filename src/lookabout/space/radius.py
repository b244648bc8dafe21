"""The one radius of an index, and every length that follows from it."""

from dataclasses import dataclass

STREET_RADIUS_M, ROOM_RADIUS_M = 25.0, 5.0
SMALLEST_RADIUS_M, LARGEST_RADIUS_M = 0.1, 1000.0


@dataclass(frozen=True)
class Radius:
    """An answer within `m` metres of the truth is correct."""

    m: float

    @property
    def doubt_m(self) -> float:
        """How far off a reference's own position may be."""
        return 0.2 * self.m

    @property
    def neighbour_m(self) -> float:
        """The spread within which a view also speaks for other photos' places."""
        return 0.48 * self.m

    @property
    def overlap_m(self) -> float:
        """A visitor stands between references, so one this far off still shows the place."""
        return 1.6 * self.m

    @property
    def street_m(self) -> float:
        """The photos within this give the line of a street or a corridor."""
        return 2.4 * self.m

    @property
    def sight_m(self) -> float:
        """Nearer photos may really show what one here shows."""
        return 4 * self.m

    @property
    def elsewhere_m(self) -> float:
        """Farther photos surely show something else."""
        return 6 * self.m
