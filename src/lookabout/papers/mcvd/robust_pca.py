"""Supervised robust PCA (MCVD equations 8-14), by accelerated proximal gradient.

Rows are signatures here, so every matrix is the transpose of the paper's.

The reading taken of equations 12-14. The paper's loss has no norm in (13), and weighs a result
by its position, which would make the worst results count most. We take what its text asks for:
a purified query should stay close to what it retrieved, and closest to the first results.

    Loss(P) = sum over queries i and ranks r of  w_r * |P_i - D_(A_r^i)|^2,   w_r ~ 1 / r

Signatures already carry the tf-idf weights W. The loss is smooth, so it joins the gradient step.
"""

import numpy as np

from lookabout.types import Floats

_RANKING_LENGTH = 5
_MOST_ITERATIONS = 100
_TOLERANCE = 1e-5
# The constraint D = P + E is a penalty |D - P - E|^2 / 2 mu, and mu falls by this factor each step.
_CONTINUATION = 0.85
_FINAL_MU = 1e-5


def retrieved_means(data: Floats) -> Floats:
    """Equation 7, with every row as a query: the weighted mean of the other rows that it retrieves.

    Up to a constant, the ranking loss is the squared distance from P to these.
    """
    length = min(_RANKING_LENGTH, len(data) - 1)
    if not length:
        return data
    scores = data @ data.T
    np.fill_diagonal(scores, -np.inf)
    weights = np.zeros_like(scores)
    by_rank = 1 / np.arange(1, length + 1)
    np.put_along_axis(weights, np.argsort(-scores, axis=1)[:, :length], by_rank / by_rank.sum(), 1)
    return np.asarray(weights @ data)


def robust_pca(data: Floats, theta: float = 0.0) -> tuple[Floats, Floats]:
    """The low-rank P and sparse E that minimise |P|_* + gamma |E|_1 + theta Loss(P)."""
    gamma = max(data.shape) ** -0.5
    targets = retrieved_means(data) if theta else data
    low_rank = last_low_rank = error = last_error = np.zeros_like(data)
    mu = first_mu = 0.99 * float(np.linalg.eigvalsh(data @ data.T)[-1]) ** 0.5
    pace = last_pace = 1.0
    for _ in range(_MOST_ITERATIONS):
        momentum = (last_pace - 1) / pace
        ahead = low_rank + momentum * (low_rank - last_low_rank)
        error_ahead = error + momentum * (error - last_error)
        residual = ahead + error_ahead - data
        step = 1 / (2 + 2 * mu * theta)
        gradient = residual + 2 * mu * theta * (ahead - targets)
        last_low_rank, low_rank = (
            low_rank,
            _shrink_singular_values(ahead - step * gradient, step * mu),
        )
        last_error, error = error, _shrink(error_ahead - step * residual, step * mu * gamma)
        last_pace, pace = pace, (1 + (4 * pace**2 + 1) ** 0.5) / 2
        mu = max(_CONTINUATION * mu, _FINAL_MU * first_mu)
        if np.linalg.norm(data - low_rank - error) <= _TOLERANCE * np.linalg.norm(data):
            break
    return low_rank, error


def principal_directions(data: Floats) -> Floats:
    """The right singular vectors (rank, D) of a wide matrix, strongest first."""
    vectors, values = _left_singular(data)
    kept = values > 1e-3 * values.max(initial=0)
    return np.asarray(((vectors[:, kept] / values[kept]).T @ data)[::-1])


def _left_singular(data: Floats) -> tuple[Floats, Floats]:
    """Through the Gram matrix: a channel has far fewer rows than a signature has columns."""
    squares, vectors = np.linalg.eigh((data @ data.T).astype(np.float64))
    return vectors.astype(data.dtype), np.sqrt(np.maximum(squares, 0)).astype(data.dtype)


def _shrink_singular_values(data: Floats, amount: float) -> Floats:
    vectors, values = _left_singular(data)
    gains = np.maximum(1 - amount / np.maximum(values, 1e-12), 0)
    return np.asarray((vectors * gains) @ vectors.T @ data)


def _shrink(values: Floats, amount: float) -> Floats:
    return np.asarray(values - np.clip(values, -amount, amount))
