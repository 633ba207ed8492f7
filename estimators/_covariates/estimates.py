"""The coefficients and their standard errors as a user reads them: in the user's units, and before any shrinkage."""

import math
from itertools import compress

import numpy as np

from estimators._bayes.fit import PriorFit
from estimators._covariates.coefficients import Coefficient, CoefficientTables
from estimators._covariates.design import INTERCEPT, Layout
from estimators._covariates.model import CovariateModel
from estimators._covariates.regression import Placed
from estimators._covariates.selection import Evidence
from estimators._mixture.gaussian import GaussianMixture
from estimators.arguments import Floats

INTERCEPT_NAME = "(intercept)"

COLLINEAR = 1e-12
"""An eigenvalue of the covariates' correlation matrix below this is rounding error."""
OUTLYING = 100
"""Values this many robust sds away stay out of the mean, so that one slip of the pen moves no coefficient."""

_NO_INFORMATION = 1e-100  # Stands for 0, which is what the data say of a scale where the prior is a point.
_MOST_CORRELATION = 0.95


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


def tabulated(
    model: CovariateModel, location: Evidence, log_scale: Evidence, pilot: Placed, rows_each: Floats, adjusted: PriorFit
) -> CoefficientTables:
    """The evidence is about the coefficients of `model`, by which the rows of `adjusted` were adjusted.

    `pilot` holds a sample under the final regression, and each of its rows stands for `rows_each` rows.
    """
    layout, correlation = model.layout, _correlation(pilot)
    covariance, step = _peak(layout, log_scale)
    # The last step rests on the pilot's estimate of the variance of U, so it takes on the relative error of that.
    relative_variance = 4 * rows_each.mean() / (log_scale.level_information + _NO_INFORMATION)
    covariance = covariance / (1 - correlation**2) + relative_variance * np.outer(step, step)
    scales = _table(layout, _contrasts(layout, model.regression.log_scale.coefficients) + step, covariance, 1.0)
    del scales[INTERCEPT_NAME]
    scaled_by = list(compress(scales, pilot.regression.log_scale.coefficients[_estimable(layout)[1:]]))

    # The mean of X is location + scale·E[U]. The regression knows the point of U that the data fix best, but only the
    # fitted prior knows E[U]. `stretch` holds the coefficients that come nearest to the scale.
    unit, prior, nodes = model.units.unit, _without_outliers(adjusted.prior, model), adjusted.summary.sample()
    mean = (prior.mean - model.centre) / unit
    stretch = _contrasts(layout, pilot.design.nearest(pilot.scale, rows_each * pilot.memberships.location.weights))
    covariance, step = _peak(layout, location)
    step[INTERCEPT] -= location.gradient[INTERCEPT] / location.level_information
    estimates = unit * (_contrasts(layout, model.regression.location.coefficients) + step + mean * stretch)
    estimates[INTERCEPT] += model.units.origin
    # An error in the log scale moves the mean by E[U] times as much, and under a skewed U it moves the location too.
    ratio = mean * math.sqrt(location.level_information / log_scale.level_information) if scaled_by else 0.0
    inflation = (1 + ratio**2 - 2 * correlation * ratio) / (1 - correlation**2) if scaled_by else 1.0
    mean_variance = 1 / nodes.total((unit / np.hypot(nodes.sigma, math.sqrt(prior.variance))) ** 2)
    excess = max(mean_variance - inflation / location.level_information, 0)
    locations = _table(layout, estimates, inflation * covariance + excess * np.outer(stretch, stretch), unit)
    firsts = [f"{name}={labels[0]}" for name, labels in layout.labels.items()]
    return CoefficientTables(locations, scales, scaled_by, firsts)


def _correlation(placed: Placed) -> float:
    """Return the correlation of the rows' slopes in location and in log scale, which is 0 if U is symmetric."""
    first, second = placed.memberships.location.slopes * placed.scale, placed.memberships.log_scale.slopes
    sizes = math.sqrt(first @ first) * math.sqrt(second @ second)
    return float(np.clip(first @ second / sizes, -_MOST_CORRELATION, _MOST_CORRELATION)) if sizes else 0.0


def _without_outliers(prior: GaussianMixture, model: CovariateModel) -> GaussianMixture:
    distances = np.hypot(prior.means - model.centre, np.sqrt(prior.variances))
    reach = max(OUTLYING * model.units.unit * model.regression.shape.spread, distances[prior.weights.argmax()])
    return GaussianMixture(prior.weights * (distances <= reach), prior.means, prior.variances)


def _peak(layout: Layout, evidence: Evidence) -> tuple[Floats, Floats]:
    """Return the covariance of the estimable coefficients with no prior, and the step to their likeliest values."""
    columns = _estimable(layout)
    information = evidence.information[np.ix_(columns, columns)]
    covariance = np.linalg.inv(information + np.diag(COLLINEAR / 100 * information.diagonal() + _NO_INFORMATION))
    return covariance, covariance @ evidence.gradient[columns]


def _contrasts(layout: Layout, coefficients: Floats) -> Floats:
    """Return the estimable coefficients, with each first category moved into the intercept."""
    moved = coefficients.copy()
    for name in layout.labels:
        term = layout.terms[name]
        moved[INTERCEPT] += coefficients[term.start]
        moved[term] -= coefficients[term.start]
    return moved[_estimable(layout)]


def _table(layout: Layout, estimates: Floats, covariance: Floats, error_unit: float) -> dict[str, Coefficient]:
    """Undo the standardising of the numeric covariates."""
    to_user = np.eye(len(estimates))
    for name, spread in layout.spreads.items():
        column = layout.terms[name].start
        to_user[column, column], to_user[INTERCEPT, column] = 1 / spread, -layout.centres[name] / spread
    errors = error_unit * np.sqrt(np.einsum("ij,ij->i", to_user @ covariance, to_user))
    errors[covariance.diagonal() > 0.5 / _NO_INFORMATION] = np.inf
    rows = zip(_names(layout), to_user @ estimates, errors, strict=True)
    return {name: Coefficient(float(estimate), float(error)) for name, estimate, error in rows}


def _names(layout: Layout) -> list[str]:
    categories = (f"{name}={label}" for name, labels in layout.labels.items() for label in labels[1:])
    return [INTERCEPT_NAME, *layout.spreads, *categories]


def _estimable(layout: Layout) -> list[int]:
    """Return the design's columns, less each first category and each category that was not seen."""
    later = [range(layout.terms[name].start + 1, layout.terms[name].stop - 1) for name in layout.labels]
    return [*range(1 + len(layout.spreads)), *(column for columns in later for column in columns)]
