"""Weighted linear least squares: Householder QR, then refinement with residuals in extended precision."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from estimators.arguments import EPSILON

from ..arguments import Floats, finite_array
from ._arguments import vector
from ._noise import Noise
from ._results import Estimate
from ._triangle import Triangle, norm, require_enough_rows, upper_triangle

# Products of two 20-bit numbers add up exactly in float64 over 2¹³ terms. A block also stays in the cache.
LEADING_BITS = 20
BLOCK_ROWS = 4096


def weighted_least_squares(H: ArrayLike, y: ArrayLike, noise_cov: ArrayLike | None = None) -> Estimate:
    """Minimise (y − Hx)ᵀ R⁻¹ (y − Hx), which gives the MLE of x in y = Hx + v with v ~ N(0, R).

    `noise_cov` is R: one variance, one for each row, or a matrix. Then `.cov` is (Hᵀ R⁻¹ H)⁻¹. Without it, the rows
    share a variance that is estimated from the residuals.

    >>> line = weighted_least_squares([[1, 0], [1, 1], [1, 2]], [1, 3, 5], 0.06)
    >>> line.estimate, line.cov
    (array([1., 2.]), array([[ 0.05, -0.03], [-0.03,  0.03]]))
    """
    design, target = finite_array("H", H), vector("y", y)
    if design.ndim not in (1, 2) or len(design) != len(target) or not design.size:
        raise ValueError(f"H has shape {design.shape}; it needs one row for each of the {len(target)} entries of y")
    design = design.reshape(len(target), -1)
    rows, parameters = design.shape
    require_enough_rows(rows, parameters)
    noise = Noise.of(noise_cov, rows)
    # Correlated noise couples all the rows, so they are whitened together.
    height = BLOCK_ROWS if noise.factor is None else rows
    parts = [slice(first, first + height) for first in range(0, rows, height)]
    blocks = [_Block(design[part], target[part], Noise(noise.sd[part], noise.factor)) for part in parts]

    uppers = [block.factor() for block in blocks]
    upper = uppers[0] if len(uppers) == 1 else upper_triangle(np.vstack(uppers))
    triangle = Triangle(
        upper[:parameters, :parameters], rounding=4 * EPSILON * math.sqrt(rows), name="H", remedy="drop one of them"
    )
    estimate = triangle.solve(upper[:parameters, parameters])
    units = _power_of_two_above(triangle.lengths)

    # Björck's corrected seminormal equations. A step shrinks the error by about condition × epsilon.
    for _ in range(1 if triangle.condition < 1e8 else 3):
        gradients, norms = zip(*(block.gradient(estimate, units) for block in blocks), strict=True)
        gradient = np.array([math.fsum(terms) for terms in np.concatenate(gradients).T.tolist()])
        estimate = estimate + triangle.solve(triangle.solve_transposed(gradient * units))
    if triangle.condition > 10 * parameters:
        inverse = triangle.inverse / triangle.lengths[:, None]
        triangle.correct(np.sum([block.gram(inverse, units) for block in blocks], axis=0))
    return Estimate(estimate, *triangle.covariance_and_information(noise.level(math.hypot(*norms), parameters)))


class _Block(NamedTuple):
    """Some rows of the problem.

    For products in extended precision, each factor is split into leading bits, whose products BLAS sums exactly,
    and a small remainder (Ozaki's scheme). That gains about six digits on any platform. Rows and columns are first
    brought to one size by powers of two, which lose nothing; `units` holds those of the columns.
    """

    design: Floats
    target: Floats
    noise: Noise

    def factor(self) -> Floats:
        """Return the R of the whitened [H y]."""
        joined = np.empty((len(self.design), self.design.shape[1] + 1), order="F")
        joined[:, :-1], joined[:, -1] = self.design, self.target
        return upper_triangle(self.noise.whiten(joined))

    def gradient(self, estimate: Floats, units: Floats) -> tuple[Floats, float]:
        """Return two rows that add up to Hᵀ R⁻¹ (y − Hx) / units, and the norm of the whitened residual."""
        leading, remainder, row_units = self._split_design(units)
        coefficients = estimate * units
        head, tail = _split(coefficients.copy())
        residual = (self.target / row_units - head @ leading) - (tail @ leading + coefficients @ remainder)
        ratio = row_units / self.noise.sd
        whitened = self.noise.decorrelate(residual * ratio)
        weighted = self.noise.decorrelate(whitened, transposed=True) * ratio
        head, tail = _split(weighted.copy())
        return np.array([leading @ head, leading @ tail + remainder @ weighted]), norm(whitened)

    def gram(self, inverse: Floats, units: Floats) -> Floats:
        """Return QᵀQ for Q = whitened H times `inverse`, the computed inverse of its triangle."""
        leading, remainder, row_units = self._split_design(units)
        coefficients = inverse.T * units
        head, tail = np.transpose([_split(row.copy()) for row in coefficients], (1, 0, 2))
        product = head @ leading + (tail @ leading + coefficients @ remainder)
        orthonormal = self.noise.whiten((product * row_units).T)
        return np.asarray(orthonormal.T @ orthonormal)

    def _split_design(self, units: Floats) -> tuple[Floats, Floats, Floats]:
        row_units = _power_of_two_above(self.noise.sd)
        scaled = np.multiply(self.design.T, 1 / units[:, None], order="C")
        scaled *= 1 / row_units
        return *_split(scaled), row_units


def _split(values: Floats) -> tuple[Floats, Floats]:
    """Return the values rounded to one grid of LEADING_BITS bits, and the remainders, which overwrite them."""
    shift = math.ldexp(1.5, math.frexp(max(values.max(), -values.min()))[1] + 52 - LEADING_BITS)
    leading = values + shift
    leading -= shift
    values -= leading
    return leading, values


def _power_of_two_above(values: Floats) -> Floats:
    return np.asarray(values / np.frexp(values)[0])
