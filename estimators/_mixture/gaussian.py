"""A prior that is a finite mixture of normal laws and atoms."""

import numpy as np
from numpy.typing import ArrayLike

from estimators import limits
from estimators.arguments import Floats, finite_array, noise_array, require, whole_number


class GaussianMixture:
    """The law Σ weights[j]·N(means[j], variances[j]), where variance 0 is an atom.

    Weights are normalised, and components of weight 0 are dropped.

    >>> GaussianMixture([1], [0], [3]).cumulants(2.0, sigma=1, order=3)
    array([1.5 , 0.75, 0.  ])
    """

    def __init__(self, weights: ArrayLike, means: ArrayLike, variances: ArrayLike) -> None:
        weights, means = finite_array("weights", weights), finite_array("means", means)
        variances = finite_array("variances", variances)
        if weights.ndim != 1 or not weights.shape == means.shape == variances.shape:
            raise ValueError(
                f"weights, means and variances have shapes {weights.shape}, {means.shape} and {variances.shape}; "
                "pass three lists of one length"
            )
        require("weights", weights, weights >= 0, "a weight cannot be negative")
        require("variances", variances, variances >= 0, "a variance cannot be negative")
        if not weights.any():
            raise ValueError("no weight is positive; a mixture needs a component")
        weights = weights / weights.sum()
        kept = weights > 0
        self.weights: Floats = weights[kept]
        self.means: Floats = means[kept]
        self.variances: Floats = variances[kept]

    def __len__(self) -> int:
        return len(self.weights)

    def __repr__(self) -> str:
        return f"GaussianMixture({len(self)} components, mean {self.mean:.6g}, variance {self.variance:.6g})"

    @property
    def mean(self) -> float:
        return float(self.cumulants(0.0, np.inf, 2)[0])

    @property
    def variance(self) -> float:
        return float(self.cumulants(0.0, np.inf, 2)[1])

    def cumulants(self, at: ArrayLike, sigma: ArrayLike, order: int = 4) -> Floats:
        """Return κ_1 to κ_order of X given X + N(0, sigma²) = at, shaped (order, *at.shape)."""
        return self._rows(at, sigma, whole_number("order", order, least=1, most=limits.ORDER))[1:]

    def log_marginal(self, at: ArrayLike, sigma: ArrayLike) -> Floats:
        """Return the log density of X + N(0, sigma²)."""
        return np.asarray(self._rows(at, sigma, 1)[0])

    def _rows(self, at: ArrayLike, sigma: ArrayLike, order: int) -> Floats:
        from estimators._mixture.blocks import Block, for_each_block
        from estimators._mixture.kernel import SPACE_ROWS, posterior_rows

        at, sigma = broadcast_noise(finite_array("at", at), noise_array(sigma))
        out = np.empty((order + 1, at.size))

        def work(block: Block) -> None:
            points = at.flat[block.rows]
            space, rows = np.empty((SPACE_ROWS, len(block.components))), np.empty((len(points), order + 1))
            posterior_rows(block.columns(self), points, sigma.flat[block.rows], space, rows)
            out[:, block.rows] = rows.T

        for_each_block(self, at, sigma, work)
        return out.reshape(order + 1, *at.shape)


def broadcast_noise(at: Floats, sigma: Floats) -> tuple[Floats, Floats]:
    try:
        shape = np.broadcast_shapes(at.shape, sigma.shape)
    except ValueError:
        raise ValueError(
            f"at has shape {at.shape} but sigma has shape {sigma.shape}; pass one sigma, or one for each point"
        ) from None
    return np.broadcast_to(at, shape), np.broadcast_to(sigma, shape)
