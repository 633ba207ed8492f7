"""Lists of discoveries at a nominal 10%, and the coverage of 95% intervals, on each prior and beside ashr.

A list's false share is its expectation under the true prior, which has less noise than a count. ashr, with its normal
components, runs if Rscript is on the path; its sign rates and intervals are those under its fitted prior.
"""

import argparse
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from discovery_trials import GROUPS, Case, coverage, false_share, listed
from measure import table
from scipy import stats

import estimators as est
from estimators._bayes import null
from estimators._mixture import tails

LEAST_ORACLE = 0.02
"""Lengths are compared where the oracle lists this share of the rows."""

# Few nulls, and effects that are all alike: here a list is most sensitive to the null share.
DELICATE = [Case(rows, 0.3, stats.norm(effect, 0.05)) for rows in (5000, 60_000) for effect in (0.9, 1.1, 1.4)]
OTHER_VALUES = {"FAVOUR": (2, 16), "SPACING": (0.5,), "FIRST_STEP": (1, 4), "RESOLVED_ROWS": (1e9,)}


class Trial(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    sigma: np.ndarray | float
    sides: np.ndarray


class Score(NamedTuple):
    false_share: float
    most_false: float
    """The largest share of all rows that were falsely listed, in any data set."""
    of_oracle: float
    coverage: float

    def cells(self):
        return ["" if np.isnan(value) else f"{value:.1%}" for value in self]


def trials(case, replicates):
    return [Trial(x, y, sigma, case.sides(y, sigma)) for x, y, sigma in map(case.draw, range(replicates))]


def ours(trial, method=None):
    found = est.fit(trial.y, trial.sigma, method).posterior(trial.y, 1, sigma=trial.sigma)
    return found.false_sign_rate, found.mean, found.lower, found.upper


def ashr(sets):
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "rows.csv"), Path(folder, "priors.csv")
        rows = np.hstack([np.broadcast_arrays(number, trial.y, trial.sigma) for number, trial in enumerate(sets)])
        np.savetxt(source, rows.T, delimiter=",", header="set,y,sigma", comments="")
        subprocess.run(["Rscript", Path(__file__).with_name("discoveries_peer.R"), source, target], check=True)
        numbers, *components = np.loadtxt(target, delimiter=",", skiprows=1, unpack=True)
    for number, (_, y, sigma, _) in enumerate(sets):
        prior = est.GaussianMixture(*(column[numbers == number] for column in components))
        sides = (prior, y), (tails.mirrored(prior), -y)
        rates = np.exp(np.minimum(*(tails.log_cdf(*side, sigma, 0.0) for side in sides)))
        lower, upper = (tails.quantile(*side, sigma, 0.025) for side in sides)
        yield rates, y, lower, -upper


def score(sets, answers):
    results = []
    for trial, (rates, means, lower, upper) in zip(sets, answers, strict=True):
        chosen, false = listed(rates), np.where(means > 0, *trial.sides)
        lengths = len(chosen), len(listed(trial.sides.min(0)))
        results.append((false_share(chosen, false), false[chosen].sum(), *lengths, coverage(trial.x, lower, upper)))
    shares, false_rows, length, best, covered = np.transpose(results)
    rows = len(sets[0].y)
    of_oracle = length.sum() / best.sum() if best.mean() > LEAST_ORACLE * rows else np.nan
    return Score(shares.mean(), false_rows.max() / rows, of_oracle, covered.mean())


def worst(scores):
    shares, most, lengths, covered = np.transpose(scores)
    return Score(shares.max(), most.max(), np.fmin.reduce(lengths), covered.min())


def beside_peer(replicates):
    def row(name, scores):
        return name, *map(" / ".join, zip(*(each.cells() for each in scores), strict=True))

    def rows(cases):
        scores = []
        for name, case in cases.items():
            sets = trials(case, replicates)
            scores.append([score(sets, map(ours, sets)), *([score(sets, ashr(sets))] if has_peer else [])])
            yield row(name, scores[-1])
        by_method = np.swapaxes(scores, 0, 1)
        yield row("**Mean**", [Score(*np.ma.masked_invalid(each).mean(0).filled(np.nan)) for each in by_method])
        yield row("**Worst**", map(worst, by_method))

    has_peer = bool(shutil.which("Rscript"))
    for title, cases in GROUPS.items():
        header = f"{title}: ours / ashr" if has_peer else title
        table([header, "False share", "Rows falsely listed, worst set", "Of the oracle's", "Coverage"], rows(cases))


def tune(replicates):
    """A constant should give the longest lists whose false share stays within 11.5% on the delicate priors too."""

    def row(name, value):
        with mock.patch.object(null, name, value):
            usual, delicate = (
                [score(sets, (ours(trial, est.NormalPrior()) for trial in sets)) for sets in group] for group in groups
            )
        length = np.nanmean([each.of_oracle for each in usual])
        return f"{name} = {value:g}", *(f"{worst(each).false_share:.1%}" for each in (usual, delicate)), f"{length:.1%}"

    some_null = [case for case in GROUPS["With nulls"].values() if case.null_share < 1]
    groups = [[trials(case, replicates) for case in cases] for cases in (some_null, DELICATE)]
    settings = [("FAVOUR", null.FAVOUR), *((name, value) for name, values in OTHER_VALUES.items() for value in values)]
    header = ["Setting", "False share, worst prior", "The same, delicate priors", "Of the oracle's, mean"]
    table(header, (row(*setting) for setting in settings))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=10, help="data sets for each prior")
    parser.add_argument("--tune", action="store_true", help="score other values of the constants in _bayes/null.py")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", est.ModelWarning)
    (tune if arguments.tune else beside_peer)(arguments.replicates)
