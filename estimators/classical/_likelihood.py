"""Maximum likelihood and vector MAP."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._derivatives.black_box import OUTSIDE_DOMAIN
from ..arguments import Floats, real_array
from ._arguments import UNBOUNDED, Bounds, start_within
from ._climb import Climb
from ._edges import maximum_up_to_edges
from ._results import ConvergenceError, Estimate
from ._surface import Height

OTHER_PATHS = ("Nelder-Mead", "BFGS", "L-BFGS-B", "Powell")


def maximum_likelihood(
    log_likelihood: Callable[[Any], ArrayLike], start: ArrayLike, *, bounds: Bounds = UNBOUNDED
) -> Estimate:
    """Find the local maximum of a log-likelihood uphill from `start`.

    `.information` is the observed information −∇² log p(y|x) there, and `.cov` is its inverse. NaN and −inf mark
    points outside the model, and a maximum on their edge is treated like one on a bound. The function is never called
    outside `bounds`.

    >>> waits = np.array([0.5, 1.0, 2.0, 4.5])
    >>> rate = maximum_likelihood(lambda x: np.sum(np.log(x) - x * waits), 1.0)
    >>> print(f"{rate.estimate:.6f} ± {rate.standard_error:.6f}")
    0.500000 ± 0.250000
    """
    return _maximize(log_likelihood, "log-likelihood", start, bounds)


def maximum_a_posteriori(
    log_prior: Callable[[Any], ArrayLike],
    log_likelihood: Callable[[Any], ArrayLike],
    start: ArrayLike,
    *,
    bounds: Bounds = UNBOUNDED,
) -> Estimate:
    """Find the local maximum of p(x) p(y|x) uphill from `start`. `.cov` is that of Laplace's approximation.

    For a scalar, `posterior_mode` finds the global maximum.
    """

    def log_posterior(x: Any) -> ArrayLike:
        prior = _one_number("log-prior", log_prior(x))
        return prior + _one_number("log-likelihood", log_likelihood(x)) if prior > -np.inf else prior

    return _maximize(log_posterior, "log-posterior", start, bounds)


def _one_number(name: str, value: ArrayLike) -> float:
    if isinstance(value, float):
        return value
    array = real_array(f"the {name}", value)
    if array.size != 1:
        raise TypeError(f"the {name} has shape {array.shape}; return one number, the sum over the observations")
    return float(array.item())


def _maximize(function: Callable[[Any], ArrayLike], name: str, start: ArrayLike, bounds: Bounds) -> Estimate:
    """Climb from the start. If that finds no maximum, climb from where each of SciPy's optimisers ends."""
    point, lower, upper = start_within(start, bounds)
    ndim, bounded = np.ndim(start), bool(np.isfinite([lower, upper]).any())

    def evaluate(x: Floats) -> float:
        return _one_number(name, function(x.copy() if ndim else x[0]))

    def height(x: Floats) -> float:
        if bounded and not ((lower <= x) & (x <= upper)).all():
            return -np.inf
        try:
            level = evaluate(x)
        except OUTSIDE_DOMAIN:  # As from math.log or a Cholesky factorisation. The start has shown the code to work.
            return -np.inf
        return level if abs(level) < np.inf else -np.inf

    with np.errstate(all="ignore"):
        if not np.isfinite(level := evaluate(point)):
            raise ValueError(f"the {name} is {level} at start = {point}; start where it is finite")
        failures = []
        for origin in _origins(height, point, lower, upper):
            try:
                found = maximum_up_to_edges(Climb(height, name, origin, lower, upper))
            except ConvergenceError as failure:
                failures.append(failure)
            else:
                return found if ndim else Estimate(found.estimate[0], found.cov[0, 0], found.information[0, 0])
    raise failures[0]


def _origins(height: Height, start: Floats, lower: Floats, upper: Floats) -> Iterator[Floats]:
    """Yield places to climb from. A long Newton step can pass a maximum and land in a pole that other paths avoid."""
    yield start
    from scipy.optimize import minimize

    for method in OTHER_PATHS:
        limits = None if method == "BFGS" else np.column_stack([lower, upper])
        end = minimize(lambda x: -height(x), start, method=method, bounds=limits).x
        if height(end) > height(start):
            yield end
