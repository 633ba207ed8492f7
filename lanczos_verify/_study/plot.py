"""A study's figure: a column for each order, with errors above and curves below."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from estimators.arguments import Floats
from lanczos_verify._study.curves import Reference
from lanczos_verify._study.result import Study
from lanczos_verify._study.theorem import theorem_window

PARTS = {
    "kernel_bias": ("kernel bias", "#0072b2"),
    "lanczos_bias": ("Lanczos bias", "#009e73"),
    "sampling_error": ("sampling error", "#cc79a7"),
}
ESTIMATE, THEOREM = "#d55e00", "#e69f00"
VIEW = 3
"""The curves are drawn at least this many σ either side of the window's center."""


def plot_study(study: Study) -> Figure:
    experiment, size = study.experiment, study.sizes[-1]
    lower, upper = study.rows[-1].window
    center, reach = (lower + upper) / 2, max((upper - lower) / 2, VIEW * experiment.sigma)
    points = np.linspace(center - reach, center + reach, 241)
    span = points[0], points[-1]
    reference = Reference(experiment.prior, experiment.sigma, experiment.method, study.orders, span, size)
    targets, estimates = reference.targets(size, points), experiment.estimate(study.example, points)

    width = 3.4 * len(study.orders) + 2.2
    figure = Figure(figsize=(width, 6.4), layout="constrained")
    figure.suptitle(textwrap.fill(study.title(), int(9 * width), max_lines=2), parse_math=False)
    above, below = figure.subplots(2, len(study.orders), squeeze=False)
    for index, order in enumerate(study.orders):
        _draw_errors(above[index], study, order)
        _draw_curves(below[index], points, targets.truth[index], targets.limit[index], estimates[index])
        _draw_windows(below[index], (lower, upper), theorem_window(experiment.sigma, size))
        below[index].set(title=f"$\\kappa_{{{order}}}$ at n = {size:,}", xlabel="y", xlim=span)
    above[0].set_ylabel("largest error over the window")
    for axes in (above[-1], below[-1]):
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_errors(axes: Axes, study: Study, order: int) -> None:
    rows, rate, sizes = study.rows_of(order), study.rates[order], np.array(study.sizes, float)
    errors = np.array([row.error for row in rows])
    bars = 2 * np.nan_to_num([row.standard_error for row in rows])
    axes.errorbar(sizes, errors, bars, fmt="o", color="black", markersize=4, zorder=3, label="error ± 2 s.e.")
    title = f"$\\kappa_{{{order}}}$"
    if np.isfinite(rate.slope):
        line = np.exp(np.log(errors).mean() + rate.slope * (np.log(sizes) - np.log(sizes).mean()))
        axes.plot(sizes, line, color="black", linewidth=0.8, label="fitted rate")
        title += f": slope {rate.slope:.3f}" + (f" ± {rate.upper - rate.slope:.3f}" if np.isfinite(rate.upper) else "")
    for name, (label, color) in PARTS.items():
        part = np.array([getattr(row, name) for row in rows])
        # A bias at the level of rounding is absent, and would only stretch the axis.
        if (part > 1e-8 * errors).any():
            axes.plot(sizes, part, ".-", color=color, label=label)
    axes.plot(sizes, [row.bound for row in rows], "_--", color=THEOREM, label="Theorem 1's bound,\nwith constant 1")
    axes.set(xscale="log", yscale="log", xlabel="n", title=title)


def _draw_curves(axes: Axes, points: Floats, truth: Floats, limit: Floats, estimate: Floats) -> None:
    axes.plot(points, truth, color="black", label="truth")
    if np.isfinite(limit).all():
        axes.plot(points, limit, "--", color=PARTS["kernel_bias"][1], label="truth + both biases")
    axes.plot(points, estimate, color=ESTIMATE, linewidth=1, label="one estimate")


def _draw_windows(axes: Axes, studied: tuple[float, float], theorem: tuple[float, float]) -> None:
    if studied != theorem:
        axes.axvspan(*studied, color="0.93", zorder=0, label="window studied")
    axes.axvspan(*theorem, color=THEOREM, alpha=0.3, linewidth=0, label="Theorem 1's window")
