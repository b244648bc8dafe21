"""From patch tokens to one signature: token whitening, VLAD, and a projection.

All of it is fitted on the references, and all of it runs as one ONNX graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import faiss
import numpy as np
from scipy import linalg

from lookabout import geo
from lookabout.engines.graph import Graph, GraphWriter
from lookabout.engines.learned.dinov2 import WIDTH
from lookabout.signatures import unit_rows
from lookabout.types import Arrays, Floats, Ints, Poses, Progress

SIGNATURE_WIDTH = 512

_CLUSTERS = 32
_TOKEN_SAMPLE_VIEWS = 600
_PROJECTION_SAMPLE_VIEWS = 4000
_PRINCIPAL_DIRECTIONS = 1536
# How far a patch's place in the picture counts when it is assigned to a cluster.
_POSITION_WEIGHT = 0.5
# Statistics of n photos are trusted n / (n + this): those of a handful describe only themselves.
_DOUBT_VIEWS = 8
_CENTRE_DOUBT_VIEWS = 40


@dataclass(frozen=True)
class _TokenSpace:
    mean: Floats  # (384,)
    whitening: Floats  # (384, 384)
    clusters: Floats  # (32, 386)


def fit_aggregator(features: Sequence[Arrays], poses: Poses, progress: Progress) -> bytes:
    """The graph from `tokens` and `centres` to a `signature` (1, 512) and `codes` (K, 48)."""
    random = np.random.default_rng(0)
    few = np.sort(random.permutation(len(features))[:_TOKEN_SAMPLE_VIEWS])
    space = _fit_token_space([features[row] for row in few], len(features), random)

    pairs = geo.overlapping_pairs(poses, within_deg=40)
    sample = _sample_keeping_pairs(len(features), pairs, random)
    pool = Graph(_write_graph(space, None), threads=1)
    vlads = np.empty((len(sample), space.clusters.size), np.float32)
    for done, row in enumerate(sample):
        vlads[done] = pool(**features[row])["signature"]
        progress("Fitting", done, len(sample))
    pairs = np.searchsorted(sample, pairs[np.isin(pairs, sample).all(axis=1)])
    graph = _write_graph(space, _fit_projection(vlads, pairs, random))
    progress("Fitting", len(sample), len(sample))
    return graph


def _sample_keeping_pairs(count: int, pairs: Ints, random: np.random.Generator) -> Ints:
    """Sorted rows. A plain sample of a large collection would hardly ever hold a whole pair."""
    paired = random.permutation(pairs)[: _PROJECTION_SAMPLE_VIEWS // 2].ravel()
    offered = np.concatenate([paired, random.permutation(count)[:_PROJECTION_SAMPLE_VIEWS]])
    first_seen = np.sort(np.unique(offered, return_index=True)[1])
    return np.sort(offered[first_seen[:_PROJECTION_SAMPLE_VIEWS]])


def _trust(views: int) -> float:
    return views / (views + _DOUBT_VIEWS)


def _damping(scatter: Floats, floor: float) -> Floats:
    """A matrix that shrinks the directions in which `scatter` (N, D) varies most.

    Directions of no variance keep their length; `floor` is in mean variances.
    """
    variances, directions = np.linalg.eigh(scatter.T @ scatter)
    relative = np.maximum(variances, 0) / (variances.mean() + 1e-12)
    return np.asarray(directions / np.sqrt(1 + relative / floor), np.float32)


def _fit_token_space(
    sample: Sequence[Arrays], views: int, random: np.random.Generator
) -> _TokenSpace:
    trust = _trust(len(sample))
    tokens = unit_rows(np.stack([view["tokens"] for view in sample]).astype(np.float32))
    mean = trust * tokens.mean(axis=(0, 1))
    tokens = unit_rows(tokens - mean)
    # What all patches of a photo share is mostly its light, weather and camera, not its place.
    whitening = _damping(tokens.mean(axis=1), floor=3 / trust**8)
    # A rotation evens out the variances, so that every sign bit of a code is worth the same.
    whitening = whitening @ np.linalg.qr(random.normal(size=(WIDTH, WIDTH)).astype(np.float32))[0]
    centres = np.stack([view["centres"] for view in sample]).astype(np.float32)
    points = np.concatenate([unit_rows(tokens @ whitening), _POSITION_WEIGHT * centres], axis=2)
    kmeans = faiss.Kmeans(
        WIDTH + 2, _CLUSTERS, niter=15, min_points_per_centroid=1, max_points_per_centroid=2000
    )
    kmeans.train(points.reshape(-1, WIDTH + 2))
    clusters = np.array(kmeans.centroids)
    # Centres that sit right on a few photos' tokens would leave only noise as their residuals.
    clusters[:, :WIDTH] *= views / (views + _CENTRE_DOUBT_VIEWS)
    return _TokenSpace(mean, whitening, clusters)


def _fit_projection(
    vlads: Floats, pairs: Ints, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """Weight (512, D) and bias (512,). Overwrites `vlads`.

    PCA, then whitening of the differences between views of one place, then PCA again. Where the
    references span too few directions, random ones stand for the rest of the space: without
    them every photo would resemble some reference, and photos added later could not be told apart.
    """
    mean = _trust(len(vlads)) * vlads.mean(axis=0)
    vlads -= mean
    variances, loadings = linalg.eigh(vlads @ vlads.T, driver="evd", overwrite_a=True)
    kept = np.flatnonzero(variances > 1e-4)[::-1][:_PRINCIPAL_DIRECTIONS]
    spread, loadings = np.sqrt(variances[kept]), loadings[:, kept]
    coordinates = loadings * spread

    # Few pairs say little about so many directions, so the photos themselves make up for them.
    pairs = random.permutation(pairs)[:20_000]
    scatter = np.concatenate([coordinates[pairs[:, 0]] - coordinates[pairs[:, 1]], coordinates])
    damping = _damping(scatter, floor=0.5) if kept.size else np.empty((0, 0), np.float32)
    coordinates = coordinates @ damping
    leading = np.linalg.eigh(coordinates.T @ coordinates)[1][:, ::-1][:, :SIGNATURE_WIDTH]
    loadings = loadings / spread
    weight = (loadings @ (damping @ leading)).T @ vlads

    spare = SIGNATURE_WIDTH - len(weight)
    if spare:
        basis = loadings.T @ vlads
        rest = random.normal(0, spare**-0.5, (spare, vlads.shape[1])).astype(np.float32)
        # Kept small, since a random projection adds noise to every score.
        weight = np.concatenate([weight, (rest - rest @ basis.T @ basis) / 3])
    return weight.astype(np.float32), (-weight @ mean).astype(np.float32)


def _write_graph(space: _TokenSpace, projection: tuple[Floats, Floats] | None) -> bytes:
    """Without a projection, the signature is the VLAD vector itself."""
    graph = GraphWriter()
    tokens = graph("Sub", graph("LpNormalization", graph.cast("tokens", np.float32)), space.mean)
    tokens = graph("LpNormalization", graph("MatMul", tokens, space.whitening))
    points = graph("Concat", tokens, graph("Mul", "centres", _POSITION_WEIGHT), axis=1)
    closeness = graph("Gemm", points, space.clusters, -(space.clusters**2).sum(1) / 2, transB=1)
    member = graph("Transpose", graph("Hardmax", closeness))
    expected = graph("Mul", graph("ReduceSum", member, [1]), space.clusters)
    residuals = graph("LpNormalization", graph("Sub", graph("MatMul", member, points), expected))
    signature = graph("LpNormalization", graph("Reshape", residuals, [1, -1]))
    if projection:
        signature = graph("LpNormalization", graph.linear_int8(signature, *projection))
    return graph.serialise(
        {"tokens": (np.float16, ["patches", WIDTH]), "centres": (np.float32, ["patches", 2])},
        {
            "signature": (signature, (np.float32, [1, "width"])),
            "codes": (graph.sign_bits(tokens, WIDTH), (np.uint8, ["patches", WIDTH // 8])),
        },
    )
