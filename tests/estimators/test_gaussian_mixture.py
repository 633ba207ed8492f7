import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import estimators as est
import lanczos_verify as lv
from estimators._mixture.kernel import exponentiate, logarithm

COMPONENTS = st.lists(
    st.tuples(st.sampled_from([1, 3, 1e-9]), st.floats(-5, 5), st.sampled_from([0, 0.25, 1, 3, 1024])),
    min_size=1,
    max_size=4,
)


@given(COMPONENTS, st.floats(-8, 8) | st.sampled_from([40, -1e4]), st.sampled_from([0.125, 1, 4]))
def test_posterior_agrees_with_the_certified_one(components, y, sigma):
    weights, means, sds = np.transpose(components)
    parts = [lv.priors.Normal(m, sd) if sd else lv.priors.Discrete([m], [1]) for _, m, sd in components]
    prior, mixture = lv.priors.Mixture(parts, weights.tolist()), est.GaussianMixture(weights, means, sds**2)
    truth = np.array([float(ball.mid) for ball in lv.certified_cumulants(prior, y, sigma, order=6, digits=20)])
    # The k-th cumulant is a sum of terms as large as the k-th power of the components' spread.
    scale = np.maximum(np.abs(truth), max(sigma, np.sqrt(truth[1])) ** np.arange(1, 7))
    assert (np.abs(mixture.cumulants(y, sigma, 6) - truth) <= 1e-9 * scale).all()
    if abs(y) < 100:
        density = lv.certified_density(prior, y, sigma, digits=20).mid
        assert mixture.log_marginal(y, sigma) == pytest.approx(float(density.context.log(density)), rel=1e-13)


def test_exact_and_uninformative_rows():
    mixture = est.GaussianMixture([1, 1], [-1, 1], [0, 0])
    assert mixture.cumulants(5.0, [0, np.inf]).T.tolist() == [[5, 0, 0, 0], [0, 1, 0, -2]]


def test_vectorised_exponential_matches_libm():
    values = np.append(np.random.default_rng(0).uniform(-700, 700, 10_000), [0, -1e9, -np.inf])
    expected = np.exp(values)
    numba.njit(lambda values: exponentiate(values, len(values)))(values)
    np.testing.assert_allclose(values, expected, rtol=2 * np.finfo(float).eps)


def test_vectorised_logarithm_matches_libm():
    rng = np.random.default_rng(0)
    values = np.exp([*rng.uniform(-700, 700, 5000), *rng.normal(size=5000), 0, 1e-12, -1e-12])
    logs = list(map(numba.njit(lambda x: logarithm(x)), values))
    np.testing.assert_allclose(logs, np.log(values), rtol=4 * np.finfo(float).eps)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (([1, 1], [0], [1]), "three lists of one length"),
        (([1, -1], [0, 1], [1, 1]), r"weights\[1\] is -1.0"),
        (([1], [0], [-1]), r"variances\[0\] is -1.0"),
        (([0], [0], [1]), "no weight is positive"),
    ],
)
def test_impossible_mixtures_are_refused(parts, message):
    with pytest.raises(ValueError, match=message):
        est.GaussianMixture(*parts)
