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
from random_priors import KINDS, SEEDED, random_prior, scoring_points, simulate, weak

import estimators as est

ORDERS = [f"κ_{order}" for order in range(1, 5)]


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


def intervals(count, priors, replicates):
    """Score each prior on its own. The weak effects lie about 3, so that no interval gains by reaching the null."""

    def measures(kind, index, replicate):
        x, y = simulate(random_prior(kind, index), count, [SEEDED.index(kind), index, replicate])
        shift, scored = 3 * (kind is weak), [*range(min(count, 1000)), y.argmax()]
        lower, upper = np.subtract(est.fit(y + shift, 1.0).interval(y[scored] + shift), shift)
        covered = (lower <= x[scored]) & (x[scored] <= upper)
        return covered[:-1].mean(), covered[-1], np.mean(upper - lower)

    def row(kind):
        by_prior = np.mean([[measures(kind, index, r) for r in range(replicates)] for index in range(priors)], axis=1)
        coverage, at_largest, width = by_prior.T
        shares = (f"{share:.1%}" for share in (coverage.min(), coverage.mean(), at_largest.mean()))
        return kind.__name__.replace("_", " "), *shares, f"{width.mean():.2f}"

    header = f"n = {count:,}: coverage of 95% intervals", "worst prior", "mean", "at the largest y", "width, σ = 1"
    table(header, map(row, SEEDED))


def bands(count, priors, replicates):
    def measures(kind):
        for (at, weights, truth), _, y in trials(count, priors, replicates, [kind]):
            weights, truth = weights[::4] / weights[::4].sum(), truth[:, ::4]
            below, above = est.fit(y, 1.0).band(at[::4])
            yield ((below <= truth) & (truth <= above)) @ weights, (above - below) @ weights

    rows = {kind.__name__.replace("_", " "): np.mean(list(measures(kind)), axis=0) for kind in KINDS}
    rows["all"] = np.mean(list(rows.values()), axis=0)
    table(
        [f"n = {count:,}: coverage (and width) of 95% bands", *ORDERS],
        [[name, *(f"{share:.1%} ({width:.2f})" for share, width in means.T)] for name, means in rows.items()],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="use more priors and replicates; takes some minutes")
    full = parser.parse_args().full
    warnings.simplefilter("ignore", est.ModelWarning)
    for count in (1000, 10_000):
        beside_peers(count, *((10, 4) if full else (5, 2)))
    error_against_count(*((10, 3) if full else (2, 2)))
    for count in (1000, 20_000) if full else (1000,):
        intervals(count, *((10, 8) if full else (10, 3)))
    bands(1000, *((10, 6) if full else (10, 1)))
