"""Classical estimation: Gaussian vectors and the linear MMSE estimator."""

from collections.abc import Callable

import sympy as sp

from .._theory.notation import Label, equation
from . import Work, claim
from ._classical_laws import MATRICES, ON_BLOCKS, SYMBOLS, Blocks, Formula, generic, rational, symmetric

POSITION = 61

GAIN = sp.Symbol("K", commutative=False)
MEAN_X, MEAN_Y = generic("m", 2), generic("n", 2)


def _gain(blocks: Blocks) -> sp.Expr:
    return blocks.xy * blocks.yy**-1


def _posterior_cov(blocks: Blocks) -> sp.Expr:
    return blocks.xx - blocks.xy * blocks.yy**-1 * blocks.yx


def _offset(gain: sp.Matrix) -> sp.Matrix:
    return MEAN_X - gain * MEAN_Y


WRONG_GAINS: dict[str, dict[str, object]] = {
    "the inverse on the wrong side": {"gain": lambda blocks: blocks.yy**-1 * blocks.xy},
    "Σ_YX for Σ_XY": {"gain": lambda blocks: blocks.yx * blocks.yy**-1},
}


@claim(
    "gaussian-linear-maps",
    "If X ~ N(m, Σ), then AX ~ N(Am, AΣAᵀ); and X is Gaussian if and only if every aᵀX is.",
    evidence="argued",
    scope="argued in every dimension; the algebra is checked with symbolic 2 × 2 matrices",
    faults={"AᵀΣA for AΣAᵀ": {"mapped": lambda matrix, cov: matrix.T * cov * matrix}},
)
def linear_maps(
    work: Work, mapped: Callable[[sp.Matrix, sp.Matrix], sp.Matrix] = lambda matrix, cov: matrix * cov * matrix.T
) -> None:
    work.step("A law is fixed by its characteristic function, and that of N(m, Σ) is exp(i tᵀm − tᵀΣt/2).")
    matrix, t, s = MATRICES.gain, generic("t", 2), sp.Symbol("s", real=True)
    work.equal(
        "The characteristic function of AX at t is that of X at Aᵀt, which has the Gaussian form.",
        _log_characteristic(MEAN_X, MATRICES.xx, matrix.T * t),
        _log_characteristic(matrix * MEAN_X, mapped(matrix, MATRICES.xx), t),
        show=equation(Label("cov(AX)", r"\mathrm{cov}(AX)"), SYMBOLS.gain * SYMBOLS.xx * SYMBOLS.gain_transposed),
    )
    work.equal(
        "Conversely, if tᵀX is Gaussian for every t, its characteristic function at s = 1 is that of X at t.",
        _log_characteristic(t.T * MEAN_X, t.T * MATRICES.xx * t, sp.Matrix([s])).subs(s, 1),
        _log_characteristic(MEAN_X, MATRICES.xx, t),
    )


@claim(
    "gaussian-uncorrelated-independent",
    "Jointly Gaussian vectors that are uncorrelated are independent.",
    evidence="argued",
    scope="argued in every dimension; the algebra is checked with symbolic 2 × 2 blocks",
    faults={"a correlation left in": {"cross": MATRICES.xy}},
)
def uncorrelated(work: Work, cross: sp.Matrix = 0 * MATRICES.xy) -> None:
    work.step("Vectors are independent exactly when their joint characteristic function is a product.")
    s, t = generic("s", 2), generic("t", 2)
    work.equal(
        "With Σ_XY = 0, its logarithm is the sum of the two marginal ones.",
        _log_characteristic(MEAN_X.col_join(MEAN_Y), _joint_cov(cross), s.col_join(t)),
        _log_characteristic(MEAN_X, MATRICES.xx, s) + _log_characteristic(MEAN_Y, MATRICES.yy, t),
    )


@claim(
    "gaussian-conditioning",
    "Given Y = y, X is Gaussian with mean m_X + Σ_XY Σ_YY⁻¹ (y − m_Y) and covariance Σ_XX − Σ_XY Σ_YY⁻¹ Σ_YX.",
    evidence="proved",
    assumptions=["X and Y are jointly Gaussian"],
    scope=f"{ON_BLOCKS}; the pseudo-inverse is argued, and checked at rank 1",
    faults={**WRONG_GAINS, "the prior covariance kept": {"cov": lambda blocks: blocks.xx}},
)
def conditioning(work: Work, gain: Formula = _gain, cov: Formula = _posterior_cov) -> None:
    work.step("Write X = KY + Z.", equation(GAIN, gain(SYMBOLS)))
    _in_every_dimension(
        work,
        "Z is uncorrelated with Y. The two are jointly Gaussian, so they are independent.",
        lambda blocks: gain(blocks) * blocks.yy,
        lambda blocks: blocks.xy,
    )
    _in_every_dimension(
        work,
        "So given y, X is Ky + Z. Its mean is Ky + m_X − K m_Y, and its covariance is that of Z, whatever y is.",
        lambda blocks: blocks.error_cov(gain(blocks), blocks.yy**-1 * blocks.yx),
        cov,
    )
    work.step("A combination of Y without variance has no covariance with X, so Σ_XY Σ_YY⁺ Σ_YY = Σ_XY still.")
    direction = generic("d", 2)
    singular, cross = direction * direction.T, generic("c", 2) * direction.T
    work.equal(
        "For Σ_YY = ddᵀ, whose pseudo-inverse is ddᵀ/‖d‖⁴, Z is again uncorrelated with Y.",
        cross * singular / direction.dot(direction) ** 2 * singular,
        cross,
        by=rational,
    )


@claim(
    "gaussian-posterior-mmse",
    "For jointly Gaussian X and Y, the posterior MMSE is the trace of the posterior covariance, whatever y is.",
    evidence="argued",
    scope="argued in every dimension; the algebra is checked with symbolic 2 × 2 blocks",
    faults={"the determinant for the trace": {"size": sp.det}, "the sum of all entries": {"size": sum}},
)
def posterior_mmse(work: Work, size: Callable[[sp.Matrix], sp.Expr] = sp.trace) -> None:
    work.step("By gaussian-conditioning, the error is Z − E(Z), which does not depend on y. Its covariance is C.")
    t, cov = generic("t", 2), symmetric("C", 2)
    generating = sp.exp(_log_characteristic(0 * t, cov, t))
    work.equal(
        "The mean of ‖Z − E(Z)‖² is minus the Laplacian of its characteristic function at 0.",
        -sp.Add(*(generating.diff(entry, 2) for entry in t)).subs(dict.fromkeys(t, 0)),
        size(cov),
    )


@claim(
    "linear-mmse",
    "The estimator Ay + b of least mean square error is m_X + Σ_XY Σ_YY⁻¹ (y − m_Y), for any law of X and Y.",
    evidence="proved",
    assumptions=["X and Y have finite variances", "Σ_YY is invertible"],
    scope=ON_BLOCKS,
    faults=WRONG_GAINS,
)
def linear_mmse(work: Work, gain: Formula = _gain) -> None:
    work.step("The MSE is trace cov(X − AY) + ‖m_X − A m_Y − b‖². The choice b = m_X − A m_Y removes the second term.")
    _in_every_dimension(
        work,
        "Complete the square in A.",
        lambda blocks: blocks.error_cov(blocks.gain, blocks.gain_transposed),
        lambda blocks: (
            _posterior_cov(blocks)
            + (blocks.gain - gain(blocks)) * blocks.yy * (blocks.gain_transposed - blocks.yy**-1 * blocks.yx)
        ),
    )
    work.step("The last term is a covariance, so its trace is least, at 0, for this A.", equation(GAIN, gain(SYMBOLS)))


@claim(
    "linear-mmse-is-unbiased",
    "The linear MMSE estimator has the mean of X.",
    evidence="argued",
    scope="argued in every dimension; the algebra is checked with symbolic 2 × 2 blocks",
    faults={"y not centred": {"offset": lambda gain: MEAN_X}},
)
def linear_unbiased(work: Work, offset: Callable[[sp.Matrix], sp.Matrix] = _offset) -> None:
    gain = _gain(MATRICES)
    work.equal("The mean of KY + b is K m_Y + b.", gain * MEAN_Y + offset(gain), MEAN_X, by=rational)


@claim(
    "linear-mmse-orthogonality",
    "The error of the linear MMSE estimator is orthogonal to every AY + b.",
    evidence="proved",
    scope=ON_BLOCKS,
    faults=WRONG_GAINS,
)
def linear_orthogonality(work: Work, gain: Formula = _gain) -> None:
    work.step("The error has mean 0, so its product with AY + b has the mean cov(X − KY, Y) Aᵀ.")
    _in_every_dimension(
        work,
        "The two terms of that covariance cancel.",
        lambda blocks: gain(blocks) * blocks.yy * blocks.gain_transposed,
        lambda blocks: blocks.xy * blocks.gain_transposed,
    )


def _in_every_dimension(work: Work, text: str, left: Formula, right: Formula) -> None:
    """Test with explicit matrices first, because only they can give a witness against a wrong formula."""
    work.equal(f"{text} First, in 2 × 2 matrices.", left(MATRICES), right(MATRICES), by=rational)
    work.equal("The same holds in blocks of any size.", left(SYMBOLS), right(SYMBOLS))


def _log_characteristic(mean: sp.Matrix, cov: sp.Matrix, t: sp.Matrix) -> sp.Expr:
    return sp.I * t.dot(mean) - t.dot(cov * t) / 2


def _joint_cov(cross: sp.Matrix) -> sp.Matrix:
    return MATRICES.xx.row_join(cross).col_join(cross.T.row_join(MATRICES.yy))
