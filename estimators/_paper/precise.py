"""The paper's equations (7) and (8), transcribed into mpmath. It shares no arithmetic with the tuned path."""

from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import mpmath
import numpy as np
from numpy.typing import ArrayLike, NDArray

from estimators import limits
from estimators._derivatives.lanczos import lanczos_derivative
from estimators._paper.lanczos import Lanczos
from estimators._paper.prior_free import PriorFreeFit
from estimators._summary.summary import Summary
from estimators.arguments import finite_array, observations, whole_number

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Real: TypeAlias = Any

GUARD_DIGITS = 5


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
        self._sigma = _exact("sigma", sigma).flat[0]
        self._sample = Counter(_exact("y", y).flat)
        self._extent = max(map(abs, self._values.astype(np.float64)))

    def __repr__(self) -> str:
        return f"Lanczos fit to {self.count:,} observations, sigma {self.sigma:g}, in mpmath to {self.digits} digits"

    def posterior_mean(self, y: Real) -> Real:
        """Equation (8) at the working precision: m̂(y) = y + σ² f̂′(y)/f̂(y)."""
        with mpmath.extradps(self._lost_digits(y)):
            density, slope = self._kernel_estimate(y)
            return y + mpmath.mpmathify(self._sigma) ** 2 * slope / density

    def cumulants(self, at: ArrayLike, order: int = 4, *, sigma: ArrayLike | None = None) -> Any:
        """Equation (7): κ̂_(k+1)(y) = σ^2k D_h^(k) m̂(y), as mpf values shaped (order, *at.shape)."""
        order = whole_number("order", order, least=1, most=limits.PRECISE_ORDER)
        return self._cumulants(_exact("at", at), order, sigma)

    def _cumulants(self, at: NDArray[Any], order: int, sigma: ArrayLike | None) -> NDArray[Any]:
        if sigma is not None:
            self._needs_prior("sigma=")
        cumulants = np.empty((order, *at.shape), object)
        for k in range(order):
            with mpmath.workdps(3 * self.digits + GUARD_DIGITS):
                noise = mpmath.mpmathify(self._sigma)
                step = self.method.step_for(noise, self.count, k + 1)
                derivative = lanczos_derivative(self.posterior_mean, at, k, step=step, digits=self.digits)
            with mpmath.workdps(self.digits + GUARD_DIGITS):
                cumulants[k] = derivative * noise ** (2 * k)
        self._warn_of_negative_variance(at, cumulants)
        return cumulants

    def log_density(self, at: ArrayLike) -> Any:
        def at_point(y: Real) -> Real:
            with mpmath.workdps(2 * self.digits + GUARD_DIGITS + self._lost_digits(y)):
                return mpmath.log(self._kernel_estimate(mpmath.mpmathify(y))[0])

        return np.frompyfunc(at_point, 1, 1)(_exact("at", at))

    def plot(self, order: int = 4, *, sigma: float | None = None) -> "Figure":
        """Draw the float64 fit, since a picture shows no more digits than that."""
        method = replace(self.method, digits=None)
        summary = Summary.of(self._values, self.sigma, method.widest_bin(self.sigma, self.count))
        return method.fit(summary).plot(order, sigma=sigma)

    def _bandwidth(self) -> Real:
        return mpmath.mpmathify(self.method.bandwidth_for(mpmath.mpmathify(self._sigma), self.count))

    def _kernel_estimate(self, y: Real) -> tuple[Real, Real]:
        """Return f̂(y) = Σ k((y − Y_i)/a) / (n a), with k the standard normal density, and its derivative."""
        bandwidth = self._bandwidth()
        rate = -1 / (2 * bandwidth**2)
        distances = [y - value for value in self._sample]
        kernels = [
            mpmath.exp(rate * distance * distance) * repeats
            for distance, repeats in zip(distances, self._sample.values(), strict=True)
        ]
        scale = self.count * bandwidth * mpmath.sqrt(2 * mpmath.pi)
        return mpmath.fsum(kernels) / scale, 2 * rate * mpmath.fdot(kernels, distances) / scale

    def _lost_digits(self, y: Real) -> int:
        """An exponent of 10^d leaves its exponential d digits short, and σ²/a² magnifies what remains."""
        reach = (abs(mpmath.mpmathify(y)) + self._extent + self.sigma) / self._bandwidth()
        return 3 * int(mpmath.log10(10 + reach))


def _exact(name: str, values: Any) -> NDArray[Any]:
    """Check values as floats, but keep every digit of an int, a Fraction or an mpf."""
    finite_array(name, values)
    array = np.asarray(values)
    return (array.astype(np.float64) if array.dtype.kind == "f" else array).astype(object)
