"""Where the options of a fit meet: df, covariates, a null for each row, and rows that say nothing."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import estimators as est
from estimators._mixture import noisy, student

RNG = np.random.default_rng(0)
DOSE = RNG.normal(size=200)
SE = np.sqrt(RNG.chisquare(4, 200) / 4)
Y = DOSE + RNG.normal(0, 1.5, 200)


@pytest.fixture(scope="module", params=[False, True], ids=["df", "df and covariates"])
def fit_and_row(request):
    fit = est.fit(Y, SE, est.NormalPrior(), df=4, covariates=DOSE if request.param else None)
    return fit, {"sigma": 1.0, "covariates": [0.5] if request.param else None}


@pytest.mark.parametrize(
    ("call", "name"),
    [
        *((call, "null") for call in ("posterior", "interval", "false_sign_rate", "null_probability")),
        *(("tail_probability", side) for side in ("above", "below")),
    ],
)
def test_a_bound_with_another_index_is_refused(fit_and_row, call, name):
    fit, row = fit_and_row
    at, bound = pd.Series([1.0, 2.0]), pd.Series([0.0, 3.0], index=[1, 0])
    with pytest.raises(ValueError, match=f"at and {name} have different indexes"):
        getattr(fit, call)(at, **{name: bound}, **row)


def test_one_point_against_several_nulls_makes_a_table(fit_and_row):
    fit, row = fit_and_row
    one, repeated = (pd.DataFrame(fit.posterior(at, null=[0, 1], **row).to_dict()) for at in (2.0, [2.0, 2.0]))
    pd.testing.assert_frame_equal(one, repeated)


@pytest.mark.parametrize("covariates", [None, DOSE])
def test_a_row_that_says_nothing_needs_no_df(covariates):
    y, se, df = np.append(np.nan, Y[1:]), np.append(np.inf, SE[1:]), np.append(np.nan, np.full(199, 4.0))
    results = [
        est.fit(y, se, est.NormalPrior(), df=given, covariates=covariates).cumulants(
            y, sigma=se, df=given, covariates=covariates
        )
        for given in (df, np.full(200, 4.0))
    ]
    np.testing.assert_array_equal(*results)
    with pytest.raises(ValueError, match=r"df\[0\] is nan"):
        est.fit(Y, SE, df=df, covariates=covariates)


def test_several_nulls_borrow_no_list_from_another_null(fit_and_row):
    fit, row = fit_and_row
    posterior = fit.posterior([2.0, 2.0, 2.0], null=[-5, -4, 2], **row)
    np.testing.assert_array_equal(posterior.s_value, posterior.false_sign_rate)
    np.testing.assert_array_equal(posterior.q_value, posterior.null_probability)
    assert fit.posterior([2.0, 2.0], null=[1, 1], **row).s_value[0] == fit.posterior(2.0, null=1, **row).s_value


def test_nulls_that_are_baselines_are_named():
    fit = est.fit(Y, 1.0, est.NormalPrior())
    with pytest.warns(est.ModelWarning, match="fit y - null") as caught:
        fit.false_sign_rate(Y, null=np.sign(DOSE))
    assert caught[0].filename == __file__
    assert fit.false_sign_rate(Y, null=np.arange(200) % 2).shape == Y.shape  # Unrelated nulls draw no warning.


@pytest.mark.parametrize("se", [SE, np.ones(200)], ids=["moderated", "one estimate repeated"])
def test_an_estimated_error_of_zero_is_not_exact(se):
    fit = est.fit(Y, se, est.NormalPrior(), df=4)
    assert fit.false_sign_rate(0.1, sigma=0.0) > 0.4
    assert fit.false_sign_rate(0.1, sigma=0.0, df=np.inf) == 0


@pytest.mark.parametrize("least_df", [1, 16])
def test_a_df_for_each_row_is_read_from_tables_to_their_accuracy(least_df, monkeypatch):
    rng, count, some = np.random.default_rng(1), 100_000, slice(None, None, 53)
    rows = noisy.Rows(rng.normal(0, 2, count), np.ones(count), least_df * rng.uniform(1, 2, count))
    posteriors = noisy.NoisyPosteriors(est.GaussianMixture([0.7, 0.3], [0, 1], [0, 4]))

    def answers(rows):
        logs = np.log(posteriors.cdf(rows, np.asarray(-0.5))), posteriors.log_density(rows)
        return np.vstack([posteriors.cumulants(rows, 2), *logs]), posteriors.quantile(rows, 0.025)

    smooth, quantiles = answers(rows.take(some))
    computed, rule = [], student._Rule
    monkeypatch.setattr(
        student, "_Rule", lambda prior, y, *rest, **named: computed.append(len(y)) or rule(prior, y, *rest, **named)
    )
    read_smooth, read_quantiles = answers(rows)
    assert sum(computed) < 4 * count / 5  # Without tables, each of the four calls computes every row.
    np.testing.assert_allclose(read_smooth[:, some], smooth, rtol=0, atol=noisy.STUDENT_TOLERANCE)
    np.testing.assert_allclose(read_quantiles[some], quantiles, rtol=0, atol=noisy.STUDENT_QUANTILE_TOLERANCE)
    assert (quantiles == 0).any()
    np.testing.assert_array_equal(read_quantiles[some] == 0, quantiles == 0)


@pytest.mark.parametrize("y", [[0.0, 20.0], [-9.0, 4.0, 15.0], [-12.0, -3.0, 1.0, 8.0, 16.0]])
def test_the_average_of_a_few_rows_far_apart_gets_students_interval(y):
    printed = re.search(r"95% interval (\S+) to (\S+)\)", str(est.fit(y, 1.0))).groups()
    np.testing.assert_allclose(np.array(printed, float), stats.ttest_1samp(y, 0).confidence_interval(), rtol=0.01)
