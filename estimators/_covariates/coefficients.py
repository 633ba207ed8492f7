"""The table of coefficients, in the user's units and before any shrinkage."""

import math
from dataclasses import dataclass
from itertools import compress

import numpy as np

from estimators._bayes.fit import PriorFit
from estimators._covariates.design import INTERCEPT, Layout
from estimators._covariates.model import CovariateModel
from estimators._covariates.selection import Evidence
from estimators.arguments import Floats

INTERCEPT_NAME = "(intercept)"

MOST_PRINTED = 30

COLLINEAR = 1e-12
"""An eigenvalue of the covariates' correlation matrix below this is rounding error."""


@dataclass(frozen=True)
class Coefficient:
    """What one unit of a numeric covariate adds, or a category adds to the first of its column."""

    estimate: float
    standard_error: float

    def __str__(self) -> str:
        return f"{self.estimate:.4g} (se {self.standard_error:.2g})"


@dataclass(frozen=True)
class CoefficientTables:
    location: dict[str, Coefficient]
    log_scale: dict[str, Coefficient]
    scaled_by: list[str]
    """The entries of `log_scale` whose covariate the fit uses."""

    @staticmethod
    def of(model: CovariateModel, location: Evidence, log_scale: Evidence, adjusted: PriorFit) -> "CoefficientTables":
        """The evidence is about the coefficients of `model`, by which the rows of `adjusted` were adjusted."""
        layout, regression, units = model.layout, model.regression, model.units
        locations = _table(layout, location, regression.location.coefficients, units.unit)
        scales = _table(layout, log_scale, regression.log_scale.coefficients, 1.0)
        del scales[INTERCEPT_NAME]

        # The rough shape has its own centre. The intercept is to give the mean of X, which the fitted prior knows.
        nodes, level_precision = adjusted.summary.sample(), location.information[INTERCEPT, INTERCEPT]
        shift = adjusted.prior.mean - model.centre - units.unit * location.gradient[INTERCEPT] / level_precision
        totals = np.hypot(nodes.sigma, math.sqrt(adjusted.prior.variance)) / units.unit
        excess = max(1 / nodes.total(totals**-2) - 1 / level_precision, 0)
        intercept = locations[INTERCEPT_NAME]
        error = math.hypot(intercept.standard_error, units.unit * math.sqrt(excess))
        locations[INTERCEPT_NAME] = Coefficient(float(units.origin + intercept.estimate + shift), error)
        used = [bool(regression.log_scale.coefficients[column]) for column in _estimable(layout)[1:]]
        return CoefficientTables(locations, scales, list(compress(scales, used)))

    def lines(self) -> list[str]:
        scales = {name: self.log_scale[name] for name in self.scaled_by}
        return [
            *_lines("coefficients of the location:", self.location),
            *(_lines("coefficients of the log scale:", scales) if scales else ["  scale: the same for all rows"]),
        ]


def _lines(heading: str, table: dict[str, Coefficient]) -> list[str]:
    names = [name if name.isprintable() else repr(name) for name in table][:MOST_PRINTED]
    width, more = max(map(len, names)), len(table) - MOST_PRINTED
    lines = [f"    {name:{width}}  {coefficient}" for name, coefficient in zip(names, table.values(), strict=False)]
    return [f"  {heading}", *lines, *([f"    and {more:,} more"] if more > 0 else [])]


def require_independent(layout: Layout, evidence: Evidence) -> None:
    """Refuse covariates of which one is a linear function of others, since their coefficients mean nothing."""
    columns = _estimable(layout)
    information = evidence.curvature[np.ix_(columns, columns)]
    sizes = np.sqrt(information.diagonal())
    sizes[sizes == 0] = 1
    strengths, axes = np.linalg.eigh(information / sizes / sizes[:, None])
    if strengths[0] < COLLINEAR:
        loadings = np.zeros(layout.width)
        loadings[columns] = abs(axes[:, 0])
        names = [repr(name) for name, term in layout.terms.items() if loadings[term].max() > 1e-4]
        raise ValueError(f"the covariates {' and '.join(names)} are collinear: one follows from the rest; drop one")


def _table(layout: Layout, evidence: Evidence, at: Floats, unit: float) -> dict[str, Coefficient]:
    """Return the peak of the likelihood that `evidence` describes about the coefficients `at`, with no prior."""
    columns, information = _estimable(layout), evidence.information
    square = information[np.ix_(columns, columns)]
    # A scale has no information where the prior is a point.
    covariance = np.linalg.inv(square + np.diag(COLLINEAR / 100 * square.diagonal() + 1e-100))
    estimates = covariance @ (evidence.gradient + information @ at)[columns]

    to_user = np.eye(len(columns))
    for name, spread in layout.spreads.items():
        column = layout.terms[name].start
        to_user[column, column], to_user[INTERCEPT, column] = 1 / spread, -layout.centres[name] / spread
    errors = np.sqrt(np.einsum("ij,ij->i", to_user @ covariance, to_user))
    errors[errors > 1e40] = np.inf
    categories = [f"{name}={label}" for name, labels in layout.labels.items() for label in labels[1:]]
    rows = zip([INTERCEPT_NAME, *layout.spreads, *categories], unit * to_user @ estimates, unit * errors, strict=True)
    return {name: Coefficient(float(estimate), float(error)) for name, estimate, error in rows}


def _estimable(layout: Layout) -> list[int]:
    """Return the design's columns, less each first category and each category that was not seen."""
    later = [range(layout.terms[name].start + 1, layout.terms[name].stop - 1) for name in layout.labels]
    return [*range(1 + len(layout.spreads)), *(column for columns in later for column in columns)]
