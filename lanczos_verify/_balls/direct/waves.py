"""Writing a formula as a sum of waves c·g(t)·exp(iωt), whose amplitudes g are real and do not oscillate."""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

CORNERS = (sp.Abs, sp.sign, sp.Heaviside, sp.Max, sp.Min, sp.Piecewise, sp.floor, sp.ceiling, sp.frac, sp.Mod)


class Wave(NamedTuple):
    coefficient: sp.Expr
    amplitude: sp.Expr
    frequency: sp.Expr


def waves(formula: sp.Expr, variable: sp.Symbol) -> list[Wave] | None:
    """Return the waves, or None if the formula has corners or oscillates in some other way."""
    turns: dict[sp.Symbol, sp.Expr] = {}

    def turning(angle: sp.Expr) -> sp.Expr:
        """Return exp(i·angle), with a symbol for the part that turns."""
        turns[turn := sp.Dummy()] = angle.diff(variable)
        return turn * sp.exp(sp.I * angle.subs(variable, 0))

    replacements = {}
    for node in formula.atoms(sp.sin, sp.cos, sp.exp, sp.Pow):
        if not node.has(variable):
            continue
        if isinstance(node, sp.sin | sp.cos):
            unit = turning(node.args[0])
            replacements[node] = (unit + 1 / unit) / 2 if isinstance(node, sp.cos) else (unit - 1 / unit) / (2 * sp.I)
        elif isinstance(node, sp.exp) and node.has(sp.I):
            growth, angle = sp.expand(node.exp).as_independent(sp.I, as_Add=True)
            replacements[node] = sp.exp(growth) * turning(sp.expand(angle / sp.I))
        elif node.is_Pow and node.base.is_negative and node.exp.has(variable):
            replacements[node] = (-node.base) ** node.exp * turning(sp.pi * node.exp)
    if any(speed.has(variable) or not speed.is_real for speed in turns.values()):
        return None
    coefficients: dict[tuple[sp.Expr, sp.Expr], sp.Expr] = {}
    # What does not turn is left whole, since its terms may cancel in a tail.
    for term in products(formula.xreplace(replacements), lambda part: part.has(*turns)):
        rest, turned = term.as_independent(*turns, as_Add=False) if turns else (term, sp.S.One)
        powers = {} if turned == 1 else turned.as_powers_dict()
        coefficient, amplitude = rest.as_independent(variable, as_Add=False)
        uneven = (node for node in amplitude.atoms(TrigonometricFunction, *CORNERS) if node.has(variable))
        if not all(base in turns and power.is_Integer for base, power in powers.items()) or any(uneven):
            return None
        key = amplitude, sp.Add(*(turns[base] * power for base, power in powers.items()))
        coefficients[key] = coefficients.get(key, 0) + coefficient
    return [Wave(coefficient, *key) for key, coefficient in coefficients.items() if coefficient != 0]


def products(formula: sp.Expr, should_open: Callable[[sp.Expr], bool]) -> list[sp.Expr]:
    """Return the terms of a formula, with only the chosen parts multiplied out."""
    is_power = formula.is_Pow and formula.base.is_Add and formula.exp.is_Integer and formula.exp > 0
    if not ((formula.is_Add or formula.is_Mul or is_power) and should_open(formula)):
        return [formula]
    if formula.is_Add:
        return [term for part in formula.args for term in products(part, should_open)]
    terms = [sp.S.One]
    for factor in formula.args if formula.is_Mul else [formula.base] * int(formula.exp):
        pairs = product(terms, products(factor, should_open))
        terms = list(sp.Add.make_args(sp.Add(*(left * right for left, right in pairs))))
    return terms
