"""The default fit's error beside its peers, its error against n, and the coverage of its intervals and bands.

An error is the mean squared error of a cumulant over the central 99.8% of Y, averaged over replicates, and then the
geometric mean over random priors. The R peers run if Rscript is on the path with ashr and deconvolveR.
"""

import argparse
import csv
import shutil
import subprocess
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from measure import table
from random_priors import KINDS, bounded, heavy_tailed, random_prior, scoring_points, simulate, skewed, unfamiliar

import estimators as est

ORDERS = [f"κ_{order}" for order in range(1, 5)]
CONTINUOUS = [skewed, bounded, heavy_tailed, unfamiliar]


def trials(count, priors, replicates, kinds=KINDS):
    """Yield the scoring points, X and Y of each sample: by kind, then prior, then replicate."""
    for kind in kinds:
        for index in range(priors):
            prior = random_prior(kind, index)
            points = scoring_points(prior)
            for replicate in range(replicates):
                yield points, *simulate(prior, count, [KINDS.index(kind), index, replicate])


def errors(fitted, cases, replicates):
    """Return the log errors by kind, prior and order. A replicate whose fit failed is left out."""
    squares = [
        np.full(4, np.nan) if prior is None else (prior.cumulants(at, 1.0) - truth) ** 2 @ weights
        for prior, ((at, weights, truth), _, _) in zip(fitted, cases, strict=True)
    ]
    return np.log(np.nanmean(np.reshape(squares, (len(KINDS), -1, replicates, 4)), axis=2))


def r_priors(samples):
    """Return each R peer's fitted prior for each sample, or None where it failed."""
    if not shutil.which("Rscript"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "samples.csv"), Path(folder, "priors.csv")
        np.savetxt(source, np.transpose(samples), delimiter=",")
        subprocess.run(["Rscript", Path(__file__).with_name("accuracy_peers.R"), source, target], check=True)
        components = defaultdict(lambda: [[] for _ in samples])
        for row in csv.DictReader(target.read_text().splitlines()):
            components[row["peer"]][int(row["sample"])].append(
                [float(row[key]) for key in ("weight", "mean", "variance")]
            )
    return {
        peer: [est.GaussianMixture(*np.transpose(rows)) if rows else None for rows in fits]
        for peer, fits in components.items()
    }


def beside_peers(count, priors, replicates):
    cases = list(trials(count, priors, replicates))
    samples = [y for _, _, y in cases]
    fitted = {
        type(method).__name__: [est.fit(y, 1.0, method=method).prior for y in samples]
        for method in (est.ModelAverage(), est.Npmle())
    }
    logs = {name: errors(fits, cases, replicates) for name, fits in (fitted | r_priors(samples)).items()}
    ours = logs.pop("ModelAverage")
    table(
        [f"n = {count:,}: error over ModelAverage's", *ORDERS],
        [[name, *np.exp(np.nanmean(theirs - ours, axis=(0, 1))).round(1)] for name, theirs in logs.items()],
    )
    best = np.exp(np.min([np.nanmean(theirs - ours, axis=1) for theirs in logs.values()], axis=0))
    table(
        [f"n = {count:,}: the best peer for each kind of prior", *ORDERS],
        [[kind.__name__.replace("_", " "), *ratios.round(1)] for kind, ratios in zip(KINDS, best, strict=True)],
    )


def error_against_count(priors, replicates):
    def row(count):
        cases = [(points, None, est.fit(y, 1.0).prior) for points, _, y in trials(count, priors, replicates)]
        logs = errors([prior for _, _, prior in cases], cases, replicates)
        return [f"{count:,}", *(f"{error:.1e}" for error in np.exp(logs.mean(axis=(0, 1))))]

    table(["n", *(f"error of {order}" for order in ORDERS)], map(row, [100, 1000, 10_000, 100_000, 1_000_000]))


def coverage(count, priors, replicates):
    def measures(kind):
        for (at, weights, truth), x, y in trials(count, priors, replicates, [kind]):
            fit = est.fit(y, 1.0)
            lower, upper = fit.interval(y)
            covered = (lower <= x) & (x <= upper)
            weights, truth, (below, above) = weights[::4] / weights[::4].sum(), truth[:, ::4], fit.band(at[::4])
            inside = ((below <= truth) & (truth <= above)) @ weights
            yield covered.mean(), covered[y.argmax()], *inside, np.mean(upper - lower), *((above - below) @ weights)

    means = {kind: np.mean(list(measures(kind)), axis=0) for kind in KINDS}
    rows = {kind.__name__.replace("_", " "): mean for kind, mean in means.items()}
    rows["the four continuous kinds"] = np.mean([means[kind] for kind in CONTINUOUS], axis=0)
    rows["all"] = np.mean(list(means.values()), axis=0)
    table(
        [f"n = {count:,}: coverage at 95%", "interval", "at the largest y", *(f"band of {order}" for order in ORDERS)],
        [[name, *(f"{share:.1%}" for share in mean[:6])] for name, mean in rows.items()],
    )
    table(
        [f"n = {count:,}: mean width, σ = 1", "interval", *(f"band of {order}" for order in ORDERS)],
        [[name, *mean[6:].round(2)] for name, mean in rows.items()],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="use more priors and replicates; takes some minutes")
    full = parser.parse_args().full
    warnings.simplefilter("ignore", est.ModelWarning)
    for count in (1000, 10_000):
        beside_peers(count, *((10, 4) if full else (5, 2)))
    error_against_count(*((10, 3) if full else (2, 2)))
    coverage(1000, *((10, 6) if full else (10, 2)))
