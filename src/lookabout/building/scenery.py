"""What kind of place the references show, told from a sample of their pictures."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image

from lookabout.compute.parallel import in_parallel
from lookabout.errors import PhotoError
from lookabout.photos.facts import POSITION
from lookabout.space.frames import Space, fits_in_a_building, space_of
from lookabout.space.poses import Poses
from lookabout.store.photos import PhotoFile
from lookabout.types import Pixels

# Shares of pictures that show sky. Windows and skylights give a building a few.
_MOST_INDOORS, _LEAST_OUTDOORS = 0.25, 0.5
_SAMPLED_PHOTOS, _SIDE_PX = 40, 96
# Sky is a smooth part of the top fifth: clearly blue, or far brighter than the lower half.
_LEAST_SKY, _MOST_GRADIENT = 0.05, 8
_LEAST_BLUE, _BLUE_OVER_RED = 150, 35
_LEAST_WHITE, _WHITE_OVER_GROUND = 170, 1.6


@dataclass(frozen=True)
class Scenery:
    space: Space
    sky_share: float
    is_compact: bool  # no wider than a building

    @property
    def is_indoors(self) -> bool:
        return self.sky_share < _MOST_INDOORS and (self.is_compact or self.space.frame == "plan")

    @property
    def is_outdoors(self) -> bool:
        """Streets at night have no sky, but are longer than any building."""
        is_wide = self.space.frame == "earth" and not self.is_compact
        return self.sky_share >= _LEAST_OUTDOORS or is_wide


def scenery_of(
    files: Sequence[PhotoFile], read: Callable[[PhotoFile], list[Pixels]], radius_m: float | None
) -> Scenery:
    def sky_in(file: PhotoFile) -> list[bool]:
        with suppress(PhotoError):
            return list(map(shows_sky, read(file)))
        return []

    poses = Poses.of_photos(enumerate(file.photo for file in files))
    scenes = [file for file in files if file.photo.position or file.photo.panorama]
    sample = scenes[:: len(scenes) // _SAMPLED_PHOTOS + 1]
    skies = [sky for views in in_parallel(sky_in, sample) for sky in views]
    sky_share = sum(skies) / max(len(skies), 1)
    # Indoors GPS scatters positions over an area too. Only a table's can be from a survey.
    may_be_surveyed = sky_share < _MOST_INDOORS and all(POSITION in f.origins for f in sample)
    return Scenery(space_of(poses, radius_m, may_be_surveyed), sky_share, fits_in_a_building(poses))


def shows_sky(pixels: Pixels) -> bool:
    small = np.asarray(Image.fromarray(pixels).resize((_SIDE_PX,) * 2), np.float32)
    top, ground = small[: _SIDE_PX // 5], np.median(small[_SIDE_PX // 2 :].mean(axis=2))
    (red, green, blue), grey = np.moveaxis(top, 2, 0), top.mean(axis=2)
    is_blue = (blue > _LEAST_BLUE) & (blue > red + _BLUE_OVER_RED) & (blue > green)
    # Lamps are warm, and clouds are not.
    is_white = (grey > max(_LEAST_WHITE, _WHITE_OVER_GROUND * ground)) & (blue >= red - 5)
    is_smooth = np.abs(np.gradient(grey)).sum(axis=0) < _MOST_GRADIENT
    return bool((is_smooth & (is_blue | is_white)).mean() > _LEAST_SKY)
