"""The panels of a fit's picture. Each takes its axes last."""

import math
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, ndtr, stdtrit

from estimators._interface.fit import Fit
from estimators._mixture import tails
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.student import NORMAL_DF
from estimators._summary.summary import WeightedSample
from estimators.arguments import Floats

POINTS = 301
NOISE_LEVELS = 64
STUDENT_NODES = 9
MOST_BARS = 100
MOST_DOTS = 4000
RESOLUTION = 1 / 80
"""A part of the prior with an sd below this share of the panel counts as a point."""
LEAST_SPIKE = 0.02
LABEL_ROOM = 1 / 9
"""The share of a panel's width that the label of a point takes."""
CUMULANT_NAMES = {1: ", posterior mean", 2: ", posterior variance"}
FIT_COLOUR, DATA_COLOUR, DOT_COLOUR = "#1f5fa8", "#c4c4c4", "#707070"


@dataclass(frozen=True)
class Names:
    """What the axes call the observation and the true value."""

    y: str = "y"
    x: str = "X"


@runtime_checkable
class HoldsPrior(Protocol):
    prior: GaussianMixture
    noise: Any

    def posterior(self, at: Any, order: int = ..., *, sigma: Any = ..., df: Any = ...) -> Any: ...


def quantiles(values: Floats, weights: Floats, levels: ArrayLike) -> Floats:
    return np.asarray(np.quantile(values, np.asarray(levels), weights=weights, method="inverted_cdf"))


def window(data: WeightedSample, noise: float) -> Floats:
    """Return points that span the data, but for outliers that would squeeze the rest into a corner."""
    lower, upper = quantiles(data.y, data.weight, [0.05, 0.95])
    reach = 1.5 * (upper - lower) + 3 * noise
    shown = data.y[(data.y >= lower - reach) & (data.y <= upper + reach)]
    margin = max(noise / 2, 1e-12 * abs(shown).max())
    return np.linspace(shown[0] - margin, shown[-1] + margin, POINTS)


def draw_data(fit: Fit, data: WeightedSample, nodes: WeightedSample, at: Floats, names: Names, axes: Axes) -> None:
    total = data.weight.sum()
    width = (at[-1] - at[0]) / min(MOST_BARS, max(10, 2 * total ** (1 / 2.5)))
    # A bar spans whole bins of the summary; otherwise the bars would ripple.
    step = fit.summary.width if fit.summary.sigma else width
    width = step * math.ceil(width / step)
    edges = (np.floor(at[0] / step) - 0.5) * step + width * np.arange(math.ceil((at[-1] - at[0]) / width) + 2)
    counts, _ = np.histogram(data.y, edges, weights=data.weight)
    axes.stairs(counts / (total * width), edges, fill=True, color=DATA_COLOUR, label=_label(total - counts.sum()))
    levels = quantiles(nodes.sigma, nodes.weight, (np.arange(NOISE_LEVELS) + 0.5) / NOISE_LEVELS)
    density = fit.plotted_density(at, np.unique(levels) if fit.summary.sigma else levels)
    axes.plot(at, density, color=FIT_COLOUR, label="fit")
    axes.set(title="data and fitted density", xlabel=names.y, xlim=(at[0], at[-1]), ylim=(0, 1.25 * axes.get_ylim()[1]))
    axes.legend(frameon=False, loc="upper center", ncols=2)


def draw_cumulant(
    order: int, at: Floats, curve: Floats, band: tuple[Floats, Floats] | None, names: Names, axes: Axes
) -> None:
    axes.plot(at, curve, color=FIT_COLOUR, label="estimate")
    if band:
        axes.fill_between(at, *band, color=FIT_COLOUR, alpha=0.2, lw=0, label="95% band")
    axes.plot(at, at if order == 1 else 0 * at, ":", color="grey", label="no shrinkage")
    if order == 1:
        axes.legend(frameon=False, loc="upper left")
    subscript = str(order).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))
    axes.set(title=f"κ{subscript}{CUMULANT_NAMES.get(order, '')}", xlabel=names.y, xlim=(at[0], at[-1]))


def draw_prior(prior: GaussianMixture, noise: float, names: Names, axes: Axes) -> None:
    """Draw each heavy point as a stem, labelled with its mass, and the rest as a density."""
    lower, upper = _prior_ends(prior, 0.002)
    margin = max((upper - lower) / 8, noise / 2, 1e-12 * abs(upper))
    at = np.linspace(lower - margin, upper + margin, POINTS)
    finest = RESOLUTION * (at[-1] - at[0])
    spikes, rest = _spikes(prior, finest)
    sds = np.sqrt(np.maximum(prior.variances, (2 * finest) ** 2))
    scores = np.clip((at[:, None] - prior.means) / sds, -30, 30)
    density = np.exp(-(scores**2) / 2) @ (rest / sds) / math.sqrt(2 * math.pi)
    # What is left of a prior that is all but discrete must not fill the panel.
    top = 1.15 * max(density.max(), 0.5 / (at[-1] - at[0]))
    top *= 1 + max(spikes.values(), default=0) ** 2  # A heavy point stands above the rest.
    axes.fill_between(at, density, color=FIT_COLOUR, alpha=0.2, lw=0)
    axes.plot(at, density, color=FIT_COLOUR)
    labelled: list[float] = []
    for place, mass in sorted(spikes.items(), key=lambda spike: -spike[1]):
        height = 0.9 * mass * top
        axes.plot([place, place], [0, height], color=FIT_COLOUR, marker="o", markevery=[1], markersize=4)
        has_room = all(abs(place - other) > LABEL_ROOM * (at[-1] - at[0]) for other in labelled)
        if has_room and mass >= max(spikes.values()) / 20:
            labelled.append(place)
            axes.annotate(f"{mass:.0%}", (place, height), (5, 0), textcoords="offset points")
    axes.set(title="fitted prior", xlabel=names.x, xlim=(at[0], at[-1]), ylim=(0, top))


def draw_funnel(fit: HoldsPrior, data: WeightedSample, names: Names, axes: Axes) -> None:
    """Draw y against its standard error, with the range in which one prior for all rows puts 95% of them."""
    least, most = quantiles(data.sigma, data.weight, [0.001, 0.999])
    at = window(data, float(quantiles(data.sigma, data.weight, 0.95)))
    seen = (at[0] <= data.y) & (data.y <= at[-1]) & (least <= data.sigma) & (data.sigma <= most)
    total = data.weight.sum()
    # Evenly spaced ranks stand in for many rows; a node that they meet several times gets a larger dot.
    dots = np.diff(np.rint(np.cumsum(data.weight) * min(1, MOST_DOTS / total)), prepend=0) * seen
    size = float(np.clip(2000 / min(total, MOST_DOTS), 2, 20))
    drawn, label = dots > 0, _label(total - data.weight[seen].sum())
    axes.scatter(data.sigma[drawn], data.y[drawn], size * dots[drawn], DOT_COLOUR, alpha=0.6, lw=0, label=label)

    df = np.inf if data.df is None else data.quantile(data.df, 0.5)
    levels = np.geomspace(least / 1.05, most * 1.05, NOISE_LEVELS)
    ends = _marginal_quantiles(fit.prior, levels, df, np.array([0.025, 0.5, 0.975]))
    axes.plot(levels, ends[1], color=FIT_COLOUR)
    axes.fill_between(levels, ends[0], ends[2], color=FIT_COLOUR, alpha=0.15, lw=0, label="95% under the fit")
    noise = "standard error" if data.df is None else "moderated standard error"
    axes.set(title="data by precision", xlabel=noise, ylabel=names.y)
    if most > 20 * least:
        axes.set_xscale("log")
        if most < 1000 * least:
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    bottom, top = min(at[0], ends[0, 0]), max(at[-1], ends[2, 0])
    axes.set(xlim=(levels[0], levels[-1]), ylim=(bottom, top + (top - bottom) / 4))
    axes.legend(frameon=False, loc="upper left", fontsize="small")


def draw_rows(y: Floats, sigma: Floats | float, df: Floats | float | None, posterior: Any, axes: Axes) -> None:
    rows, reach = np.arange(1, len(y) + 1), sigma * stdtrit(np.inf if df is None else df, 0.975)
    axes.hlines(rows - 0.18, y - reach, y + reach, DATA_COLOUR)
    axes.plot(y, rows - 0.18, ".", color=DOT_COLOUR, label="data")
    axes.hlines(rows + 0.18, posterior.lower, posterior.upper, FIT_COLOUR)
    axes.plot(posterior.cumulants[0], rows + 0.18, ".", color=FIT_COLOUR, label="posterior")
    axes.set(title="95% interval of each row", xlabel="X", ylabel="row, of those fitted")
    axes.set(ylim=(len(y) + 0.6, 0.4 - len(y) / 7), yticks=rows[:: 1 + len(y) // 13])
    axes.legend(frameon=False, loc="upper center", ncols=2, borderaxespad=0)


def _label(hidden: float) -> str:
    return f"data ({round(hidden):,} out of view)" if round(hidden) else "data"


def _prior_ends(prior: GaussianMixture, tail: float) -> tuple[float, float]:
    lower, upper = (float(tails.quantile(law, 0.0, np.inf, tail)) for law in (prior, tails.mirrored(prior)))
    return lower, -upper


def _spikes(prior: GaussianMixture, reach: float) -> tuple[dict[float, float], Floats]:
    """Return the mass at each place where narrow components gather, and the weights of all other components."""
    spikes, rest = {}, prior.weights.copy()
    narrow = prior.weights * (prior.variances <= reach**2)
    while narrow.sum() >= LEAST_SPIKE:
        near = (narrow > 0) & (abs(prior.means - prior.means[narrow.argmax()]) <= reach)
        if (mass := narrow[near].sum()) >= LEAST_SPIKE:
            spikes[float(narrow[near] @ prior.means[near] / mass)], rest[near] = float(mass), 0
        narrow[near] = 0
    return spikes, rest


def _marginal_quantiles(prior: GaussianMixture, sigma: Floats, df: float, probabilities: Floats) -> Floats:
    """Return the quantiles of Y, a row for each probability, by bisection to well within a pixel."""
    least, most = _prior_ends(prior, 0.001)
    stretches, shares = np.ones(1), np.ones(1)
    if df < NORMAL_DF:
        # Student noise is normal noise of a random level, here on Gauss–Hermite nodes of its normal score.
        scores, shares = np.polynomial.hermite_e.hermegauss(STUDENT_NODES)
        stretches = np.sqrt(df / 2 / gammaincinv(df / 2, ndtr(scores)))
    reach = 2 * sigma * stdtrit(df, probabilities.max())
    lower, upper = least - reach, most + reach
    for _ in range(16):
        middle = (lower + upper) / 2
        ranks = np.exp(tails.marginal_log_cdf(prior, middle[..., None], sigma[:, None] * stretches))
        below = ranks @ shares / shares.sum() < probabilities[:, None]
        lower, upper = np.where(below, middle, lower), np.where(below, upper, middle)
    return np.asarray(upper)
