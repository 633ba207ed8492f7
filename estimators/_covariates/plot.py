"""A fit with covariates: the usual panels at average covariates, and y against what the covariates predict."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from estimators._bayes.fit import PriorFit
from estimators._covariates.batch import Records
from estimators._interface import panels
from estimators._interface.panels import DOT_COLOUR, FIT_COLOUR, MOST_DOTS, Names
from estimators._interface.plot import FEW_ROWS, arranged, fit_panels
from estimators._summary.sample import WeightedSample

if TYPE_CHECKING:
    from estimators._covariates.fit import CovariateFit

ADJUSTED = Names("y at average covariates", "X at average covariates")


def plot_fit(fit: "CovariateFit", adjusted: PriorFit, pilot: Records | None, order: int, sigma: float | None) -> Figure:
    """A loaded fit has no `pilot`, and so no panel that shows rows."""
    title, found = fit_panels(adjusted, order, sigma, ADJUSTED, repr(fit).splitlines()[0])
    if pilot is not None:
        found.append(partial(_draw_predicted, fit, pilot))
        if len(pilot) <= FEW_ROWS:
            posterior = fit.posterior(pilot.y, 1, sigma=pilot.sigma, df=pilot.df, covariates=pilot.columns)
            found.append(partial(panels.draw_rows, pilot.y, pilot.sigma, pilot.df, posterior))
    return arranged(title, found)


def _draw_predicted(fit: "CovariateFit", pilot: Records, axes: Axes) -> None:
    rows = pilot[:: -(-len(pilot) // MOST_DOTS)]
    location, sigma = fit.location(rows.columns), np.broadcast_to(rows.sigma, len(rows))
    lower, upper = panels.window(WeightedSample.of_rows(rows.y, sigma), float(np.median(sigma)))[[0, -1]]
    sizes = np.clip(2000 / len(rows), 2, 20) * np.clip(np.median(sigma) / sigma, 0.3, 3)
    label = "data" if len(rows) >= fit.histogram.sample().weight.sum() - 0.5 else f"{len(rows):,} of the rows"
    axes.scatter(location, rows.y, sizes, DOT_COLOUR, alpha=0.6, lw=0, label=label)
    ends = [location.min(), location.max()]
    axes.plot(ends, ends, color=FIT_COLOUR, label="fit")
    axes.set(title="data by covariates", xlabel="X that the covariates predict", ylabel="y")
    axes.set_ylim(lower, upper + (upper - lower) / 5)
    axes.legend(frameon=False, loc="upper left", ncols=2)
