"""Vectors, covariance matrices and bounds, checked once for all the estimators."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from estimators.arguments import EPSILON

from ..arguments import Floats, finite_array, first_index, real_array, require

Bounds: TypeAlias = tuple[ArrayLike, ArrayLike]
UNBOUNDED = (-np.inf, np.inf)


def vector(name: str, values: ArrayLike) -> Floats:
    array = np.atleast_1d(finite_array(name, values))
    if array.ndim > 1 or not array.size:
        raise ValueError(f"{name} has shape {array.shape}; pass a vector with at least one entry")
    return array


def precision_of(values: ArrayLike) -> float:
    """Return the relative rounding error that values carry from the type that they came in."""
    dtype = np.asarray(values).dtype
    return max(float(np.finfo(dtype).eps), EPSILON) if dtype.kind == "f" else EPSILON


def start_within(start: ArrayLike, bounds: Bounds) -> tuple[Floats, Floats, Floats]:
    """Return the start and the lower and upper bounds as vectors of one length."""
    point = vector("start", start)
    try:
        lower, upper = (np.broadcast_to(real_array("bounds", side), point.shape) for side in bounds)
    except ValueError:
        raise ValueError(
            f"bounds is {bounds!r}; pass (lower, upper), each one number or {point.size}, with inf for no bound"
        ) from None
    require("the lower bound", lower, lower < upper, "it must be below the upper bound")
    require("start", point, (lower <= point) & (point <= upper), "it must lie within the bounds")
    return point.copy(), lower, upper


def standardize(name: str, matrix: ArrayLike, size: int) -> tuple[Floats, Floats, float]:
    """Split a covariance into standard deviations and correlations, so that no test of it depends on units.

    Also return the size below which an eigenvalue of the correlations is rounding error.
    """
    cov = np.atleast_2d(finite_array(name, matrix))
    if cov.shape != (size, size):
        raise ValueError(f"{name} has shape {cov.shape}; it must be {size} by {size}")
    problem = f"{name} is not positive semidefinite"
    variances = np.diagonal(cov)
    require(f"{problem}: its variance", variances, variances >= 0, "a variance cannot be negative")
    sd = np.sqrt(variances)
    rounding = 8 * size * precision_of(matrix)
    # An inverse or a long product is symmetric only to a multiple of its condition number.
    slack = np.sqrt(precision_of(matrix)) * np.outer(sd, sd)
    if (uneven := np.abs(cov - cov.T) > slack).any():
        raise ValueError(
            f"{name} is not symmetric: {name}{first_index(uneven)} is {cov[uneven][0]}, "
            f"but its mirror image is {cov.T[uneven][0]}; fill in both triangles"
        )
    require(f"{problem}: {name}", cov, np.abs(cov) <= np.outer(sd, sd) + slack, "that is a correlation beyond ±1")
    correlation = cov * reciprocal(sd) * reciprocal(sd)[:, None]
    return sd, (correlation + correlation.T) / 2, rounding


def require_semidefinite(name: str, correlation: Floats, rounding: float) -> None:
    eigenvalues = np.linalg.eigvalsh(correlation)
    if eigenvalues[0] < -rounding * eigenvalues[-1]:
        raise ValueError(
            f"{name} is not positive semidefinite: its correlation matrix has the eigenvalue {eigenvalues[0]:.3g}, "
            "so some combination has a negative variance; check its entries, and pass them unrounded"
        )


def definite_factor(name: str, matrix: ArrayLike, size: int, remedy: str) -> tuple[Floats, Floats]:
    """Return the standard deviations and the lower Cholesky factor of the correlations of an invertible matrix."""
    from scipy.linalg import lapack

    sd, correlation, rounding = standardize(name, matrix, size)
    factor, failed = lapack.dpotrf(correlation, lower=True)
    if failed or lapack.dpocon(factor, 1.0, uplo="L")[0] <= rounding:
        require_semidefinite(name, correlation, rounding)
        raise ValueError(f"{name} is singular, not positive definite; {remedy}")
    return sd, factor


def reciprocal(scales: Floats) -> Floats:
    """Return 1/scale, or 0 for a scale of 0, as a pseudo-inverse does."""
    return np.divide(1, scales, out=np.zeros_like(scales), where=scales > 0)
