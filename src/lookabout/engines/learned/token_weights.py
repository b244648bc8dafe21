"""Learning which patches tell places apart, from the references alone.

A patch that finds a good match in look-alike photos of other places (road, sky, a car, a passer-by)
says little about its own. That match is regressed on the token and its place in the picture.
"""

from dataclasses import dataclass

import numpy as np

from lookabout.compute.signatures import unit_rows
from lookabout.engines.learned.patch_matching import nearest_patches
from lookabout.types import Floats, Mask

_LOOK_ALIKES = 6
_RIDGE = 1.2
# A token one standard deviation better than usual weighs sigmoid(this).
_SHARPNESS = 2.0
# Weights learned from n photos are trusted n / (n + this).
_DOUBT_VIEWS = 50


@dataclass(frozen=True)
class TokenWeights:
    """A patch weighs sigmoid(`with_place(token, centre)` @ coefficients + bias)."""

    coefficients: Floats  # (D + 4,)
    bias: float

    def of(self, tokens: Floats, centres: Floats) -> Floats:
        by_token, by_place = np.split(self.coefficients, [tokens.shape[-1]])
        logits = tokens @ by_token + with_place(tokens[..., :0], centres) @ by_place + self.bias
        return np.asarray(1 / (1 + np.exp(-logits)))


def with_place(tokens: Floats, centres: Floats) -> Floats:
    return np.concatenate([tokens, centres, centres**2], axis=-1)


def fit_token_weights(tokens: Floats, centres: Floats, near: Mask) -> TokenWeights:
    """`tokens` (N, K, D) are whitened and of length 1; `centres` are (N, K, 2).

    `near` (N, N) marks the pairs of views that may show the same thing.
    """
    gists = unit_rows(tokens.mean(axis=1))
    alike = np.where(near, -np.inf, gists @ gists.T)
    rows = np.flatnonzero(np.isfinite(alike).any(axis=1))
    inputs = with_place(tokens, centres)[rows].reshape(-1, tokens.shape[-1] + 4)
    if not len(rows):
        return TokenWeights(np.zeros(inputs.shape[1], np.float32), 0.0)
    codes, places = np.packbits(tokens > 0, axis=2), np.round(255 * centres)
    confusion = []
    for row in rows:
        others = np.argsort(-alike[row])[: min(_LOOK_ALIKES, np.isfinite(alike[row]).sum())]
        nearest = nearest_patches(codes[row], places[row], codes[others], places[others])
        confusion.append(nearest.similarity.max(axis=0))
    mean = inputs.mean(axis=0)
    inputs -= mean
    scatter = inputs.T @ inputs + _RIDGE * np.eye(len(mean))
    coefficients = np.linalg.solve(scatter, -inputs.T @ np.concatenate(confusion))
    coefficients = coefficients.astype(np.float32)
    sharpness = _SHARPNESS * len(rows) / (len(rows) + _DOUBT_VIEWS)
    coefficients *= sharpness / ((inputs @ coefficients).std() + 1e-3)
    return TokenWeights(coefficients, float(-mean @ coefficients))
