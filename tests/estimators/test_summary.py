import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import estimators as est
from estimators._summary.summary import KEPT_ROWS

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "sorted": lambda rng, n: np.sort(rng.normal(size=n)),
    "two far clusters": lambda rng, n: rng.normal(size=n) + 1e9 * rng.integers(2, size=n),
    "ties": lambda rng, n: rng.normal(size=n).round(1),
    "all apart": lambda rng, n: rng.uniform(-1e12, 1e12, n),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_bins_hold_the_moments_of_their_values(shape):
    y = SHAPES[shape](np.random.default_rng(0), 1_200_000)
    summary = est.summarize(y, 1.0, est.Kde(0.2))
    indices, owner = np.unique(np.rint(y / summary.width), return_inverse=True)
    residuals = y / summary.width - indices[owner]
    (bins,) = summary.classes.values()
    np.testing.assert_array_equal(bins.centres, indices * summary.width)
    expected = np.transpose([np.bincount(owner, residuals**power) for power in range(4)])
    # Adding m terms below 1 in another order moves the sum by at most m² roundings.
    assert (np.abs(bins.moments - expected) <= 2**-52 * expected[:, :1] ** 2).all()


@given(st.sampled_from(sorted(SHAPES)), st.sampled_from([3, 500, 3 * KEPT_ROWS]), st.lists(st.floats(0, 1), max_size=4))
def test_merged_summaries_give_the_fit_of_one_pass(shape, count, cuts):
    y, method = SHAPES[shape](np.random.default_rng(count), count), est.Kde()
    batches = np.split(y, sorted(int(cut * count) for cut in cuts))
    merged = sum(est.summarize(batch, 1.0, method) for batch in batches)
    expected = est.fit(y, 1.0, method).log_density(y[:20])
    assert merged.count == count
    np.testing.assert_allclose(est.fit(merged, method=method).log_density(y[:20]), expected, rtol=0, atol=1e-11)
    np.testing.assert_allclose(est.fit(iter(batches), 1.0, method).log_density(y[:20]), expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("shape", ["normal", "ties"])
def test_nodes_are_positive_and_keep_three_moments(shape):
    y = SHAPES[shape](np.random.default_rng(1), 50_000)
    sample = est.summarize(y, 1.0).sample()
    assert len(sample.y) < 100
    assert (np.diff(sample.y) > 0).all()
    assert sample.weight.min() > 1 - 1e-9
    for power in range(4):
        assert sample.weight @ sample.y**power == pytest.approx(np.sum(y**power), abs=1e-7)


def test_nodes_with_unequal_errors_keep_the_joint_moments_and_skip_uninformative_rows():
    rng = np.random.default_rng(2)
    sigma = np.exp(rng.normal(size=60_000))
    y = sigma * rng.normal(size=len(sigma))
    parts = [est.summarize(y[i::3], sigma[i::3]) for i in range(3)] + [est.summarize([5, 6], [0, np.inf])]
    summary = pickle.loads(pickle.dumps(sum(parts)))
    sample = summary.sample()
    assert (summary.count, summary.sigma) == (60_002, None)
    assert len(sample.y) < 10_000
    for i, j in [(0, 0), (1, 0), (2, 0), (3, 0), (0, 1), (1, 1), (0, 2)]:
        assert sample.weight @ (sample.y**i * sample.sigma**j) == pytest.approx(np.sum(y**i * sigma**j), rel=1e-9)


def test_few_rows_with_unequal_errors_are_used_exactly():
    sample = (est.summarize([3, 1], [1.0, 1.01]) + est.summarize([2, 9], [1.02, 0])).sample()
    assert (sample.y.tolist(), sample.sigma.tolist()) == ([1, 2, 3], [1.01, 1.02, 1.0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_memory_ignores_the_sample_size_and_an_outlier(dtype):
    y = np.random.default_rng(3).standard_normal(8_000_000, dtype)
    y[0] = 1e12
    est.fit(y[:100_000], 1.0, est.Kde())
    tracemalloc.start()
    est.fit(y, 1.0, est.Kde())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6


def test_the_largest_floats_get_bins_of_their_own():
    summary = est.summarize([-1.7e308, 0.0, 1.7e308], 1e-3)
    assert summary.extremes == [-1.7e308, 1.7e308]
    with pytest.raises(ValueError, match=r"y holds -1.7e\+308, past the limit"):
        est.fit(summary)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: est.summarize([1], 1.0) + est.summarize([1], 1.5), r"different sigma \(1.0 and 1.5\)"),
        (lambda: est.summarize([1], 1.0) + est.summarize([1], 1.0, est.Kde()), "same method and the same total"),
        (lambda: est.fit(est.summarize([1], 1.0), method=est.Kde()), "pass this method to summarize"),
        (lambda: est.fit(est.summarize([1, 2], [1, 2]), method=est.Kde()), "assumes one sigma"),
        (lambda: est.fit(est.summarize([1], 1.0), 2.0), "leave sigma out"),
        (lambda: est.summarize([1], 1.0, est.Lanczos(digits=20)), "whole sample in memory"),
        (lambda: est.fit(est.summarize([1], 1.0), method=est.Lanczos(digits=20)), "whole sample in memory"),
        (lambda: est.fit(iter([[1]]), 1.0, est.Lanczos(digits=20)), "whole sample in memory"),
    ],
)
def test_summaries_that_do_not_belong_together_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
