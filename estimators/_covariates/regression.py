"""Where each row's prior lies and how wide it is: location(z) = Z·β and log scale(z) = Z·γ."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from estimators._covariates.design import Design
from estimators._covariates.shape import Memberships, RowScores, Shape
from estimators._covariates.standard import StandardRows
from estimators.arguments import Floats

WIDEST_LOG_SCALE = 7.0
"""The scale stays within a factor of about 1,000 of its typical value, however far out a covariate lies."""

MOST_LEVERAGE = 0.95

OUTLYING = 100
"""Values this many robust sds away stay out of the mean, so that one slip of the pen moves no coefficient."""


@dataclass(frozen=True)
class Effects:
    coefficients: Floats
    covariance: Floats | None = None
    """None where they are taken as known."""

    def variances(self, design: Design) -> Floats:
        """Return the variance of each row's fitted value."""
        return np.zeros(design.numbers.shape[1]) if self.covariance is None else design.variances(self.covariance)

    @property
    def is_constant(self) -> bool:
        return not self.coefficients[1:].any()


@dataclass(frozen=True)
class Regression:
    """In standard units, X = Z·β + exp(Z·γ)·U."""

    location: Effects
    log_scale: Effects
    shape: Shape


class Placed:
    """Rows under a regression, in standard units."""

    def __init__(self, regression: Regression, design: Design, rows: StandardRows) -> None:
        self.regression, self.design, self.rows = regression, design, rows
        self.location = design.times(regression.location.coefficients)
        self.residuals = rows.y - self.location
        if regression.log_scale.is_constant:
            self.log_scale, self.scale = np.zeros(len(rows.y)), np.ones(len(rows.y))
        else:
            self.log_scale = design.times(regression.log_scale.coefficients).clip(-WIDEST_LOG_SCALE, WIDEST_LOG_SCALE)
            self.scale = np.exp(self.log_scale)

    def memberships_of(self, residuals: Floats) -> Memberships:
        return Memberships(self.regression.shape, residuals, self.rows.noise, self.scale)

    @cached_property
    def memberships(self) -> Memberships:
        return self.memberships_of(self.residuals)

    @property
    def least_squares(self) -> RowScores:
        """The scores for the location if U were normal."""
        shape = self.regression.shape
        mean = shape.weights @ shape.means
        variance = shape.weights @ (shape.variances + (shape.means - mean) ** 2)
        noise = self.rows.noise.shares @ self.rows.noise.variances
        weights = 1 / (noise + variance * self.scale**2)
        weights *= self.residuals**2 < OUTLYING**2 * (noise + (shape.spread * self.scale) ** 2)
        centred = weights * (self.residuals - mean * self.scale)
        return RowScores(weights * self.residuals, weights, 0.0, float(centred @ centred))

    @cached_property
    def location_influence(self) -> "Influence":
        return Influence.of(self.regression.location.variances(self.design), self.memberships.location)

    @cached_property
    def scale_influence(self) -> "Influence":
        return Influence.of(self.regression.log_scale.variances(self.design), self.memberships.log_scale)

    @property
    def location_without_row(self) -> Floats:
        return self.location - self.location_influence.shift

    @property
    def log_scale_without_row(self) -> Floats:
        return self.log_scale if self.regression.log_scale.is_constant else self.log_scale - self.scale_influence.shift


@dataclass(frozen=True)
class Influence:
    """What each row did to its own fitted value, if it took part in the fit."""

    leverage: Floats
    shift: Floats
    """Of the fitted value, by this row."""
    variance: Floats
    """Of the value that the other rows give."""

    @staticmethod
    def of(variance: Floats, scores: RowScores) -> "Influence":
        # A row that was fitted has a leverage below 1. A new one far out may not, and then had no influence at all.
        leverage = variance * scores.weights
        if leverage.max(initial=0) <= MOST_LEVERAGE:
            without = variance / (1 - leverage)
            return Influence(leverage, without * scores.slopes, without)
        was_fitted = leverage <= 1
        leverage = np.where(was_fitted, np.minimum(leverage, MOST_LEVERAGE), 0.0)
        without = variance / (1 - leverage)
        return Influence(leverage, was_fitted * without * scores.slopes, without)
