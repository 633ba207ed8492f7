"""Integrals of polynomials times exponentials, sines and cosines, on which SymPy's general integrator takes seconds."""

import sympy as sp

from ..._balls.direct.waves import Wave, waves
from .cutting import Piece


def exponential_integral(piece: Piece, variable: sp.Symbol) -> tuple[sp.Expr, set[sp.Basic]] | None:
    """Return a real formula's integral and the conditions for convergence. None means another form."""
    parts = waves(piece.formula, variable) if piece.formula.is_real else None
    if not parts or not any(wave.frequency for wave in parts):
        return None
    total, conditions = sp.S.Zero, set()
    for wave in parts:
        for term in sp.Add.make_args(sp.expand(wave.amplitude)):
            exponent = sp.Add(*(factor.exp for factor in sp.Mul.make_args(term) if isinstance(factor, sp.exp)))
            growth = exponent.diff(variable)
            polynomial = sp.powsimp(term * sp.exp(-growth * variable)).expand()
            if growth.has(variable) or not growth.is_real or not polynomial.is_polynomial(variable):
                return None
            conditions |= {sp.sign(end) * growth < 0 for end in (piece.lower, piece.upper) if end.is_infinite}
            total += _real_part(wave._replace(amplitude=polynomial), growth, piece, variable)
    return None if sp.false in conditions else (total, conditions - {sp.true})


def _real_part(wave: Wave, growth: sp.Expr, piece: Piece, variable: sp.Symbol) -> sp.Expr:
    """The antiderivative of p(t) exp(rt) is exp(rt) (p/r − p′/r² + …), unless r is 0."""
    is_steady, polynomial = sp.Eq(growth, 0) & sp.Eq(wave.frequency, 0), wave.amplitude
    ends = [(sign, end) for sign, end in ((1, piece.upper), (-1, piece.lower)) if not end.is_infinite]
    steady = sp.re(wave.coefficient) * sp.integrate(polynomial, variable)
    turning = sp.S.Zero
    if is_steady != sp.true:
        conjugate, norm = growth - sp.I * wave.frequency, growth**2 + wave.frequency**2
        turn = wave.coefficient * (sp.cos(wave.frequency * variable) + sp.I * sp.sin(wave.frequency * variable))
        for order in range(sp.degree(polynomial, variable) + 1):
            phase = sp.expand(sp.expand_complex(turn) * conjugate ** (order + 1)).coeff(sp.I, 0)
            turning += (-1) ** order * polynomial.diff(variable, order) * phase / norm ** (order + 1)
    flat, wavy = (
        sp.Add(*(sign * antiderivative.subs(variable, end) for sign, end in ends))
        for antiderivative in (steady, turning * sp.exp(growth * variable))
    )
    return sp.Piecewise((flat, is_steady), (wavy, True)) if len(ends) == 2 else wavy
