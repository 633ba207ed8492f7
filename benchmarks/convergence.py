"""`study` beside the same simulation written by hand on KDEpy. With --huge, also one sample of a billion draws."""

import argparse
import math
import resource
import sys
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from KDEpy import FFTKDE
from measure import best_times, duration, seconds, table
from numpy.polynomial import legendre

import estimators as est
import lanczos_verify as lv

PRIOR = lv.priors.Laplace(0, 1)
ORDERS = (1, 2, 3, 4)
POINTS = np.linspace(-0.2, 0.2, 33)
NODES, WEIGHTS = legendre.leggauss(64)


def draw(size, rng):
    return rng.laplace(size=size) + rng.standard_normal(size)


def kdepy_estimate(y):
    """Equations (7) and (8) on a grid of 2^16 points, at σ = 1."""
    method = est.Lanczos()
    grid, density = FFTKDE(bw=method.bandwidth_for(1, len(y))).fit(y).evaluate(2**16)
    mean = grid + np.gradient(np.log(np.maximum(density, 1e-300)), grid)
    rows = []
    for order in ORDERS:
        step, degree = method.step_for(1, len(y), order), order - 1
        kernel = WEIGHTS * legendre.Legendre.basis(degree)(NODES) * math.prod(range(1, 2 * order, 2)) / 2
        rows.append(np.interp(POINTS[:, None] + step * NODES, grid, mean) @ kernel / step**degree)
    return np.array(rows)


def by_hand(sizes, replicates):
    """The estimates alone: the hand-written study is not charged for references or for splitting the error."""
    rng = np.random.default_rng(0)
    return [kdepy_estimate(draw(size, rng)) for size in sizes for _ in range(replicates)]


def ours(sizes, replicates, executor=None):
    return lv.study(PRIOR, sizes=sizes, replicates=replicates, window=(POINTS[0], POINTS[-1]), executor=executor)


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 1e6:.0f} MB"


def compare(label, sizes, replicates):
    with ThreadPoolExecutor(1) as single:
        jobs = [
            lambda: ours(sizes, replicates),
            lambda: ours(sizes, replicates, single),
            lambda: by_hand(sizes, replicates),
        ]
        default, alone, peer = best_times(*jobs, repeats=2, budget=8)
    times = map(duration, (default, alone, peer))
    return label, *times, f"{peer / default:.1f}×", peak_megabytes(jobs[0]), peak_megabytes(jobs[2])


def disagreement(size):
    y = draw(size, np.random.default_rng(0))
    with warnings.catch_warnings(action="ignore", category=est.ModelWarning):
        fast = est.fit(y, 1, est.Lanczos()).cumulants(POINTS, len(ORDERS))
    return f"{size:,}", f"{np.abs(kdepy_estimate(y) - fast).max():.1e}"


def huge():
    elapsed = seconds(lambda: print(lv.study(PRIOR, sizes=[10**9], replicates=1)))
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    table(["n", "time", "peak resident memory"], [("1e9", duration(elapsed), f"{resident:.0f} MB")])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--huge", action="store_true")
    ours([10**5], 1)  # Loads the compiled loops.
    if parser.parse_args().huge:
        huge()  # First, so that the peak is its own.
    cases = [
        ("16 × 1e3 and 1e4", [10**3, 10**4], 16),
        ("16 × 1e3 to 1e6 (the default)", [10**3, 10**4, 10**5, 10**6], 16),
        ("4 × 1e7", [10**7], 4),
        ("1 × 1e8", [10**8], 1),
    ]
    header = ["samples", "study", "study, one worker", "by hand", "speed-up", "study's memory", "by hand's"]
    table(header, (compare(*case) for case in cases))
    table(["n", "the hand-written estimate differs by"], map(disagreement, (10**4, 10**6)))
