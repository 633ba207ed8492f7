"""A fit that holds a prior, and so a whole posterior at any observation and noise level."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._bayes import describe
from estimators._bayes.band import cumulant_band
from estimators._bayes.discoveries import Discoveries, Lists, warn_of_baselines
from estimators._bayes.method import PriorEstimate, PriorMethod, SavedMethod
from estimators._bayes.noise import Noise
from estimators._bayes.null import NullModel
from estimators._bayes.results import Posterior as Posterior
from estimators._bayes.results import reaching_null
from estimators._interface.fit import Fit
from estimators._mixture import tails
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators._summary.histogram import Histogram, histogram
from estimators.arguments import (
    Floats,
    cumulant_order,
    finite_array,
    is_dask_array,
    positive_number,
    real_values,
    refuse_column,
    require,
    same_index,
    whole_number,
)

if TYPE_CHECKING:
    from estimators._summary.summary import Summary

Column = ArrayLike | None


class PriorFit(Fit):
    """The posterior of X under a prior fitted to the data.

    Cumulants, densities, tail probabilities and draws are those under `prior`. The sd, intervals and bands also allow
    for what the data leave open about the prior. Signs are judged under a prior with an atom at the null.

    Every method takes `sigma=` and `df=`, each one number or one for each point. A sigma of 0 marks an exact value,
    and inf gives the prior. Either may be left out after a fit in which it was one number.

    >>> import estimators as est
    >>> fit = est.fit([-3.0, -1.0, 1.0, 3.0], 1.0, method=est.NormalPrior())
    >>> fit.tail_probability([0.0, 2.0], above=0.0).round(3)
    array([0.5  , 0.963])
    """

    def __init__(
        self,
        method: PriorMethod,
        summary: "Summary | Histogram",
        noise: Noise,
        estimate: PriorEstimate,
        log_likelihood: float,
        warning: str | None,
        null_model: NullModel | None = None,
        lists: Lists | None = None,
    ) -> None:
        self.method, self.summary, self.noise = method, summary, noise
        self.prior, self.details = estimate.prior, estimate.details
        self.log_likelihood = log_likelihood
        """Of the rows used, under `prior`."""
        self.warning = warning
        """What the data say against the model, or None."""
        self._estimate, self._null_model, self._lists = estimate, null_model, lists
        self._fitted = NoisyPosteriors(self.prior)

    def cumulants(
        self, at: ArrayLike, order: int = 4, *, sigma: Column = None, df: Column = None, covariates: Any = None
    ) -> Any:
        """Return κ_1 to κ_order of X given Y = at, shaped (order, *at.shape). A Dask array gives a lazy one."""
        order = cumulant_order(order)
        if is_dask_array(at) and covariates is None:
            from estimators._interface.lazy import map_cumulants

            return map_cumulants(self, at, order, sigma=sigma, df=df)
        return self._fitted.cumulants(self._rows(at, sigma, df, covariates), order)

    def _cumulants(self, at: Floats, order: int, sigma: Column) -> Floats:
        return np.asarray(self.cumulants(at, order, sigma=sigma))

    def log_density(self, at: ArrayLike, *, sigma: Column = None, df: Column = None, covariates: Any = None) -> Floats:
        """Return the logarithm of the fitted density of Y."""
        return self._fitted.log_density(self._rows(at, sigma, df, covariates))

    def tail_probability(
        self,
        at: ArrayLike,
        above: Column = None,
        *,
        below: Column = None,
        sigma: Column = None,
        df: Column = None,
        covariates: Any = None,
    ) -> Floats:
        """Return P(X > above | y), or P(X < below | y), to relative precision. With neither, `above` is 0."""
        same_index(at=at, sigma=sigma, above=above, below=below)
        rows = self._rows(at, sigma, df, covariates)
        if below is None:
            bound = -_bound("above", 0.0 if above is None else above, rows.y)
            posteriors, rows = self._mirrored, rows.mirrored()
        elif above is None:
            posteriors, bound = self._fitted, _bound("below", below, rows.y)
        else:
            raise ValueError(f"above is {above!r} and below is {below!r}; pass one of them")
        return posteriors.cdf(rows, np.nextafter(bound, -np.inf))

    def sample(
        self,
        at: ArrayLike,
        size: int = 1,
        *,
        sigma: Column = None,
        df: Column = None,
        covariates: Any = None,
        rng: np.random.Generator | int | None = None,
    ) -> Floats:
        """Return independent draws of X given Y = at, shaped (size, *at.shape). `rng` is a generator or a seed."""
        refuse_column("size", size)
        rows = self._rows(at, sigma, df, covariates)
        size = whole_number("size", size, least=1, most=max(1, limits.DRAWS // max(1, rows.y.size)))
        return self._fitted.draws(rows, size, np.random.default_rng(rng))

    def interval(
        self,
        at: ArrayLike,
        level: float = 0.95,
        *,
        null: ArrayLike = 0.0,
        sigma: Column = None,
        df: Column = None,
        covariates: Any = None,
    ) -> tuple[Floats, Floats]:
        """Return an equal-tailed interval for X, stretched to `null` unless the false sign rate is below its tail."""
        tail, rows = _tail(level), self._rows(_paired(at, sigma, null), sigma, df, covariates)
        bound = _null(null, rows.y)
        return reaching_null(
            *self.equal_tails(rows, tail), self._discoveries.rates(rows, bound).false_sign, tail, bound
        )

    def false_sign_rate(
        self, at: ArrayLike, null: ArrayLike = 0.0, *, sigma: Column = None, df: Column = None, covariates: Any = None
    ) -> Floats:
        """Return min(P(X ≤ null | y), P(X ≥ null | y)): the chance that the likelier sign of X − null is wrong."""
        rows = self._rows(_paired(at, sigma, null), sigma, df, covariates)
        return self._discoveries.rates(rows, _null(null, rows.y)).false_sign

    def null_probability(
        self, at: ArrayLike, null: ArrayLike = 0.0, *, sigma: Column = None, df: Column = None, covariates: Any = None
    ) -> Floats:
        """Return P(X = null | y), the local false discovery rate."""
        rows = self._rows(_paired(at, sigma, null), sigma, df, covariates)
        return self._discoveries.rates(rows, _null(null, rows.y)).null

    def null_share(self, null: float = 0.0) -> float:
        """Return the largest share of rows with X = null that the data allow."""
        return self._discoveries.model(_one_null(null)).share

    def posterior(
        self,
        at: ArrayLike,
        order: int = 4,
        *,
        sigma: Column = None,
        df: Column = None,
        covariates: Any = None,
        level: float = 0.95,
        null: ArrayLike = 0.0,
    ) -> Posterior:
        """Return the cumulants, the sd, the interval, and the error rates of each row and of the list up to it.

        The fitted rows make no list against several nulls. A row's own rates then stand in, as they bound any list's.
        """
        order, tail = cumulant_order(order), _tail(level)
        rows = self._rows(_paired(at, sigma, null), sigma, df, covariates)
        bound = _null(null, rows.y)
        cumulants, (mean, variance) = self._fitted.cumulants(rows, order), self._predictive[0].cumulants(rows, 2)
        rates = self._discoveries.rates(rows, bound)
        lists = None if np.ptp(bound) else self._discoveries.lists(float(bound.flat[0]))
        false_sign = rates.false_sign
        lower, upper = reaching_null(*self.equal_tails(rows, tail), false_sign, tail, bound)
        return Posterior(
            cumulants,
            sd=np.hypot(np.sqrt(variance), mean - cumulants[0]),
            lower=lower,
            upper=upper,
            false_sign_rate=false_sign,
            null_probability=rates.null,
            s_value=lists.by_sign(false_sign) if lists else false_sign,
            q_value=lists.by_null(rates.null) if lists else rates.null,
        )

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
        """Return pointwise bands, shaped like `cumulants`, for the cumulant curves under the true prior."""
        order, tail = cumulant_order(order), _tail(level)
        return cumulant_band(self.prior, *self._plausible, self._rows(at, sigma, df, covariates), order, tail)

    def equal_tails(self, rows: Rows, tail: float) -> tuple[Floats, Floats]:
        """Return the quantiles under `predictive` that leave `tail` on each side. An atom at an end lies within."""
        direct, mirrored = self._predictive
        # Arithmetic with 0.0 leaves no −0 at an atom.
        return 0.0 + direct.quantile(rows, tail), 0.0 - mirrored.quantile(rows.mirrored(), tail)

    def plotted_density(self, at: Floats, sigmas: Floats) -> Floats:
        nodes = self.histogram.sample()
        df = None if nodes.df is None else np.full(at.shape, nodes.quantile(nodes.df, 0.5))
        # These levels are those of the summary's sample, and so are already moderated.
        levels = (replace(Noise(level, rounding=self.noise.rounding).rows(at, None, None), df=df) for level in sigmas)
        return np.asarray(np.mean([np.exp(self._fitted.log_density(rows)) for rows in levels], axis=0))

    def plotted_band(self, at: Floats, order: int, sigma: float | None) -> tuple[Floats, Floats]:
        return self.band(at, order, sigma=sigma, df=self.noise.df)

    def describe(self, null: float = 0.0) -> str:
        """Return the printed summary, with the discoveries against `null`."""
        null = _one_null(null)
        facts = {
            **describe.prior_facts(self),
            **describe.discovery_facts(self.null_share(null), self._discoveries.lists(null), null),
            **describe.noise_facts(self),
            "log-likelihood": f"{self.log_likelihood:.2f}",
            **{name: value if isinstance(value, str) else f"{value:.3g}" for name, value in self.details.items()},
            **({"warning": self.warning} if self.warning else {}),
        }
        return "\n  ".join([describe.title(self), *(f"{name}: {value}" for name, value in facts.items())])

    def __repr__(self) -> str:
        return self.describe()

    def state(self) -> dict[str, Any]:
        priors, weights = self._plausible
        is_ours = type(self.method).__module__.startswith("estimators.")
        return {
            "method": self.method if is_ours else SavedMethod(type(self.method).__name__),
            "summary": self.histogram,
            "noise": self.noise,
            "log_likelihood": self.log_likelihood,
            "warning": self.warning,
            "details": self.details,
            "prior": self.prior,
            "predictive": self.predictive,
            "null_model": self._discoveries.model(0.0),
            "lists": self._discoveries.lists(0.0),
            "plausible": list(priors),
            "plausible_weights": np.asarray(weights),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        rest = dict(state)
        predictive, plausible = rest.pop("predictive"), (rest.pop("plausible"), rest.pop("plausible_weights"))
        estimate = PriorEstimate(rest.pop("prior"), lambda: predictive, lambda: plausible, rest.pop("details"))
        return cls(estimate=estimate, **rest)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_state, (self.state() | {"method": self.method},)

    @cached_property
    def histogram(self) -> Histogram:
        """The data without their rows. Signs are judged from this, so that a loaded fit gives the same bits."""
        summary = self.summary
        if isinstance(summary, Histogram):
            return summary
        nodes = histogram(summary.sample(binned=False))
        return Histogram(summary.count, summary.sigma, summary.df, summary.width, nodes)

    @cached_property
    def predictive(self) -> GaussianMixture:
        """The prior averaged over its uncertainty."""
        return self._estimate.predictive()

    @cached_property
    def _mirrored(self) -> NoisyPosteriors:
        return NoisyPosteriors(tails.mirrored(self.prior))

    @cached_property
    def _predictive(self) -> tuple[NoisyPosteriors, NoisyPosteriors]:
        """The posteriors of X and of −X."""
        return NoisyPosteriors(self.predictive), NoisyPosteriors(tails.mirrored(self.predictive))

    @cached_property
    def _plausible(self) -> tuple[list[GaussianMixture], Floats]:
        return self._estimate.plausible()

    @cached_property
    def _discoveries(self) -> Discoveries:
        summary = self.summary
        rows = summary.sample(binned=False) if summary.rows else None
        return Discoveries(self.histogram.sample(), self.noise.rounding, self._null_model, self._lists or rows)

    def _rows(self, at: ArrayLike, sigma: Column, df: Column, covariates: object) -> Rows:
        if covariates is not None:
            raise ValueError("this fit was made without covariates; leave them out, or pass them to fit as well")
        return self.noise.rows(at, sigma, df)


def _tail(level: float) -> float:
    refuse_column("level", level)
    level = positive_number("level", level)
    if level >= 1:
        raise ValueError(f"level is {level}; pass a probability below 1, such as 0.95")
    return (1 - level) / 2


def _bound(name: str, value: ArrayLike, y: Floats) -> Floats:
    bound = finite_array(name, value)
    if bound.ndim and y.ndim and bound.shape != y.shape:
        raise ValueError(f"{name} has shape {bound.shape} but at has shape {y.shape}; pass one, or one for each point")
    return bound


def _paired(at: ArrayLike, sigma: Column, null: ArrayLike) -> ArrayLike:
    """Return the points, with a single one repeated for each of several nulls."""
    same_index(at=at, sigma=sigma, null=null)
    return np.full(np.shape(null), real_values("at", at)) if np.ndim(null) and not np.ndim(at) else at


def _null(null: ArrayLike, y: Floats) -> Floats:
    bound = _bound("null", null, y)
    require("null", bound, abs(bound) <= limits.SCALE, f"the limit is {limits.SCALE:g}, so change units")
    warn_of_baselines(y, bound)
    return bound if bound.size else np.zeros(())


def _one_null(null: float) -> float:
    if np.ndim(null):
        raise TypeError(f"null has shape {np.shape(null)}; pass one number")
    return float(_null(null, np.zeros(())))
