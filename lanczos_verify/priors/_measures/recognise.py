"""Seeing that a formula is a sum of normal, exponential and uniform densities, which have closed forms."""

import sympy as sp

from ..._balls.quadrature.formula import X
from ..._balls.quadrature.pieces import Piece
from .base import Measure
from .blend import blend
from .log_quadratic import LogQuadratic
from .normals import Component, Normals


def closed_form(pieces: tuple[Piece, ...]) -> Measure | None:
    """Return the normalised measure, or None unless every term is positive, integrable and of that kind."""
    parts: list[Measure] = []
    masses = []
    for piece in pieces:
        for term in _terms(piece.formula):
            found = _log_quadratic(term, piece)
            if found is None:
                return None
            shape = found[0]
            is_normal = shape.lower.is_infinite and shape.upper.is_infinite
            parts.append(Normals({Component(shape.centre, 1 / shape.precision): sp.S.One}) if is_normal else shape)
            masses.append(found[1] * shape.area)
    total = sp.Add(*masses)
    return blend(parts, tuple(mass / total for mass in masses))


def _terms(formula: sp.Expr) -> list[sp.Expr]:
    constant, rest = formula.as_independent(X, as_Add=False)
    return [constant * term for part in rest.args for term in _terms(part)] if rest.is_Add else [formula]


def _log_quadratic(term: sp.Expr, piece: Piece) -> tuple[LogQuadratic, sp.Expr] | None:
    """Return the shape of a term, and the term's height at the shape's centre."""
    constant, rest = term.as_independent(X, as_Add=False)
    factors = [factor for factor in sp.Mul.make_args(rest) if factor != 1]
    if not (constant.is_positive and all(isinstance(factor, sp.exp) for factor in factors)):
        return None
    exponent = sp.Add(*(factor.args[0] for factor in factors))
    if not exponent.is_polynomial(X) or any(power.has(X) and power.exp > 2 for power in exponent.atoms(sp.Pow)):
        return None
    polynomial = sp.Poly(exponent, X)
    slope, precision = polynomial.nth(1), -2 * polynomial.nth(2)
    if polynomial.degree() == 2 and precision.is_positive:
        centre, slope = slope / precision, sp.S.Zero
    elif polynomial.degree() == 1 and (slope.is_positive or slope.is_negative):
        centre = piece.upper if slope.is_positive else piece.lower
    elif polynomial.degree() < 1:
        centre = (piece.lower + piece.upper) / 2
    else:
        return None
    if not centre.is_finite:
        return None
    shape = LogQuadratic(centre, slope, precision, piece.lower, piece.upper)
    return shape, constant * sp.exp(exponent.xreplace({X: centre}))
