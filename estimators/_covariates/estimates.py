"""The coefficients and their standard errors as a user reads them: in the user's units, and before any shrinkage."""

import math
from itertools import compress

import numpy as np

from estimators._bayes.fit import PriorFit
from estimators._covariates.coefficients import Coefficient, CoefficientTables
from estimators._covariates.design import INTERCEPT, Layout
from estimators._covariates.gather import Gathered
from estimators._covariates.model import CovariateModel
from estimators._covariates.regression import OUTLYING, Placed
from estimators._covariates.selection import Evidence
from estimators._mixture.gaussian import GaussianMixture
from estimators.arguments import Floats

INTERCEPT_NAME = "(intercept)"

COLLINEAR = 1e-12
"""An eigenvalue of the covariates' correlation matrix below this is rounding error."""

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


def tabulated(model: CovariateModel, gathered: Gathered, pilot: Placed, adjusted: PriorFit) -> CoefficientTables:
    """`model` gathered the evidence and adjusted the rows. `pilot` holds a sample under the final regression."""
    layout, log_scale = model.layout, gathered.log_scale.tempered()
    covariance, step = _peak(layout, log_scale)
    # The last step rests on the pilot's estimate of the variance of U, so it takes on the relative error of that.
    pilot_information = log_scale.level_information * len(pilot.scale) / gathered.outline.count
    covariance /= 1 - _correlation(pilot) ** 2
    covariance += 4 / (pilot_information + _NO_INFORMATION) * np.outer(step, step)
    scales = _table(layout, _contrasts(layout, model.regression.log_scale.coefficients) + step, covariance, 1.0)
    del scales[INTERCEPT_NAME]
    scaled_by = list(compress(scales, pilot.regression.log_scale.coefficients[_estimable(layout)[1:]]))

    if model.regression.log_scale.is_constant:
        covariance, step = _shifted_to_mean(model, gathered.location, adjusted)
    else:
        # The mean's slopes now differ from those of any other point of U, and only least squares finds them.
        covariance, step = _peak(layout, gathered.least_squares.tempered())
    estimates = model.units.unit * (_contrasts(layout, model.regression.location.coefficients) + step)
    estimates[INTERCEPT] += model.units.origin
    firsts = [f"{name}={labels[0]}" for name, labels in layout.labels.items()]
    return CoefficientTables(_table(layout, estimates, covariance, model.units.unit), scales, scaled_by, firsts)


def _shifted_to_mean(model: CovariateModel, location: Evidence, adjusted: PriorFit) -> tuple[Floats, Floats]:
    """The regression knows the point of U that the data fix best, but only the fitted prior knows its mean."""
    unit, prior, nodes = model.units.unit, _without_outliers(adjusted.prior, model), adjusted.summary.sample()
    covariance, step = _peak(model.layout, location)
    step[INTERCEPT] += (prior.mean - model.centre) / unit - location.gradient[INTERCEPT] / location.level_information
    mean_variance = 1 / nodes.total((unit / np.hypot(nodes.sigma, math.sqrt(prior.variance))) ** 2)
    covariance[INTERCEPT, INTERCEPT] += max(mean_variance - 1 / location.level_information, 0)
    return covariance, step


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
    return np.asarray(covariance), covariance @ evidence.gradient[columns]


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
