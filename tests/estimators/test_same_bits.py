"""A fit and all that follows from it have the same bits on any number of cores."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import estimators as est


@pytest.mark.parametrize(
    ("method", "count", "unequal"),
    [(est.ModelAverage(), 12_000, True), (est.ModelAverage(), 20_000, False), (est.Npmle(), 11_000, True)],
)
def test_threads_change_no_bit(method, count, unequal, monkeypatch):
    rng = np.random.default_rng(0)
    sigma = rng.lognormal(0, 0.2, count) if unequal else 1.0
    y = rng.gamma(2, size=count) * (rng.random(count) < 0.5) + sigma * rng.normal(size=count)

    def results(threads):
        monkeypatch.setenv("NUMBA_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            fit = est.fit(y, sigma, method)
            columns = fit.posterior(y, sigma=sigma).to_dict().values()
            draws, band = fit.sample(y, sigma=sigma, rng=0), fit.band(y[:3], sigma=1.0)
        return np.concatenate([*columns, draws, band, fit.log_likelihood], axis=None)

    np.testing.assert_array_equal(results(1), results(3))
