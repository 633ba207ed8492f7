"""The posterior's principal components, from the denoiser alone."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.linalg import ArpackNoConvergence, LinearOperator, eigsh

from estimators import limits
from estimators._derivatives.adaptive import relative_tolerance
from estimators._derivatives.black_box import Function
from estimators._derivatives.covariance import Covariance
from estimators._derivatives.signals import SignalBox, length
from estimators.arguments import Floats, finite_array, positive_number, whole_number

KRYLOV_VECTORS = 20
"""The fewest products that a run of `eigsh` takes."""
MOST_RESTARTS = 200


@dataclass(frozen=True)
class Components:
    """The directions in which the posterior is widest, from the widest down."""

    variances: Floats
    directions: Floats
    """Unit vectors shaped like the signal, along a first axis. The largest entry of each is positive."""
    errors: Floats
    """Of each variance: the length of Cov·direction − variance·direction, with its rounding."""


def denoiser_components(
    m: Function,
    y: ArrayLike,
    sigma: float,
    count: int = 3,
    *,
    score: bool = False,
    rtol: float | None = 1e-6,
    batch_size: int = 64,
) -> Components:
    """Return the `count` largest eigenvalues of Cov(X | Y = y) = σ² ∂m/∂y, and their eigenvectors.

    y is one signal, of any shape, and the noise is white. m, `score` and `batch_size` are as in `denoiser_cumulants`
    with a direction. The work stops when the errors are about `rtol` times the largest variance, or at m's rounding.
    A network whose Jacobian is not symmetric is no posterior mean, and its errors stay as large as the asymmetry.

    >>> shrink = np.array([0.5, 0.9, 0.1])
    >>> found = denoiser_components(lambda batch: batch * shrink, [1.0, 2.0, 3.0], sigma=2.0, count=2)
    >>> found.variances.round(9), found.directions.round(9) + 0
    (array([3.6, 2. ]), array([[0., 1., 0.],
           [1., 0., 0.]]))
    """
    box, signal, sigma = SignalBox(m, batch_size), finite_array("y", y), positive_number("sigma", sigma)
    count, rtol = whole_number("count", count, least=1, most=limits.COMPONENTS), relative_tolerance(rtol)
    if count > signal.size or not signal.ndim:
        raise ValueError(f"count is {count} and y has shape {signal.shape}; pass one signal of at least count entries")
    rng = np.random.default_rng(0)
    covariance = Covariance.at(box, signal, sigma, score, rng)
    # Below this size, the whole matrix takes no more products than the two runs of eigsh would.
    if signal.size <= 2 * max(KRYLOV_VECTORS, 2 * count + 1):
        matrix = np.array([covariance(column) for column in np.eye(signal.size)])
        values, vectors = _largest(*np.linalg.eigh((matrix + matrix.T) / 2), count)
    else:
        values, vectors = _by_iteration(covariance, count, rtol, rng)
    directions = vectors.T * np.sign(vectors[np.abs(vectors).argmax(axis=0), range(count)])[:, None]
    # At another step, the residual shows the error of the differences too.
    finer = replace(covariance, step=covariance.step / 2)
    residuals = np.array([length(finer(unit) - value * unit) for value, unit in zip(values, directions, strict=True)])
    errors = 2 * residuals + finer.noise
    return Components(values * sigma * sigma, directions.reshape(count, *signal.shape), errors * sigma * sigma)


def _by_iteration(covariance: Covariance, count: int, rtol: float, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return eigenvalues and eigenvectors, in columns.

    One run of Lanczos' iteration sees only one copy of a repeated eigenvalue, so the rest of the space is searched
    again until it holds nothing larger.
    """
    size = covariance.signal.size
    start = rng.normal(size=size)
    typical = max(length(covariance(start)) / length(start), covariance.noise)
    tolerance = min(max(rtol, covariance.noise / typical), 0.1)

    def leading(product: Callable[[Floats], Floats], wanted: int) -> tuple[Floats, Floats]:
        # ARPACK's tolerance is relative to each eigenvalue, so the shift keeps those near 0 within its reach.
        shifted = LinearOperator((size, size), lambda v: product(v.ravel()) / typical + v.ravel(), dtype=float)
        try:
            values, vectors = eigsh(
                shifted, wanted, which="LA", v0=rng.normal(size=size), tol=tolerance, maxiter=MOST_RESTARTS
            )
        except ArpackNoConvergence:
            raise ValueError(
                f"the leading variances lie too close together to be told apart to {tolerance:.1g}; pass a larger rtol"
            ) from None
        return (values - 1) * typical, vectors

    def without_those_found(vector: Floats) -> Floats:
        return covariance(vector) - vectors @ ((values - min(values[-1], 0) + typical) * (vector @ vectors))

    values, vectors = _largest(*leading(covariance, count), count)
    for _ in range(count - 1):
        value, vector = leading(without_those_found, 1)
        if value[0] <= values[-1] + tolerance * (abs(values[-1]) + typical):
            break
        vector -= vectors @ (vectors.T @ vector)
        values, vectors = _largest(np.append(values, value), np.hstack([vectors, vector / length(vector)]), count)
    return values, vectors


def _largest(values: Floats, vectors: Floats, count: int) -> tuple[Floats, Floats]:
    kept = np.argsort(values)[::-1][:count]
    return values[kept], vectors[:, kept]
