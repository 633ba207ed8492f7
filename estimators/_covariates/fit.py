"""A fit whose prior moves and stretches with each row's covariates."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._bayes import describe
from estimators._bayes.band import cumulant_band
from estimators._bayes.discoveries import Lists
from estimators._bayes.fit import Column, PriorFit, _one_null, _tail
from estimators._bayes.noise import Noise
from estimators._covariates.batch import Records
from estimators._covariates.coefficients import Coefficient, CoefficientTables
from estimators._covariates.columns import Categories, Columns, labelled, named_columns
from estimators._covariates.model import CovariateModel, Frame, PlacedRows, Placement, fitted_frame
from estimators._covariates.moved import MovedPosteriors, adjusted, carried_back
from estimators._covariates.signs import StratifiedDiscoveries, Stratum
from estimators._interface.fit import ModelWarning
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators._summary.summary import Summary
from estimators.arguments import Floats, cumulant_order, is_dask_array, same_index

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_CALLER_OF_METHOD = 4  # Frames from the warning up to the user's call.


class CovariateFit(PriorFit):
    """The posterior of X = location(z) + scale(z)·U, where z is a row's covariates and all rows share the law of U.

    Every method takes `covariates=`, in any container that `fit` takes. `prior` is that of a row with average
    covariates, and `prior_given` that of any other.

    >>> import numpy as np, estimators as est
    >>> rng = np.random.default_rng(0)
    >>> dose = rng.uniform(0, 10, 500)
    >>> fit = est.fit(2 * dose + rng.normal(0, 1.5, 500), 1.0, covariates={"dose": dose})
    >>> round(fit.coefficients["dose"].estimate, 1), fit.location({"dose": [1, 5]}).round()
    (2.0, array([ 2., 10.]))
    """

    def __init__(
        self,
        adjusted: PriorFit,
        noise: Noise,
        model: CovariateModel,
        strata: Sequence[Summary | Stratum | None],
        tables: CoefficientTables,
        log_likelihood: float,
        known: PlacedRows | Lists | None,
        pilot: Records | None = None,
    ) -> None:
        """`adjusted` is the fit to the rows as they would be at average covariates.

        `known` is as in `StratifiedDiscoveries`. `pilot` is a sample of rows for the plot, and is never saved.
        """
        super().__init__(adjusted.method, adjusted.summary, noise, adjusted._estimate, log_likelihood, adjusted.warning)
        self._adjusted, self._model, self._strata, self._tables, self._pilot = adjusted, model, strata, tables, pilot
        self._known = known
        self._fitted = MovedPosteriors(self.prior, fitted_frame, model.units.unit)

    @property
    def coefficients(self) -> dict[str, Coefficient]:
        """Of the location, by covariate or by "covariate=category". They are not shrunk, though the fit's own are."""
        return self._tables.location

    @property
    def scale_coefficients(self) -> dict[str, Coefficient]:
        """The same for the logarithm of the scale."""
        return self._tables.log_scale

    @property
    def covariate_kinds(self) -> dict[str, str]:
        """Whether each covariate held "numbers" or "text"."""
        return self._model.layout.kinds

    def location(self, covariates: Any) -> Floats:
        """Return the mean of X that each row's covariates predict, before its y is seen."""
        rows = self._rows(0.0, np.inf, np.inf, covariates)
        return np.atleast_1d(self._fitted.cumulants(rows, 1)[0])

    def scale(self, covariates: Any) -> Floats:
        """Return the width of each row's prior, over that of `prior`."""
        return np.atleast_1d(self._rows(0.0, np.inf, np.inf, covariates).placement.scale)

    def prior_given(self, covariates: Any) -> GaussianMixture:
        """Return the prior of one row."""
        frame, prior = self._rows(0.0, np.inf, np.inf, covariates).placement.fitted, self.prior
        if frame.scale.ndim:
            raise ValueError(f"covariates has {frame.scale.size:,} rows; pass one row")
        variances = frame.scale**2 * (prior.variances + frame.doubt)
        return GaussianMixture(prior.weights, frame.offset + frame.scale * prior.means, variances)

    def cumulants(
        self, at: ArrayLike, order: int = 4, *, sigma: Column = None, df: Column = None, covariates: Any = None
    ) -> Any:
        """Return κ_1 to κ_order of X given Y = at, shaped (order, *at.shape). A Dask array gives a lazy one."""
        order = cumulant_order(order)
        if not is_dask_array(at):
            return self._fitted.cumulants(self._rows(at, sigma, df, covariates), order)
        from estimators._covariates.chunks import map_cumulants

        return map_cumulants(self, at, order, sigma, df, self._model.layout.matched(_required(covariates)))

    def null_share(self, null: float = 0.0) -> float:
        return self._discoveries.share(_one_null(null))

    def band(
        self,
        at: ArrayLike,
        order: int = 4,
        level: float = 0.95,
        *,
        sigma: Column = None,
        df: Column = None,
        covariates: Any = None,
    ) -> tuple[Floats, Floats]:
        """Return pointwise bands for the cumulant curves, which allow for the prior's shape, location and scale."""
        order, tail = cumulant_order(order), _tail(level)
        rows = self._rows(at, sigma, df, covariates)
        placement, posteriors = rows.placement, NoisyPosteriors(self.prior)
        location, scale, score = placement.location, placement.scale, -NormalDist().inv_cdf(tail)

        def change(shift: Floats | float, log_stretch: Floats | float) -> Floats:
            other = placement.frame(location + shift, scale * np.exp(log_stretch), np.zeros(()))
            return carried_back(posteriors.cumulants(adjusted(rows, other), order), other, rows)

        ends = cumulant_band(self.prior, *self._plausible, adjusted(rows, placement.fitted), order, tail)
        shift, stretch = score * placement.location_error, score * np.sqrt(placement.log_scale_variance)
        sources = [
            [carried_back(end, placement.fitted, rows) for end in ends],
            [change(-shift, 0.0), change(shift, 0.0)],
            [change(0.0, -stretch), change(0.0, stretch)],
        ]
        # The three errors are nearly independent, so their reaches add in squares.
        curves = self._fitted.cumulants(rows, order)
        gaps = np.array(sources) - curves
        below, above = (np.hypot.reduce((side * gaps).max(1).clip(0)) for side in (-1, 1))
        return curves - below, curves + above

    def plot(self, order: int = 2, *, sigma: float | None = None) -> "Figure":
        """Draw the fit at average covariates, and the data against what the covariates predict."""
        from estimators._covariates.plot import plot_fit

        return plot_fit(self, self._adjusted, self._pilot, cumulant_order(order), sigma)

    def describe(self, null: float = 0.0) -> str:
        """Return the printed summary, with the discoveries against `null`."""
        _, average, spread, *rest = super().describe(null).splitlines()
        noise = "one sigma a row" if self.noise.sigma is None else f"sigma {self.noise.sigma:g}"
        count = len(self.covariate_kinds)
        title = f"{describe.title(self).rpartition(', ')[0]}, {noise}, {count} covariate{'s' if count > 1 else ''}"
        return "\n".join([title, average, f"{spread} about what the covariates predict", *self._tables.lines(), *rest])

    def state(self) -> dict[str, Any]:
        return {
            "adjusted": self._adjusted,
            "noise": self.noise,
            "model": self._model,
            "strata": self._discoveries.saved(),
            "tables": self._tables,
            "log_likelihood": self.log_likelihood,
            "known": self._discoveries.lists(0.0),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state(),)

    @cached_property
    def predictive(self) -> GaussianMixture:
        return self._adjusted.predictive

    @cached_property
    def _plausible(self) -> tuple[list[GaussianMixture], Floats]:
        return self._adjusted._plausible

    @cached_property
    def _mirrored(self) -> NoisyPosteriors:
        return MovedPosteriors(self.prior, fitted_frame, self._model.units.unit, mirrored=True)

    @cached_property
    def _predictive(self) -> tuple[NoisyPosteriors, NoisyPosteriors]:
        arguments = self.predictive, self._open_frame, self._model.units.unit
        return MovedPosteriors(*arguments), MovedPosteriors(*arguments, mirrored=True)

    @cached_property
    def _discoveries(self) -> StratifiedDiscoveries:
        return StratifiedDiscoveries(self._strata, self.noise.rounding, self._fitted, self._known)

    def _open_frame(self, rows: PlacedRows) -> Frame:
        """An error in the scale moves X in proportion to its distance from the location."""
        placement, frame = rows.placement, rows.placement.from_others
        if self._model.regression.log_scale.is_constant:
            return frame
        mean, variance = self._fitted.cumulants(placement.rows(), 2)
        distance = np.minimum(np.hypot(mean - placement.location, np.sqrt(variance)) / placement.scale, limits.SCALE)
        return replace(frame, doubt=frame.doubt + np.expm1(2 * placement.log_scale_variance) * distance**2)

    def _rows(self, at: ArrayLike, sigma: Column, df: Column, covariates: object) -> PlacedRows:
        rows, columns = self.noise.rows(at, sigma, df), self._model.layout.read(_required(covariates))
        same_index(at=at, sigma=sigma, df=df, **labelled(named_columns(covariates)))
        self._warn_of_unseen(columns)
        count = len(next(iter(columns.values())))
        try:
            shape = np.broadcast_shapes(rows.y.shape, () if count == 1 else count)
        except ValueError:
            raise ValueError(
                f"at has shape {rows.y.shape} but covariates has {count:,} rows; pass one row, or one for each point"
            ) from None
        y, noise = np.broadcast_to(rows.y, shape), np.broadcast_to(rows.sigma, shape)
        rows = Rows(y, noise, None if rows.df is None else np.broadcast_to(rows.df, shape))
        return Placement(self._model, columns, rows).rows()

    def _warn_of_unseen(self, columns: Columns) -> None:
        for name, labels in self._model.layout.labels.items():
            column = columns[name]
            if isinstance(column, Categories) and (unseen := sorted(column.counts().keys() - set(labels))):
                others = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
                message = (
                    f"the fit saw no row whose {name!r} is {unseen[0]!r}{others}. Such a row is taken as one of a new "
                    "category, about the average of the known ones, so it shrinks less; check the spelling"
                )
                warnings.warn(message, ModelWarning, stacklevel=_CALLER_OF_METHOD)


def _required(covariates: Any) -> Any:
    if covariates is None:
        raise ValueError("covariates is missing, and the fit was made with them; pass covariates= for these points")
    return covariates
