"""SIFT (Lowe, 2004) as one ONNX graph, so that server and phone extract the same features.

Each keypoint's patch is resampled on a small fixed grid. Histograms are then matrix products,
with the keypoints along the last, contiguous axis.
"""

import numpy as np

from lookabout.engines.graph import GraphWriter, Tensor
from lookabout.engines.words import scale_space
from lookabout.engines.words.scale_space import Pyramid
from lookabout.types import Floats

WIDTH = 128
# Descriptors have length 1 before they are scaled by this and stored as bytes.
BYTE_SCALE = 512.0

# Grid points a side, and their spacing in sigmas.
_ORIENTATION_GRID = (8, 1.2)
_DESCRIPTOR_GRID = (14, 1.1)
_ORIENTATION_BINS = 18
_SECOND_PEAK = 0.8
_CELL_SIGMAS = 3.0


def assemble(
    keypoints: int, dense: bool = False, root: bool = True, upright: bool = False
) -> bytes:
    """The graph from `pixels` (H, W, 3) to `descriptors` (N, 128) and `frames` (N, 4).

    A frame is x, y, sigma and the clockwise angle in radians. `root` gives RootSIFT.
    """
    graph = GraphWriter()
    planes = graph.cast(graph("Transpose", graph("Reshape", "pixels", [-1, 3])), np.float32)
    grey = np.array([[0.299, 0.587, 0.114]]) @ planes
    grey = graph("Reshape", grey, graph("Concat", [1, 1], graph("Shape", "pixels", end=2), axis=0))
    pyramid = scale_space.build_pyramid(graph, grey)
    find = scale_space.sample_densely if dense else scale_space.detect
    # Kernels dislike empty tensors, so one stand-in always goes through, and is dropped at the end.
    points = graph("Concat", find(graph, pyramid, keypoints), np.zeros((4, 1)), axis=1)
    angle = graph("Slice", points, [0], [1]) * 0.0
    if not upright:
        points, angle = _orient(graph, pyramid, points, angle)
    descriptors = _describe(graph, pyramid, points, angle, root)
    x, y, sigma, level = graph.several(4, "Split", points, num_outputs=4)
    placed = graph("Concat", x, y, sigma, axis=0) * scale_space.octave_scale(graph, level)
    frames = graph("Transpose", graph("Concat", placed, angle, axis=0))
    real = graph("Squeeze", sigma, [0]) > 0.0
    return graph.serialise(
        {"pixels": (np.uint8, ["height", "width", 3])},
        {
            "descriptors": (graph("Compress", descriptors, real, axis=0), (np.uint8, ["n", WIDTH])),
            "frames": (graph("Compress", frames, real, axis=0), (np.float32, ["n", 4])),
        },
    )


def _orient(
    graph: GraphWriter, pyramid: Pyramid, points: Tensor, no_turn: Tensor
) -> tuple[Tensor, Tensor]:
    """A copy of each keypoint for each strong peak of its gradient directions, and those angles."""
    bins = _ORIENTATION_BINS
    votes, spots = _gradient_votes(graph, pyramid, points, no_turn, _ORIENTATION_GRID, bins, 2)
    window = np.exp(-0.5 * (spots**2).sum(axis=0) / 1.8**2)
    histogram = graph("Squeeze", window[None] @ votes, [1])
    before, after = (graph("Gather", histogram, np.roll(np.arange(bins), n)) for n in (1, -1))
    strong = graph("ReduceMax", histogram, [0]) * _SECOND_PEAK
    is_peak = histogram >= graph("Max", before + 1e-4, after, strong)
    # The stand-in is flat, and gets one peak by fiat.
    is_stand_in = graph("Equal", graph("Slice", points, [2], [3]), 0.0)
    is_peak = is_peak | (is_stand_in & (np.arange(bins)[:, None] == 0))
    bend = (histogram + histogram) - (before + after)
    shift = (after - before) / graph("Max", bend * 2.0, 1e-9)
    angles = (shift + np.arange(bins, dtype=float)[:, None]) * (2 * np.pi / bins)
    peaks = graph("NonZero", is_peak)
    angle = graph("Unsqueeze", graph("GatherND", angles, graph("Transpose", peaks)), [0])
    return graph("Gather", points, graph("Gather", peaks, np.array(1)), axis=1), angle


def _describe(
    graph: GraphWriter, pyramid: Pyramid, points: Tensor, angle: Tensor, root: bool
) -> Tensor:
    votes, spots = _gradient_votes(graph, pyramid, points, angle, _DESCRIPTOR_GRID, 8, 1)
    across, down = np.maximum(
        1 - np.abs(spots[:, None] / _CELL_SIGMAS - (np.arange(4)[:, None] - 1.5)), 0
    )
    window = np.exp(-0.5 * (spots**2).sum(axis=0) / (2 * _CELL_SIGMAS) ** 2)
    cells = (down[:, None] * across * window).reshape(16, -1)
    values = graph("Transpose", graph("Reshape", cells @ votes, [WIDTH, -1]))
    # Cell by cell, with directions anticlockwise: OpenCV's order.
    order = (16 * (-np.arange(8) % 8) + np.arange(16)[:, None]).ravel()
    values = values @ np.eye(WIDTH)[:, order]
    values = graph("Min", graph("LpNormalization", values), 0.2)
    values = graph("LpNormalization", graph("Sqrt", values) if root else values)
    scaled = values * BYTE_SCALE + 0.5
    return graph.cast(graph("Min", scaled, 255.0), np.uint8)


def _gradient_votes(
    graph: GraphWriter,
    pyramid: Pyramid,
    points: Tensor,
    angle: Tensor,
    grid: tuple[int, float],
    bins: int,
    reach_bins: int,
) -> tuple[Tensor, Floats]:
    """Each gradient's vote (bins, S, N) for each direction, and where (2, S) it lies, in sigmas.

    A vote is the gradient's component along the bin's direction, less what it would be
    `reach_bins` away: a lobe much like linear interpolation, with no arctangent.
    """
    side, spacing = grid
    down, across = spacing * (np.indices((side, side)).reshape(2, -1) - (side - 1) / 2)
    x, y, sigma, level = graph.several(4, "Split", points, num_outputs=4)
    turn = (sigma * graph(function, angle) for function in ("Cos", "Sin"))
    frame = graph("Concat", x, y, *turn, axis=0)
    one, zero = np.ones(side**2), np.zeros(side**2)
    xs = np.column_stack([one, zero, across, -down]) @ frame
    ys = np.column_stack([zero, one, down, across]) @ frame
    patch = scale_space.sample(graph, pyramid, xs, ys, level)

    # Differences along the two diagonals of each square of the grid.
    corner = (side * np.arange(side - 1)[:, None] + np.arange(side - 1)).ravel()
    diagonals = [
        graph("Gather", patch, corner + end) - graph("Gather", patch, corner + start)
        for start, end in ((0, side + 1), (1, side))
    ]
    size = graph("Sqrt", graph("Add", *(part * part for part in diagonals)))
    parts = graph("Reshape", graph("Concat", *diagonals, size, axis=0), [3, -1])
    direction = 2 * np.pi * np.arange(bins) / bins - np.pi / 4
    cut = np.full(bins, -np.cos(2 * np.pi * reach_bins / bins))
    votes = graph("Relu", np.column_stack([np.cos(direction), np.sin(direction), cut]) @ parts)
    spots = np.stack([across[corner], down[corner]]) + spacing / 2
    return graph("Reshape", votes, [bins, len(corner), -1]), spots
