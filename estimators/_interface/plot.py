"""A picture of a fit: which panels it has, and where they go."""

import io
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from estimators._interface import panels
from estimators._interface.fit import Fit, ModelWarning
from estimators._interface.panels import HoldsPrior, Names
from estimators._summary.summary import Summary
from estimators.arguments import positive_number

FEW_ROWS = 40
"""Up to this many rows are drawn one by one."""
PANEL_WIDTH, PANEL_HEIGHT = 4.2, 3.1  # Inches.

Panel: TypeAlias = Callable[[Axes], None]


class Picture(Figure):
    """A figure that a notebook shows although pyplot, which would keep it alive, never heard of it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def plot_fit(fit: Fit, order: int, sigma: float | None) -> Figure:
    title, found = fit_panels(fit, order, sigma, Names(), repr(fit).splitlines()[0])
    summary = fit.summary
    if (
        isinstance(fit, HoldsPrior)
        and isinstance(summary, Summary)
        and summary.rows
        and len(summary.rows[0]) <= FEW_ROWS
    ):
        (y, noise), df = summary.rows, summary.estimated.rows if summary.estimated else None
        found.append(partial(panels.draw_rows, y, noise, df, fit.posterior(y, 1, sigma=noise, df=df)))
    return arranged(title, found)


def fit_panels(fit: Fit, order: int, sigma: float | None, names: Names, title: str) -> tuple[str, list[Panel]]:
    """Return the title and the panels. The curves are at `sigma`, or at the median if the rows have one each."""
    nodes = fit.summary.sample()
    data = fit.summary.sample(binned=False) if isinstance(fit.summary, Summary) else nodes
    df = fit.noise.df if isinstance(fit, HoldsPrior) else None
    if sigma is not None:
        sigma = positive_number("sigma", sigma)
    elif fit.summary.sigma is None:
        sigma = float(panels.quantiles(data.sigma, data.weight, 0.5))
    at = panels.window(data, sigma or float(data.sigma[0]))
    with warnings.catch_warnings():
        # The picture shows any negative variance, and the user did not choose these points.
        warnings.simplefilter("ignore", ModelWarning)
        curves = fit.cumulants(at, order, sigma=sigma, **({"df": df} if df else {}))
    band = fit.plotted_band(at, order, sigma)

    found: list[Panel] = [partial(panels.draw_data, fit, data, nodes, at, names)]
    for index, curve in enumerate(curves):
        ends = (band[0][index], band[1][index]) if band else None
        found.append(partial(panels.draw_cumulant, index + 1, at, curve, ends, names))
    if isinstance(fit, HoldsPrior):
        found.append(
            partial(panels.draw_prior, fit.prior, float(panels.quantiles(data.sigma, data.weight, 0.5)), names)
        )
        if np.ptp(data.sigma):
            found.append(partial(panels.draw_funnel, fit, data, names))
    noise = [f"{name} {value:.3g}" for name, value in (("sigma", sigma), ("df", df)) if value]
    return title + (f"; curves at {' and '.join(noise)}" if noise else ""), found


def arranged(title: str, found: list[Panel]) -> Figure:
    columns = 2 if len(found) in (2, 4) else 3
    lines = math.ceil(len(found) / columns)
    figure = Picture(figsize=(PANEL_WIDTH * columns, PANEL_HEIGHT * lines + 0.3), layout="constrained")
    figure.suptitle(title, parse_math=False)
    for number, draw in enumerate(found, start=1):
        axes = figure.add_subplot(lines, columns, number)
        axes.spines[["top", "right"]].set_visible(False)
        axes.locator_params(axis="x", nbins=6)
        draw(axes)
    return figure
