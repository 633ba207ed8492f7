import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_ndtr, softmax

import lanczos_verify as lv

AT = np.linspace(0, 8, 17)


@pytest.mark.parametrize(
    "m",
    [
        np.tanh,
        lambda y: np.tanh(y / 2),
        lambda y: y,
        lambda y: 0.3 * y + 1,
        lambda y: 2,
        lambda y: np.tanh(np.float32(y)),
    ],
)
def test_posterior_means_pass_and_the_report_claims_no_proof(m):
    report = lv.check_denoiser(m, 1.0, AT)
    assert report.points == AT.size and report.satisfied + report.undecided == 15 * AT.size
    assert "necessary condition" in str(report) and "not a proof" in str(report)


@given(
    st.lists(st.integers(-400, 400), min_size=1, max_size=4).map(lambda places: np.array(places) / 100),
    st.sampled_from([1e-9, 0.3, 1.0, 1e6]),
    st.sampled_from([0.0, 1e4]),
    st.sampled_from([np.float64, np.float32]),
)
def test_priors_on_the_boundary_of_the_inequalities_never_fail(places, sigma, offset, precision):
    atoms = sigma * (offset + places)

    def m(y):
        return (softmax(-(((y[:, None] - atoms) / sigma) ** 2) / 2, axis=1) @ atoms).astype(precision)

    # With at most four atoms the largest determinant is exactly zero, so it cannot be found positive.
    assert lv.check_denoiser(m, sigma, sigma * (offset + np.linspace(-6, 6, 9))).undecided >= 9


@pytest.mark.parametrize(
    ("m", "message"),
    [
        (lambda y: -y, "At y = 0.0 the variance κ_2 ≥ 0 fails: it is -1 ±"),
        (lambda y: np.tanh(2 * y), "At y = 0.0 the Hankel determinant κ_2 κ_4 .* fails: it is -16 ±"),
        (lambda y: np.tanh(1.000001 * y), "Hankel determinant κ_2 κ_4"),
        (lambda y: np.tanh(y / 1.5), r"i and j in \(0, 1, 2, 3\)"),
        (lambda y: -(y**3), r"At y = 0.0 .* i and j in \(0, 2\)"),
        (lambda y: np.sign(y) * np.maximum(abs(y) - 1, 0), "At y = 1.0 m has no derivative of order 1"),
        (lambda y: np.log(y - 1), "At y = 0.0 m has no finite value"),
    ],
)
def test_impossible_denoisers_fail_with_the_point_and_the_inequality(m, message):
    with pytest.raises(AssertionError, match=message):
        lv.check_denoiser(m, 1.0, AT)


def test_a_violation_within_the_numerical_error_is_undecided():
    assert lv.check_denoiser(lambda y: np.tanh(np.float32(1.000001 * y)), 1.0, 0.0, order=4).undecided > 0


def test_scores_and_vector_denoisers():
    assert lv.check_denoiser(lambda y: -y / 2, 1.0, AT, score=True).undecided == 0
    with pytest.raises(AssertionError, match="variance"):
        lv.check_denoiser(lambda y: -2 * y, 1.0, AT, score=True)
    assert lv.check_denoiser(np.tanh, 1.0, np.eye(3), direction=[1, 1, 0]).points == 3
    with pytest.raises(AssertionError, match=r"At the signal at\[0\] the variance"):
        lv.check_denoiser(lambda batch: batch[:, ::-1], 1.0, np.eye(2), direction=[1, -1])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"at": []}, "nothing to check"),
        ({"order": 3}, "even order"),
        ({"sigma": -1}, "positive"),
        ({"dtype": "float16"}, 'pass "float64" or "float32"'),
        ({"at": 1e50, "dtype": "float32"}, "does not fit float32"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        lv.check_denoiser(**{"m": np.tanh, "sigma": 1.0, "at": AT, **changes})


def soft_threshold(y, threshold=1):
    return np.sign(y) * np.maximum(abs(y) - threshold, 0)


def discrete_mean(atoms, sigma, weights=1):
    def m(y):
        places = np.asarray(atoms, y.dtype)
        return softmax(np.log(weights, dtype=y.dtype) - ((y[:, None] - places) / sigma) ** 2 / 2, axis=1) @ places

    return m


def laplace_mean(y):
    right, left = (-side * y + log_ndtr(side * y - 1) for side in (1, -1))
    return y - np.tanh((right - left) / 2)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("at", [np.linspace(-3, 3, 100), [-2.9, 0.1, 2.2]], ids=["dense", "sparse"])
@pytest.mark.parametrize(
    ("m", "message"),
    [
        (lambda y: -np.sign(y), "m falls by 2"),
        (np.sign, "is not smooth"),
        (soft_threshold, "is not smooth|no derivative"),
        (lambda y: soft_threshold(y, 0.01), "is not smooth"),
        (lambda y: y * (abs(y) > 1.05), "is not smooth"),
        (lambda y: np.clip(y, -1.05, 1.05), "is not smooth"),
        (lambda y: y / 2 + 0.01 * (y > 0.5), "is not smooth"),
        (lambda y: np.tanh(5000 * (y - 0.5)), "is not smooth"),
    ],
)
def test_what_is_wrong_between_the_points_fails(m, message, at, dtype):
    with pytest.raises(AssertionError, match=message):
        lv.check_denoiser(m, 1.0, at, order=4, dtype=dtype)


def test_a_smooth_dip_between_the_points_fails():
    with pytest.raises(AssertionError, match=r"At y = -?0\.\d+ the variance"):
        lv.check_denoiser(lambda y: y - 2 * y * np.exp(-y * y), 1.0, [-9.0, 8.0])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("m", "sigma", "at"),
    [
        (lambda y: np.tanh(y / 1e-4), 0.01, np.linspace(-3, 3, 20)),
        (discrete_mean(np.arange(-15, 16, 2), 0.1), 0.1, np.linspace(-17, 17.1, 9)),
        (discrete_mean([0, 30], 1.0, [1, 1e-30]), 1.0, [-3, 1, 16, 40]),
        (laplace_mean, 1.0, [-300, -2, 0.5, 1000]),
        (discrete_mean([-1, 2], 1.0), 1.0, [[-3, 0], [1, 4]]),
        (lambda y: math.tanh(y), 1.0, [[-40, -2], [1, 40]]),
    ],
    ids=[
        "a steep rise",
        "many steep rises",
        "a rare atom",
        "long gaps",
        "array code on a grid",
        "scalar code on a grid",
    ],
)
def test_steep_and_saturated_posterior_means_pass(m, sigma, at, dtype):
    assert lv.check_denoiser(m, sigma, at, dtype=dtype).rises > 0


@pytest.mark.parametrize(("m", "at"), [(np.tanh, [30.0, 40.0]), (soft_threshold, [0.0, 0.5])])
def test_a_run_that_decides_nothing_is_no_pass(m, at):
    with pytest.raises(AssertionError, match="decided nothing"):
        lv.check_denoiser(m, 1.0, at)


def test_dtype_is_what_the_function_gets():
    seen = set()
    lv.check_denoiser(lambda y: seen.add(y.dtype.name) or np.tanh(y), 1.0, [0.1, 1.0], dtype=np.float32)
    assert seen == {"float32"}


def vector_mean(size):
    atoms = np.random.default_rng(0).normal(0, 1.5 / size**0.5, (4, size))

    def m(batch):
        places = atoms.astype(batch.dtype)
        return softmax(batch @ places.T - (places**2).sum(axis=1) / 2, axis=1) @ places

    return m


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("size", [2, 10, 200])
@pytest.mark.parametrize("with_direction", [False, True])
def test_the_jacobian_must_be_symmetric_and_positive_semi_definite(size, dtype, with_direction):
    m, first, last = vector_mean(size), *np.eye(size, dtype=dtype)[[0, -1]]
    at = np.random.default_rng(1).normal(size=(2, size))
    options = {"order": 4, "dtype": dtype, "direction": first if with_direction else None}
    assert lv.check_denoiser(m, 1.0, at, **options).points == 2
    assert lv.check_denoiser(lambda batch: m(batch) - batch, 1.0, at, score=True, **options).rises == 1
    with pytest.raises(AssertionError, match="not symmetric"):
        lv.check_denoiser(lambda batch: m(batch) + batch / 2 + 0.05 * np.outer(batch[:, -1], first), 1.0, at, **options)
    with pytest.raises(AssertionError, match="not positive semi-definite"):
        lv.check_denoiser(lambda batch: batch / 2 - 0.55 * np.outer(batch[:, -1], last), 1.0, at, **options)


def test_a_threshold_on_each_pixel_fails_between_two_images():
    with pytest.raises(AssertionError, match=r"Between the signal at\[0\] and the signal at\[1\] m is not smooth"):
        lv.check_denoiser(soft_threshold, 1.0, [[[2.0, 3.0]], [[-2.0, 4.0]]], direction=[[1, 0]])
