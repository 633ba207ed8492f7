"""A fit with covariates, against closed forms, planted answers and its own laws."""

import pickle

import numpy as np
import pytest
from scipy import stats

import estimators as est

NORMAL = est.NormalPrior()


def problem(count, seed=0, *, scale_slope=0.0):
    rng = np.random.default_rng(seed)
    z, group, se = rng.normal(size=count), rng.choice(["a", "b", "c"], count), rng.uniform(0.5, 1.5, count)
    x = 1 + 2 * z + 3 * (group == "b") - 2 * (group == "c") + np.exp(scale_slope * z) * rng.normal(size=count)
    return x, x + se * rng.normal(size=count), se, {"z": z, "group": group}


def first(covariates, count):
    return {name: column[:count] for name, column in covariates.items()}


@pytest.fixture(scope="module")
def scaled():
    _, y, se, covariates = problem(1500, scale_slope=0.5)
    return est.fit(y, se, covariates=covariates), y[:6], {"sigma": se[:6], "covariates": first(covariates, 6)}


def test_a_normal_prior_gives_generalised_least_squares_and_its_errors():
    _, y, se, covariates = problem(400)
    fit = est.fit(y, se, NORMAL, covariates=covariates)
    design = np.column_stack([np.ones(400), covariates["z"], covariates["group"] == "b", covariates["group"] == "c"])
    weights = 1 / (se**2 + fit.prior.variance)
    covariance = np.linalg.inv(design.T * weights @ design)
    beta, errors = covariance @ design.T @ (weights * y), np.sqrt(covariance.diagonal())
    assert list(fit.coefficients) == ["(intercept)", "z", "group=b", "group=c"]
    assert (abs([one.estimate for one in fit.coefficients.values()] - beta) < 0.1 * errors).all()
    np.testing.assert_allclose([one.standard_error for one in fit.coefficients.values()], errors, rtol=0.02)
    expected = y - se**2 * weights * (y - design @ beta)
    np.testing.assert_allclose(fit.cumulants(y, 1, sigma=se, covariates=covariates)[0], expected, atol=0.02)
    assert f"group=b      {fit.coefficients['group=b']}" in repr(fit)


@pytest.mark.parametrize("count", [2000, 50_000])
def test_planted_coefficients_are_found_within_their_errors(count):
    _, y, se, covariates = problem(count, 1, scale_slope=0.4)
    fit = est.fit(y, se, covariates=covariates)
    found = [*fit.coefficients.values(), *fit.scale_coefficients.values()]
    for one, planted in zip(found, [1, 2, 3, -2, 0.4, 0, 0], strict=True):
        assert abs(one.estimate - planted) < 3.5 * one.standard_error < 25 / np.sqrt(count)
    exact = fit.log_density(y, sigma=se, covariates=covariates).sum()
    assert fit.log_likelihood == pytest.approx(exact, abs=10 * (count > 4096) + 1e-6)


@pytest.mark.parametrize("law", [np.sign, lambda draws: draws**2 - 1], ids=["two points", "skewed"])
def test_the_coefficients_are_those_of_the_mean_when_the_scale_varies(law):
    rng, count = np.random.default_rng(8), 100_000
    z, draws, noise = rng.normal(size=(3, count))
    spread = 3 * np.exp(z / 3) * law(draws).std()
    y = 5 + z + 3 * np.exp(z / 3) * law(draws) + noise
    best, covariance = np.polyfit(z, y, 1, w=1 / np.hypot(spread, 1), cov=True)
    found = reversed(est.fit(y, 1.0, covariates=z).coefficients.values())
    for one, estimate, error in zip(found, best, np.sqrt(covariance.diagonal()), strict=True):
        assert one.estimate == pytest.approx(estimate, abs=error / 2)
        assert one.standard_error == pytest.approx(error, rel=0.1)


def test_an_s_value_is_the_mean_sign_rate_of_its_list():
    _, y, se, covariates = problem(300)
    fit = est.fit(y, se, NORMAL, covariates=covariates)
    posterior = fit.posterior(y, sigma=se, covariates=covariates)
    order = np.argsort(posterior.false_sign_rate)
    means = np.cumsum(posterior.false_sign_rate[order]) / np.arange(1, 301)
    np.testing.assert_allclose(posterior.s_value[order], means, atol=1e-9)
    assert f"discoveries: {np.sum(means <= 0.05)} with" in repr(fit)


def test_a_scale_that_cannot_follow_a_skewed_covariate_is_named():
    rng = np.random.default_rng(9)
    z = rng.lognormal(0, 2, 3000)
    with pytest.warns(est.ModelWarning, match="^the spread of the true values .* logarithm") as caught:
        est.fit(rng.normal(0, np.sqrt(z + 1)), 1.0, covariates=z)
    assert caught[0].filename == __file__


def test_each_row_has_the_posterior_of_its_own_prior(scaled):
    fit, y, rows = scaled
    cumulants, densities = fit.cumulants(y, 4, **rows), fit.log_density(y, **rows)
    above, below = fit.tail_probability(y, 1.0, **rows), fit.tail_probability(y, below=1.0, **rows)
    draws = fit.sample(y, 20_000, rng=0, **rows)
    for i, sigma in enumerate(rows["sigma"]):
        one = {name: column[i] for name, column in rows["covariates"].items()}
        prior = fit.prior_given(one)
        assert (prior.mean, prior.variance) == pytest.approx(
            (fit.location(one)[0], fit.scale(one)[0] ** 2 * fit.prior.variance)
        )
        np.testing.assert_allclose(cumulants[:, i], prior.cumulants(y[i], sigma), atol=1e-10)
        assert densities[i] == pytest.approx(prior.log_marginal(y[i], sigma))
        totals = prior.variances + sigma**2
        weights = prior.weights * stats.norm.pdf(y[i], prior.means, np.sqrt(totals))
        gains = prior.variances / totals
        sfs = stats.norm.sf(1.0, prior.means + gains * (y[i] - prior.means), sigma * np.sqrt(gains) + 1e-300)
        assert above[i] == pytest.approx(weights @ sfs / weights.sum(), abs=1e-9)
    np.testing.assert_allclose(above + below, 1)
    assert (abs(draws.mean(0) - cumulants[0]) < 4 * np.sqrt(cumulants[1] / 20_000)).all()


def test_the_methods_agree_with_posterior(scaled):
    fit, y, rows = scaled
    posterior = fit.posterior(y, null=1.0, **rows)
    np.testing.assert_array_equal(fit.interval(y, null=1.0, **rows), (posterior.lower, posterior.upper))
    np.testing.assert_array_equal(fit.false_sign_rate(y, 1.0, **rows), posterior.false_sign_rate)
    np.testing.assert_array_equal(fit.false_sign_rate(y, np.ones(6), **rows), posterior.false_sign_rate)
    np.testing.assert_array_equal(fit.null_probability(y, 1.0, **rows), posterior.null_probability)
    lower, upper = fit.band(y, **rows)
    assert ((lower < posterior.cumulants) & (posterior.cumulants < upper)).all()


def test_exact_and_unmeasured_rows(scaled):
    fit, _, rows = scaled
    two = first(rows["covariates"], 2)
    posterior = fit.posterior([0.3, np.nan], sigma=[0, np.inf], covariates=two)
    assert (posterior.mean[0], posterior.sd[0], posterior.lower[0], posterior.upper[0]) == (0.3, 0, 0.3, 0.3)
    assert posterior.mean[1] == fit.location(two)[1]
    assert fit.tail_probability(0.3, 0.3, sigma=0, covariates=first(two, 1)) == 0


def test_one_row_of_covariates_serves_any_shape_of_points(scaled):
    fit, grid = scaled[0], np.linspace(-3, 3, 6)
    flat = fit.posterior(grid, sigma=1, covariates={"z": np.full(6, 0.5), "group": "b"})
    square = fit.posterior(grid.reshape(2, 3), sigma=1, covariates=[0.5, "b"])
    np.testing.assert_equal(square.to_dict(), flat.to_dict())
    assert fit.posterior(0.0, sigma=1, covariates=[0.5, "b"]).sd.shape == ()
    assert fit.posterior([], sigma=1, covariates={"z": [], "group": []}).sd.shape == (0,)


@pytest.mark.parametrize("factor", [-1e-40, 1e40])
def test_units_do_not_matter(factor):
    _, y, se, covariates = problem(300, scale_slope=0.7)
    other = covariates | {"z": 1e9 - 1e4 * covariates["z"]}
    plain = est.fit(y, se, NORMAL, covariates=covariates).cumulants(y, 1, sigma=se, covariates=covariates)
    y, se = factor * (y + 1e3), abs(factor) * se
    moved = est.fit(y, se, NORMAL, covariates=other).cumulants(y, 1, sigma=se, covariates=other)
    np.testing.assert_allclose(moved / factor - 1e3, plain, atol=1e-5)


def test_extremes_inside_the_limits(scaled):
    _, y, _, covariates = problem(100)
    slope = est.fit(1e60 * y, 1.0, covariates=covariates).coefficients["z"]
    assert abs(slope.estimate - 2e60) < 3 * slope.standard_error < 1e60
    assert scaled[0].posterior(1e300, sigma=1, covariates=[0, "a"]).lower > 1e299


def test_intervals_cover_when_the_coefficients_are_most_of_the_error():
    rng, covered = np.random.default_rng(0), []
    for _ in range(20):
        z = rng.normal(size=(60, 12))
        x = z.sum(1) + 0.1 * rng.normal(size=60)
        y = x + rng.normal(size=60)
        lower, upper = est.fit(y, 1.0, NORMAL, covariates=z).interval(y, null=x.min() - 50, covariates=z)
        covered.append((lower <= x) & (x <= upper))
    assert np.mean(covered) > 0.93


def test_a_useless_covariate_changes_next_to_nothing():
    rng = np.random.default_rng(2)
    y, z = rng.laplace(size=1000) + rng.normal(size=1000), rng.normal(size=(1000, 3))
    gap = est.fit(y, 1.0, covariates=z).cumulants(y, 1, covariates=z) - est.fit(y, 1.0).cumulants(y, 1)
    assert np.mean(gap**2) < 0.003


@pytest.mark.filterwarnings("ignore::estimators.ModelWarning")
@pytest.mark.parametrize("df", [None, 4])
def test_lists_keep_their_error_rate_and_grow_when_a_covariate_foretells_the_nulls(df):
    rng, count = np.random.default_rng(3), 6000
    z = rng.uniform(size=count)
    x = (rng.random(count) < 0.7 * z**4) * rng.normal(2.5, 1, count)
    y, se = x + rng.normal(size=count), np.sqrt(rng.chisquare(df, count) / df) if df else 1.0
    fit = est.fit(y, se, df=df, covariates=z)
    posterior = fit.posterior(y, sigma=se, covariates=z)
    listed = posterior.s_value <= 0.1
    # The true null probabilities give the expected false share, without the 0.8% noise of counting.
    odds = 0.7 * z**4 / (1 - 0.7 * z**4) * np.exp(y**2 / 2 - (y - 2.5) ** 2 / 4) / np.sqrt(2)
    assert np.mean(1 / (1 + odds[listed])) < 0.115
    assert listed.sum() > 1.1 * np.sum(est.fit(y, se, df=df).posterior(y, sigma=se).s_value <= 0.1)
    assert fit.null_share() == pytest.approx(np.mean(x == 0), abs=0.03)


def test_pure_noise_gives_no_discovery_however_many_categories():
    rng = np.random.default_rng(4)
    y, z = rng.normal(size=1500), {"group": rng.integers(200, size=1500).astype(str)}
    assert est.fit(y, 1.0, covariates=z).posterior(y, covariates=z).s_value.min() > 0.1


def test_outliers_do_not_move_the_coefficients():
    _, y, se, covariates = problem(500)
    clean = est.fit(y, se, covariates=covariates).coefficients["z"]
    y[:3] = 1e4, -1e9, 1e60
    fit = est.fit(y, se, covariates=covariates)
    assert fit.coefficients["z"].estimate == pytest.approx(clean.estimate, abs=clean.standard_error / 2)
    np.testing.assert_allclose(fit.cumulants(y, 1, sigma=se, covariates=covariates)[0, :3], y[:3], rtol=1e-3)


def test_a_rare_indicator_is_fitted_in_a_large_sample():
    rng = np.random.default_rng(5)
    rare = (np.arange(200_000) % 20_000 == 7).astype(float)
    y = 100 * rare + rng.normal(size=len(rare))
    assert est.fit(y, 1.0, NORMAL, covariates=rare).coefficients["z1"].estimate == pytest.approx(
        y[rare > 0].mean(), abs=0.05
    )


def test_rounding_is_noise_and_no_lattice():
    rng = np.random.default_rng(6)
    group = rng.integers(2, size=2000)
    x = 30.0 * group + rng.normal(0, 10, 2000)
    y = 3 * np.round((x + rng.normal(size=2000)) / 3)
    fit = est.fit(y, 1.0, covariates=group)
    lower, upper = fit.interval(y, covariates=group)
    assert fit.noise.rounding == pytest.approx(3)
    assert np.mean((lower <= x) & (x <= upper)) > 0.93


def test_a_new_category_is_named_and_gets_the_spread_of_the_known_ones():
    rng = np.random.default_rng(7)
    group = np.repeat(np.arange(40), 30)
    effects = rng.normal(0, 5, 40)
    fit = est.fit(effects[group] + rng.normal(0, 1.2, 1200), 1.0, NORMAL, covariates=group.astype(str))
    with pytest.warns(est.ModelWarning, match="no row whose 'z1' is 'new'") as caught:
        posterior = fit.posterior([9.0, 0.0], sigma=[1, np.inf], covariates=["new", "new"])
    assert caught[0].filename == __file__
    assert posterior.mean == pytest.approx([8.6, effects.mean()], abs=0.3)
    assert posterior.sd[1] == pytest.approx(effects.std(), rel=0.15)


@pytest.mark.parametrize("df", [None, "one a row"])
def test_a_saved_or_pickled_fit_gives_the_same_bits_and_holds_no_row(df, tmp_path):
    _, y, se, covariates = problem(300, scale_slope=0.7)
    df = df and np.resize([5.0, 30.0], 300)
    fit, rows = est.fit(y, se, NORMAL, df=df, covariates=covariates), {"sigma": se, "df": df, "covariates": covariates}
    fit.save(tmp_path / "fit.json")
    text = (tmp_path / "fit.json").read_text()
    assert not any(repr(value) in text for column in (y, covariates["z"]) for value in column.tolist())
    for other in (est.load(tmp_path / "fit.json"), pickle.loads(pickle.dumps(fit))):
        assert (repr(other), other.coefficients) == (repr(fit), fit.coefficients)
        for null in (0.0, 1.0):
            np.testing.assert_equal(*(one.posterior(y, null=null, **rows).to_dict() for one in (other, fit)))
