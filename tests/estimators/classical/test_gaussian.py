import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimators import classical


@pytest.mark.parametrize("units", [[1, 1, 1, 1], [1e-9, 1e12, 1e-12, 1], [1e100, 1e-100, 1, 1e50]])
def test_a_redundant_measurement_changes_nothing_in_any_units(units):
    # X, two noisy readings of it, and their sum.
    root = np.array([[2, 0, 0], [2, 1, 0], [2, 0, 1], [4, 1, 1]]) * np.array(units)[:, None]
    posterior = classical.gaussian_posterior(np.zeros(4), root @ root.T, np.multiply([1, 2, 3], units[1:]))
    assert_allclose(posterior.mean, [4 / 3 * units[0]], rtol=1e-13)
    assert_allclose(posterior.cov, [[4 / 9 * units[0] ** 2]], rtol=1e-13)


def test_constants_and_exact_measurements_leave_no_negative_variance():
    root = np.array([[0.1, 0.7], [0, 0], [0.3, 0.2], [0.9, -0.4], [0, 0]])
    posterior = classical.gaussian_posterior([0, 5, 0, 0, 7], root @ root.T, [0.5, 0.5, 7])
    assert_allclose(posterior.mean, [0.8, 5])
    assert 0 <= posterior.mse < 1e-15


@pytest.mark.parametrize(
    ("cov", "observed", "message"),
    [
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], [0], "not positive semidefinite.*eigenvalue -0.8"),
        ([[1e20, 0, 0], [0, 1e-20, 2e-20], [0, 2e-20, 1e-20]], [0], "not positive semidefinite.*beyond ±1"),
        (np.diag([1, -1e-30, 1]), [0], r"not positive semidefinite: its variance\[1\]"),
        ([[1, 0.5, 0], [0, 1, 0], [0, 0, 1]], [0], r"not symmetric: cov\[0, 1\] is 0.5"),
        (np.ones((3, 3)), [1, 2], "cannot occur"),
        (np.diag([1, 1, 0]), [1], "cannot occur"),
        (np.eye(2), [0], "must be 3 by 3"),
        (np.eye(3), [0, 0, 0], "must hold X and then Y"),
        (np.eye(3), [np.nan], r"observed\[0\] is nan"),
    ],
)
def test_bad_input_names_its_cause(cov, observed, message):
    with pytest.raises(ValueError, match=message):
        classical.gaussian_posterior(np.zeros(3), cov, observed)


def test_samples_give_the_estimator_of_their_own_moments():
    rng = np.random.default_rng(0)
    joint = rng.exponential(size=(50, 5)) @ rng.normal(size=(5, 5))
    fitted = classical.linear_mmse_from_samples(joint[:, :2], joint[:, 2:])
    expected = classical.linear_mmse(joint.mean(axis=0), np.cov(joint.T), 3)
    assert_allclose(fitted(joint[:, 2:]), joint[:, 2:] @ expected.gain.T + expected.offset, atol=1e-11)
    assert_allclose(fitted.cov, expected.cov * 49 / 46, rtol=1e-10)


def test_columns_that_differ_only_by_rounding_are_not_fitted():
    rng = np.random.default_rng(1)
    x = rng.normal(size=200)
    y = x + rng.normal(size=200)
    plain = classical.linear_mmse_from_samples(x, y)
    padded = classical.linear_mmse_from_samples(x, np.column_stack([y, 1e-9 * (y + 1e6), np.full(200, 0.1)]))
    assert_allclose(padded([2, 1e-9 * (2 + 1e6), 0.1]), plain(2), rtol=1e-8)
    assert padded.mse == pytest.approx(plain.mse, rel=1e-8)


def test_samples_must_pair_up_and_leave_residuals():
    with pytest.raises(ValueError, match="x has 3 rows and y has 2"):
        classical.linear_mmse_from_samples([1, 2, 3], [1, 2])
    with pytest.raises(ValueError, match="fitted exactly"):
        classical.linear_mmse_from_samples([1, 2], [1, 3])
    with pytest.raises(ValueError, match="last axis must have length 2"):
        classical.linear_mmse(np.zeros(3), np.eye(3), 2)([1, 2, 3])
