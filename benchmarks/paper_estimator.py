"""Kde and Lanczos beside KDEpy's FFTKDE and SciPy's exact gaussian_kde, and digits= beside sums in mpmath."""

import sys
import tracemalloc
import warnings

import mpmath
import numpy as np
from KDEpy import FFTKDE
from measure import best_times, duration, seconds, table
from scipy.stats import gaussian_kde

import estimators as est

METHODS = (est.Kde(), est.Lanczos())
SIZES = (10**4, 3 * 10**4, 10**5, 3 * 10**5, 10**6, 10**7) + (10**8,) * ("--huge" in sys.argv)


def draw(kind, n):
    rng = np.random.default_rng(n)
    y = rng.standard_normal(n)
    y += rng.standard_cauchy(n) if kind == "Cauchy" else rng.integers(2, size=n, dtype=np.int8) * 3 - 1.5
    return y


def speed(kind, n):
    y, bandwidth = draw(kind, n), est.Kde().bandwidth_for(1.0, n)
    at = np.linspace(*np.quantile(y[:100_000], [0.001, 0.999]), 1024)
    peer, *ours = best_times(
        lambda: FFTKDE(bw=bandwidth).fit(y).evaluate(4096),
        *(lambda method=method: est.fit(y, 1.0, method).cumulants(at) for method in METHODS),
        repeats=100,
        budget=1.5 + n / 1e7,
    )
    grid, density = FFTKDE(bw=bandwidth).fit(y).evaluate(4096)
    truth = np.exp(est.fit(y, 1.0, est.Kde()).log_density(at))
    error = np.abs(np.interp(at, grid, density) - truth).max() / truth.max()
    exact = "not run"
    if n <= 10**5 and kind != "Cauchy":
        exact = duration(*best_times(lambda: gaussian_kde(y, bandwidth / y.std())(at), budget=1))
    timings = duration(peer), *(f"{duration(t)} ({peer / t:.1f}×)" for t in ours)
    return kind, f"{n:.0e}", *timings, f"{error:.0e}", exact


def precise(kind, n, digits):
    """Each point gets a new fit, so that none gains from another's series."""
    y, bandwidth = draw(kind, n), est.Kde().bandwidth_for(1.0, n)
    sample = [mpmath.mpf(value) for value in y]

    def direct_sum():
        with mpmath.workdps(digits):
            return mpmath.fsum(mpmath.exp(-(((0.3 - value) / bandwidth) ** 2) / 2) for value in sample)

    def ours(point):
        return lambda: est.fit(y, 1.0, est.Lanczos(digits=digits)).cumulants(point)

    if n <= 10**4:
        direct, *times = best_times(direct_sum, *map(ours, (-2.0, 0.3, 1.5, 5.0)), repeats=3)
    else:
        direct, *times = seconds(direct_sum), seconds(ours(0.3))
    return kind, f"{n:.0e}", digits, duration(direct), duration(max(times)), f"{max(times) / direct:.1f}"


def dense_queries(method):
    large, small = draw("light", 10**7), draw("light", 10**6)
    fitted = est.fit(small, 1.0, method)
    fitting, evaluating = best_times(lambda: est.fit(large, 1.0, method), lambda: fitted.cumulants(small), repeats=9)
    return type(method).__name__, duration(fitting), duration(evaluating), f"{evaluating / fitting:.1f}"


def memory(n):
    y, at, peaks = draw("light", n), np.linspace(-5, 5, 1024), []
    y[n // 2] = 1e12
    for method in METHODS:
        tracemalloc.start()
        est.fit(y, 1.0, method).cumulants(at)
        peaks.append(f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
        tracemalloc.stop()
    return f"{n:.0e}", *peaks


if __name__ == "__main__":
    warnings.simplefilter("ignore", est.ModelWarning)
    table(
        ("Data", "n", "KDEpy", "Kde", "Lanczos", "KDEpy's error", "SciPy"),
        (speed(kind, n) for kind in ("light", "Cauchy") for n in SIZES),
    )
    table(("Method", "Fit 1e7", "Evaluate at 1e6 observations", "Ratio"), map(dense_queries, METHODS))
    table(("n, with an outlier at 1e12", "Kde, peak", "Lanczos, peak"), map(memory, SIZES[4:]))
    table(
        ("Data", "n", "Digits", "One direct sum", "Fit and orders 1–4 at the slowest point", "In direct sums"),
        (precise(*case) for case in (("light", 1000, 20), ("Cauchy", 1000, 20), ("light", 10**5, 30))),
    )
