"""Time and memory of the methods that fit a prior, beside R's ashr where Rscript is on the PATH; and bulk posteriors.

python benchmarks/fit_speed.py          # up to 1e5 rows beside ashr, and 1e6 alone
python benchmarks/fit_speed.py --long   # ashr at 1e6 too (about 2 GB), and a stream of 1e7 rows
"""

import argparse
import shutil
import subprocess
import tempfile
import tracemalloc
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from measure import best_times, duration, seconds, table

import estimators as est
from estimators._summary.summary import WeightedSample

BATCH = 1 << 17
METHODS = [est.ModelAverage(), est.Npmle(), est.NormalPrior()]

# Asks for the fitted prior alone, as `fit` does, and warms up first. R's start-up is not timed.
ASHR = """
data <- matrix(readBin(commandArgs(TRUE)[1], "double", 2 * as.numeric(commandArgs(TRUE)[2])), ncol = 2)
fit <- function(rows) ashr::ash(data[rows, 1], data[rows, 2], mixcompdist = "normal", outputlevel = "fitted_g")
invisible(fit(1:100))
before <- sum(gc(reset = TRUE)[, 2])
repeats <- if (nrow(data) > 1e5) 1 else if (nrow(data) > 1e4) 2 else 4
times <- replicate(repeats, system.time(fit(seq_len(nrow(data))))[["elapsed"]])
peak <- gc()
cat(min(times), sum(peak[, ncol(peak)]) - before)
"""


def simulate(count, unequal):
    """Four in five effects are null, and the rest have Student's t law: the setting that ashr is made for."""
    rng = np.random.default_rng(count)
    sigma = rng.lognormal(0, 0.4, count) if unequal else 1.0
    return 2 * rng.standard_t(5, count) * (rng.random(count) < 0.2) + sigma * rng.normal(size=count), sigma


def has_ashr():
    probe = ["Rscript", "-e", "library(ashr)"]
    return shutil.which("Rscript") is not None and subprocess.run(probe, capture_output=True).returncode == 0


def ashr(y, sigma):
    """Return seconds, and megabytes of R's heap beyond the input."""
    with tempfile.TemporaryDirectory() as folder:
        script, data = Path(folder, "ashr.R"), Path(folder, "data")
        script.write_text(ASHR)
        np.stack(np.broadcast_arrays(y, sigma)).tofile(data)
        result = subprocess.run(["Rscript", script, data, str(len(y))], capture_output=True, text=True, check=True)
    return map(float, result.stdout.split())


def megabytes(job):
    """Return the peak that Python, NumPy and compiled loops allocate during the job."""
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def fitting(most_for_ashr):
    for unequal in False, True:
        for count in 10**4, 10**5, 10**6:
            y, sigma = simulate(count, unequal)
            jobs = [partial(est.fit, y, sigma, method) for method in METHODS]
            times, peer = best_times(*jobs, repeats=4, budget=3), ["not run"] * 3
            if count <= most_for_ashr:
                time, memory = ashr(y, sigma)
                peer = [duration(time), f"{memory:.0f} MB", f"{time / times[0]:.1f}×"]
            yield (
                f"{count:,}",
                "unequal" if unequal else "one",
                *map(duration, times),
                f"{megabytes(jobs[0]):.0f} MB",
                *peer,
            )


def growth():
    """Priors with components in proportion to the rows, where visiting every pair would be quadratic."""

    def clusters(count):
        y = 1000.0 * (np.arange(count) // 30) + np.random.default_rng(0).normal(size=count)
        est.fit(y, 1.0).posterior(y)

    def wide(count):
        est.fit(np.random.default_rng(0).normal(0, 1e4, count), 1.0, est.Npmle())

    for name, job, count in (
        ("Fit and posterior, far clusters of 30 rows", clusters, 3000),
        ("`Npmle`, signal 1e4 times the noise", wide, 10_000),
    ):
        few, many = seconds(partial(job, count)), seconds(partial(job, 10 * count))
        yield name, f"{count:,}", duration(few), duration(many), f"{many / few:.1f}×"


def binning():
    """Set the change that binning makes beside the fit's own uncertainty, as a quarter of its 95% band."""
    count, at = 30_000, np.linspace(-5, 5, 41)
    for unequal in False, True:
        y, sigma = simulate(count, unequal)
        order = np.argsort(y)
        rows = WeightedSample(y[order], np.broadcast_to(sigma, count)[order], np.ones(count))
        for method in METHODS[:2]:
            fit = est.fit(y, sigma, method)
            change = abs(fit.cumulants(at, sigma=1.0) - method.estimate(rows).prior.cumulants(at, 1.0))
            lower, upper = fit.band(at, sigma=1.0)
            largest = [f"{value:.0e}" for value in change.max(1)]
            yield (
                type(method).__name__,
                "unequal" if unequal else "one",
                *largest,
                f"{(4 * change / (upper - lower)).max():.0e}",
            )


def streaming(count):
    for unequal in False, True:
        y, sigma = simulate(count, unequal)
        fit, sigma = est.fit(y, sigma), np.broadcast_to(sigma, count)
        fit.posterior(y[:20_000], sigma=sigma[:20_000])
        (exact,) = best_times(partial(fit.posterior, y[:16_000], sigma=sigma[:16_000]), repeats=2)
        batches = [slice(start, start + BATCH) for start in range(0, count, BATCH)]
        total = sum(seconds(partial(fit.posterior, y[rows], sigma=sigma[rows])) for rows in batches)
        many, few = (vars(fit.posterior(y[:rows], sigma=sigma[:rows])) for rows in (BATCH, 16_000))
        errors = [abs(many[name][..., :16_000] - few[name]).max() for name in ("cumulants", "lower", "false_sign_rate")]
        noise = "unequal" if unequal else "one"
        yield (
            f"{count:,}",
            noise,
            duration(exact / 16_000),
            duration(total / count),
            *(f"{error:.0e}" for error in errors),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--long", action="store_true")
    long = parser.parse_args().long
    warnings.simplefilter("ignore", est.ModelWarning)  # NormalPrior does not fit these data.
    for method in METHODS:  # Compile, so that no table pays for it.
        for unequal in False, True:
            est.fit(*simulate(20_000, unequal), method).posterior(np.linspace(-5, 5, 20_000), sigma=1.0)
    names = [type(method).__name__ for method in METHODS]
    table(
        ["rows", "σ", *names, "default's memory", "ashr", "ashr's memory", "ashr / default"],
        fitting((10**6 if long else 10**5) if has_ashr() else 0),
    )
    table(["job", "rows", "time", "ten times the rows", "ratio"], growth())
    table(["binned against unbinned", "σ", "κ₁", "κ₂", "κ₃", "κ₄", "in standard errors"], binning())
    table(
        ["posteriors", "σ", "a row, exact", "a row, streamed", "cumulants' error", "interval's", "sign rate's"],
        streaming(10**7 if long else 3 * 10**6),
    )
