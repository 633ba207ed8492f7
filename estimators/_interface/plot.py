"""A picture of a fit: the data under the fitted density of Y, then one panel for each cumulant."""

import math
import warnings

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from estimators._interface.fit import Fit, ModelWarning
from estimators._summary.summary import WeightedSample
from estimators.arguments import Floats, positive_number

POINTS = 301
NOISE_LEVELS = 64
MOST_BARS = 100
NAMES = {1: "posterior mean", 2: "posterior variance"}
FIT_COLOUR, DATA_COLOUR = "#1f5fa8", "#c4c4c4"


def plot_fit(fit: Fit, order: int, sigma: float | None) -> Figure:
    """Draw the curves at `sigma`, which after a fit with one σ a row defaults to their median."""
    rows = fit.summary.rows
    sample = WeightedSample.of_rows(*rows) if rows else fit.summary.sample()
    if sigma is not None:
        sigma = positive_number("sigma", sigma)
    elif fit.summary.sigma is None:
        sigma = float(_quantiles(sample.sigma, sample.weight, np.array(0.5)))
    noise = sigma or float(sample.sigma[0])
    at = np.linspace(*_window(sample, noise), POINTS)
    with warnings.catch_warnings():
        # The picture shows any negative variance, and the user did not choose these points.
        warnings.simplefilter("ignore", ModelWarning)
        curves = fit.cumulants(at, order, sigma=sigma)

    columns = 2 if order == 1 else 3
    lines = math.ceil((order + 1) / columns)
    figure = Figure(figsize=(4 * columns, 3.1 * lines + 0.3), layout="constrained")
    figure.suptitle(repr(fit).splitlines()[0] + (f"; curves at sigma {sigma:.3g}" if sigma else ""))
    _draw_data(figure.add_subplot(lines, columns, 1), fit, sample, at)
    band = fit.plotted_band(at, order, sigma)
    for k, curve in enumerate(curves, start=1):
        axes = figure.add_subplot(
            lines, columns, k + 1, title=f"κ{_subscript(k)}" + (f", {NAMES[k]}" if k in NAMES else "")
        )
        axes.plot(at, curve, color=FIT_COLOUR, label="estimate")
        if band:
            axes.fill_between(at, band[0][k - 1], band[1][k - 1], color=FIT_COLOUR, alpha=0.2, lw=0, label="95% band")
        axes.plot(at, at if k == 1 else 0 * at, ":", color="grey", label="no shrinkage")
        if k == 1:
            axes.legend(frameon=False, loc="upper left")
    for axes in figure.axes:
        axes.set(xlabel="y", xlim=(at[0], at[-1]))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _window(sample: WeightedSample, noise: float) -> tuple[float, float]:
    """Span the data, but for outliers that would squeeze the rest into a corner."""
    lower, upper = _quantiles(sample.y, sample.weight, np.array([0.05, 0.95]))
    reach = 2 * (upper - lower) + 4 * noise
    shown = sample.y[(sample.y >= lower - reach) & (sample.y <= upper + reach)]
    margin = max(noise / 2, 1e-12 * abs(shown).max())
    return shown[0] - margin, shown[-1] + margin


def _draw_data(axes: Axes, fit: Fit, sample: WeightedSample, at: Floats) -> None:
    total = sample.weight.sum()
    width = (at[-1] - at[0]) / min(MOST_BARS, max(10, 2 * total ** (1 / 2.5)))
    # A bar spans whole bins of the summary; otherwise the bars would ripple.
    step = fit.summary.width if fit.summary.sigma else width
    width = step * math.ceil(width / step)
    edges = (np.floor(at[0] / step) - 0.5) * step + width * np.arange(math.ceil((at[-1] - at[0]) / width) + 2)
    counts, _ = np.histogram(sample.y, edges, weights=sample.weight)
    hidden = round(total - counts.sum())
    label = f"data ({hidden:,} out of view)" if hidden else "data"
    axes.stairs(counts / (total * width), edges, fill=True, color=DATA_COLOUR, label=label)
    levels = _quantiles(sample.sigma, sample.weight, (np.arange(NOISE_LEVELS) + 0.5) / NOISE_LEVELS)
    axes.plot(
        at, fit.plotted_density(at, np.unique(levels) if fit.summary.sigma else levels), color=FIT_COLOUR, label="fit"
    )
    axes.set(title="density of y", ylim=(0, 1.25 * axes.get_ylim()[1]))
    axes.legend(frameon=False, loc="upper center", ncols=2)


def _quantiles(values: Floats, weights: Floats, levels: Floats) -> Floats:
    return np.asarray(np.quantile(values, levels, weights=weights, method="inverted_cdf"))


def _subscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
