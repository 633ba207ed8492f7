import io

import numpy as np
import pytest

import estimators as est

RNG = np.random.default_rng(8)
SIGMA = RNG.uniform(0.5, 2, 500)
Y = RNG.normal(0, np.sqrt(2 + SIGMA**2))


@pytest.mark.parametrize("method", [None, est.NormalPrior(), est.Npmle(), est.Kde(), est.Lanczos()], ids=repr)
def test_every_fit_draws_its_density_and_curves(method):
    fit = est.fit(Y, 1.0, method)
    data, mean, *others = fit.plot(order=3).axes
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
