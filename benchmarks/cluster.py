"""Fit a Dask array on a LocalCluster, beside Dask's own mean of it, which does little but generate the values.

--values 1e9 is the long run. The values are made chunk by chunk on the workers, and are never held whole.
"""

import argparse
import os
import resource
import sys
import time

import dask.array as da
from distributed import Client, LocalCluster
from measure import duration, seconds, table

import estimators as est

CHUNK = 1 << 22
METHODS = (est.ModelAverage(), est.Kde())


def simulated(count):
    """Return y = X + N(0, 1) for X ~ N(0, 3), whose posterior has the mean 3y/4 and the variance 3/4."""
    return da.random.default_rng(0).normal(0, 2, count, chunks=CHUNK)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def rows(client, count):
    y = simulated(count)
    alone = seconds(y.mean().compute)
    for method in METHODS:
        start = time.perf_counter()
        fit = est.fit(y, 1.0, method)
        fitted = time.perf_counter()
        mean_square_error = ((fit.cumulants(y, order=1)[0] - 0.75 * y) ** 2).mean().compute()
        mapped = time.perf_counter()
        times = map(duration, (alone, fitted - start, mapped - fitted))
        peak = max(client.run(peak_megabytes).values())
        yield f"{count:,}", type(method).__name__, *times, f"{mean_square_error**0.5:.1e}", f"{peak:.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=lambda text: int(float(text)), default=10**8)
    count = parser.parse_args().values
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=os.cpu_count(), threads_per_worker=1, **loopback) as cluster, Client(cluster) as client:
        list(rows(client, 2 * CHUNK))  # Loads Numba on the workers.
        header = ["Values", "Method", "Dask's mean", "`fit`", "κ_1 of every value", "RMS error", "Peak of a worker"]
        table(header, rows(client, count))


if __name__ == "__main__":
    main()
