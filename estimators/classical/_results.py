"""What the estimators return, and what they raise when there is no answer to return."""

from dataclasses import dataclass

import numpy as np

from ..arguments import Floats


class ConvergenceError(ValueError):
    """A search or an integral did not settle, so there is no estimate."""


@dataclass(frozen=True, eq=False)
class Estimate:
    """An estimate, the covariance of its error, and the information matrix that is that covariance's inverse.

    A parameter that ends on one of its bounds has no normal approximation. Its rows and columns are NaN, and the
    other entries hold it fixed there.
    """

    estimate: Floats
    cov: Floats
    information: Floats

    @property
    def standard_error(self) -> Floats:
        return np.sqrt(np.diagonal(self.cov) if np.ndim(self.cov) else self.cov)


def on_free_parameters(estimate: Floats, cov: Floats, information: Floats, free: np.ndarray, ndim: int) -> Estimate:
    """Spread matrices over the free parameters into full ones, or into numbers if the start was a number."""
    matrices = np.full((2, len(estimate), len(estimate)), np.nan)
    matrices[:, np.outer(free, free)] = cov.ravel(), information.ravel()
    return Estimate(estimate, *matrices) if ndim else Estimate(estimate[0], *matrices[:, 0, 0])
