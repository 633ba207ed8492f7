"""A fit that holds a prior, and so a whole posterior at any observation and noise level."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators._bayes.band import cumulant_band
from estimators._bayes.checks import contradiction
from estimators._interface.fit import Fit, ModelWarning
from estimators._mixture import tails
from estimators._mixture.bulk import Posteriors
from estimators._mixture.gaussian import GaussianMixture, broadcast_noise
from estimators.arguments import Floats, finite_array, noise_array, positive_number, whole_number

if TYPE_CHECKING:
    from estimators._bayes.method import PriorEstimate, PriorMethod
    from estimators._summary.summary import Summary

_CALLER_OF_FIT = 4  # Frames from the warning up to the user's call.


@dataclass(frozen=True)
class Posterior:
    """What `PriorFit.posterior` says of each observation."""

    cumulants: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    false_sign_rate: Floats


class PriorFit(Fit):
    """The posterior of X under a prior fitted to the data.

    Cumulants, densities, tail probabilities and draws are those under `prior`. Intervals, false sign rates and bands
    also allow for what the data leave open about the prior. Every method takes `sigma=`, one number or one for each
    point, where 0 marks an exact value and inf gives the prior. It may be left out after a fit with one σ.

    >>> import estimators as est
    >>> fit = est.fit([-3.0, -1.0, 1.0, 3.0], 1.0, method=est.NormalPrior())
    >>> fit.tail_probability([0.0, 2.0], above=0.0).round(3)
    array([0.5  , 0.963])
    """

    def __init__(self, method: "PriorMethod", summary: "Summary") -> None:
        sample = summary.sample()
        estimate = method.estimate(sample)
        self.method = method
        self.summary = summary
        self.prior = estimate.prior
        self.details = estimate.details
        self._estimate = estimate
        self._fitted = Posteriors(self.prior)
        self.log_likelihood = float(sample.weight @ self.prior.log_marginal(sample.y, sample.sigma))
        """Of the rows used, under `prior`."""
        self.warning = contradiction(self.prior, sample)
        """What the data say against the model, or None."""
        if self.warning:
            warnings.warn(self.warning, ModelWarning, stacklevel=_CALLER_OF_FIT)

    def _cumulants(self, at: Floats, order: int, sigma: ArrayLike | None) -> Floats:
        return self._fitted.cumulants(*self._rows(at, sigma), order)

    def log_density(self, at: ArrayLike, *, sigma: ArrayLike | None = None) -> Floats:
        """Return the logarithm of the fitted density of Y."""
        return self._fitted.log_density(*self._rows(at, sigma))

    def tail_probability(
        self,
        at: ArrayLike,
        above: ArrayLike | None = None,
        *,
        below: ArrayLike | None = None,
        sigma: ArrayLike | None = None,
    ) -> Floats:
        """Return P(X > above | y), or P(X < below | y), to relative precision. With neither, `above` is 0."""
        y, noise = self._rows(at, sigma)
        if below is None:
            posteriors, y, bound = self._mirrored, -y, -_bound("above", 0.0 if above is None else above, y)
        elif above is None:
            posteriors, bound = self._fitted, _bound("below", below, y)
        else:
            raise ValueError(f"above is {above!r} and below is {below!r}; pass one of them")
        return posteriors.cdf(y, noise, np.nextafter(bound, -np.inf))

    def sample(
        self,
        at: ArrayLike,
        size: int = 1,
        *,
        sigma: ArrayLike | None = None,
        rng: np.random.Generator | int | None = None,
    ) -> Floats:
        """Return independent draws of X given Y = at, shaped (size, *at.shape). `rng` is a generator or a seed."""
        y, noise = self._rows(at, sigma)
        size = whole_number("size", size, least=1, most=max(1, limits.DRAWS // max(1, y.size)))
        return tails.draws(self.prior, y, noise, size, np.random.default_rng(rng))

    def interval(self, at: ArrayLike, level: float = 0.95, *, sigma: ArrayLike | None = None) -> tuple[Floats, Floats]:
        """Return the ends of an equal-tailed interval for X. An atom at an end belongs to the interval."""
        (y, noise), tail = self._rows(at, sigma), _tail(level)
        direct, mirrored = self._predictive
        # Arithmetic with 0.0 leaves no −0 at an atom.
        return 0.0 + direct.quantile(y, noise, tail), 0.0 - mirrored.quantile(-y, noise, tail)

    def false_sign_rate(self, at: ArrayLike, null: ArrayLike = 0.0, *, sigma: ArrayLike | None = None) -> Floats:
        """Return min(P(X ≤ null | y), P(X ≥ null | y)): the chance that the likelier sign of X − null is wrong."""
        y, noise = self._rows(at, sigma)
        (direct, mirrored), bound = self._predictive, _bound("null", null, y)
        return np.minimum(direct.cdf(y, noise, bound), mirrored.cdf(-y, noise, -bound))

    def posterior(
        self, at: ArrayLike, order: int = 4, *, sigma: ArrayLike | None = None, level: float = 0.95, null: float = 0.0
    ) -> Posterior:
        """Return the cumulants, the sd, the interval and the false sign rate together."""
        order = whole_number("order", order, least=1, most=limits.ORDER)
        y, noise = self._rows(at, sigma)
        cumulants = self._fitted.cumulants(y, noise, max(order, 2))
        interval, rate = self.interval(y, level, sigma=noise), self.false_sign_rate(y, null, sigma=noise)
        return Posterior(cumulants[:order], np.sqrt(cumulants[1]), *interval, rate)

    def band(
        self, at: ArrayLike, order: int = 4, level: float = 0.95, *, sigma: ArrayLike | None = None
    ) -> tuple[Floats, Floats]:
        """Return pointwise bands, shaped like `cumulants`, for the cumulant curves under the true prior."""
        order = whole_number("order", order, least=1, most=limits.ORDER)
        (y, noise), tail = self._rows(at, sigma), _tail(level)
        return cumulant_band(self.prior, *self._plausible, y, noise, order, tail)

    def plotted_density(self, at: Floats, sigmas: Floats) -> Floats:
        return np.asarray(np.mean([np.exp(self.log_density(at, sigma=level)) for level in sigmas], axis=0))

    def plotted_band(self, at: Floats, order: int, sigma: float | None) -> tuple[Floats, Floats]:
        return self.band(at, order, sigma=sigma)

    def __repr__(self) -> str:
        count, sigma = self.summary.count, self.summary.sigma
        noise = "one sigma a row" if sigma is None else f"sigma {sigma:g}"
        lower = tails.quantile(self.prior, 0.0, np.inf, 0.025)
        upper = 0.0 - tails.quantile(self._mirrored.prior, 0.0, np.inf, 0.025)
        # Enough digits to tell the ends apart, however far from 0 they lie.
        digits = 4 + int(np.log10(np.maximum(abs(upper) / (upper - lower), 1))) if upper > lower else 6
        facts = {
            "prior": f"mean {self.prior.mean:.{digits}g}, 95% of it from {lower:.{digits}g} to {upper:.{digits}g}",
            "log-likelihood": f"{self.log_likelihood:.2f}",
            **{name: value if isinstance(value, str) else f"{value:.3g}" for name, value in self.details.items()},
            **({"warning": self.warning} if self.warning else {}),
        }
        title = f"{type(self.method).__name__} fit to {count:,} observation{'s' if count > 1 else ''}, {noise}"
        return "\n  ".join([title, *(f"{name}: {value}" for name, value in facts.items())])

    def __getstate__(self) -> dict[str, object]:
        """Leave out the estimate, which holds closures. Methods are deterministic, so a copy can make it again."""
        return {name: value for name, value in self.__dict__.items() if name != "_estimate"}

    @cached_property
    def _estimate(self) -> "PriorEstimate":
        return self.method.estimate(self.summary.sample())

    @cached_property
    def _mirrored(self) -> Posteriors:
        return Posteriors(tails.mirrored(self.prior))

    @cached_property
    def _predictive(self) -> tuple[Posteriors, Posteriors]:
        """The posteriors of X and of −X, under the prior averaged over its uncertainty."""
        predictive = self._estimate.predictive()
        return Posteriors(predictive), Posteriors(tails.mirrored(predictive))

    @cached_property
    def _plausible(self) -> tuple[list[GaussianMixture], Floats]:
        return self._estimate.plausible()

    def _rows(self, at: ArrayLike, sigma: ArrayLike | None) -> tuple[Floats, Floats]:
        sigma = self.summary.sigma if sigma is None else sigma
        if sigma is None:
            raise ValueError("sigma is missing, and the fitted rows had one each; pass sigma= for these points")
        return broadcast_noise(finite_array("at", at), noise_array(sigma))


def _tail(level: float) -> float:
    level = positive_number("level", level)
    if level >= 1:
        raise ValueError(f"level is {level}; pass a probability below 1, such as 0.95")
    return (1 - level) / 2


def _bound(name: str, value: ArrayLike, y: Floats) -> Floats:
    bound = finite_array(name, value)
    if bound.ndim and y.ndim and bound.shape != y.shape:
        raise ValueError(f"{name} has shape {bound.shape} but at has shape {y.shape}; pass one, or one for each point")
    return bound
