"""The public closed forms, against direct integration and against the numerical operator."""

import math

import mpmath
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import estimators as est
import lanczos_verify as lv

t = sp.Symbol("t")


def moment(order, power):
    antiderivative = sp.Poly(lv.legendre_kernel(order, t) * t**power, t).integrate()
    return antiderivative(1) - antiderivative(-1)


@given(st.integers(0, 30))
def test_constant_is_half_a_double_factorial(order):
    assert lv.lanczos_constant(order) == sp.Rational(math.prod(range(1, 2 * order + 2, 2)), 2)


@given(st.integers(0, 12), st.integers(0, 5))
def test_error_coefficient_is_a_moment_of_the_kernel(order, term):
    power = order + 2 * term
    assert lv.error_coefficient(order, term) == moment(order, power) / math.factorial(power)


@pytest.mark.parametrize("assumptions", [{}, {"integer": True, "nonnegative": True}, {"positive": True}])
def test_symbolic_indices_agree_with_numbers(assumptions):
    n, j = sp.symbols("n j", **assumptions)
    point = {n: 5, j: 3}
    for first, second in [(n, j), (5, j), (n, 3), (n, 2 * j - 3)]:
        assert lv.error_coefficient(first, second).subs(point) == lv.error_coefficient(5, 3)
    assert lv.legendre_kernel(n, t).subs(point).equals(lv.legendre_kernel(5, t))


def test_kernel_at_a_float_keeps_its_digits_at_high_order():
    with mpmath.workdps(40):
        expected = mpmath.legendre(60, 0.9) * mpmath.fac2(121) / 2
    assert float(lv.legendre_kernel(60, 0.9)) == pytest.approx(float(expected), rel=1e-15)


@given(st.integers(0, 6), st.floats(-2, 2), st.floats(0.01, 0.5))
def test_measured_error_follows_the_derived_series(order, x, step):
    with mpmath.workdps(30):
        measured = est.lanczos_derivative(mpmath.exp, x, order=order, step=step, digits=30) / mpmath.exp(x) - 1
    leading, following = (float(lv.error_coefficient(order, term)) * step ** (2 * term) for term in (1, 2))
    # For exp every term is positive, and at h ≤ 1/2 those after the second add less than 1% of it.
    assert following < measured - leading < 1.01 * following


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lv.lanczos_constant(-1), ValueError, "n is -1; it must be at least 0"),
        (lambda: lv.lanczos_constant(1.5), TypeError, "n is 1.5; pass a whole number"),
        (lambda: lv.lanczos_constant("n"), TypeError, "n is 'n'; pass a whole number"),
        (lambda: lv.lanczos_constant(10**9), ValueError, "past the limit"),
        (lambda: lv.lanczos_constant(sp.Symbol("n", negative=True)), ValueError, "cannot be a whole number"),
        (lambda: lv.error_coefficient(1, sp.S.Half), TypeError, "j is 1/2"),
        (lambda: lv.legendre_kernel(2, "t"), TypeError, "t is 't'; pass a number or a SymPy expression"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
