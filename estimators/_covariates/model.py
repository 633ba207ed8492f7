"""What the covariates say of any row: where its prior lies, how wide it is, and how well both are known."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from estimators._covariates.columns import Columns
from estimators._covariates.design import Layout
from estimators._covariates.regression import Effects, Placed, Regression
from estimators._covariates.standard import Units
from estimators._covariates.strata import Strata
from estimators._mixture.noisy import Rows
from estimators.arguments import Floats

MOST_SCALE_DOUBT = 0.5
"""The variance of a log scale counts up to this. Beyond, its exponential would swamp all else."""


@dataclass(frozen=True)
class CovariateModel:
    layout: Layout
    units: Units
    centre: float
    """The mean location of the fitted rows."""
    regression: Regression
    strata: Strata


@dataclass(frozen=True)
class Frame:
    """X = offset + scale·(X₀ + N(0, doubt)), where X₀ is the true value of a row with average covariates."""

    offset: Floats
    scale: Floats
    doubt: Floats


class Placement:
    """Rows under a model, in the user's units. Every result has the shape of the rows."""

    def __init__(self, model: CovariateModel, columns: Columns, rows: Rows) -> None:
        self.model, self._rows, self._shape = model, rows, rows.y.shape
        flat = Rows(rows.y.ravel(), rows.sigma.ravel(), None if rows.df is None else rows.df.ravel())
        design = model.layout.design(columns)
        if (count := design.numbers.shape[1]) != len(flat.y):
            design = design[np.arange(len(flat.y)) % count]
        self._placed = Placed(model.regression, design, model.units.standard(flat))
        self.location = self._shaped(model.units.restored(self._placed.location))
        self.scale = self._shaped(self._placed.scale)

    def rows(self) -> "PlacedRows":
        return PlacedRows(self._rows.y, self._rows.sigma, self._rows.df, placement=self)

    @cached_property
    def fitted(self) -> Frame:
        """Takes the coefficients as known, but for that of a category which the fit never saw."""
        placed, doubt = self._placed, np.zeros(len(self._placed.scale))
        covariance = placed.regression.location.covariance
        assert covariance is not None
        for column, codes in zip(self.model.layout.unseen_columns, placed.design.indicators, strict=True):
            doubt += (codes == column) * covariance[column, column]
        return self.frame(self.location, self.scale, self._shaped(doubt))

    @cached_property
    def from_others(self) -> Frame:
        """Takes the location that the other rows give, with its error, so that no row counts twice."""
        placed = self._placed
        location = self._shaped(self.model.units.restored(placed.location_without_row))
        return self.frame(location, self.scale, self._shaped(placed.location_influence.variance))

    @cached_property
    def location_error(self) -> Floats:
        return self.model.units.unit * np.sqrt(self._variances(self.model.regression.location))

    @cached_property
    def log_scale_variance(self) -> Floats:
        return np.minimum(self._variances(self.model.regression.log_scale), MOST_SCALE_DOUBT)

    @cached_property
    def stratum(self) -> NDArray[np.uint8]:
        strata = self.model.strata
        return strata.of_rows(Placed(strata.regression, self._placed.design, self._placed.rows)).reshape(self._shape)

    def frame(self, location: Floats, scale: Floats, variance: Floats) -> Frame:
        """`variance` is that of the location, in standard units."""
        return Frame(location - scale * self.model.centre, scale, variance * (self.model.units.unit / scale) ** 2)

    def _variances(self, effects: Effects) -> Floats:
        return self._shaped(effects.variances(self._placed.design))

    def _shaped(self, values: Floats) -> Floats:
        return values.reshape(self._shape)


@dataclass(frozen=True, kw_only=True)
class PlacedRows(Rows):
    placement: Placement


def fitted_frame(rows: PlacedRows) -> Frame:
    return rows.placement.fitted
