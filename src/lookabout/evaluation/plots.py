"""Line plots as data URLs."""

import io
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure

from lookabout.reports.page import data_url

Curves = Mapping[str, Sequence[tuple[float, float | None]]]


def line_plot(panels: Mapping[str, Curves], x_label: str, **axis_options: Any) -> str:
    """A panel for each y label. The first curve is the boldest, and one named "ideal" is dotted."""
    figure = Figure(figsize=(3 + 4.2 * len(panels), 4.2), layout="constrained")
    for number, (y_label, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(1, len(panels), number + 1, xlabel=x_label, ylabel=y_label)
        axes.set(**axis_options)
        axes.grid(alpha=0.3)
        for rank, ((name, points), marker) in enumerate(zip(curves.items(), cycle("osD^v<>PX*h"))):
            style = ":k" if name == "ideal" else f"-{marker}"
            width = 1.2 if rank else 2.6
            axes.plot(*zip(*points, strict=True), style, label=name, linewidth=width, markersize=5)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="svg")
    return data_url("image/svg+xml", file.getvalue())
