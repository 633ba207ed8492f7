"""Gaussian conditioning and the linear MMSE estimator, which are one formula."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from estimators.arguments import EPSILON

from ..arguments import Floats, finite_array, whole_number
from ._arguments import precision_of, reciprocal, require_semidefinite, standardize, vector


@dataclass(frozen=True, eq=False)
class Posterior:
    """The mean and covariance of X given y. The mean is the MMSE estimate."""

    mean: Floats
    cov: Floats

    @property
    def mse(self) -> float:
        """The posterior mean square error E(‖X − mean‖² | y), which is the trace of `cov`."""
        return float(np.trace(np.atleast_2d(self.cov)))


@dataclass(frozen=True, eq=False)
class LinearEstimator:
    """The function y ↦ mean_x + gain (y − mean_y), and the covariance of its error."""

    gain: Floats
    mean_x: Floats
    mean_y: Floats
    cov: Floats

    @property
    def offset(self) -> Floats:
        """The b of x̂ = Ay + b, where A is `gain`."""
        return self.mean_x - self.gain @ self.mean_y

    @property
    def mse(self) -> float:
        return float(np.trace(self.cov))

    def __call__(self, y: ArrayLike) -> Floats:
        """Estimate X from each y along the last axis. That axis may be left out if X and Y are both scalars."""
        values = finite_array("y", y)
        if self.gain.size == 1:
            return np.asarray(self.mean_x[0] + self.gain[0, 0] * (values - self.mean_y[0]))
        values = np.atleast_1d(values)
        if values.shape[-1] != len(self.mean_y):
            raise ValueError(f"y has shape {values.shape}; its last axis must have length {len(self.mean_y)}")
        return self.mean_x + (values - self.mean_y) @ self.gain.T


def gaussian_posterior(mean: ArrayLike, cov: ArrayLike, observed: ArrayLike) -> Posterior:
    """Condition (X, Y) ~ N(mean, cov) on Y = observed, where Y is the last len(observed) entries.

    The mean is m_X + Σ_XY Σ_YY⁺ (y − m_Y) and the covariance is Σ_XX − Σ_XY Σ_YY⁺ Σ_YX. The pseudo-inverse is
    taken of the correlations, so the units of a coordinate never decide whether it counts.

    >>> posterior = gaussian_posterior([0, 0], [[4, 4], [4, 5]], [2.5])
    >>> posterior.mean, posterior.cov
    (array([2.]), array([[0.8]]))
    """
    y = vector("observed", observed)
    estimator, constraints, play = _regress(mean, cov, len(y), "the length of observed")
    deviation = y - estimator.mean_y
    rounding = 8 * precision_of(observed) * (np.abs(y) + np.abs(estimator.mean_y))
    # Ten standard deviations of the largest variance that could have been taken for zero.
    broken = np.abs(constraints @ deviation) > 10 * play + np.abs(constraints) @ rounding
    if broken.any():
        raise ValueError(
            f"observed is {y}, which cannot occur: cov gives {constraints[broken][0]} · (Y − mean) no variance, "
            "but it is not 0 here; add the measurement noise to cov"
        )
    return Posterior(estimator(y), estimator.cov)


def linear_mmse(mean: ArrayLike, cov: ArrayLike, measurements: int = 1) -> LinearEstimator:
    """Return the best estimator Ay + b from the moments of (X, Y), where Y is the last `measurements` entries.

    >>> estimator = linear_mmse([0, 0], [[4, 4], [4, 5]])
    >>> estimator([2.5, 5.0]), round(estimator.mse, 12)
    (array([2., 4.]), 0.8)
    """
    return _regress(mean, cov, measurements, "measurements")[0]


def linear_mmse_from_samples(x: ArrayLike, y: ArrayLike) -> LinearEstimator:
    """Fit the best estimator Ay + b to paired samples, one pair a row.

    The samples are factorised, not their covariance, which would square the condition number. The error covariance
    divides by the residual degrees of freedom.
    """
    (mean_x, centred_x), (mean_y, centred_y) = _centre("x", x), _centre("y", y)
    count = len(centred_y)
    if len(centred_x) != count:
        raise ValueError(f"x has {len(centred_x)} rows and y has {count}; pass one row of each for every pair")
    scale = reciprocal(np.abs(centred_y).max(axis=0))
    left, singular, right = np.linalg.svd(centred_y * scale, full_matrices=False)
    # A value is rounded relative to its size before centring, which may dwarf its spread.
    rounding = precision_of(y) * (1 + np.abs(mean_y) * scale) + 4 * EPSILON * singular[0] / np.sqrt(count)
    kept = singular > np.sqrt(count) * (np.abs(right) @ rounding)
    freedom = count - 1 - int(kept.sum())
    if freedom < 1:
        raise ValueError(f"{count} pairs are fitted exactly and leave no measure of the error; pass more pairs")
    projection = left[:, kept].T @ centred_x
    residual = centred_x - left[:, kept] @ projection
    gain = (projection.T / singular[kept]) @ right[kept] * scale
    return LinearEstimator(gain, mean_x, mean_y, residual.T @ residual / freedom)


def _centre(name: str, samples: ArrayLike) -> tuple[Floats, Floats]:
    rows = finite_array(name, samples)
    if rows.ndim not in (1, 2) or not rows.size:
        raise ValueError(f"{name} has shape {rows.shape}; pass a vector, or a matrix with one sample a row")
    rows = rows.reshape(len(rows), -1)
    shifted = rows - rows[0]  # Makes a constant column exactly zero.
    shift = shifted.mean(axis=0)
    return rows[0] + shift, shifted - shift


def _regress(mean: ArrayLike, cov: ArrayLike, measurements: int, name: str) -> tuple[LinearEstimator, Floats, Floats]:
    """Return the estimator, the combinations of Y that have no variance, and the sd that each might hide."""
    centre = vector("mean", mean).copy()
    split = len(centre) - whole_number(name, measurements, least=1, most=np.iinfo(np.intp).max)
    if split < 1:
        raise ValueError(f"{name} is {measurements}, but mean has {len(centre)} entries; it must hold X and then Y")
    sd, correlation, rounding = standardize("cov", cov, len(centre))
    require_semidefinite("cov", correlation, rounding)
    sd_x, scale_y = sd[:split], reciprocal(sd[split:])

    variances, axes = np.linalg.eigh(correlation[split:, split:])
    cutoff = rounding * variances[-1]
    kept = variances > cutoff
    whitening = axes[:, kept] / np.sqrt(variances[kept])
    explained = correlation[:split, split:] @ whitening
    gain = sd_x[:, None] * (explained @ whitening.T) * scale_y
    remaining = _without_negative_part(correlation[:split, :split] - explained @ explained.T)

    estimator = LinearEstimator(gain, centre[:split], centre[split:], remaining * np.outer(sd_x, sd_x))
    constants = np.eye(measurements)[scale_y == 0]
    constraints = np.vstack([axes[:, ~kept].T * scale_y, constants])
    return estimator, constraints, np.repeat([np.sqrt(cutoff), 0], [(~kept).sum(), len(constants)])


def _without_negative_part(matrix: Floats) -> Floats:
    """Remove the negative variances that rounding leaves where Y determines X."""
    variances, axes = np.linalg.eigh(matrix)
    if variances[0] >= 0:
        return matrix
    root = axes * np.sqrt(np.maximum(variances, 0))
    return np.asarray(root @ root.T)
