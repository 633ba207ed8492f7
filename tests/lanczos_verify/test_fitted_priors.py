"""A fit's float64 posteriors, judged by certified ones under the same prior."""

import numpy as np
import pytest

import estimators as est
import lanczos_verify as lv


@pytest.fixture(scope="module", params=[est.ModelAverage, est.Npmle, est.NormalPrior])
def fit(request):
    rng = np.random.default_rng(3)
    x = np.where(rng.random(400) < (0 if request.param is est.NormalPrior else 0.6), 0, rng.normal(2, 2, 400))
    return est.fit(x + rng.normal(size=400), 1.0, method=request.param())


@pytest.mark.parametrize(("y", "sigma"), [(0.5, 1.0), (-4.0, 0.5), (9.0, 3.0)])
def test_cumulants_and_density(fit, y, sigma):
    truths = np.array(lv.certified_cumulants(fit.prior, y, sigma, digits=17), dtype=float)
    scales = np.maximum(np.abs(truths), sigma ** np.arange(1, 5))
    np.testing.assert_array_less(np.abs(fit.cumulants(y, sigma=sigma) - truths), 1e-9 * scales)
    density = lv.certified_density(fit.prior, y, sigma, digits=17)
    assert fit.prior.log_marginal(y, sigma) == pytest.approx(float(density.log()), rel=1e-12)


def test_a_fitted_prior_is_a_component_and_prints_as_text():
    fitted = est.GaussianMixture([1, 3], [0, 2], [0, 0.25])
    (prior,) = lv.priors.Mixture([fitted]).priors
    assert [float(prior.mean), float(prior.variance)] == pytest.approx([fitted.mean, fitted.variance], rel=1e-14)
    assert lv.priors.parse(repr(prior)) == prior
    assert lv.exact_cumulants(fitted, 1, 1, 1)[0] in lv.certified_cumulants(prior, 1, 1, 1)[0]
