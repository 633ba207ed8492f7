import functools
import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy.differentiate import derivative as scipy_derivative
from scipy.interpolate import CubicSpline, interp1d

import estimators as est
import lanczos_verify as lv
from estimators import Status
from estimators._derivatives import window

ORDERS = (1, 2, 3, 4, 6, 8)
# Each function takes a library, NumPy or mpmath, and has the range of its points.
SMOOTH = {
    "entire": (lambda m, x: m.exp(m.sin(2 * x)), -3, 3),
    "steep": (lambda m, x: m.exp(17 * x), -2, 2),
    "poles near the axis": (lambda m, x: 1 / (x * x + 1e-6), -0.01, 0.01),
    "a pole on the axis": (lambda m, x: 1 / (x - 0.7), 0.70001, 0.8),
    "fast": (lambda m, x: m.sin(1234.5 * x), -2, 2),
    "a ripple": (lambda m, x: m.sin(x) + 1e-5 * m.sin(3000 * x), -2, 2),
    "a narrow bump": (lambda m, x: m.sin(x) + m.exp(-((x * 1e4) ** 2)), -2e-4, 2e-4),
    "tiny x": (lambda m, x: m.log(x), 1e-20, 1e-19),
    "huge x": (lambda m, x: m.sqrt(x), 1e20, 1e21),
    "far along a wave": (lambda m, x: m.sin(x), 1e7, 1e8),
    "slow": (lambda m, x: m.exp(x * 1e-7), -1, 1),
    "huge values": (lambda m, x: 1e250 * m.cos(x), -2, 2),
    "tiny values": (lambda m, x: 1e-250 * m.cos(x), -2, 2),
}
NOISY = {
    "a large sum": (lambda m, x: (1e6 + m.sin(x)) - 1e6, -2, 2),
    "a small difference": (lambda m, x: (1 - m.cos(x)) / x**2, 1e-6, 1e-3),
    "a rounded shift": (lambda m, x: m.sin(x + 100000.1), -1, 1),
    "a tail": (lambda m, x: 1 - m.tanh(x), 8, 12),
}


@functools.cache
def panel(formula, start, stop, count=6):
    """Return points, and the derivatives there indexed by order."""
    x = np.random.default_rng(0).uniform(start, stop, count)
    with mpmath.workdps(60):
        step = mpmath.mpf(stop - start) / 10**25
        rows = [[mpmath.diff(lambda y: formula(mpmath, y), point, n, h=step) for point in x] for n in range(9)]
    return x, np.array(rows, float)


@pytest.mark.parametrize("name", SMOOTH)
def test_smooth_functions_get_many_digits_and_an_error_that_covers(name):
    formula = SMOOTH[name][0]
    x, truth = panel(*SMOOTH[name])
    for order in (0, *ORDERS):
        result = est.derivative(lambda y: formula(np, y), x, order)
        error = np.abs(result.value - truth[order])
        assert (error <= result.error).all()
        assert (result.status == Status.OK).all()
        assert np.median(error / np.abs(truth[order])) < 10.0 ** (0.7 * order - 9.6)


@pytest.mark.parametrize("name", NOISY)
def test_cancellation_noise_is_found_and_stepped_over(name):
    formula = NOISY[name][0]
    x, truth = panel(*NOISY[name])
    for order in (1, 2, 4):
        result = est.derivative(lambda y: formula(np, y), x, order)
        assert (np.abs(result.value - truth[order]) <= result.error).all()
        assert np.median(np.abs(result.value / truth[order] - 1)) < 1e-3


@pytest.mark.parametrize(
    ("f", "status"),
    [
        (lambda y: np.tanh(y.astype(np.float32)), Status.OK),
        (lambda y: float(np.float32(math.tanh(y))), Status.OK),
        (lambda y: np.tanh(y.astype(np.float32).astype(float)), Status.NOISY),
        (lambda y: np.round(np.tanh(y), 7), Status.NOISY),
        (lambda y: np.tanh(y) + np.random.default_rng(y.size).normal(0, 3e-8, y.shape), Status.NOISY),
    ],
    ids=["float32", "float32 cast back", "float32 input", "rounded", "random"],
)
def test_single_precision_noise_is_detected_and_covered(f, status):
    x, truth = panel(lambda m, y: m.tanh(y), 0.8, 2, count=12)
    for order in (1, 2, 4):
        result = est.derivative(f, x, order)
        assert (np.abs(result.value - truth[order]) <= result.error).all()
        assert np.median(result.error) < 10.0 ** (order - 6)
        assert (result.status == status).all()


def test_a_ripple_that_passes_for_noise_is_flagged():
    result = est.derivative(lambda x: np.sin(x) + 2e-13 * np.sin(1e5 * x), 0.5)
    assert result.status is Status.NOISY and abs(result.value - math.cos(0.5)) <= result.error


def test_the_error_is_tight_and_the_work_small():
    x, sizes = np.linspace(-3, 3, 2000), []
    result = est.derivative(lambda y: sizes.append(y.size) or np.tanh(y), x, 2)
    error = np.abs(result.value + 2 * np.tanh(x) / np.cosh(x) ** 2)
    assert (error <= result.error).mean() > 0.995
    assert np.median(result.error) < 100 * np.median(error)
    assert sum(sizes) < 200 * x.size and len(sizes) < 20


def test_it_passes_the_test_kit():
    lv.check_derivative(lambda f, x, order: est.derivative(f, x, order).value, any_scale=True, examples=100)


@pytest.mark.parametrize(("order", "p"), [(0, 2), (1, 1), (1, 4), (2, 3), (4, 1), (4, 5), (8, 6)])
def test_the_numerical_weights_are_the_derived_kernels(order, p):
    """The weights and the kernel have the same moments: exactness, then the error constant, then all the rest."""
    t, degree, shares = sp.Symbol("t"), order + 2 * p - 2, np.empty(window.COUNT)
    kernel = sp.Poly(lv.accurate_kernel(order, p, t), t)
    weights = np.array(
        [window._differentiate(column, degree, 0.0, order, shares)[0] for column in window.TRANSFORM.T.copy()]
    )
    tolerance = window.COUNT * np.finfo(float).eps * np.abs(weights).sum()
    for power in range(window.COUNT):
        integral = (kernel * sp.Poly(t**power, t)).integrate()
        assert weights @ window.NODES**power == pytest.approx(float(integral(1) - integral(-1)), abs=tolerance)
    constant = weights @ window.NODES ** (order + 2 * p) / math.factorial(order + 2 * p)
    assert constant == pytest.approx(float(lv.kernel_error_constant(order, p)), rel=1e-6)


def test_a_sharp_peak_at_order_four():
    truth = 24 * ((0.004 - 0.02j) ** -5).imag / 0.02
    assert est.derivative(lambda x: 1 / (x * x + 0.0004), 0.004, 4).value == pytest.approx(truth, rel=1e-8)


@pytest.mark.parametrize(("f", "truth"), [(np.log, -400), (math.log, -400), (lambda x: x**0.5, -(0.05**-1.5) / 4)])
def test_the_window_shrinks_away_from_an_unstated_edge(f, truth):
    assert est.derivative(f, 0.05, 2).value == pytest.approx(truth, rel=1e-11)


def test_a_function_of_floats_only():
    assert est.derivative(lambda x: x * math.cos(x), 0, 3).value == pytest.approx(-3, rel=1e-12)


def test_scalar_code_that_changes_its_argument():
    def shifted(x):
        x += 1
        return math.sin(x)

    assert est.derivative(shifted, 0.0).value == pytest.approx(math.cos(1), rel=1e-13)


def test_array_code_that_raises_outside_its_range():
    line = interp1d([0, 1, 2], [0, 3, 4])
    result = est.derivative(lambda x: line(x.ravel()), [0, 0.5, 1, 1.999, 5])
    assert result.value == pytest.approx([3, 3, np.nan, 1, np.nan], rel=1e-10, nan_ok=True)
    assert list(result.status) == [Status.OK, Status.OK, Status.NOT_SMOOTH, Status.OK, Status.UNDEFINED]


@pytest.mark.parametrize("order", [1, 2, 4])
def test_a_stated_domain_is_never_left_and_its_ends_are_served(order):
    seen, x = [], np.array([0.1, 0.1 + 1e-9, 0.5, 1.3])
    result = est.derivative(lambda y: seen.extend(y) or np.exp(y), x, order, domain=(0.1, 1.3))
    assert min(seen) >= 0.1 and max(seen) <= 1.3
    assert (np.abs(result.value - np.exp(x)) <= result.error).all()
    assert (result.error < 10.0 ** (2.2 * order - 14)).all()


@pytest.mark.parametrize(
    ("f", "x", "order"),
    [
        (np.abs, 0, 1),
        (np.abs, 0, 2),
        (np.sign, 0, 2),
        (np.cbrt, 0, 1),
        (np.sqrt, 0, 1),
        (np.floor, 3, 1),
        (lambda x: x * abs(x), 0, 2),
        (lambda x: np.exp(x) + abs(x) ** 5, 0, 5),
        (lambda x: np.sin(x) + 1e-6 * abs(x - 0.3), 0.3, 1),
        (lambda x: np.exp(x) + 1e-6 * (x >= 1), 1, 1),
        (lambda x: abs(np.float32(x) - 1), 1, 1),
        (lambda x: np.random.default_rng(x.size).normal(size=x.shape), 1, 1),
    ],
)
def test_it_says_when_there_is_no_derivative(f, x, order):
    result = est.derivative(f, x, order)
    assert result.status is Status.NOT_SMOOTH and np.isnan(result.value) and result.error == np.inf


KNOTS = np.linspace(0, 3, 2000)
SPLINE = CubicSpline(KNOTS[::100], np.sin(KNOTS[::100]))


@pytest.mark.parametrize(
    ("f", "x", "order", "truth"),
    [
        (lambda x: np.exp(x) + abs(x) ** 3, 0, 2, 1),
        (lambda x: np.exp(x) + abs(x), 1e-8, 2, math.exp(1e-8)),
        (lambda x: x - np.floor(x), 500.999, 1, 1),
        (lambda x: np.interp(x, KNOTS, KNOTS**2), 1.0001, 1, KNOTS[666] + KNOTS[667]),
        (SPLINE, 1, 3, SPLINE(1, 3)),
        (lambda x: (1 - np.cos(x)) / x**2, 0, 2, -1 / 12),
        (lambda x: x * np.exp(-((x * 1e8) ** 2)), 0, 1, 1),
        (lambda x: np.sin(2 * np.pi * 2**16 * x), 0, 1, 2 * np.pi * 2**16),
        (lambda x: np.tanh(1e20 * x), 0, 1, 1e20),
        (np.exp, 709, 2, math.exp(709)),
        (np.sin, 1, 16, math.sin(1)),
    ],
)
def test_awkward_points_that_do_have_a_derivative(f, x, order, truth):
    result = est.derivative(f, x, order)
    assert result.status is Status.OK
    assert abs(result.value - truth) <= result.error < 1e-7 * abs(truth)


@pytest.mark.parametrize(
    ("f", "x", "order", "truth"),
    [
        (np.sin, 0, 2, 0),
        (lambda x: 3, 1, 1, 0),
        (lambda x: x**3 - x, 2, 4, 0),
        (np.floor, 0.5, 1, 0),
        (np.tanh, 30, 1, 4 * math.exp(-60)),
        (lambda x: x + np.exp(-x * x), 7, 2, 194 * math.exp(-49)),
    ],
)
def test_a_zero_or_a_term_under_the_rounding_has_no_digit_but_a_small_error(f, x, order, truth):
    result = est.derivative(f, x, order)
    assert result.status is Status.NO_CORRECT_DIGIT
    assert abs(result.value - truth) <= result.error < 1e-11


def test_results_have_the_shape_of_x_and_do_not_depend_on_the_other_points():
    x = np.linspace(0.01, 9, 1500).reshape(3, 500)
    result = est.derivative(np.sqrt, x, 3)
    assert result.value.shape == result.error.shape == result.status.shape == x.shape
    assert result.value[2, 400] == est.derivative(np.sqrt, x[2, 400], 3).value
    assert est.derivative(np.sqrt, []).value.shape == (0,)


@pytest.mark.parametrize(
    ("f", "x", "options", "error", "message"),
    [
        (np.exp, [0, np.nan], {}, ValueError, r"x\[1\] is nan"),
        (np.exp, 2, {"domain": (0, 1)}, ValueError, r"x is 2.0; it must lie in the domain \(0, 1\)"),
        (np.exp, 0, {"domain": (1, -1)}, ValueError, "lower < upper"),
        (np.exp, 0, {"order": 1.5}, TypeError, "whole number"),
        (np.exp, 0, {"scale": 0}, ValueError, "scale is 0.0"),
        (math.log, -1, {}, ValueError, "f raised ValueError.*no value at any point"),
        (lambda x: [x, x], 0, {}, ValueError, "one number for each point"),
        (lambda x: None, 0, {}, TypeError, "f returned None"),
        (lambda x: {}["key"], 0, {}, KeyError, "key"),
        ("exp", 0, {}, TypeError, "pass a function"),
    ],
)
def test_bad_input(f, x, options, error, message):
    with pytest.raises(error, match=message):
        est.derivative(f, x, **options)


def counted(f, sizes):
    return lambda y: sizes.append(np.size(y)) or f(y)


@pytest.mark.parametrize("name", [*SMOOTH, *NOISY])
@pytest.mark.parametrize(("order", "rtol"), [(1, 1e-8), (1, 1e-3), (2, 1e-6), (4, 1e-4)])
def test_with_rtol_the_error_covers_and_is_small_wherever_it_can_be(name, order, rtol):
    formula, start, stop = (SMOOTH | NOISY)[name]
    x, truth = panel(formula, start, stop)
    result, best = (est.derivative(lambda y: formula(np, y), x, order, rtol=asked) for asked in (rtol, None))
    assert (np.abs(result.value - truth[order]) <= result.error).all()
    assert (result.error <= np.maximum(rtol * np.abs(result.value), best.error)).all()


@pytest.mark.parametrize("f", [np.exp, np.tanh, np.log, lambda x: np.sin(50 * x), lambda x: 1 / (1 + 25 * x * x)])
def test_with_rtol_a_slope_takes_at_most_twice_scipys_evaluations(f):
    x, sizes = np.linspace(0.6, 2, 30), []
    est.derivative(counted(f, sizes), x, rtol=1e-8)
    assert sum(sizes) <= 2 * scipy_derivative(f, x, tolerances={"rtol": 1e-8}).nfev.sum()


@pytest.mark.parametrize("f", [lambda x: x + abs(x), lambda x: x + 1e-4 * abs(x), np.sign, np.cbrt])
def test_rtol_does_not_hide_a_break(f):
    assert est.derivative(f, 0.0, rtol=1e-6).status is Status.NOT_SMOOTH


@pytest.mark.parametrize(
    ("f", "truth"),
    [(lambda x: x + x * np.exp(-((x * 1e4) ** 2)), 2), (lambda x: x + np.sin(2**12 * np.pi * x), 1 + 2**12 * np.pi)],
)
def test_rtol_does_not_hide_a_narrow_feature_or_a_fast_wave(f, truth):
    assert est.derivative(f, 0.0, rtol=1e-8).value == pytest.approx(truth, rel=1e-8)


def test_with_rtol_a_stated_domain_is_never_left():
    seen, x = [], np.array([0.1, 0.1 + 1e-9, 0.11, 0.5, 1.3])
    result = est.derivative(lambda y: seen.extend(y) or np.exp(y), x, domain=(0.1, 1.3), rtol=1e-8)
    assert min(seen) >= 0.1 and max(seen) <= 1.3
    assert result.value == pytest.approx(np.exp(x), rel=1e-8)


@pytest.mark.parametrize("rtol", [None, 1e-6])
@pytest.mark.parametrize("kind", [RuntimeError, TypeError, IndexError, ValueError, ZeroDivisionError])
@pytest.mark.parametrize("first", [lambda x: x[:, None], lambda x: x.ravel(), math.sin, lambda x: 1 if x > 0 else 0])
def test_an_error_in_array_or_scalar_code_reaches_the_user_as_it_was_raised(first, kind, rtol):
    def faulty(x):
        first(x)
        raise kind("the user's own")

    with pytest.raises(kind, match=r"^the user's own") as caught:
        est.derivative(faulty, 0.5, rtol=rtol)
    assert caught.traceback[-1].name == "faulty"


def test_array_code_is_not_retried_after_an_error_of_its_own():
    calls = []

    def runs_out(x):
        calls.append(x)
        if len(calls) == 2:
            raise MemoryError
        return np.sin(x)

    with pytest.raises(MemoryError):
        est.derivative(runs_out, 0.5)


@pytest.mark.parametrize("x", [0.3, 0.05])
def test_with_rtol_a_step_onto_or_past_a_pole_costs_only_a_few_more_evaluations(x):
    sizes = []
    assert est.derivative(counted(np.log, sizes), x, rtol=1e-8).value == pytest.approx(1 / x, rel=1e-8)
    assert sum(sizes) <= 24
