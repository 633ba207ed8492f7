"""Dask arrays on a real cluster, with worker processes on loopback, give the answers that arrays in memory do."""

import numpy as np
import pytest

import estimators as est
import lanczos_verify as lv

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

ROWS = 40_000
rng = np.random.default_rng(0)
SE = rng.uniform(0.5, 1.5, ROWS)
Y = rng.normal(0, 2, ROWS) + SE * rng.normal(size=ROWS)
AT = np.linspace(-4, 4, 9)

# Summaries that are merged in another order differ by rounding alone.
ROUNDING = {"rtol": 1e-9, "atol": 1e-9}


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.mark.parametrize("method", [est.Kde(), est.Lanczos(), est.NormalPrior()], ids=repr)
def test_one_sigma(client, method):
    fit, in_memory = est.fit(da.from_array(Y, chunks=3000), 1.0, method), est.fit(Y, 1.0, method)
    assert fit.summary.count == ROWS
    lazy = fit.cumulants(da.from_array(AT, chunks=4))
    np.testing.assert_allclose(lazy.compute(), in_memory.cumulants(AT), **ROUNDING)


@pytest.mark.parametrize("sigma", [SE, da.from_array(SE, chunks=7000)], ids=["NumPy", "other chunks"])
def test_one_sigma_a_row(client, sigma):
    y = da.from_array(Y, chunks=((0, 10_000, 1, 29_999),))
    with distributed.get_task_stream() as tasks:
        fit = est.fit(y, sigma, est.NormalPrior())
    assert any("summarize_chunk" in str(task["key"]) for task in tasks.data)
    expected = est.fit(Y, SE, est.NormalPrior()).cumulants(Y, sigma=SE)
    np.testing.assert_allclose(fit.cumulants(y, sigma=sigma).compute(), expected, **ROUNDING)


def test_the_default_fit_travels_to_the_workers(client):
    y = da.from_array(Y[:500], chunks=200)
    fit = est.fit(y, 1.0)
    # An optimiser magnifies rounding, so the comparison with memory is made on the sample that it is given.
    given, in_memory = fit.summary.sample(), est.summarize(Y[:500], 1.0).sample()
    np.testing.assert_allclose([given.y, given.weight], [in_memory.y, in_memory.weight], **ROUNDING)
    np.testing.assert_allclose(fit.cumulants(y).compute(), fit.cumulants(Y[:500]), **ROUNDING)


def test_chunks_of_unknown_size(client):
    y, se = da.from_array(Y, chunks=9000), da.from_array(SE, chunks=9000)
    kept, keep = y > -3, Y > -3
    with pytest.warns(est.ModelWarning):
        fit, in_memory = est.fit(y[kept], se[kept], est.NormalPrior()), est.fit(Y[keep], SE[keep], est.NormalPrior())
    found = fit.cumulants(y[kept], sigma=se[kept]).compute()
    np.testing.assert_allclose(found, in_memory.cumulants(Y[keep], sigma=SE[keep]), **ROUNDING)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        est.fit(y[kept], SE[keep])


def test_cumulants_are_lazy_and_keep_the_shape(client):
    def fail(block):
        raise AssertionError("computed")

    fit = est.fit(Y, 1.0, est.NormalPrior())
    lazy = fit.cumulants(da.zeros((4, 6), chunks=3).map_blocks(fail, meta=np.empty((0, 0))), order=2)
    assert lazy.chunks == ((2,), (3, 1), (3, 3))
    grid, sigma = AT.reshape(3, 3), [0.5, 1, 2]
    found = fit.cumulants(da.from_array(grid, chunks=2), sigma=sigma).compute()
    np.testing.assert_allclose(found, fit.cumulants(grid, sigma=sigma), **ROUNDING)


def test_bad_values_are_named_by_their_index_in_the_whole_array(client):
    bad = np.arange(ROWS) == 31_234
    with pytest.raises(ValueError, match=r"y\[31234\] is nan"):
        est.fit(da.from_array(np.where(bad, np.nan, Y), chunks=10_000), 1.0)
    with pytest.raises(ValueError, match=r"y\[31234\] is masked"):
        est.fit(da.ma.masked_array(da.from_array(Y, chunks=10_000), bad), 1.0)
    with pytest.raises(ValueError, match=r"sigma\[31234\] is -1"):
        est.fit(da.from_array(Y, chunks=10_000), np.where(bad, -1, SE))


def test_bad_arguments_are_refused_before_any_work():
    y = da.from_array(Y, chunks=10_000)
    with pytest.raises(ValueError, match=r"y has shape \(200, 200\)"):
        est.fit(y.reshape(200, 200), 1.0)
    with pytest.raises(ValueError, match=r"sigma has shape \(3,\)"):
        est.fit(y, SE[:3])
    with pytest.raises(ValueError, match="sigma is missing"):
        est.fit(Y, SE, est.NormalPrior()).cumulants(y)
    with pytest.raises(TypeError, match="Kde fits no prior"):
        est.fit(Y, 1.0, est.Kde()).cumulants(y, sigma=1.0)


def test_chunks_can_be_part_of_a_longer_stream(client):
    method, y = est.Kde(), da.from_array(Y, chunks=10_000)
    parts = est.summarize(y, 1.0, method, total=10**9) + est.summarize(Y, 1.0, method, total=10**9)
    assert parts.count == 2 * ROWS


def test_a_study_on_the_clusters_executor_equals_one_on_threads(client):
    options = {"method": est.Kde(), "orders": [1, 2], "sizes": [500, 2000], "replicates": 3}
    with distributed.get_task_stream() as tasks:
        remote = lv.study(lv.priors.Normal(0, 1), executor=client.get_executor(), **options)
    assert len(tasks.data) >= 6
    assert remote.rows == lv.study(lv.priors.Normal(0, 1), **options).rows
