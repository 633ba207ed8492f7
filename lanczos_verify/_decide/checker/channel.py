"""The calculus of Y = X + N(0, σ²), in the variables σ, κ_1, κ_2, … and u = κ_1 − y."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from .values import ONE, UNIT, Atom, Level, Monomial, Rejected, Value, atom, exp, is_natural, log, total


class Event(NamedTuple):
    """X ≥ bound, or X > bound if strict."""

    bound: Value
    strict: bool


def cumulant(order: int) -> Atom:
    return atom("cumulant", order, Level.Y, False)


def partial_moment(event: Event, order: int) -> Atom:
    """E[X^order; event | y]."""
    return atom("partial moment", (event, order), Level.Y, False)


X = atom("X", None, Level.X, False)
U = atom("u", None, Level.Y, False)
F = atom("f", None, Level.Y, True)
SIGMA = atom("sigma", None, Level.CHANNEL, True)
INFORMATION = atom("information", None, Level.CHANNEL, False)
PI = atom("pi", None, Level.CONSTANT, True)
S, SNR = Value.of(SIGMA) ** 2, Value.of(SIGMA) ** -2
Y = Value.of(cumulant(1)) - U
SCORE = SNR * U
ENTROPY = (log(S * PI * 2) + 1) * Value.of(2) ** -1 + INFORMATION
_HALF = Value.of(2) ** -1
_LOG_F_D_S = (Value.of(U) ** 2 + cumulant(2) - S) * SNR**2 * _HALF


def given(value: Value, event: Event | None = None) -> Value:
    """Return E[value | y], or its part on an event."""

    def of_monomial(monomial: Monomial) -> Value:
        order, rest = dict(monomial).get(X, 0), Value.of(frozenset(pair for pair in monomial if pair[0] is not X))
        if rest.level == Level.X or not is_natural(order):
            raise Rejected("a mean is not of a polynomial in X")
        return rest * (partial_moment(event, int(order)) if event else moment(int(order)))

    return _linear(value.opened(), of_monomial)


@cache
def moment(order: int) -> Value:
    terms = (moment(order - k) * cumulant(k) * math.comb(order - 1, k - 1) for k in range(1, order + 1))
    return total(terms) if order else ONE


def mean(value: Value) -> Value:
    """Return E[value] in terms of averages without u."""

    def of_monomial(monomial: Monomial) -> Value:
        varying = frozenset(pair for pair in monomial if pair[0].level == Level.Y)
        return _average(varying) * (monomial - varying)

    return _linear(given(value), of_monomial)


def is_polynomial(monomial: Monomial) -> bool:
    return all(item.kind in ("cumulant", "u") and is_natural(power) for item, power in monomial)


@cache
def _average(monomial: Monomial) -> Value:
    if monomial == UNIT:
        return ONE
    if Value.of(monomial) == log(Value.of(F)):
        return ENTROPY * -1
    if is_polynomial(monomial) and U in dict(monomial):
        # By parts, since u/s = f′/f.
        return mean(d_y(Value.of(U) ** -1 * monomial) * S * -1)
    return Value.of(atom("average", monomial, Level.CHANNEL, False))


def d_y(value: Value) -> Value:
    return _chain_rule(value, _atom_d_y)


def d_s(value: Value) -> Value:
    return _chain_rule(value, _atom_d_s)


def _chain_rule(value: Value, of_atom: Callable[[Atom], Value]) -> Value:
    def slope(item: Atom) -> Value:
        if item.kind not in ("whole", "abs", "exp", "log"):
            return of_atom(item)
        inner = _chain_rule(item.argument, of_atom)
        if item.kind == "abs":
            return inner * Value.of(item.argument) * Value.of(item) ** -1
        outer: Value = ONE if item.kind == "whole" else Value.of(item) if item.kind == "exp" else item.argument**-1
        return inner * outer

    slopes = {item: slope(item) for item in value.atoms if item.level > Level.CONSTANT}
    return total(
        slopes[item] * (Value([(monomial, coefficient)]) * frozenset([(item, -1)]) * power)
        for monomial, coefficient in value.terms.items()
        for item, power in monomial
        if item in slopes
    )


@cache
def _atom_d_y(item: Atom) -> Value:
    match item.kind:
        case "cumulant":
            return SNR * cumulant(item.argument + 1)
        case "u":
            return SNR * cumulant(2) - 1
        case "f":
            return SCORE * F
        case "partial moment":
            return _covariance(item, SNR * X)
        case "sigma" | "average" | "information" | "X":
            return Value()
    raise Rejected(f"a {item.kind} has no derivative")


@cache
def _atom_d_s(item: Atom) -> Value:
    match item.kind:
        case "sigma":
            return Value.of(SIGMA) ** -1 * _HALF
        case "cumulant" if item.argument > 1:
            return SNR * item + S * d_y(_atom_d_s(cumulant(item.argument - 1)))
        case "cumulant" | "u":
            return SCORE + S * d_y(_LOG_F_D_S)
        case "f":
            return _LOG_F_D_S * F
        case "partial moment":
            return _covariance(item, (Y - X) ** 2 * SNR**2 * _HALF)
        case "information":
            return (mean(SCORE**2) - SNR) * _HALF
        case "average" if is_polynomial(item.argument):
            return mean(d_s(Value.of(item.argument)) + _LOG_F_D_S * item.argument)
        case "X":
            return Value()
    raise Rejected("only a polynomial average, the entropy or the information can be differentiated in the noise")


def _covariance(item: Atom, log_likelihood_slope: Value) -> Value:
    event, order = item.argument
    if event.bound.level > Level.CONSTANT:
        raise Rejected("an event whose bound moves has no derivative")
    return given(Value.of(X) ** order * log_likelihood_slope, event) - given(log_likelihood_slope) * item


def limit_in_noise(value: Value) -> Value:
    """Return the limit as σ → ∞, where the information is 0 and the posterior is the prior."""

    def of_atom(item: Atom) -> Value:
        if item.level == Level.CONSTANT or item is SIGMA:
            return Value.of(item)
        if item is INFORMATION:
            return Value()
        if item.kind == "average" and is_polynomial(item.argument):
            return Value.of(item.argument)
        if item.kind == "exp":
            return exp(limit_in_noise(item.argument))
        if item.kind in ("whole", "log") and (inner := limit_in_noise(item.argument)).number:
            return log(inner) if item.kind == "log" else inner
        raise Rejected("the limit in strong noise is not evident")

    factors = {pair for monomial in value.terms for pair in monomial}
    for item, power in factors:
        if power > 0 if item is SIGMA else power < 0 and item.kind in ("average", "information"):
            raise Rejected("a term may grow with the noise")
    limit = value.mapped(of_atom)
    return Value(term for term in limit.terms.items() if SIGMA not in dict(term[0]))


def _linear(value: Value, of_monomial: Callable[[Monomial], Value]) -> Value:
    return total(of_monomial(monomial) * coefficient for monomial, coefficient in value.terms.items())
