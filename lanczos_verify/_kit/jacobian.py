"""Whether the Jacobian of a vector denoiser could be a covariance, which is symmetric and positive semi-definite."""

from dataclasses import dataclass, replace

import numpy as np

from estimators._derivatives.covariance import Covariance
from estimators._derivatives.signals import length
from estimators.arguments import Floats

DIRECTIONS = 24
"""The whole Jacobian is tested up to this many dimensions. Beyond, it is a Krylov space, which holds the extremes."""
MARGIN = 8
"""How far a violation must exceed the error, which is an estimate from two steps."""


@dataclass(frozen=True)
class JacobianTest:
    widest: Floats
    """The direction of the largest variance found, shaped like the signal."""
    violation: str | None


def examine(covariance: Covariance, rng: np.random.Generator) -> JacobianTest:
    """Search for the least symmetric pair of directions and the least variance, then measure those afresh."""
    basis, images = _krylov(covariance, rng)
    matrix = basis @ images.T
    eigenvectors = np.linalg.eigh(matrix + matrix.T).eigenvectors.T @ basis
    left, _, right = np.linalg.svd(matrix - matrix.T)
    return JacobianTest(
        eigenvectors[-1].reshape(covariance.signal.shape),
        _asymmetry(covariance, left[:, 0] @ basis, right[0] @ basis) or _negativity(covariance, eigenvectors[0]),
    )


def _krylov(covariance: Covariance, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return orthonormal rows, each from the image of the one before, and their images."""
    size = covariance.signal.size
    basis, images = np.zeros((2, min(size, DIRECTIONS), size))
    for row in range(len(basis)):
        # A trace of a random vector carries on where the images span nothing new.
        vector = images[row - 1] + rng.normal(size=size) * covariance.noise
        for _ in range(2):
            vector -= basis @ vector @ basis
        basis[row] = vector / length(vector)
        images[row] = covariance(basis[row])
    return basis, images


def _asymmetry(covariance: Covariance, u: Floats, v: Floats) -> str | None:
    (of_u, u_error), (of_v, v_error) = _image(covariance, u), _image(covariance, v)
    if abs(u @ of_v - v @ of_u) <= MARGIN * (u_error + v_error):
        return None
    return (
        f"the Jacobian J is not symmetric: uᵀJv is {u @ of_v:.9g} ± {v_error:.1e} and vᵀJu is {v @ of_u:.9g} ± "
        f"{u_error:.1e}, for u = {_short(u)} and v = {_short(v)}"
    )


def _negativity(covariance: Covariance, v: Floats) -> str | None:
    image, error = _image(covariance, v)
    if v @ image >= -MARGIN * error:
        return None
    return f"the Jacobian J is not positive semi-definite: vᵀJv is {v @ image:.6g} ± {error:.1e}, for v = {_short(v)}"


def _image(covariance: Covariance, unit: Floats) -> tuple[Floats, float]:
    image, finer = covariance(unit), replace(covariance, step=covariance.step / 2)
    return image, length(image - finer(unit)) + finer.noise * (1 + length(image))


def _short(vector: Floats) -> str:
    return np.array2string(vector, precision=4, separator=", ", threshold=8, suppress_small=True)
