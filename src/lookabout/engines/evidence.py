"""How much of two pictures matches as one scene: the one measure that no collection can bend.

It is in multiples of what one stranger in fifty reaches by chance. The functions here define it,
against the array API, and reach a phone as one graph. A test holds the engines' loops to them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

Array = Any  # of NumPy or of ndonnx
Details = Mapping[str, Array]  # each flattened

# Patches. Lengths are in 255ths of the picture's side.
NEIGHBOUR_REACH, SHIFT_TOLERANCE, FULL_SUPPORT = 51, 23, 10
CHANCE_PATCHES = 0.007

# Features.
FARTHEST_BITS, BITS_SPREAD, HYPOTHESES = 34, 40.0, 30
TOLERANCE_PX, TOLERANCE_SLOPE, ANGLE_TOLERANCE, SCALE_TOLERANCE = 10.0, 0.25, 0.5, 1.7
# In shares of the picture's sides. A watermark, a date or a bonnet is at the same spot in both
# pictures, so matches that have not moved count once for each crowd of them. They count more as
# the matches near this share of all features, which shows that it is the same picture.
STILL, CROWD, SAME_PICTURE = 0.03, 0.15, 0.2
CHANCE_FEATURES = 4.5
# The weight that a visitor's photo of a flat thing usually verifies, for each feature of it.
_USUAL_WEIGHT = 0.1

# The types of a phone's own arrays, and of a reference's.
_TYPES = {
    "patches": {
        "codes": ("uint8", "uint8"),
        "centres": ("float32", "uint8"),
        "weights": ("float32", "float32"),
    },
    "features": {
        "cells": ("int64", "int32"),
        "codes": ("uint8", "uint8"),
        "frames": ("float32", "float32"),
        "size": ("float32", "float32"),
    },
}


@dataclass(frozen=True)
class Check:
    """One term of an engine's evidence."""

    kind: Literal["patches", "features"]
    width: int  # the bits of a code
    folder: str = ""  # of its arrays in the details
    weight: float = 1.0


def of_patches(xp: Any, ours: Details, theirs: Details, width: int) -> Array:
    """Mutual matches that move with their neighbours. Our centres run to 1, and theirs to 255."""
    signs, their_signs = (_signs(xp, details["codes"], width) for details in (ours, theirs))
    products = signs @ their_signs.T
    partner, is_mutual = _partners(xp, -products)
    similarity = xp.max(products, axis=1) / width
    place = xp.round(255 * xp.reshape(ours["centres"], (-1, 2)))
    their_places = xp.astype(xp.reshape(theirs["centres"], (-1, 2)), xp.float32)
    shift = xp.take(their_places, partner, axis=0) - place
    agree = (_apart(xp, place) < NEIGHBOUR_REACH) & (_apart(xp, shift) < SHIFT_TOLERANCE)
    support = xp.sum(xp.astype(agree & is_mutual & is_mutual[:, None], xp.float32), axis=1) - 1
    weights = xp.sqrt(ours["weights"] * xp.take(theirs["weights"], partner, axis=0))
    return xp.sum(xp.clip(support / FULL_SUPPORT, 0, 1) * similarity**3 * weights) / CHANCE_PATCHES


def of_features(xp: Any, ours: Details, theirs: Details, width: int) -> Array:
    """The weight of the one-to-one matches that one similarity transform explains."""
    cells, signs, frames = _padded(xp, ours, width, -1)
    their_cells, their_signs, their_frames = _padded(xp, theirs, width, -2)
    bits = (width - signs @ their_signs.T) / 2
    bits = xp.where(cells[:, None] == their_cells, bits, FARTHEST_BITS)
    partner, is_mutual = _partners(xp, bits)
    bits, targets = xp.min(bits, axis=1), xp.take(their_frames, partner, axis=0)
    is_match = is_mutual & (bits < FARTHEST_BITS)
    weights = xp.where(is_match, xp.exp(-((bits / BITS_SPREAD) ** 2)), 0)
    rank = xp.where(is_match, bits, FARTHEST_BITS) * 4096 + xp.astype(partner, xp.float32)
    seeds = xp.argsort(rank)[:HYPOTHESES]
    explained = _explained(xp, frames, targets, seeds) & xp.take(is_match, seeds, axis=0)[:, None]
    explained = xp.astype(explained & is_match, xp.float32)
    best = xp.reshape(xp.argmax(explained @ weights), (1,))
    inliers, spots = xp.take(explained, best, axis=0)[0, :], frames[:, :2] / ours["size"]
    is_still = xp.max(xp.abs(targets[:, :2] / theirs["size"] - spots), axis=1) < STILL
    crowd = xp.astype(_apart(xp, spots) < CROWD, xp.float32) @ inliers
    features = xp.maximum(xp.sum(xp.ones_like(bits)), xp.sum(xp.ones_like(their_signs[:, 0]))) - 1
    power = xp.clip(1 - xp.sum(inliers) / (SAME_PICTURE * xp.clip(features, 1, None)), 0, 1)
    crowd = xp.where(is_still & (crowd > 0), crowd, 1) ** power
    return xp.sum(inliers * weights / crowd) / CHANCE_FEATURES


def usual(checks: tuple[Check, ...], details: Details) -> float | None:
    """What a visitor's photo of this reference usually gives, if its details can tell."""
    counts = [len(details[f"{one.folder}cells"]) for one in checks if one.kind == "features"]
    return _USUAL_WEIGHT * counts[0] / CHANCE_FEATURES if counts else None


@cache
def graph_of(checks: tuple[Check, ...]) -> bytes:
    """Its inputs are the details, flattened, with "ours/" or "theirs/" before their names."""
    import ndonnx

    inputs: dict[str, Array] = {}
    total = ndonnx.asarray(np.float32(0))
    for check in checks:
        ours, theirs = (
            {
                name: ndonnx.argument(shape=(None,), dtype=getattr(ndonnx, types[side]))
                for name, types in _TYPES[check.kind].items()
            }
            for side in (0, 1)
        )
        for side, details in (("ours", ours), ("theirs", theirs)):
            inputs |= {f"{side}/{check.folder}{name}": array for name, array in details.items()}
        measure = of_patches if check.kind == "patches" else of_features
        total = total + check.weight * measure(ndonnx, ours, theirs, check.width)
    return bytes(ndonnx.build(inputs, {"evidence": total}).SerializeToString())


def _explained(xp: Any, frames: Array, targets: Array, seeds: Array) -> Array:
    """(seeds, N): whether the turn, zoom and shift of each seed's match fit each other match."""

    def from_seeds(values: Array) -> Array:
        return values - xp.take(values, seeds, axis=0)[:, None]

    log_zoom, angle = xp.log(targets[:, 2] / frames[:, 2]), targets[:, 3] - frames[:, 3]
    along = xp.exp(from_seeds(log_zoom)) * xp.cos(from_seeds(angle))
    across = xp.exp(from_seeds(log_zoom)) * xp.sin(from_seeds(angle))
    is_alike = (xp.abs(across) <= ANGLE_TOLERANCE * along) & (along > 1 / SCALE_TOLERANCE)
    cosine, sine = (
        xp.take(xp.exp(log_zoom) * wave(angle), seeds, axis=0)[:, None] for wave in (xp.cos, xp.sin)
    )
    x, y = from_seeds(frames[:, 0]), from_seeds(frames[:, 1])
    x, y = cosine * x - sine * y, sine * x + cosine * y
    miss = xp.sqrt((from_seeds(targets[:, 0]) - x) ** 2 + (from_seeds(targets[:, 1]) - y) ** 2)
    is_near = miss < TOLERANCE_PX + TOLERANCE_SLOPE * xp.sqrt(x**2 + y**2)
    return is_alike & (along < SCALE_TOLERANCE) & is_near


def _padded(xp: Any, details: Details, width: int, cell: int) -> tuple[Array, Array, Array]:
    """Cells, signs and frames, with a stand-in that matches nothing: a picture may have none."""
    cells = xp.concat([xp.astype(details["cells"], xp.int64), xp.asarray(np.array([cell]))])
    codes = xp.concat([details["codes"], xp.asarray(np.zeros(width // 8, np.uint8))])
    frames = xp.concat([details["frames"], xp.asarray(np.ones(4, np.float32))])
    return cells, _signs(xp, codes, width), xp.reshape(frames, (-1, 4))


def _signs(xp: Any, codes: Array, width: int) -> Array:
    """(N, width) of 1 and -1."""
    table = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype("f4") - 1
    return xp.reshape(xp.take(xp.asarray(table), xp.astype(codes, xp.int64), axis=0), (-1, width))


def _partners(xp: Any, distances: Array) -> tuple[Array, Array]:
    """Each row's nearest column, and whether it is that column's nearest row."""
    partner = xp.argmin(distances, axis=1)
    own = xp.cumulative_sum(xp.ones_like(partner)) - 1
    return partner, xp.take(xp.argmin(distances, axis=0), partner, axis=0) == own


def _apart(xp: Any, points: Array) -> Array:
    """(N, N): the larger of the distances across and down."""
    across, down = points[:, 0], points[:, 1]
    return xp.maximum(xp.abs(across[:, None] - across), xp.abs(down[:, None] - down))
