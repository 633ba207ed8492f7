"""Equation (5): NumPy against mpmath against SymPy."""

import math
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import example, given
from hypothesis import strategies as st

import estimators as est
import lanczos_verify as lv

EPSILON = np.finfo(float).eps
t = sp.Symbol("t")
orders = st.integers(0, 8)
places = st.integers(-128, 128).map(lambda n: n / 64)
steps = st.integers(16, 128).map(lambda n: n / 64)
polynomials = st.lists(st.integers(-9, 9), min_size=1, max_size=12)
# The property tests reach steps at which rounding swamps a derivative that is zero or small.
may_be_swamped = pytest.mark.filterwarnings("ignore:.*no larger than its rounding error")


def exact(coefficients, x, order, step, start=-1):
    """Return equation (5) in SymPy, for a polynomial that is cut to zero below t = start."""
    x, step = sp.Rational(x), sp.Rational(step)
    shifted = sp.Poly(coefficients, t).compose(sp.Poly(x + step * t, t))
    integral = (shifted * sp.Poly(lv.legendre_kernel(order, t), t)).integrate()
    return (integral(1) - integral(start)) / step**order


def rounding(size, order, step):
    """Bound the effect of 32 roundings of the largest value of f, given that |P_n| ≤ 1."""
    return 32 * EPSILON * size * 2 * float(lv.lanczos_constant(order)) / step**order


def agrees(value, truth, digits):
    with mpmath.workdps(digits + 20):
        return abs(value - mpmath.mpmathify(truth)) <= abs(mpmath.mpmathify(truth)) / 10**digits


@may_be_swamped
@given(polynomials, places, orders, steps, st.integers(-1000, 999))
@example([1], 0.0, 3, 0.25, 0)  # The jump lies beside a zero of the kernel.
def test_both_precisions_match_sympy_across_a_jump(coefficients, x, order, step, thousandths):
    start = sp.Rational(2 * thousandths + 1, 2000)
    edge, truth = x + step * float(start), exact(coefficients, x, order, step, start)
    value = est.lanczos_derivative(lambda y: np.polyval(coefficients, y) * (y > edge), x, order, step=step)
    size = np.polyval(np.abs(coefficients), abs(x) + step) * (1 + abs(x) / step)
    assert abs(value - float(truth)) <= rounding(size, order, step)

    def cut(y):
        return mpmath.polyval(coefficients, y) if (y - x) * start.q > step * start.p else 0

    assert agrees(est.lanczos_derivative(cut, x, order, step=step, digits=5), truth, 5)


@may_be_swamped
@given(polynomials, places, orders, steps)
def test_it_is_the_derivative_of_polynomials_up_to_one_degree_more(coefficients, x, order, step):
    coefficients = coefficients[: order + 2]
    truth = sp.diff(sp.Poly(coefficients, t).as_expr(), t, order).subs(t, sp.Rational(x))
    value = est.lanczos_derivative(lambda y: np.polyval(coefficients, y), x, order, step=step)
    assert abs(value - float(truth)) <= rounding(np.polyval(np.abs(coefficients), abs(x) + step), order, step)
    precise = est.lanczos_derivative(lambda y: mpmath.polyval(coefficients, y), x, order, step=step, digits=40)
    assert agrees(precise, truth, 40)


@may_be_swamped
@given(places, orders, steps, st.sampled_from([1, 30, 10_000]))
def test_numpy_matches_mpmath_on_near_steps(x, order, step, steepness):
    value = est.lanczos_derivative(lambda y: np.tanh(steepness * (y - 0.3)), x, order, step=step)
    precise = est.lanczos_derivative(lambda y: mpmath.tanh(steepness * (y - 0.3)), x, order, step=step, digits=17)
    assert abs(value - precise) <= rounding(1 + abs(x) / step, order, step)


@given(places, orders)
def test_the_measured_error_has_the_derived_constant(x, order):
    with mpmath.workdps(40):
        step = mpmath.mpf(2) ** -10
        measured = (est.lanczos_derivative(mpmath.exp, x, order, step=step, digits=30) / mpmath.exp(x) - 1) / step**2
        first, second = (mpmath.mpmathify(lv.error_coefficient(order, j)) for j in (1, 2))
        assert abs((measured - first) / (second * step**2) - 1) < step**2


@pytest.mark.parametrize("order", range(4))
def test_float64_shows_the_derived_constant_too(order):
    measured = (est.lanczos_derivative(np.exp, 0.0, order, step=0.1) - 1) / 0.1**2
    assert measured == pytest.approx(float(lv.error_coefficient(order, 1)), abs=0.1**2 / 100)


@pytest.mark.parametrize(("order", "step", "digits"), [(1, "1", 300), (8, "1e-12", 30), (40, "0.5", 25)])
def test_every_digit_asked_for_is_right(order, step, digits):
    value = est.lanczos_derivative(mpmath.exp, 0, order, step=step, digits=digits)
    assert mpmath.mp.dps == 15
    with mpmath.workdps(digits + 20):
        assert agrees(value, mpmath.hyp0f1(order + 1.5, mpmath.mpf(step) ** 2 / 4), digits)


def test_threads_get_the_same_digits_and_leave_the_precision_alone():
    def at(x):
        return est.lanczos_derivative(mpmath.tanh, x, 2, step=0.5, digits=40 if x > 0 else 12)

    points = [0.3, -0.4, 0.9, -1.1] * 4
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(at, points)) == list(map(at, points))
    assert mpmath.mp.dps == 15


def test_a_tiny_term_under_a_constant_keeps_its_digits():
    value = est.lanczos_derivative(lambda y: 1 + mpmath.exp(y), -500, 1, step=1, digits=20)
    with mpmath.workdps(40):
        assert agrees(value, 3 * mpmath.exp(-501), 20)


def test_a_zero_by_symmetry_is_returned_as_zero():
    assert est.lanczos_derivative(mpmath.tanh, 0, 2, step=1, digits=20) == 0


def test_a_staircase_that_fools_symmetric_rules():
    truth = (60 - math.lgamma(21)) / 3
    assert est.lanczos_derivative(lambda y: np.floor(np.exp(y)), 1.5, 0, step=1.5) == pytest.approx(truth, rel=1e-13)


def test_shapes_and_kinds_of_argument():
    x = np.linspace(0, 1, 6).reshape(2, 3)
    gain = 3 * (math.sin(0.5) - 0.5 * math.cos(0.5)) / 0.5**3
    assert est.lanczos_derivative(math.sin, x, step=0.5) == pytest.approx(gain * np.cos(x), rel=1e-13)
    single = est.lanczos_derivative(lambda y: np.sin(y, dtype=np.float32), x, step=0.5)
    assert single == pytest.approx(gain * np.cos(x), rel=1e-5)
    assert est.lanczos_derivative(np.sin, [], step=1).shape == (0,)
    precise = est.lanczos_derivative(lambda y: y * y, [[Fraction(1, 3), "0.1"]], step=sp.Rational(1, 7), digits=30)
    assert agrees(precise[0, 0], sp.Rational(2, 3), 30) and agrees(precise[0, 1], sp.Rational(1, 5), 30)


def test_many_rough_points_are_done_in_parts():
    x = np.linspace(0, 1, 400)
    gain = 3 * (math.sin(2000) - 2000 * math.cos(2000)) / 2000**2
    value = est.lanczos_derivative(lambda y: np.sin(2000 * y), x, step=1.0)
    assert value == pytest.approx(gain * np.cos(2000 * x), abs=rounding(2000, 1, 1))


def test_mpmath_gives_up_aloud_on_a_function_computed_in_floats(monkeypatch):
    monkeypatch.setattr("estimators._derivatives.lanczos_precise.EVALUATIONS_PER_DIGIT", 50)
    assert agrees(est.lanczos_derivative(mpmath.exp, 0, step=1, digits=30), 3 / sp.E.evalf(50), 30)
    with pytest.raises(ValueError, match=r"did not reach 30 digits.*compute f in mpmath"):
        est.lanczos_derivative(math.exp, 0, step=1, digits=30)


def test_a_step_too_small_for_float64_is_reported():
    with pytest.warns(RuntimeWarning, match="no larger than its rounding error.*larger step"):
        est.lanczos_derivative(np.exp, 1.0, 8, step=1e-3)


@pytest.mark.parametrize(
    ("f", "options", "error", "message"),
    [
        (np.log, {"step": 2}, ValueError, r"f\(-1.0\) is nan.*smaller step"),
        (mpmath.log, {"step": 2, "digits": 10}, ValueError, "must be real and finite"),
        (lambda y: np.sin(1e9 * y * y), {"step": 1}, ValueError, "did not converge"),
        (np.exp, {"step": 1e-17}, ValueError, "lost in its rounding"),
        (np.exp, {"step": 0}, ValueError, "step is 0.0; it must be positive"),
        (mpmath.exp, {"step": -1, "digits": 10}, ValueError, "step is -1; it must be positive"),
        (np.exp, {"step": 1, "order": 17}, ValueError, "past the limit of 16"),
        (3.0, {"step": 1}, TypeError, "pass a function"),
    ],
)
def test_it_refuses_what_it_cannot_do(f, options, error, message):
    with pytest.raises(error, match=message):
        est.lanczos_derivative(f, 1.0, **options)
