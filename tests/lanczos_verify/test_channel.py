import mpmath
import pytest
import sympy as sp

import lanczos_verify as lv
from lanczos_verify import priors


@pytest.mark.parametrize(("mean", "sd", "sigma"), [(0, 2, 1), (1e12, 1e-3, 1), (0, 1, 1e-6), (0, 1e-20, 3e-20)])
def test_a_gaussian_prior_gains_nothing(mean, sd, sigma):
    result = lv.channel_mmse(priors.Normal(mean, sd), sigma)
    expected = 1 / (sd**-2 + sigma**-2)
    assert result.linear_mmse == pytest.approx(expected, rel=1e-15, abs=0)
    assert abs(result.mmse - expected) <= result.error < 1e-7 * expected


@pytest.mark.parametrize("sigma", [2, 0.3, 0.05])
def test_two_atoms_to_relative_precision(sigma):
    # The integral of f sech² is exp(−1/2σ²) E[sech(Z/σ)], whose last factor is of ordinary size.
    factor = mpmath.quad(lambda u: 2 * sigma * mpmath.npdf(sigma * u) * mpmath.sech(u), [0, 1, 5, 20, 60])
    expected = float(mpmath.exp(-1 / (2 * sigma**2)) * factor)
    assert lv.channel_mmse(priors.Discrete([-1, 1]), sigma).mmse == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_rare_and_distant_component_counts():
    prior = priors.Mixture([priors.Discrete([0]), priors.Normal(10**3, 1)], [10**8 - 1, 1])
    assert lv.channel_mmse(prior, 1).mmse == pytest.approx(0.5e-8, rel=1e-8)


def test_a_known_x_and_bad_arguments():
    assert lv.channel_mmse(priors.Discrete([3]), 1) == (0, 0, 0)
    with pytest.raises(ValueError, match="sigma is 0"):
        lv.channel_mmse(priors.Normal(0, 1), 0)
    with pytest.raises(ValueError, match="substitute numbers"):
        lv.channel_mmse(priors.Normal(0, sp.Symbol("s", positive=True)), 1)
