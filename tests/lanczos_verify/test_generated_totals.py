"""Generated integrals and sums, whose values follow from elementary facts and not from SymPy's integrator."""

import os
from random import Random
from typing import NamedTuple

import sympy as sp
from sympy import Integral, Rational, Sum, cos, exp, oo, pi, sin, sqrt

from lanczos_verify._ledger.identity import decide_equal

ROUNDS = 3 * int(os.environ.get("TEST_EFFORT", "1"))

a, t = sp.Symbol("a", positive=True), sp.Symbol("t", real=True)
n, k = sp.Symbol("n", integer=True, positive=True), sp.Symbol("k", integer=True)


class Case(NamedTuple):
    """A plain case has a `value`. A `trap` is what a careless antiderivative or formula gives, and is wrong."""

    total: sp.Expr
    value: sp.Expr | None = None
    trap: sp.Expr | None = None


def kinks(random):
    speed, turns, wave = random.randint(1, 3), random.randint(1, 4), random.choice([sin, cos])
    scale = random.choice([1, a])
    shape, mean = random.choice([(abs, 2 / pi), (sp.Heaviside, Rational(1, 2)), (lambda z: sp.Max(z, 0), 1 / pi)])
    value = scale * mean * 2 * pi * turns
    return Case(Integral(scale * shape(wave(speed * t)), (t, 0, 2 * pi * turns)), value, value / (1 + speed * turns))


def sawteeth(random):
    speed, end, power = random.randint(1, 3), random.randint(2, 4), random.randint(1, 2)
    tooth = random.choice([sp.frac(speed * t), sp.Mod(speed * t, 1), sp.ceiling(speed * t) - speed * t])
    return Case(Integral(tooth**power, (t, 0, end)), Rational(end, power + 1))


def half_angles(random):
    level, turns = random.choice([2, 3, sqrt(2), Rational(5, 4)]), random.randint(1, 2)
    total = Integral(1 / (level + random.choice([sin, cos])(t)), (t, 0, 2 * pi * turns))
    return Case(total, 2 * pi * turns / sqrt(level**2 - 1), 0)


def poles(random):
    end, power = random.randint(1, 5), random.randint(2, 4)
    pole = random.choice([a, -a, end + a, Rational(end, 3), end + Rational(1, 7)])
    formal = ((end - pole) ** (1 - power) - (-pole) ** (1 - power)) / (1 - power)
    total = Integral((t - pole) ** -power, (t, 0, end))
    return Case(total, formal) if pole.is_negative or (pole - end).is_positive else Case(total, trap=formal)


def tails(random):
    power, offset = random.randint(0, 3), random.randint(-2, 2)
    formal = sp.factorial(power) / (a + offset) ** (power + 1)
    total = Integral(t**power * exp(-(a + offset) * t), (t, 0, oo))
    return Case(total, formal) if offset >= 0 else Case(total, trap=formal)


def damped_waves(random):
    speed = random.randint(1, 4)
    wave, top = random.choice([(sin, speed), (cos, a)])
    return Case(Integral(exp(-a * t) * wave(speed * t), (t, 0, oo)), top / (a**2 + speed**2))


def resonances(random):
    speed, wave = random.randint(-9, 30), random.choice([sin, cos])
    total = Integral(wave(n * t) * wave((n + abs(speed) + 1 if speed <= 0 else speed) * t), (t, 0, 2 * pi))
    return Case(total, sp.S.Zero) if speed <= 0 else Case(total, trap=0)


def binomial_sums(random):
    """The n-th difference of a polynomial is 0 only if n is above its degree."""
    power = random.randint(0, 2)
    total = Sum((-1) ** k * k**power * sp.binomial(n, k), (k, 0, n))
    return Case(total, trap=0) if power else Case(total, sp.S.Zero)


def geometric_sums(random):
    ratio = random.choice([a, a / (1 + a), -1 / (1 + a), exp(-a), a / 50, Rational(random.randint(1, 6), 7)])
    total = Sum(ratio**k, (k, 0, oo))
    return Case(total, trap=1 / (1 - ratio)) if ratio in (a, a / 50) else Case(total, 1 / (1 - ratio))


def telescopes(random):
    shift = random.choice([1, 2, 5])
    last = random.choice([n, oo])
    total = Sum(1 / ((k + shift) * (k + shift + 1)), (k, 0, last))
    return Case(total, Rational(1, shift) - 1 / (last + shift + 1))


KINDS = (
    kinks,
    sawteeth,
    half_angles,
    poles,
    tails,
    damped_waves,
    resonances,
    binomial_sums,
    geometric_sums,
    telescopes,
)


def test_no_wrong_outcome_and_nine_in_ten_plain_ones_settled():
    generator, settled = Random(0), []
    for case in (kind(generator) for _ in range(ROUNDS) for kind in KINDS):
        if case.trap is not None:
            assert decide_equal(case.total, sp.S(case.trap)).verdict is not True, case
        if case.value is not None:
            right, wrong = (decide_equal(case.total, case.value + error).verdict for error in (0, sp.S.One / 10**4))
            assert right is not False and wrong is not True, case
            settled.append(right is True and wrong is False)
    assert sum(settled) >= 0.9 * len(settled) > 0
