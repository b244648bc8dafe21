"""Where a flat reference lies in a picture, from their matched features."""

import numpy as np

from lookabout.engines.protocol import Sighting
from lookabout.photos.warps import CORNERS, Part, mapped
from lookabout.types import Floats, Mask

_FEWEST_POINTING, _FEWEST_ON_PLANE = 2, 12
_PLANE_TOLERANCE = 0.015  # of the picture's sides
# What a feature's own size and direction say counts as much as points this many sigmas from it.
_FRAME_REACH = 8.0


def sighting_of(
    ours: Floats, theirs: Floats, inliers: Mask, our_size: Floats, their_size: Floats
) -> Sighting | None:
    """`ours` and `theirs` are the frames of all matches, of which one similarity fits `inliers`."""
    ours, theirs, aspect = ours[inliers], theirs[inliers], float(their_size[0] / their_size[1])
    if len(ours) < _FEWEST_POINTING:
        return None
    if (corners := _on_plane(ours[:, :2] / our_size, theirs[:, :2] / their_size)) is not None:
        return Sighting(Part(corners, aspect), True)
    corners = _roughly(ours, theirs, CORNERS * their_size) / our_size
    return Sighting(Part(corners, aspect), False)


def _on_plane(ours: Floats, theirs: Floats) -> Floats | None:
    """The reference's corners, if one plane in front of the camera explains the matches."""
    import cv2

    if len(ours) < _FEWEST_ON_PLANE:
        return None
    homography, agree = cv2.findHomography(theirs, ours, cv2.USAC_DEFAULT, _PLANE_TOLERANCE)
    if homography is None or agree.mean() < 0.5:
        return None
    corners = mapped(homography.astype(float), CORNERS)
    return corners if cv2.isContourConvex(corners.astype(np.float32)) else None


def _roughly(ours: Floats, theirs: Floats, points: Floats) -> Floats:
    """`points` under the best affine map, which a few matches leave close to a similarity."""
    here, there = (frames[:, :2] - frames[:, :2].mean(axis=0) for frames in (ours, theirs))
    turn = np.mean(ours[:, 2] / theirs[:, 2] * np.exp(1j * (ours[:, 3] - theirs[:, 3])))
    similarity = np.array([[turn.real, turn.imag], [-turn.imag, turn.real]])
    doubt = np.sum((_FRAME_REACH * theirs[:, 2]) ** 2) / len(theirs) * np.eye(2)
    linear = np.linalg.solve(there.T @ there + doubt, there.T @ here + doubt @ similarity)
    return np.asarray((points - theirs[:, :2].mean(axis=0)) @ linear + ours[:, :2].mean(axis=0))
