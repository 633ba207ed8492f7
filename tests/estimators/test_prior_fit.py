import pickle

import numpy as np
import pytest
from scipy import stats

import estimators as est
from estimators._bayes.band import cumulant_band
from estimators._mixture.noisy import Rows

RNG = np.random.default_rng(7)
SIGMA = RNG.uniform(0.5, 2, 400)
Y = RNG.normal(1, np.sqrt(3 + SIGMA**2))
AT = np.array([[-4.0, 0.0, 1.0], [2.0, 3.0, 9.0]])


@pytest.fixture(scope="module", params=[est.NormalPrior(), est.Npmle(), est.ModelAverage()], ids=repr)
def fit(request):
    return est.fit(Y, SIGMA, request.param)


@pytest.fixture(scope="module")
def normal():
    return est.fit(Y, 1.0, est.NormalPrior())


def test_a_normal_prior_gives_the_normal_posterior(normal):
    gain = 1 - 1 / Y.var()
    posterior = stats.norm(Y.mean() + gain * (AT - Y.mean()), np.sqrt(gain))
    np.testing.assert_allclose(normal.tail_probability(AT), posterior.sf(0), rtol=1e-10)
    np.testing.assert_allclose(normal.tail_probability(AT, above=AT + 9), posterior.sf(AT + 9), rtol=1e-10)
    np.testing.assert_allclose(normal.tail_probability(AT, below=-9), posterior.cdf(-9), rtol=1e-10)
    np.testing.assert_allclose(normal.log_density(AT), stats.norm.logpdf(AT, Y.mean(), Y.std()), rtol=1e-12)
    assert normal.log_likelihood == pytest.approx(stats.norm.logpdf(Y, Y.mean(), Y.std()).sum(), rel=1e-12)


def test_tail_probabilities_leave_out_an_atom_at_the_bound():
    fit = est.fit([3.0, 3.0], 1.0, est.NormalPrior())
    assert fit.tail_probability(0.0, above=3.0) == fit.tail_probability(0.0, below=3.0) == 0
    assert fit.false_sign_rate(3.0, null=3.0, sigma=0) == 1


def test_posterior_gathers_the_separate_calls(fit):
    posterior = fit.posterior(AT, order=1, sigma=[1, 2, 3], level=0.8, null=0.5)
    cumulants = fit.cumulants(AT, 2, sigma=[1, 2, 3])
    np.testing.assert_array_equal(posterior.cumulants, cumulants[:1])
    np.testing.assert_array_equal(posterior.mean, cumulants[0])
    np.testing.assert_array_equal(posterior.null_probability, fit.null_probability(AT, 0.5, sigma=[1, 2, 3]))
    np.testing.assert_array_equal((posterior.lower, posterior.upper), fit.interval(AT, 0.8, null=0.5, sigma=[1, 2, 3]))
    np.testing.assert_array_equal(posterior.false_sign_rate, fit.false_sign_rate(AT, 0.5, sigma=[1, 2, 3]))


def test_an_interval_leaves_out_the_null_just_when_the_sign_is_sure(fit):
    posterior = fit.posterior(Y, sigma=SIGMA)
    sure = posterior.false_sign_rate < 0.025
    assert 0 < sure.sum() < len(Y)
    np.testing.assert_array_equal(sure, (posterior.lower > 0) | (posterior.upper < 0))


def test_draws_are_seeded_and_have_the_posterior_mean(fit):
    draws, (mean, variance) = fit.sample(AT, 5000, sigma=1.5, rng=0), fit.cumulants(AT, 2, sigma=1.5)
    assert (abs(draws.mean(0) - mean) < 4 * np.sqrt(variance / 5000)).all()
    np.testing.assert_array_equal(draws, fit.sample(AT, 5000, sigma=1.5, rng=np.random.default_rng(0)))


def test_bands_hold_the_curves_and_widen_with_the_level(fit):
    narrow, wide = (fit.band(AT, 3, level, sigma=1.0) for level in (0.5, 0.95))
    assert (np.diff([wide[0], narrow[0], fit.cumulants(AT, 3, sigma=1.0), narrow[1], wide[1]], axis=0) >= 0).all()
    assert (wide[1] - wide[0] > narrow[1] - narrow[0])[:2, 0].all()


def test_a_band_is_the_weighted_quantiles_of_the_curves():
    priors = [est.GaussianMixture([1], [place], [0]) for place in (4, 0, 2, 1, 3)]
    band = cumulant_band(priors[2], priors, np.array([0.025, 0.04, 0.835, 0.05, 0.05]), Rows(AT, 1 + 0 * AT), 1, 0.025)
    np.testing.assert_allclose(band, [[0 * AT], [3.5 + 0 * AT]], atol=1e-14)


def test_no_points_give_no_results(fit):
    assert fit.posterior([], sigma=1.0).cumulants.shape == fit.band([], sigma=1.0)[0].shape == (4, 0)


def test_a_pickled_fit_gives_the_same_answers(fit):
    fit.cumulants(np.resize(Y, 20_000), sigma=1.0)
    copy = pickle.loads(pickle.dumps(est.fit(Y, SIGMA, fit.method)))
    for other in copy, pickle.loads(pickle.dumps(fit)):
        for call in "cumulants", "interval", "band":
            np.testing.assert_array_equal(getattr(other, call)(AT, sigma=2.0), getattr(fit, call)(AT, sigma=2.0))


def test_the_summary_names_the_method_the_data_and_the_fit(fit):
    text = str(fit)
    assert text.startswith(
        f"{type(fit.method).__name__} fit to 400 observations, one sigma a row\n  average true value: "
    )
    assert f"log-likelihood: {fit.log_likelihood:.2f}" in text
    assert all(name in text for name in fit.details)


@pytest.mark.parametrize("call", ["cumulants", "log_density", "interval", "band", "tail_probability", "sample"])
def test_sigma_is_needed_after_a_fit_with_one_a_row(fit, call):
    with pytest.raises(ValueError, match="sigma is missing, and the fitted rows had one each; pass sigma="):
        getattr(fit, call)(0.0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.interval(0, level=95), r"level is 95\.0; pass a probability below 1"),
        (lambda fit: fit.band(0, level=0), r"level is 0\.0"),
        (lambda fit: fit.band(0, order=17), "past the limit of 16"),
        (lambda fit: fit.interval([0, np.nan]), r"at\[1\] is nan"),
        (lambda fit: fit.interval([0, 1], sigma=[1, -1]), r"sigma\[1\] is -1\.0"),
        (lambda fit: fit.posterior([0, 1], sigma=[1, 1, 1]), r"at has shape \(2,\) but sigma has shape \(3,\)"),
        (lambda fit: fit.tail_probability(0, above=1, below=2), "above is 1 and below is 2; pass one of them"),
        (lambda fit: fit.tail_probability([0, 1], above=[1, 2, 3]), r"above has shape \(3,\)"),
        (lambda fit: fit.false_sign_rate(0, null=np.nan), "null is nan"),
        (lambda fit: fit.sample(0, size=0), "size is 0; it must be at least 1"),
        (lambda fit: fit.sample([0, 1], size=10**12), "past the limit of 50,000,000"),
    ],
)
def test_bad_arguments_are_named(normal, call, message):
    with pytest.raises(ValueError, match=message):
        call(normal)
