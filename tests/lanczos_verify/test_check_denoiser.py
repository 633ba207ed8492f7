import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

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
    st.lists(st.floats(-4, 4), min_size=1, max_size=4),
    st.sampled_from([1e-9, 0.3, 1.0, 1e6]),
    st.sampled_from([0.0, 1e4]),
    st.sampled_from([np.float64, np.float32]),
)
def test_priors_on_the_boundary_of_the_inequalities_never_fail(places, sigma, offset, precision):
    atoms = sigma * (offset + np.array(places))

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
    [({"at": []}, "nothing to check"), ({"order": 3}, "even order"), ({"sigma": -1}, "positive")],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        lv.check_denoiser(**{"m": np.tanh, "sigma": 1.0, "at": AT, **changes})
