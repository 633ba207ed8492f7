import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimators import classical

T = np.linspace(0, 4, 40)
NOISE = np.random.default_rng(0).normal(size=40)


@mpmath.workdps(100)
def precise_solution(design, y, noise_cov):
    design = mpmath.matrix(design.tolist())
    weighted = design.T * mpmath.matrix(noise_cov.tolist()) ** -1
    cov = (weighted * design) ** -1
    return np.array((cov * weighted * mpmath.matrix(y.tolist())).tolist(), float).ravel(), np.array(cov.tolist(), float)


@pytest.mark.parametrize(
    "design",
    [
        np.vander(np.arange(21.0), 6),
        np.column_stack([np.ones(21), 1e-8 * NOISE[:21], 1e8 * (NOISE[:21] + 1e-5 * NOISE[19:])]),
    ],
    ids=["degree 5", "collinear"],
)
@pytest.mark.parametrize("variances", [np.ones(21), 10 ** NOISE[:21]], ids=["equal", "unequal"])
def test_ill_conditioned_problems_beat_lstsq(design, variances):
    y = design @ (1 / np.abs(design).max(axis=0)) + 1e-6 * NOISE[5:26]
    estimate, cov = precise_solution(design, y, np.diag(variances))
    fit = classical.weighted_least_squares(design, y, variances)
    theirs = np.linalg.lstsq(design / np.sqrt(variances)[:, None], y / np.sqrt(variances))[0]
    assert np.abs(fit.estimate / estimate - 1).max() < np.abs(theirs / estimate - 1).max() / 100
    # The condition numbers are below 2²⁰, the factor that refinement gains, so little more than rounding is left.
    assert_allclose(fit.estimate, estimate, rtol=1e-14)
    assert_allclose(np.diag(fit.cov), np.diag(cov), rtol=1e-14)


def test_correlated_noise_in_mixed_units():
    units = 10 ** (3 * NOISE[:12])
    noise_cov = 0.8 ** np.abs(np.subtract.outer(range(12), range(12))) * np.outer(units, units)
    design, y = np.vander(T[:12], 3) * units[:, None], NOISE[12:24] * units
    estimate, cov = precise_solution(design, y, noise_cov)
    fit = classical.weighted_least_squares(design, y, noise_cov)
    assert_allclose(fit.estimate, estimate, rtol=1e-12)
    assert_allclose(fit.cov, cov, rtol=1e-12)
    assert_allclose(fit.information @ fit.cov, np.eye(3), atol=1e-12)


def test_many_blocks_recover_a_planted_solution_exactly():
    design = np.vander(np.arange(8193.0), 4)  # The last block has one row.
    design.flags.writeable = False
    fit = classical.weighted_least_squares(design, design @ [1, -2, 3, -4], 1)
    assert_allclose(fit.estimate, [1, -2, 3, -4], rtol=1e-12)


def test_unknown_noise_is_estimated_from_the_residuals():
    fit = classical.weighted_least_squares(np.ones(40), NOISE)
    assert_allclose([fit.estimate[0], fit.cov[0, 0]], [NOISE.mean(), NOISE.var(ddof=1) / 40])
    assert classical.weighted_least_squares([[2]], [1]).cov == np.inf


@pytest.mark.parametrize(
    ("design", "noise_cov", "message"),
    [
        (np.column_stack([T, NOISE, 1e-9 * T / 3]), 1, r"rank-deficient: columns \[0, 2\] are linearly dependent"),
        (np.column_stack([T, 0 * T]), 1, "rank-deficient: column 1 is zero"),
        (np.ones((40, 41)), 1, "40 measurements cannot determine 41"),
        (T[:3], 1, "one row for each of the 40"),
        (T, -1, "not positive definite: its variance is -1"),
        (T, np.ones((40, 40)), "singular"),
        (T, 1.5 * np.eye(40) - 0.5, "not positive semidefinite"),
        (T, [1, 1], "pass one variance, 40 of them"),
    ],
)
def test_bad_linear_problems_name_their_cause(design, noise_cov, message):
    with pytest.raises(ValueError, match=message):
        classical.weighted_least_squares(design, NOISE, noise_cov)


def assert_is_minimum(h, y, start, noise_cov=None, **options):
    """Judge by the linear problem at the estimate, with a Jacobian from complex steps."""
    fit = classical.least_squares(h, y, start, noise_cov, **options)
    jacobian = np.array([h(fit.estimate + 1e-100j * axis).imag * 1e100 for axis in np.eye(len(start))]).T
    linear = classical.weighted_least_squares(jacobian, y - h(fit.estimate), noise_cov)
    assert np.abs(linear.estimate / linear.standard_error).max() < 1e-4
    assert_allclose(fit.standard_error, linear.standard_error, rtol=1e-6)
    return fit


@pytest.mark.parametrize(("height", "time"), [(1, 1), (1e-12, 1e9), (1e15, 1e-9)])
@pytest.mark.parametrize("first", [0, 1])
def test_decay_in_any_units(height, time, first):
    y = height * (3 * np.exp(-T) + 1 + 0.01 * NOISE)
    fit = assert_is_minimum(lambda x: x[0] * np.exp(-x[1] * T * time) + x[2], y, [first, 2 / time, first])
    assert_allclose(fit.estimate, [3 * height, 1 / time, height], rtol=0.02)


def test_a_narrow_peak_at_a_timestamp():
    def h(x):
        return x[0] * np.exp(-((1.7e9 + T - x[1]) ** 2) / x[2])

    assert_is_minimum(h, h([2, 1.7e9 + 2.3, 0.5]) + 0.02 * NOISE, [1, 1.7e9 + 2, 1], 0.02**2 * (1 + T))


def test_bounds_are_respected_reached_and_left():
    def h(x):
        assert (x.real >= 0).all()
        return x[0] * T + x[1]

    assert_is_minimum(h, T + 1 + 0.1 * NOISE, [0, 0], bounds=(0, np.inf))
    fit = classical.least_squares(h, T - 1, [1, 1], 1, bounds=(0, np.inf))
    assert_allclose(fit.estimate, [T @ (T - 1) / (T @ T), 0])
    assert_allclose(fit.cov, [[1 / (T @ T), np.nan], [np.nan, np.nan]])


def test_a_start_at_the_worst_fit_is_not_returned():
    fit = classical.least_squares(lambda angle: [np.cos(angle), np.sin(angle)], [-2, 0], 0.0)
    assert abs(fit.estimate) == pytest.approx(np.pi, abs=1e-4)


@pytest.mark.parametrize(
    ("h", "y", "message"),
    [
        (lambda x: x[0] * x[1] * T, T + NOISE, r"rank-deficient: columns \[0, 1\]"),
        (lambda x: x[0] * T, T + NOISE, "rank-deficient: column 1 is zero"),
        (lambda x: x[0] * T / (x[1] + T), T + 0.01 * T**2, "no minimum"),
        (lambda x: np.exp(-x[0]) + x[1] * T, 0 * T, "no minimum"),
        (lambda x: x, T, r"h\(x\) has shape \(2,\)"),
        (lambda x: np.log(T - x[0]), T, r"h\(start\)\[0\] is nan"),
    ],
)
def test_bad_nonlinear_problems_name_their_cause(h, y, message):
    with pytest.raises(ValueError, match=message):
        classical.least_squares(h, y, [1, 1])
