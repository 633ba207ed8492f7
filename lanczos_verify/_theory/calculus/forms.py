"""Guessing a definite integral or sum of a formula without corners, with the conditions that it needs."""

from collections.abc import Sequence
from typing import NamedTuple

import sympy as sp

from .cutting import Piece
from .euler import half_line_integral, multiplied_out
from .exponentials import exponential_integral

UNEVALUATED = (sp.Integral, sp.Sum, sp.AccumBounds, sp.Limit, sp.meijerg)


class Conditional(NamedTuple):
    value: sp.Expr
    conditions: frozenset[sp.Basic] = frozenset()

    def piecewise(self, otherwise: sp.Expr = sp.nan) -> sp.Expr:
        return sp.Piecewise((self.value, sp.And(*self.conditions)), (otherwise, True))


def closed_form(pieces: Sequence[Piece], variable: sp.Symbol) -> Conditional | None:
    """Return a classical integral, or the sum over an integer variable, with its conditions."""
    return added([(_sum if variable.is_integer else _integral)(piece, variable) for piece in pieces])


def general_form(pieces: Sequence[Piece], variable: sp.Symbol) -> Conditional | None:
    """Ask SymPy's general integrator, which is slow, and can return a finite value across a pole."""
    values = [sp.integrate(formula, (variable, lower, upper), heurisch=False) for lower, upper, formula in pieces]
    return added([convergent_branch(value) for value in values])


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


def added(parts: Sequence[Conditional | None]) -> Conditional | None:
    known = [part for part in parts if part is not None and not part.value.has(*UNEVALUATED)]
    if len(known) < len(parts):
        return None
    return Conditional(sp.Add(*(part.value for part in known)), frozenset().union(*(part.conditions for part in known)))


def _sum(piece: Piece, variable: sp.Symbol) -> Conditional | None:
    lower, upper, formula = piece
    terms = sp.Add.make_args(sp.expand(formula, power_exp=False, power_base=False, log=False))
    parts = [convergent_branch(_summed(term, variable, lower, upper)) for term in terms]
    # A finite sum always converges, whatever SymPy assumed in order to close it.
    return added(parts if sp.oo in (upper, -lower) else [Conditional(part.value) for part in parts])


def _summed(term: sp.Expr, index: sp.Symbol, first: sp.Expr, last: sp.Expr) -> sp.Expr:
    """SymPy sums rᵏ, but not exp(ck)."""
    ratios: dict[sp.Symbol, sp.Expr] = {}

    def as_power(exponent: sp.Expr) -> sp.Expr:
        if not exponent.has(index) or (rate := exponent.diff(index)).has(index):
            return sp.exp(exponent)
        ratios[ratio := sp.Dummy(positive=rate.is_real)] = sp.exp(rate)
        return sp.exp(exponent.subs(index, 0)) * ratio**index

    return sp.summation(
        sp.powsimp(term).replace(sp.exp, as_power) if term.has(sp.exp) else term, (index, first, last)
    ).xreplace(ratios)


def _integral(piece: Piece, variable: sp.Symbol) -> Conditional | None:
    if piece.formula.is_polynomial(variable) and sp.oo not in (piece.upper, -piece.lower):
        return Conditional(sp.integrate(piece.formula, (variable, piece.lower, piece.upper)))
    if result := exponential_integral(piece, variable):
        return Conditional(result[0], frozenset(result[1]))
    u = sp.Dummy(positive=True)
    parts = []
    for formula in _on_half_lines(piece, variable, u):
        result = half_line_integral(formula, u)
        if result is None:
            return None
        value, conditions = result
        parts.append(_divergence(formula, u) if sp.false in conditions else Conditional(value, frozenset(conditions)))
    return added(parts)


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
    return Conditional(sp.Add(*(sp.sign(end) * sp.oo for end in ends if end != 0)))


def convergent_branch(value: sp.Expr) -> Conditional:
    """Take the branch that SymPy evaluated, wherever it left the other as an integral or a sum."""
    conditions: set[sp.Basic] = set()

    def first(choice: sp.Piecewise) -> sp.Expr:
        conditions.update({_in_exponents(test) for test in sp.And.make_args(choice.args[0].cond)} - {sp.true})
        return choice.args[0].expr

    value = value.replace(lambda node: isinstance(node, sp.Piecewise) and node.has(*UNEVALUATED), first)
    return Conditional(value.replace(sp.exp_polar, sp.exp), frozenset(conditions))


def _in_exponents(test: sp.Basic) -> sp.Basic:
    """SymPy does not see that exp(−a) < 1 for every positive a."""
    is_decay = isinstance(test, sp.Lt) and isinstance(test.lhs, sp.exp) and test.rhs == 1
    return test.lhs.exp < 0 if is_decay else test
