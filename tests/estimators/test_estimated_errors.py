"""Standard errors with degrees of freedom. benchmarks/estimated_errors.py scores the lists and intervals at length."""

import dask.array as da
import mpmath
import numpy as np
import pytest
from scipy import stats

import estimators as est

WEIGHTS, MEANS, VARIANCES = [0.6, 0.1, 0.25, 0.05], [0.0, -2.0, 1.0, 0.5], [0.0, 0.0, 0.25, 9.0]
PRIOR = est.GaussianMixture(WEIGHTS, MEANS, VARIANCES)


class Known(est.PriorMethod):
    def estimate(self, sample):
        return est.PriorEstimate(PRIOR, lambda: PRIOR, lambda: ([PRIOR], np.ones(1)))


@pytest.fixture(scope="module")
def known():
    """One standard error for all rows leaves nothing to moderate, so the noise is sigma times Student's t."""
    return est.fit([0.0, 1.0, 5.0], 1.0, Known(), df=4)


def quadrature(function, cuts):
    height = max(abs(function(mpmath.mpf(cut))) for cut in cuts)  # mpmath's tolerance is absolute.
    return height * mpmath.quad(lambda x: function(x) / height, cuts, method="gauss-legendre")


def integral(prior, power, y, sigma, df, upper=mpmath.inf):
    """Integrate x^power times the prior and Student's density itself, over x ≤ upper."""
    half = mpmath.mpf(df) / 2
    height = mpmath.gamma(half + 0.5) / mpmath.gamma(half) / mpmath.sqrt(mpmath.pi * df) / sigma

    def term(x):
        return x**power * height * (1 + ((y - x) / sigma) ** 2 / df) ** (-half - 0.5)

    total = 0
    for weight, mean, sd in zip(prior.weights, prior.means, np.sqrt(prior.variances), strict=True):
        if not sd:
            total += weight * term(mpmath.mpf(mean)) * (mean <= upper)
            continue
        cuts = np.union1d(mean + sd * np.array([-14, -6, -3, 0, 3, 6, 14]), y + sigma * np.array([-9, -3, -1, 1, 3, 9]))
        cuts = np.unique(np.minimum(cuts, float(upper))).tolist()
        total += weight * quadrature(lambda x, mean=mean, sd=sd: term(x) * mpmath.npdf(x, mean, sd), cuts)
    return total


def trial(count, df, true_errors, seed=0, null_share=0.8):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(count) < null_share, 0, rng.normal(0, 3, count))
    sigma = np.sqrt(true_errors / rng.chisquare(true_errors, count))
    return x, x + sigma * rng.normal(size=count), sigma * np.sqrt(rng.chisquare(df, count) / df)


@pytest.mark.parametrize(
    ("y", "sigma", "df"), [(0.7, 1.0, 1), (-5.0, 0.3, 2.5), (4.0, 1.0, 4), (30.0, 2.0, 20), (3.0, 0.5, 3000)]
)
def test_posteriors_match_quadrature(known, y, sigma, df):
    noise = {"sigma": sigma, "df": df}
    with mpmath.workdps(20):
        density, *raw = (integral(PRIOR, power, y, sigma, df) for power in range(5))
        m1, m2, m3, m4 = (moment / density for moment in raw)
        cumulants = [
            m1,
            m2 - m1**2,
            m3 - 3 * m2 * m1 + 2 * m1**3,
            m4 - 4 * m3 * m1 - 3 * m2**2 + 12 * m2 * m1**2 - 6 * m1**4,
        ]
        lower, upper = (float(end) for end in known.interval(y, 0.8, null=float(m1), **noise))
        masses = [
            float(integral(PRIOR, 0, y, sigma, df, end) / density)
            for end in (-3.0, lower - 1e-12, lower, upper - 1e-12, upper)
        ]
    # The rule over the noise's level has a relative error of 1e-9 in the likelihood, and 1e-6 for a quantile.
    scales = float(cumulants[1]) ** (np.arange(1, 5) / 2) + abs(np.array(cumulants, float))
    np.testing.assert_array_less(abs(known.cumulants(y, **noise) - np.array(cumulants, float)), 1e-8 * scales)
    assert known.log_density(y, **noise) == pytest.approx(float(mpmath.log(density)), abs=1e-8)
    assert known.tail_probability(y, below=-3.0, **noise) == pytest.approx(masses[0], rel=1e-8, abs=0)
    assert masses[1] - 1e-6 < 0.1 < masses[2] + 1e-6
    assert masses[3] - 1e-6 < 0.9 < masses[4] + 1e-6


def test_sign_rates_match_quadrature(known):
    prior = known._discoveries.model(0.0).prior
    density, wrong = (integral(prior, 0, 3.0, 1.0, 4, upper) for upper in (mpmath.inf, 0.0))
    assert known.false_sign_rate(3.0) == pytest.approx(float(wrong / density), rel=1e-8)
    assert known.null_probability(3.0) == pytest.approx(float(prior.weights[0] * stats.t.pdf(3, 4) / density), rel=1e-8)


def test_draws_follow_the_posterior(known):
    draws, (mean, variance) = known.sample(4.0, 20_000, rng=0), known.cumulants(4.0, 2)
    assert abs(draws.mean() - mean) < 4 * np.sqrt(variance / 20_000)
    assert np.mean(draws > 0) == pytest.approx(known.tail_probability(4.0), abs=4 * 0.5 / np.sqrt(20_000))


def test_exact_silent_and_known_errors_need_no_student(known):
    sigma, df = [0, np.inf, 1.0], [3, 3, np.inf]
    np.testing.assert_array_equal(known.cumulants(2.0, sigma=sigma, df=df), PRIOR.cumulants(2.0, sigma))


@pytest.mark.parametrize("df", [4, np.resize([3, 7.5], 60_000), np.linspace(3, 12, 60_000)], ids=["one", "two", "many"])
def test_a_large_call_agrees_with_a_small_one(known, df):
    rng = np.random.default_rng(0)
    y, sigma, some = 2 * rng.standard_t(4, 60_000), rng.uniform(1, 1.3, 60_000), slice(None, None, 61)
    large = known.posterior(y, 2, sigma=sigma, df=df).to_dict()
    small = known.posterior(y[some], 2, sigma=sigma[some], df=np.broadcast_to(df, y.shape)[some]).to_dict()
    for name, values in small.items():
        np.testing.assert_allclose(large[name][some], values, rtol=0, atol=1e-3 if name in ("lower", "upper") else 1e-4)


@pytest.mark.parametrize("true_errors", [1, 4, 12])
def test_moderation_finds_the_law_of_the_variances(true_errors):
    df = np.resize([2.0, 5.0, 9.5], 30_000)
    _, y, se = trial(30_000, df, true_errors)
    moderation = est.summarize(y, 3 * se, df=df).moderation
    assert (moderation.df, moderation.sigma) == pytest.approx((true_errors, 3), rel=0.05)


def test_one_estimate_that_all_rows_repeat_is_not_moderated():
    assert est.summarize(np.arange(500.0), np.full(500, 2.0), df=4).moderation.df == 0


@pytest.mark.parametrize(("df", "true_errors"), [(2, 4), (4, 1e6), (20, 4)])
def test_lists_hold_their_rate_and_intervals_cover(df, true_errors):
    x, y, se = trial(12_000, df, true_errors)
    found = est.fit(y, se, df=df).posterior(y, 1, sigma=se)
    chosen = found.s_value <= 0.1
    false_share = np.mean(x[chosen] * found.mean[chosen] <= 0)
    assert abs(false_share - 0.1) < 3 * np.sqrt(0.1 * 0.9 / chosen.sum())
    assert np.mean((found.lower <= x) & (x <= found.upper)) > 0.92


@pytest.mark.parametrize("df", [4, 8])
def test_a_null_comparison_warns_without_df_and_finds_only_chance_with_it(df):
    _, y, se = trial(5000, df, 6, null_share=1)
    with pytest.warns(est.ModelWarning, match="standard errors estimated from few observations.*df="):
        est.fit(y, se)
    chosen = est.fit(y, se, df=df).posterior(y, sigma=se).s_value <= 0.1
    # One null data set in ten has a row that even Bonferroni's rule lists, with the true law of the variances.
    t = y / np.sqrt((6 + df * se**2) / (6 + df))
    assert (2 * stats.t.sf(abs(t[chosen]), 6 + df) * len(y) < 0.1).all()


def test_batches_and_dask_give_the_fit_of_the_whole():
    df = np.resize([3.0, 6.0], 20_000)
    _, y, se = trial(20_000, df, 4, null_share=0)
    method, parts = est.NormalPrior(), (slice(7000), slice(7000, None))
    fits = [
        est.fit(y, se, method, df=df),
        est.fit(sum(est.summarize(y[part], se[part], method, df=df[part]) for part in parts), method=method),
        est.fit(da.from_array(y, 7000), se, method, df=df),
    ]
    whole, *others = (fit.cumulants(y[:9], 2, sigma=se[:9], df=df[:9]) for fit in fits)
    np.testing.assert_allclose(others, [whole, whole], rtol=1e-9)
    lazy = fits[0].cumulants(da.from_array(y[:9], 4), 2, sigma=se[:9], df=df[:9])
    np.testing.assert_array_equal(lazy.compute(), whole)


def test_cumulants_follow_a_shift_a_scale_and_a_reflection():
    _, y, se = trial(500, 4, 4, null_share=0)
    plain = est.fit(y, se, est.NormalPrior(), df=4).cumulants(y, 2, sigma=se)
    mean, variance = est.fit(9 - 3 * y, 3 * se, est.NormalPrior(), df=4).cumulants(9 - 3 * y, 2, sigma=3 * se)
    # The histogram of log s² has fixed cells, and keeps two moments of each.
    np.testing.assert_allclose([(9 - mean) / 3, variance / 9], plain, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.fit([0, 1], 1, df=0), r"df is 0\.0; degrees of freedom must be at least 1"),
        (lambda: est.fit([0, 1], 1, df=[3, np.nan]), r"df\[1\] is nan"),
        (lambda: est.fit([0, 1], 1, df=[3, 4, 5]), r"2 values but df has shape \(3,\)"),
        (lambda: est.fit([0, 1], 1, est.Kde(), df=3), "takes no df"),
        (lambda: est.fit([0, 1], 1, Known(), df=[3, 4]).cumulants(0, sigma=1), "df is missing.*pass df="),
        (lambda: est.summarize([0], 1, df=3) + est.summarize([1], 1), "one summary has degrees of freedom"),
    ],
)
def test_bad_degrees_of_freedom_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
