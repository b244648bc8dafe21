"""Four-cornered parts of a picture, in shares of its width and height, and cutting them out."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from lookabout.photos.images import Sizing
from lookabout.types import Floats, Pixels

CORNERS = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])

GREY = (128, 128, 128)
_HALF = 0.56  # of the longer side, in each of two halves that overlap
_MOST_EXCESS = 3.5  # pixels of the picture for each pixel that is cut
_NEXT = [1, 2, 3, 0]  # corner
# Spots that cover a part evenly, as weights of its corners. They lie on a Fibonacci lattice.
_SPOTS = (np.arange(34)[:, None] * [1, 21] % 34 + 0.5) / 34
_SPOT_WEIGHTS = (1 - np.abs(_SPOTS[:, None] - CORNERS)).prod(axis=2)


def homography_to(corners: Floats) -> Floats:
    """(3, 3), from the unit square (Heckbert, 1989)."""
    first, second = corners[1] - corners[2], corners[3] - corners[2]
    skew = corners[0] - corners[1] - second
    tilt = np.hstack([_cross(skew, second), _cross(first, skew)]) / (_cross(first, second) + 1e-12)
    axes = corners[[1, 3]] * (1 + tilt[:, None]) - corners[0]
    return np.column_stack([np.concatenate([axes, corners[:1]]), np.hstack([tilt, 1])]).T


def mapped(homography: Floats, points: Floats) -> Floats:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return cast(Floats, moved[..., :2] / (moved[..., 2:] + 1e-12))


def area(corners: Floats) -> Floats:
    """Of each (..., 4, 2). Negative if they run anticlockwise."""
    return (
        _cross(corners[..., 2, :] - corners[..., 0, :], corners[..., 3, :] - corners[..., 1, :]) / 2
    )


def is_convex(corners: Floats) -> np.bool_:
    """And clockwise."""
    edges = corners[_NEXT] - corners
    return (_cross(edges, edges[_NEXT]) > 0).all()


def overlaps(parts: Floats, others: Floats) -> Floats:
    """(parts, others): about the share of each part that lies inside each other. All are convex."""
    spots = (_SPOT_WEIGHTS[..., None] * parts[:, None]).sum(axis=2)[:, None, :, None]
    starts = others[:, None]
    is_inside = (_cross(starts[:, :, _NEXT] - starts, spots - starts) >= 0).all(axis=3)
    return cast(Floats, is_inside.sum(axis=2) / len(_SPOT_WEIGHTS))


def sides_apart(points: Floats) -> Floats:
    """(N, N): the larger of the distances across and down."""
    across, down = (np.abs(points[:, axis, None] - points[:, axis]) for axis in (0, 1))
    return cast(Floats, np.maximum(across, down))


def _cross(first: Floats, second: Floats) -> Floats:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]


@dataclass(frozen=True)
class Part:
    corners: Floats
    aspect: float  # its width over its height, seen square on


class Cutter:
    """Cuts parts from one picture."""

    def __init__(self, pixels: Pixels) -> None:
        self._halvings = [pixels.copy()]

    def blank(self, corners: Floats) -> None:
        """From now on, that part is plain."""
        import cv2

        for pixels in self._halvings:
            cv2.fillConvexPoly(pixels, (corners * pixels.shape[1::-1]).astype(np.int32), GREY)

    def cut(self, part: Part, sizing: Sizing) -> Pixels:
        """Seen square on. What lies beyond the picture is plain."""
        import cv2

        size, (height, width) = sizing.size_of(part.aspect), self._halvings[0].shape[:2]
        # Warping takes one sample for a pixel, so a part with many more must be smoothed first.
        excess = area(part.corners) * height * width / sizing.area_px
        level = int(np.clip(np.ceil(np.log2(max(excess, 1) / _MOST_EXCESS) / 2), 0, 4))
        while len(self._halvings) <= level:
            self._halvings.append(np.asarray(cv2.pyrDown(self._halvings[-1])))
        source = self._halvings[level]
        to_source = np.diag([*source.shape[1::-1], 1]) @ homography_to(part.corners) / [*size, 1]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        cut = cv2.warpPerspective(source, to_source, size, flags=flags, borderValue=GREY)
        return np.asarray(cut, np.uint8)


def halves(aspect: float) -> list[Part]:
    """Across the longer side. They overlap, so that a small thing is mostly in one of them."""
    share = np.array([_HALF, 1] if aspect >= 1 else [1, _HALF])
    own_aspect = aspect * share[0] / share[1]
    return [Part(CORNERS * share + start, own_aspect) for start in (0, 1 - share)]


def stretches(pixels: Pixels) -> list[Part]:
    """The whole picture, drawn out so as to undo a slant of 60°. The likelier way is first.

    A slant crowds a thing's detail along one direction, where its gradients are then strongest.
    """
    import cv2

    grey = cv2.pyrDown(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY))
    slopes = np.array([cv2.Sobel(grey, cv2.CV_32F, *d).ravel() for d in ((1, 0), (0, 1))])
    size, parts = np.array(pixels.shape[1::-1]), []
    for direction in np.linalg.eigh(slopes @ slopes.T)[1].T[::-1]:
        stretch = np.eye(2) + np.outer(direction, direction)
        extent = np.diag(stretch) * size
        corners = (CORNERS - 0.5) * extent @ np.linalg.inv(stretch) / size + 0.5
        parts.append(Part(corners, float(extent[0] / extent[1])))
    return parts
