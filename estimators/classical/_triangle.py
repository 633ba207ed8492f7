"""The triangle R of a design's QR factorisation: its rank, its solutions and the covariance that it implies."""

import numpy as np

from ..arguments import Floats
from ._arguments import reciprocal


class Triangle:
    """An upper-triangular R, held with columns of unit length so that units do not decide its rank."""

    def __init__(self, upper: Floats, *, rounding: float, name: str, remedy: str) -> None:
        from scipy.linalg import lapack

        self.lengths = np.hypot.reduce(upper, axis=0)
        self.upper = upper * reciprocal(self.lengths)
        self.inverse, singular = lapack.dtrtri(self.upper)
        self.condition = np.inf if singular else float(lapack.dlange("F", self.inverse))
        if not self.condition * rounding < 1:
            null = np.abs(np.linalg.svd(self.upper)[2][-1])
            columns = np.flatnonzero(null > 1e-3 * null.max()).tolist()
            cause = f"columns {columns} are linearly dependent" if len(columns) > 1 else f"column {columns[0]} is zero"
            raise ValueError(f"{name} is rank-deficient: {cause}, to working precision; {remedy}")

    def solve(self, values: Floats) -> Floats:
        """Return R⁻¹ values."""
        from scipy.linalg import blas

        return np.asarray(blas.dtrsv(self.upper, values) / self.lengths)

    def solve_transposed(self, values: Floats) -> Floats:
        from scipy.linalg import blas

        return np.asarray(blas.dtrsv(self.upper, values / self.lengths, trans=1))

    def correct(self, gram: Floats) -> None:
        """Remove the factorisation's rounding from the inverse, given the QᵀQ that should have been the identity."""
        self.inverse = self.inverse @ np.linalg.inv(np.linalg.cholesky(gram)).T

    def covariance_and_information(self, level: float) -> tuple[Floats, Floats]:
        """Return level² (RᵀR)⁻¹ and its inverse. An infinite level stands for noise that nothing measures."""
        if level in (0, np.inf):
            nothing, everything = np.zeros_like(self.upper), np.full_like(self.upper, np.inf)
            return (everything, nothing) if level else (nothing, everything)
        root, inverse_root = self.inverse * (level / self.lengths)[:, None], self.upper * (self.lengths / level)
        with np.errstate(over="ignore"):
            return root @ root.T, inverse_root.T @ inverse_root


def upper_triangle(matrix: Floats) -> Floats:
    """Return the R of a Householder QR factorisation, which may overwrite the matrix."""
    from scipy.linalg import lapack

    size = min(matrix.shape)
    # The recursive factorisation pays only once there are enough columns for matrix products.
    packed = lapack.dgeqrf(matrix, overwrite_a=True) if size < 32 else lapack.dgeqrt(32, matrix, overwrite_a=True)
    return np.asarray(np.triu(packed[0][:size]))


def norm(values: Floats) -> float:
    """Return the Euclidean norm, without overflow in the squares."""
    from scipy.linalg import blas

    return float(blas.dnrm2(values.ravel()))


def require_enough_rows(rows: int, parameters: int) -> None:
    if rows < parameters:
        raise ValueError(
            f"the problem is rank-deficient: {rows} measurements cannot determine {parameters} parameters; "
            "add measurements or drop parameters"
        )
