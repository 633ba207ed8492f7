"""Definite integrals and sums in closed form, with the conditions that they need, and a numerical check of them."""

import math
import random
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import mpmath
import numpy as np
import sympy as sp
from sympy.core.assumptions import check_assumptions

from .euler import half_line_integral, multiplied_out

Conditional: TypeAlias = tuple[sp.Expr, set[sp.Basic]]

UNEVALUATED = (sp.Integral, sp.Sum, sp.AccumBounds, sp.Limit, sp.meijerg)
TERMS = 400
TRIAL_VALUES = (*(sp.Rational(top, 7) for top in (2, 3, 4, 5, 11, 16, 23, 30, 35, 37, 49, -3, -11)), sp.Integer(6))


class Piece(NamedTuple):
    lower: sp.Expr
    upper: sp.Expr
    formula: sp.Expr


def closed_form(pieces: Sequence[Piece], variable: sp.Symbol) -> Conditional | None:
    """Return a classical integral, or the sum over an integer variable, with its conditions."""
    return _added([(_sum if variable.is_integer else _integral)(piece, variable) for piece in pieces])


def general_form(pieces: Sequence[Piece], variable: sp.Symbol) -> Conditional | None:
    """Ask SymPy's general integrator, which is slow, and can return a finite value across a pole."""
    values = [sp.integrate(formula, (variable, lower, upper), heurisch=False) for lower, upper, formula in pieces]
    return _added([_convergent_branch(value) for value in values])


def tidy(formula: sp.Expr) -> sp.Expr:
    """Simplify, keeping any conditions outermost and as they are."""
    folded = sp.piecewise_fold(formula)
    if isinstance(folded, sp.Piecewise):
        return sp.Piecewise(*((tidy(value), condition) for value, condition in folded.args))
    if formula.has(sp.oo, -sp.oo):
        return formula
    reduced = sp.factor_terms(sp.together(sp.expand(sp.expand_func(formula))))
    simple = sp.simplify(min(reduced, formula, key=sp.count_ops), doit=False)
    return min(sp.factor(simple), simple, key=sp.count_ops)


def spot_check(
    pieces: Sequence[Piece], variable: sp.Symbol, result: Conditional, density: Sequence[Piece]
) -> bool | None:
    """Compare a value with quadrature, at values of the symbols for which quadrature finds all of a density's mass.

    This catches the gross errors of a symbolic integrator. None means that no such values were found.
    """
    value, conditions = result
    formulas = sp.Tuple(*sp.flatten([*pieces, *density]), value)
    symbols = sorted(formulas.free_symbols - {variable}, key=sp.default_sort_key)
    choices = [[trial for trial in TRIAL_VALUES if check_assumptions(trial, symbol)] for symbol in symbols]
    generator = random.Random(0)
    for _ in range(12 if symbols else 1):
        point = {symbol: generator.choice(values or [symbol]) for symbol, values in zip(symbols, choices, strict=True)}
        if sp.And(*conditions).xreplace(point) != sp.true or not value.xreplace(point).is_finite:
            continue
        if abs(_numerically(density, variable, point) - 1) < 1e-6:
            found, claimed = _numerically(pieces, variable, point), complex(value.xreplace(point))
            if math.isfinite(found):
                return bool(abs(found - claimed) < 1e-3 * (1 + abs(claimed)))
    return None


def _numerically(pieces: Sequence[Piece], variable: sp.Symbol, point: dict[sp.Symbol, sp.Expr]) -> float:
    """Return the integral or sum, or NaN if it is not clear."""
    from scipy.integrate import quad

    total = 0.0
    for piece in pieces:
        lower, upper, formula = sp.Tuple(*piece).xreplace(point)
        try:
            if variable.is_integer:
                term = sp.lambdify(variable, formula, "mpmath")
                terms = [float(term(mpmath.mpf(k))) for k in range(max(lower, -TERMS), min(upper, TERMS) + 1)]
                cut_off = abs(terms[0]) * bool(lower < -TERMS) + abs(terms[-1]) * bool(upper > TERMS)
                part, error = math.fsum(terms), TERMS * cut_off
            else:
                # Far in a tail, a ratio of overflows is NaN where the integrand is 0.
                integrand = sp.lambdify(variable, formula, "scipy")
                with np.errstate(all="ignore"):
                    part, error, _, *complaint = quad(
                        lambda y, f=integrand: np.nan_to_num(f(np.float64(y)), posinf=np.inf),
                        float(lower),
                        float(upper),
                        full_output=True,
                    )
                error += len(complaint) * (1 + abs(part))
        except (ArithmeticError, ValueError, TypeError, NameError, IndexError, NotImplementedError):
            return math.nan
        total += part if error < 1e-6 * (1 + abs(part)) else math.nan
    return total


def _added(parts: Sequence[Conditional | None]) -> Conditional | None:
    known = [part for part in parts if part is not None and not part[0].has(*UNEVALUATED)]
    if len(known) < len(parts):
        return None
    return sp.Add(*(value for value, _ in known)), {need for _, needs in known for need in needs}


def _sum(piece: Piece, variable: sp.Symbol) -> Conditional | None:
    lower, upper, formula = piece
    terms = sp.Add.make_args(sp.expand(formula, power_exp=False, power_base=False, log=False))
    parts = [_convergent_branch(sp.summation(term, (variable, lower, upper))) for term in terms]
    # A finite sum always converges, whatever SymPy assumed in order to close it.
    return _added(parts if sp.oo in (upper, -lower) else [(value, set()) for value, _ in parts])


def _integral(piece: Piece, variable: sp.Symbol) -> Conditional | None:
    if piece.formula.is_polynomial(variable) and sp.oo not in (piece.upper, -piece.lower):
        return sp.integrate(piece.formula, (variable, piece.lower, piece.upper)), set()
    u = sp.Dummy(positive=True)
    parts = []
    for formula in _on_half_lines(piece, variable, u):
        result = half_line_integral(formula, u)
        parts.append(_divergence(formula, u) if result is not None and sp.false in result[1] else result)
    return _added(parts)


def _on_half_lines(piece: Piece, variable: sp.Symbol, u: sp.Symbol) -> list[sp.Expr]:
    """Return integrands whose integrals over u > 0 add up to the piece's."""
    lower, upper, formula = piece
    exponents = [call.exp for call in formula.atoms(sp.exp)]
    if (lower, upper) == (0, sp.oo) and any(sp.expand(exponent).has(sp.log(variable) ** 2) for exponent in exponents):
        logarithm = sp.Dummy(real=True)
        changed = sp.expand_log(formula.subs(variable, sp.exp(logarithm))) * sp.exp(logarithm)
        return _on_half_lines(Piece(-sp.oo, sp.oo, changed), logarithm, u)
    if (lower, upper) == (-sp.oo, sp.oo):
        # Logistic and extreme-value laws are classical in the exponential within their denominator or exponent.
        inner = sp.Tuple(*exponents, *(base for base in _denominators(formula) if base.is_Add)).atoms(sp.exp)
        for exponent in sp.ordered(call.exp for call in inner):
            if (slope := exponent.diff(variable)) != 0 and not slope.has(variable):
                changed = formula.subs(variable, (sp.log(u) - exponent.subs(variable, 0)) / slope)
                return [changed.replace(sp.exp, lambda power: sp.exp(sp.expand(power))) / (abs(slope) * u)]
        terms = sp.Add.make_args(multiplied_out(formula, variable)) if len(exponents) > 1 else [formula]
        return [term.subs(variable, _centre(term, variable) + side * u) for term in terms for side in (1, -1)]
    if sp.oo in (upper, -lower):
        return [formula.subs(variable, upper - u if lower == -sp.oo else lower + u)]
    return [formula.subs(variable, (lower + upper * u) / (1 + u)) * (upper - lower) / (1 + u) ** 2]


def _denominators(formula: sp.Expr) -> list[sp.Expr]:
    return list(sp.ordered(power.base for power in formula.atoms(sp.Pow) if not power.exp.is_positive))


def _centre(formula: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    """Return the vertex of the quadratic in an exponent or a denominator, or else 0."""
    exponent = sp.Add(*(factor.exp for factor in sp.Mul.make_args(formula) if isinstance(factor, sp.exp)))
    for candidate in [exponent, *_denominators(formula)]:
        quadratic = candidate.as_poly(variable)
        if quadratic is not None and quadratic.degree() == 2:
            return sp.cancel(-quadratic.nth(1) / (2 * quadratic.nth(2)))
    return sp.S.Zero


def _divergence(formula: sp.Expr, u: sp.Symbol) -> Conditional | None:
    """Return ±oo if the integrand is no smaller than 1/u at an end. Divergent terms may also just cancel."""
    ends = [sp.limit(u * formula, u, end) for end in (0, sp.oo)]
    if not any(end.is_zero is False for end in ends) or any(end.has(*UNEVALUATED) for end in ends):
        return None
    return sp.Add(*(sp.sign(end) * sp.oo for end in ends if end != 0)), set()


def _convergent_branch(value: sp.Expr) -> Conditional:
    """Take the branch that SymPy evaluated, wherever it left the other as an integral or a sum."""
    conditions: set[sp.Basic] = set()

    def first(choice: sp.Piecewise) -> sp.Expr:
        conditions.update(sp.And.make_args(choice.args[0].cond))
        return choice.args[0].expr

    return value.replace(lambda node: isinstance(node, sp.Piecewise) and node.has(*UNEVALUATED), first), conditions
