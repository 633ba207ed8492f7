"""A table of certified values as curves."""

import math
from collections import defaultdict
from collections.abc import Sequence

from matplotlib.figure import Figure

from .._balls.numbers import exact
from .vectors import Vector

AXIS_LABELS = {"y": "y", "sigma": "σ", "snr": "snr = 1/σ²", "db": "snr = 1/σ², in dB"}
PANEL_WIDTH, PANEL_HEIGHT = 5.0, 3.6  # Inches.
MOST_LABELS, MOST_MARKERS = 10, 40


def plot_vectors(rows: Sequence[Vector], measure: str, title: str) -> Figure:
    """Draw one panel for each quantity, along y or along the noise, whichever has more values."""
    along_y = len({row.y for row in rows}) >= len({row.noise for row in rows})
    across, other = ("y", measure) if along_y else (measure, "y")
    panels: dict[str, dict[str, list[tuple[float, float]]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        place, curve = (row.y, row.noise) if along_y else (row.noise, row.y)
        panels[row.quantity][curve].append((float(exact(across, place)), float(row.value)))

    columns = math.ceil(math.sqrt(len(panels)))
    lines = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(PANEL_WIDTH * columns, PANEL_HEIGHT * lines), layout="constrained")
    figure.suptitle(title, parse_math=False, wrap=True)
    for number, (quantity, curves) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(lines, columns, number)
        for curve, points in curves.items():
            marker = "." if len(points) <= MOST_MARKERS else None
            axes.plot(*zip(*sorted(points), strict=True), marker=marker, label=f"{other} = {curve}")
        axes.set_xlabel(AXIS_LABELS[across])
        axes.set_ylabel(quantity, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
        if all(curves) and len(curves) <= MOST_LABELS:
            axes.legend(frameon=False)
    return figure
