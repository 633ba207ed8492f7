"""`Lanczos(digits=)`: the functions of `equations` themselves, with the sum over the sample replaced by its series."""

import numbers
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, Any

import mpmath
import numpy as np
from mpmath.libmp import to_rational
from numpy.typing import ArrayLike, NDArray

from estimators import limits
from estimators._numerics.precision import Exact, Real, arithmetic
from estimators._paper.equations import cumulant
from estimators._paper.lanczos import Lanczos
from estimators._paper.prior_free import PriorFreeFit
from estimators._paper.series import KernelSeries
from estimators._summary.summary import Summary
from estimators.arguments import finite_array, observations, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PreciseFit(PriorFreeFit):
    """Keeps the raw sample and returns mpf values. A float means its exact binary value; pass a Fraction for 0.35."""

    method: Lanczos

    def __init__(self, method: Lanczos, y: Any, sigma: Any) -> None:
        self._values = observations(y)
        if not len(self._values):
            raise ValueError("y is empty; pass at least one observation")
        self.count = whole_number("the number of observations", len(self._values), least=1, most=limits.PRECISE_ROWS)
        self.sigma = float(method.checked_sigma(sigma, self.count))
        assert method.digits is not None
        self.method, self.digits = method, method.digits
        # What is irrational is rounded once, beyond any digit that a result which is not taken for 0 can feel.
        self._fine_digits = 2 * self.digits + 50
        self._sigma = self._exact("sigma", sigma).flat[0]
        bandwidth = self._exact("bandwidth", method.bandwidth_for(self._fine_sigma(), self.count)).item()
        self._sample = self._exact("y", y).ravel()
        self._density = KernelSeries(Counter(self._sample), bandwidth)

    def state(self) -> dict[str, Any]:
        return {"method": self.method, "y": self._sample, "sigma": self._sigma}

    def __repr__(self) -> str:
        return f"Lanczos fit to {self.count:,} observations, sigma {self.sigma:g}, in mpmath to {self.digits} digits"

    def posterior_mean(self, y: Real) -> Real:
        """Return m̂(y) of equation (8), to mpmath's working precision."""
        point = self._exact("y", y).item()
        mean = self._density.mean_near(point, 0, self._sigma)
        return mpmath.mpmathify(mean(arithmetic(mpmath.mp.dps).convert(point)))

    def cumulants(self, at: ArrayLike, order: int = 4, *, sigma: ArrayLike | None = None) -> Any:
        """Equation (7): κ̂_(k+1)(y) = σ^2k D_h^(k) m̂(y), as mpf values shaped (order, *at.shape)."""
        order = whole_number("order", order, least=1, most=limits.PRECISE_ORDER)
        return self._cumulants(self._exact("at", at), order, sigma)

    def _cumulants(self, at: NDArray[Any], order: int, sigma: ArrayLike | None) -> NDArray[Any]:
        if sigma is not None:
            self._needs_prior("sigma=")
        cumulants = np.empty((order, *at.shape), object)
        # The highest order needs the most digits, so its pass over the sample serves the others.
        for k in range(order, 0, -1):
            step = self._exact("step", self.method.step_for(self._fine_sigma(), self.count, k)).item()
            for index, y in np.ndenumerate(at):
                mean = self._density.mean_near(y, step, self._sigma)
                cumulants[k - 1, *index] = mpmath.mpmathify(cumulant(y, mean, k, self._sigma, step, self.digits))
        self._warn_of_negative_variance(at, cumulants)
        return cumulants

    def log_density(self, at: ArrayLike) -> Any:
        def at_point(y: Exact) -> Real:
            mp = arithmetic(2 * self.digits + self._density.lost_digits(y, self.sigma))
            return mpmath.mpmathify(mp.log(self._density(mp.convert(y)).value))

        return np.frompyfunc(at_point, 1, 1)(self._exact("at", at))

    def plot(self, order: int = 4, *, sigma: float | None = None) -> "Figure":
        """Draw the float64 fit, since a picture shows no more digits than that."""
        method = replace(self.method, digits=None)
        summary = Summary.of(self._values, self.sigma, method.widest_bin(self.sigma, self.count))
        return method.fit(summary).plot(order, sigma=sigma)

    def _fine_sigma(self) -> Real:
        return arithmetic(self._fine_digits).convert(self._sigma)

    def _exact(self, name: str, values: Any) -> NDArray[Any]:
        """Check values as floats, but keep every digit of each, whatever its type and its neighbours'."""
        finite_array(name, values)
        exact = np.frompyfunc(partial(_exact_number, digits=self._fine_digits), 1, 1)
        return np.asarray(exact(np.asarray(values, object)), object)


def _exact_number(value: Any, digits: int) -> Exact:
    if isinstance(value, float):
        return float(value)
    if isinstance(value, np.ndarray):
        return _exact_number(value[()], digits)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Rational):
        return Fraction(int(value.numerator), int(value.denominator))
    if isinstance(value, mpmath.mp.constant):
        value = value(dps=digits)
    return Fraction(*(to_rational(value._mpf_) if hasattr(value, "_mpf_") else value.as_integer_ratio()))
