"""The measurement noise of a least-squares problem."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..arguments import Floats, finite_array, require
from ._arguments import definite_factor


@dataclass(frozen=True, eq=False)
class Noise:
    """A covariance R, as standard deviations and the Cholesky factor of the correlations, if there are any."""

    sd: Floats
    factor: Floats | None = None
    known: bool = True

    @classmethod
    def of(cls, noise_cov: ArrayLike | None, count: int) -> Self:
        if noise_cov is None:
            return cls(np.broadcast_to(1.0, count), known=False)
        remedy = "every measurement needs some noise of its own, or use gaussian_posterior"
        cov = finite_array("noise_cov", noise_cov)
        if cov.shape not in ((), (count,), (count, count)):
            raise ValueError(
                f"noise_cov has shape {cov.shape}; pass one variance, {count} of them, or a {count} by {count} matrix"
            )
        if cov.ndim == 2:
            if np.count_nonzero(cov) > np.count_nonzero(np.diagonal(cov)):
                return cls(*definite_factor("noise_cov", noise_cov, count, remedy))
            cov = np.diagonal(cov)
        require("noise_cov is not positive definite: its variance", cov, cov > 0, remedy)
        return cls(np.broadcast_to(np.sqrt(cov), count))

    def whiten(self, values: Floats) -> Floats:
        """Return R^(−1/2) values, for a vector or for each column of a matrix."""
        return self.decorrelate((values.T / self.sd).T)

    def decorrelate(self, values: Floats, *, transposed: bool = False) -> Floats:
        if self.factor is None:
            return values
        from scipy.linalg import solve_triangular

        return np.asarray(solve_triangular(self.factor, values, lower=True, trans=int(transposed), check_finite=False))

    def level(self, residual_norm: float, parameters: int) -> float:
        """Return the factor by which the residuals scale the noise's sd: 1 if the noise was given."""
        freedom = len(self.sd) - parameters
        return 1.0 if self.known else residual_norm / freedom**0.5 if freedom else np.inf
