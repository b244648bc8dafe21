"""From patch tokens to one signature: token whitening and weights, VLAD, and a projection.

All of it is fitted on the references, and all of it runs as one ONNX graph.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lookabout.compute.kmeans import k_means
from lookabout.compute.parallel import in_parallel
from lookabout.compute.signatures import unit_rows
from lookabout.engines.graph import Graph, GraphWriter
from lookabout.engines.learned.dinov2 import WIDTH, as_floats
from lookabout.engines.learned.token_weights import TokenWeights, fit_token_weights
from lookabout.engines.projection import damping_of, fit_projection, trust
from lookabout.space.answers import overlapping_pairs, same_answer
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Arrays, Floats, Ints, Mask, Progress

_CLUSTERS, _TOKENS_PER_CLUSTER, _ROUNDS = 48, 1200, 12
_TOKEN_SAMPLE_VIEWS = 800
_PROJECTION_SAMPLE_VIEWS = 4000
# How far a patch's place in the picture counts when it is assigned to a cluster.
_POSITION_WEIGHT = 0.35
# A token near the border of two clusters goes partly to each.
_ASSIGNMENT_SHARPNESS = 30.0
# The share of a picture's own mean token that is taken from each of its tokens.
_OWN_MEAN_SHARE = 0.5
# A cluster whose residual is shorter than this holds next to nothing, and is not scaled up.
_SHORTEST_RESIDUAL = 0.1
_CENTRE_DOUBT_VIEWS = 40
# Whitening magnifies what the references lack, so a book cover would match some street by chance.
# A picture whose mean token is further from theirs than this quantile of their own scores lower.
_FAMILIAR_QUANTILE, _MOST_FAMILIAR_COSINE, _LEAST_FAMILIARITY = 0.1, 0.55, 0.5


@dataclass(frozen=True)
class _TokenSpace:
    mean: Floats  # (384,)
    familiar: Floats  # (384,) whose product with a unit mean token is 1 or more for most references
    whitening: Floats  # (384, 384)
    weights: TokenWeights
    clusters: Floats  # (48, 386)


def fit_aggregator(
    features: Sequence[Arrays], poses: Poses, radius: Radius, progress: Progress
) -> bytes:
    """The graph from the backbone's outputs to a `signature`, patch `codes` and `weights`.

    The signature's length and the weights' sum are 1, or less for a picture of an unfamiliar kind.
    """
    random = np.random.default_rng(0)
    few = np.sort(random.permutation(len(features))[:_TOKEN_SAMPLE_VIEWS])
    near = same_answer(poses[few], poses[few], radius.elsewhere_m)
    space = _fit_token_space([features[row] for row in few], near, len(features), random)

    pairs = overlapping_pairs(poses, radius)
    sample = _sample_keeping_pairs(len(features), pairs, random)
    pool = Graph(_write_graph(space, None), threads=1)
    vlads = np.empty((len(sample), space.clusters.size), np.float32)
    pooled = in_parallel(lambda view: pool(**as_floats(view)), (features[row] for row in sample))
    for done, outputs in enumerate(pooled):
        vlads[done] = outputs["signature"]
        progress("Fitting", done, len(sample))
    pairs = np.searchsorted(sample, pairs[np.isin(pairs, sample).all(axis=1)])
    graph = _write_graph(space, fit_projection(vlads, pairs))
    progress("Fitting", len(sample), len(sample))
    return graph


def _sample_keeping_pairs(count: int, pairs: Ints, random: np.random.Generator) -> Ints:
    """Sorted rows. A plain sample of a large collection would hardly ever hold a whole pair."""
    paired = random.permutation(pairs)[: _PROJECTION_SAMPLE_VIEWS // 2].ravel()
    offered = np.concatenate([paired, random.permutation(count)[:_PROJECTION_SAMPLE_VIEWS]])
    first_seen = np.sort(np.unique(offered, return_index=True)[1])
    return np.sort(offered[first_seen[:_PROJECTION_SAMPLE_VIEWS]])


def _fit_token_space(
    sample: Sequence[Arrays], near: Mask, views: int, random: np.random.Generator
) -> _TokenSpace:
    share = trust(len(sample))
    tokens = unit_rows(np.stack([view["tokens"] for view in sample]).astype(np.float32))
    mean = share * tokens.mean(axis=(0, 1))
    cosines = unit_rows(tokens.mean(axis=1)) @ unit_rows(mean)
    least_cosine = np.clip(np.quantile(cosines, _FAMILIAR_QUANTILE), 0.01, _MOST_FAMILIAR_COSINE)
    familiar = unit_rows(mean) / least_cosine
    tokens = unit_rows(tokens - mean)
    # What all patches of a photo share is mostly its light, weather and camera, not its place.
    whitening = damping_of(tokens.mean(axis=1), floor=3 / share**8)
    # A rotation evens out the variances, so that every sign bit of a code is worth the same.
    whitening = whitening @ np.linalg.qr(random.normal(size=(WIDTH, WIDTH)).astype(np.float32))[0]
    centres = np.stack([view["centres"] for view in sample]).astype(np.float32)
    tokens = unit_rows(tokens.reshape(-1, WIDTH) @ whitening).reshape(tokens.shape)
    weights = fit_token_weights(tokens, centres, near)
    each = weights.of(tokens, centres) * np.stack([view["textures"] for view in sample])
    tokens -= _OWN_MEAN_SHARE * (each / each.sum(axis=1, keepdims=True))[:, None] @ tokens
    points = np.concatenate([unit_rows(tokens), _POSITION_WEIGHT * centres], axis=2)
    points = points.reshape(-1, WIDTH + 2)
    drawn = random.permutation(len(points))[: _CLUSTERS * _TOKENS_PER_CLUSTER]
    clusters = k_means(points[drawn], _CLUSTERS, _ROUNDS)
    # Centres that sit right on a few photos' tokens would leave only noise as their residuals.
    clusters[:, :WIDTH] *= views / (views + _CENTRE_DOUBT_VIEWS)
    return _TokenSpace(mean, familiar, whitening, weights, clusters)


def _write_graph(space: _TokenSpace, projection: tuple[Floats, Floats] | None) -> bytes:
    """Without a projection, the signature is the VLAD vector itself."""
    graph = GraphWriter()
    tokens = graph("LpNormalization", "tokens")
    gist = graph("LpNormalization", graph("ReduceMean", tokens, [0]))
    familiarity = graph("Clip", graph("MatMul", gist, space.familiar), _LEAST_FAMILIARITY, 1.0)
    tokens = graph("MatMul", graph("Sub", tokens, space.mean), space.whitening)
    tokens = graph("LpNormalization", tokens)
    placed = graph("Concat", tokens, "centres", graph("Mul", "centres", "centres"), axis=1)
    logits = graph("Add", graph("MatMul", placed, space.weights.coefficients), space.weights.bias)
    weights = graph("Mul", graph("Sigmoid", logits), "textures")
    own_mean = graph("MatMul", graph("LpNormalization", weights, p=1), tokens)
    tokens = graph("LpNormalization", graph("Sub", tokens, graph("Mul", own_mean, _OWN_MEAN_SHARE)))

    signature = _weighted_vlad(graph, tokens, weights, space.clusters)
    if projection:
        signature = graph("LpNormalization", graph.linear_int8(signature, *projection))
        signature = graph("Mul", signature, familiarity)
    shares = graph("Mul", graph("LpNormalization", weights, p=1), familiarity)
    return graph.serialise(
        {
            "tokens": (np.float32, ["patches", WIDTH]),
            "centres": (np.float32, ["patches", 2]),
            "textures": (np.float32, ["patches"]),
        },
        {
            "signature": (signature, (np.float32, [1, "width"])),
            "codes": (graph.sign_bits(tokens, WIDTH), (np.uint8, ["patches", WIDTH // 8])),
            "weights": (shares, (np.float32, ["patches"])),
        },
    )


def _weighted_vlad(graph: GraphWriter, tokens: str, weights: str, clusters: Floats) -> str:
    """Each cluster's residual has length 1, times the root of its tokens' mean weight."""
    points = graph("Concat", tokens, graph("Mul", "centres", _POSITION_WEIGHT), axis=1)
    closeness = graph("Gemm", points, clusters, -(clusters**2).sum(1) / 2, transB=1)
    member = graph("Transpose", graph("Softmax", graph("Mul", closeness, _ASSIGNMENT_SHARPNESS)))
    weighted = graph("Mul", member, weights)
    mass = graph("ReduceSum", weighted, [1])
    residuals = graph("Sub", graph("MatMul", weighted, points), graph("Mul", mass, clusters))
    mean_weight = graph("Div", mass, graph("Add", graph("ReduceSum", member, [1]), 1e-6))
    length = graph("Add", graph("ReduceL2", residuals, [1]), _SHORTEST_RESIDUAL)
    residuals = graph("Mul", residuals, graph("Div", graph("Sqrt", mean_weight), length))
    return graph("LpNormalization", graph("Reshape", residuals, [1, -1]))
