import math

import flint
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

import estimators as est
import lanczos_verify as lv


def exact_filter(window, degree, order):
    """Return the least-squares filter on one window, from the normal equations in rational arithmetic."""
    places = range(-(window // 2), window // 2 + 1)
    powers = flint.fmpq_mat([[t**k for k in range(degree + 1)] for t in places])
    slopes = flint.fmpq_mat([[math.perm(k, order) * t ** max(k - order, 0) for k in range(degree + 1)] for t in places])
    return np.array((slopes * (powers.transpose() * powers).solve(powers.transpose())).tolist(), float)


@pytest.mark.parametrize(
    ("window", "degree", "order"),
    [(1, 0, 0), (5, 4, 4), (21, 8, 2), (61, 15, 1), (61, 60, 0), (61, 45, 3), (101, 20, 0)],
)
def test_the_weights_are_those_of_exact_least_squares(window, degree, order):
    weights = est.differentiate_samples(np.eye(window), order=order, window=window, degree=degree, axis=0)
    truth = exact_filter(window, degree, order)
    assert (np.abs(weights - truth).max(axis=1) <= 1e-11 * np.abs(truth).max(axis=1)).all()


@pytest.mark.parametrize(("window", "degree"), [(201, 8), (40_001, 3), (1001, 40)])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_polynomials_survive_long_windows_and_high_degrees(window, degree, order):
    x, spacing = np.linspace(-1, 1, 2 * window, retstep=True)
    polynomial = np.polynomial.Chebyshev(np.random.default_rng(0).normal(size=degree + 1))
    result = est.differentiate_samples(polynomial(x), spacing, order, window=window, degree=degree)
    truth = polynomial.deriv(order)(x)
    assert np.abs(result - truth).max() < 1e-12 * np.abs(truth).max()


@pytest.mark.parametrize(("order", "p"), [(0, 2), (1, 1), (2, 3), (4, 2)])
def test_long_windows_tend_to_the_derived_kernel_and_its_noise_gain(order, p):
    window = 2001
    impulse = np.zeros(3 * window)
    impulse[impulse.size // 2] = 1
    response = est.differentiate_samples(impulse, 2 / window, order, window=window, degree=order + 2 * p - 2)
    weights = response[window : 2 * window][::-1]
    kernel = [float(lv.accurate_kernel(order, p, (2 * i + 1) / window - 1)) for i in range(0, window, 250)]
    # The midpoint rule errs by the square of degree² / window.
    tolerance = ((order + 2 * p) ** 2 / window) ** 2
    assert weights[::250] * window / 2 == pytest.approx(kernel, abs=tolerance * np.abs(kernel).max())
    assert math.sqrt(window * weights @ weights) == pytest.approx(float(lv.noise_gain(order, p)), rel=tolerance)


@given(st.sampled_from([5, 11, 13, 49, 303]), st.integers(0, 60), st.integers(0, 2), st.integers(0, 2), st.booleans())
def test_it_matches_scipy_where_scipy_is_accurate(window, extra, order, axis, wide):
    shape = [2, 3, 70 if wide else 1]
    shape[axis] = window + extra
    values = np.random.default_rng(extra).normal(size=shape)
    result = est.differentiate_samples(values, -0.5, order, window=window, degree=2, axis=axis)
    truth = savgol_filter(values, window, 2, order, -0.5, axis=axis)
    assert np.abs(result - truth).max() < 1e-9 * np.abs(truth).max()


@pytest.mark.parametrize("window", [21, 1001])
def test_a_spike_does_not_reach_past_its_windows(window):
    values = np.arange(200_000.0)
    values[3000] = 1e30
    result = est.differentiate_samples(values, window=window, degree=1)
    clear = np.abs(np.arange(values.size) - 3000) > window // 2
    assert np.abs(result[clear] - 1).max() < 1e-9


def test_values_across_many_decades_keep_their_relative_accuracy():
    x, spacing = np.linspace(-100, 100, 200_001, retstep=True)
    result = est.differentiate_samples(np.exp(x), spacing, window=501, degree=12)
    assert np.abs(result / np.exp(x) - 1).max() < 1e-9


def test_integers_zeros_and_no_lines_at_all():
    assert est.differentiate_samples(np.arange(20) ** 2, window=5, degree=2)[10] == pytest.approx(20)
    assert not est.differentiate_samples(np.zeros(2000), window=1001, degree=2).any()
    assert est.differentiate_samples(np.empty((0, 9)), window=5, degree=2).shape == (0, 9)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"window": 4}, "an even window has no central sample"),
        ({"window": 21}, "the axis has only 20 samples"),
        ({"degree": 5}, "5 samples cannot determine"),
        ({"order": 3}, "the derivative of order 3 is 0"),
        ({"spacing": 0}, "spacing is 0.0"),
        ({"spacing": np.ones(500)}, r"^spacing has shape \(500,\); [^\n]{,80}$"),
        ({"values": [0, 1, np.nan, 3, 4]}, r"values\[2\] is nan"),
        ({"values": 1.0}, "single number"),
        ({"axis": 1}, "axis 1 is out of bounds"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        est.differentiate_samples(**{"values": np.arange(20) ** 2, "window": 5, "degree": 2, **changes})
