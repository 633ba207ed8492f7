"""`check_derivative` passes sensible routines, and fails faulty ones with a readable example."""

import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import estimators as est
import lanczos_verify as lv
from lanczos_verify._kit.search import search

EPSILON = np.finfo(float).eps


def difference(f, x, order, step):
    terms = ((-1) ** j * math.comb(order, j) * f(x + (order / 2 - j) * step) for j in range(order + 1))
    return sum(terms) / step**order


def textbook(f, x, order):
    return difference(f, x, order, EPSILON ** (1 / (order + 2)) * max(1, abs(x)))


def richardson(f, x, order):
    step = EPSILON ** (1 / (order + 4))
    return (4 * difference(f, x, order, step / 2) - difference(f, x, order, step)) / 3


def contour(f, x, order):
    turns = np.exp(2j * np.pi * np.arange(32) / 32)
    return (f(x + 0.04 * turns) / turns**order).mean().real * math.factorial(order) / 0.04**order


def lanczos(f, x, order):
    return est.lanczos_derivative(f, x, order, step=2 * EPSILON ** (1 / (order + 2)))


def ours(f, x, order):
    return est.derivative(f, x, order=order).value


def one_sided(f, x, order):
    step = EPSILON ** (1 / (order + 1))
    return difference(f, x + order * step / 2, order, step)


def one_step_for_every_order(f, x, order):
    return difference(f, x, order, 1e-3)


def taylor_coefficient(f, x, order):
    return contour(f, x, order) / math.factorial(order)


def wrong_sign_at_odd_orders(f, x, order):
    return contour(f, x, order) * (-1) ** order


def two_percent_off_at_order_four(f, x, order):
    return contour(f, x, order) * (1.02 if order == 4 else 1)


def step_in_proportion_to_x(f, x, order):
    return difference(f, x, order, EPSILON ** (1 / (order + 2)) * (abs(x) + 1e-12))


def snapped_to_zero(f, x, order):
    value = contour(f, x, order)
    return value if abs(value) > 1e-8 else 0.0


@pytest.fixture(scope="module")
def errors():
    """Return a routine's error over its tolerance on each of 400 problems."""
    problems = []
    search(print, lv.strategies.derivative_problems(any_scale=False), problems.append, examples=400, seed=1)
    cases = [(problem, problem.certified(), problem.tolerance()) for problem in problems]
    return lambda fn: np.array([abs(fn(p.f, p.x, p.order) - truth) / tolerance for p, truth, tolerance in cases])


@pytest.mark.filterwarnings("ignore:.*no larger than its rounding error")
@pytest.mark.parametrize("fn", [textbook, richardson, contour, lanczos, mpmath.diff])
def test_a_sensible_routine_passes(errors, fn):
    assert errors(fn).max() <= 1


@pytest.mark.parametrize(
    "fn",
    [
        one_sided,
        one_step_for_every_order,
        taylor_coefficient,
        wrong_sign_at_odd_orders,
        two_percent_off_at_order_four,
        step_in_proportion_to_x,
        snapped_to_zero,
    ],
)
def test_a_fault_shows_so_often_that_no_seed_misses_it(errors, fn):
    assert np.mean(errors(fn) > 1) > 0.03


@pytest.mark.parametrize("options", [{}, {"max_order": 8, "any_scale": True}])
def test_our_derivative_passes(options):
    lv.check_derivative(ours, examples=150, **options)


def test_numdifftools_passes():
    numdifftools = pytest.importorskip("numdifftools")
    lv.check_derivative(lambda f, x, order: numdifftools.Derivative(f, n=order)(x), examples=100)


def test_a_failure_shrinks_to_its_cause():
    with pytest.raises(AssertionError) as failure:
        lv.check_derivative(taylor_coefficient)
    *inputs, verdict = str(failure.value).splitlines()
    assert inputs == ["taylor_coefficient fails on", "    f = exp(x)", "    x = 0.0", "    order = 2"]
    assert ", but the certified value is 1.0 (tolerance " in verdict


def test_any_scale_fails_a_routine_that_assumes_one():
    with pytest.raises(AssertionError, match="with t = "):
        lv.check_derivative(textbook, any_scale=True)


@pytest.mark.parametrize("options", [{"max_order": 12}, {"max_order": 5, "epsilon": 1e-7}])
def test_a_check_that_could_not_fail_is_refused(options):
    with pytest.raises(ValueError, match="would excuse any answer; ask for a lower order"):
        lv.check_derivative(ours, **options)


def test_in_float32_the_step_must_suit_the_precision():
    def central(step):
        def routine(f, x, order):
            assert f(x).dtype == np.float32
            return difference(f, x, order, step)

        return routine

    lv.check_derivative(central(3e-3), max_order=1, dtype="float32", examples=100)
    with pytest.raises(AssertionError, match="certified value"):
        lv.check_derivative(central(6e-6), max_order=1, dtype="float32")


def test_certified_values_rounded_to_float32_pass():
    lv.check_derivative(
        lambda f, x, order: np.float32(f.derivative(x, order)), dtype="float32", any_scale=True, examples=100
    )


@settings(max_examples=2)
@given(st.integers(0, 1))
def test_a_check_runs_inside_the_users_own_property_test(seed):
    lv.check_derivative(contour, examples=5, seed=seed)
    with pytest.raises(AssertionError, match="order = 2"):
        lv.check_derivative(taylor_coefficient, seed=seed)
