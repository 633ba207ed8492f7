"""Derivatives of reduced expressions: the ring's rules for the polynomial parts, and the chain rule around them."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise

import sympy as sp

from estimators import limits

from . import algebra
from .algebra import RING
from .names import D, E, depends_on_y, f, given, kappa, s, score, sigma, snr, y
from .polynomials import Polynomial

LOG_DENSITY = sp.log(f)
NOISE_RATES = {s: sp.S.One, sigma: 2 * sigma, snr: -(sigma**4)}
"""ds/dv for each measure v of the noise."""


def average(polynomial: Polynomial) -> sp.Expr:
    """Return E[polynomial] for a polynomial in normal form, with its constant part outside."""
    constant = RING.substitute(polynomial, {v: RING.zero for v in RING.variables if depends_on_y(v)})
    rest = polynomial - constant
    return RING.expression(constant) + (0 if rest.is_zero() else E(RING.expression(rest)))


def derivative(expression: sp.Expr, variable: sp.Symbol, order: int) -> sp.Expr:
    """Return the derivative of a reduced expression, reduced."""
    if not order:
        return expression
    if variable == y and not depends_on_y(expression):
        return sp.S.Zero
    # Each building block stands as a symbol, with one more symbol for each of its derivatives.
    blocks: dict[sp.Expr, list[sp.Dummy]] = {}
    outer = _with_symbols(expression, blocks, order)
    following = {symbol: after for symbols in blocks.values() for symbol, after in pairwise(symbols)}
    for _ in range(order):
        present = sorted(outer.free_symbols & following.keys(), key=lambda symbol: symbol.dummy_index)
        if len(present) * sum(1 for _ in sp.preorder_traversal(outer)) > limits.TERMS // 2:
            raise ValueError("the chain rule makes this derivative too long to write out; ask for a lower order")
        outer = sp.expand_mul(sp.Add(*(outer.diff(symbol) * following[symbol] for symbol in present)))
        if outer.has(sp.DiracDelta, sp.Derivative):
            raise ValueError("abs has a kink, so it has no second derivative; differentiate each side of the kink")
    outer = outer.replace(sp.sign, lambda argument: argument / sp.Abs(argument))
    needed = outer.free_symbols
    return outer.xreplace(
        {
            symbol: _block_derivative(block, variable, count)
            for block, symbols in blocks.items()
            for count, symbol in enumerate(symbols)
            if symbol in needed
        }
    )


def _with_symbols(node: sp.Expr, blocks: dict[sp.Expr, list[sp.Dummy]], order: int) -> sp.Expr:
    if node.is_number:
        return node
    if node == f:
        return sp.exp(_with_symbols(LOG_DENSITY, blocks, order))
    if isinstance(node, E | given | D) or node == LOG_DENSITY or algebra.is_polynomial(node):
        if node not in blocks:
            blocks[node] = [sp.Dummy(real=True) for _ in range(order + 1)]
        return blocks[node][0]
    return node.func(*(_with_symbols(argument, blocks, order) for argument in node.args))


def _block_derivative(block: sp.Expr, variable: sp.Symbol, order: int) -> sp.Expr:
    if not order:
        return block
    if isinstance(block, given | D):
        return derivative(_probability_derivative(block, variable), variable, order - 1)
    averaged = isinstance(block, E)
    if averaged and variable == y:
        return sp.S.Zero
    inner = block.args[0] if averaged else block
    if inner != LOG_DENSITY and not algebra.is_polynomial(inner):
        return derivative(_general_average_derivative(inner, variable), variable, order - 1)
    polynomial = _polynomial_derivative(inner, averaged, variable, order)
    return average(polynomial) if averaged else RING.expression(polynomial)


@cache
def _polynomial_derivative(inner: sp.Expr, averaged: bool, variable: sp.Symbol, order: int) -> Polynomial:
    if not order:
        return RING(inner)
    rate = RING.one if variable == y else RING(NOISE_RATES[variable])
    if order == 1 and inner == LOG_DENSITY:
        if averaged:
            # De Bruijn's identity: by parts, ∂_s E[log f] = E[∂_y² log f]/2.
            return RING.cancel(rate * algebra.d_y(RING(score)) / 2)
        return RING(score) if variable == y else RING.cancel(rate * algebra.log_density_d_s())
    step: Callable[[Polynomial], Polynomial]
    step = algebra.d_y if variable == y else algebra.average_d_s if averaged else algebra.d_s
    return RING.cancel(rate * step(_polynomial_derivative(inner, averaged, variable, order - 1)))


def _general_average_derivative(inner: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    # κ_2 is positive at every y or at none, so it puts no pole in the way of differentiating under the mean.
    spread = {kappa(2): sp.Dummy(positive=True)}
    bases = [power.base for power in inner.atoms(sp.Pow) if not (power.exp.is_Integer and power.exp > 0)]
    for base in [*bases, *(call.args[0] for call in inner.atoms(sp.log))]:
        if depends_on_y(base) and not base.xreplace(spread).is_positive:
            raise ValueError(f"{base} may vanish inside an average, so the derivative cannot be taken under the mean")
    return E(derivative(inner, variable, 1) + inner * derivative(LOG_DENSITY, variable, 1))


def _probability_derivative(block: sp.Expr, variable: sp.Symbol) -> sp.Expr:
    probability, order = (block.args[0], int(block.order)) if isinstance(block, D) else (block, 0)
    if not probability.args[0].rhs.is_number:
        raise ValueError(f"{probability} has a bound that moves, so it has no derivative at an atom; use a number")
    if variable == y:
        return D(probability, y, order + 1)
    # f·P is the density under part of the prior, so it obeys the heat equation as f does.
    in_s = D(probability, y, 2) / 2 + score * D(probability, y, 1)
    return NOISE_RATES[variable] * derivative(in_s, y, order)
