import io

import numpy as np
import pytest
from scipy import stats

import estimators as est

RNG = np.random.default_rng(8)
SIGMA = RNG.uniform(0.5, 2, 500)
Y = RNG.normal(0, np.sqrt(2 + SIGMA**2))


@pytest.mark.parametrize("method", [None, est.NormalPrior(), est.Npmle(), est.Kde(), est.Lanczos()], ids=repr)
def test_every_fit_draws_its_density_and_curves(method):
    fit = est.fit(Y, 1.0, method)
    data, mean, *others = fit.plot(order=3).axes[:4]
    at, density = data.lines[0].get_data()
    np.testing.assert_allclose(density, np.exp(fit.log_density(at)))
    np.testing.assert_allclose(mean.lines[0].get_ydata(), fit.cumulants(at, 1)[0], atol=1e-9)
    heights, edges, _ = data.patches[0].get_data()
    assert heights @ np.diff(edges) == pytest.approx(1)
    assert [len(axes.collections) for axes in others] == [isinstance(fit, est.PriorFit)] * 2


def test_unequal_errors_are_drawn_at_their_median_unless_told():
    fit = est.fit(Y, SIGMA, est.NormalPrior())
    assert fit.plot(1).get_suptitle().endswith(f"curves at sigma {np.sort(SIGMA)[249]:.3g}")
    at, curve = fit.plot(1, sigma=3.0).axes[1].lines[0].get_data()
    np.testing.assert_allclose(curve, fit.cumulants(at, 1, sigma=3.0)[0])
    with pytest.raises(ValueError, match=r"sigma is -1\.0"):
        fit.plot(sigma=-1)


def test_an_outlier_is_counted_but_does_not_squeeze_the_picture():
    data = est.fit(np.append(Y, 1e9), 1.0, est.Npmle()).plot(1).axes[0]
    assert data.get_xlim()[1] < Y.max() + 1
    assert data.get_legend_handles_labels()[1][0] == "data (1 out of view)"


def test_one_observation_renders():
    image = io.BytesIO()
    est.fit([1e8], 1.0, est.NormalPrior()).plot(1).savefig(image, dpi=30)
    assert image.getvalue().startswith(b"\x89PNG")


@pytest.mark.parametrize("count", [6000, 60_000])
def test_the_bars_are_the_histogram_of_the_data(count):
    y = 0.1 + 2 * np.random.default_rng(5).normal(size=count)
    heights, edges, _ = est.fit(y, 1.0, est.NormalPrior()).plot(order=1).axes[0].patches[0].get_data()
    np.testing.assert_allclose(heights, np.histogram(y, edges, density=True)[0], rtol=1e-9)


def titled(figure):
    return {axes.get_title(): axes for axes in figure.axes}


def test_the_prior_shows_its_atom_as_a_stem_and_the_rest_as_a_density():
    rng = np.random.default_rng(1)
    fit = est.fit(np.where(rng.random(4000) < 0.7, 0, rng.normal(6, 1.5, 4000)) + rng.normal(size=4000), 1.0)
    prior = titled(fit.plot())["fitted prior"]
    at, density = prior.lines[0].get_data()
    (label,) = prior.texts
    assert abs(label.xy[0]) < 0.1
    assert float(label.get_text().rstrip("%")) / 100 + np.trapezoid(density, at) == pytest.approx(1, abs=0.01)
    assert at[density.argmax()] == pytest.approx(6, abs=0.5)


def test_y_is_drawn_against_its_standard_error_only_when_those_differ():
    assert "data by precision" not in titled(est.fit(Y, 1.0, est.NormalPrior()).plot())
    fit = est.fit(Y, SIGMA, est.NormalPrior())
    dots, band = titled(fit.plot())["data by precision"].collections
    assert set(map(tuple, dots.get_offsets().data)) == set(zip(SIGMA, Y, strict=True))
    sigma, edge = band.get_paths()[0].vertices.T
    np.testing.assert_allclose(abs(edge - fit.prior.mean), 1.96 * np.sqrt(fit.prior.variance + sigma**2), rtol=1e-3)


def test_few_rows_are_drawn_in_their_order_with_their_intervals():
    assert "95% interval of each row" not in titled(est.fit(Y, SIGMA, est.NormalPrior()).plot())
    fit = est.fit(Y[:8], SIGMA[:8], est.NormalPrior())
    _, intervals = titled(fit.plot())["95% interval of each row"].collections
    np.testing.assert_allclose(np.array(intervals.get_segments())[:, :, 0].T, fit.interval(Y[:8], sigma=SIGMA[:8]))


def test_a_fresh_notebook_shows_the_picture():
    from IPython.core.formatters import DisplayFormatter

    shown, _ = DisplayFormatter().format(est.fit(Y, 1.0, est.NormalPrior()).plot(1))
    assert "image/png" in shown


def test_estimated_errors_give_the_student_range_and_intervals():
    df = np.resize([3.0, 4.0, 4.0], 30)
    fit = est.fit(Y[:30], SIGMA[:30] ** 4, est.NormalPrior(), df=df)
    figure = fit.plot()
    assert figure.get_suptitle().endswith("and df 4")
    sigma, edge = titled(figure)["data by precision"].collections[1].get_paths()[0].vertices.T
    # At the largest standard error, the prior's own spread hardly counts.
    reach = abs(edge - fit.prior.mean)[sigma.argmax()] / sigma.max()
    assert reach == pytest.approx(stats.t.ppf(0.975, 4 + fit.noise.moderation.df), rel=0.03)
    _, intervals = titled(figure)["95% interval of each row"].collections
    expected = fit.interval(Y[:30], sigma=SIGMA[:30] ** 4, df=df)
    np.testing.assert_allclose(np.array(intervals.get_segments())[:, :, 0].T, expected)


def test_covariates_add_what_they_predict_until_the_fit_is_saved(tmp_path):
    z = np.arange(20.0)
    fit = est.fit(Y[:20] + z, SIGMA[:20], est.NormalPrior(), covariates=z)
    found = titled(fit.plot())
    np.testing.assert_allclose(
        found["data by covariates"].collections[0].get_offsets().T, [fit.location(z), Y[:20] + z]
    )
    intervals = np.array(found["95% interval of each row"].collections[1].get_segments())[:, :, 0].T
    np.testing.assert_allclose(intervals, fit.interval(Y[:20] + z, sigma=SIGMA[:20], covariates=z))
    fit.save(tmp_path / "fit.json")
    assert set(found) - set(titled(est.load(tmp_path / "fit.json").plot())) == {
        "data by covariates",
        "95% interval of each row",
    }
