"""Discoveries and intervals when each standard error is estimated, beside Benjamini–Hochberg on limma's moderated t.

The last table gives the time with `df=` over the time without.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from discovery_trials import LEVEL, Case, coverage, false_share, listed
from measure import best_times, duration, table
from scipy import optimize, special, stats

import estimators as est

TRUE_ERRORS = {
    "inverse χ²(4)": lambda rng, rows: np.sqrt(4 / rng.chisquare(4, rows)),
    "log-normal": lambda rng, rows: rng.lognormal(0, 0.5, rows),
    "equal": lambda rng, rows: np.ones(rows),
}
CASES = [
    Case(3000, 0.9, stats.norm(0, 5)),
    Case(3000, 0.7, stats.gamma(2)),
    Case(1000, 0, stats.norm(0, 0.5)),
]
LEAST_LIST = 20
"""The false share of a shorter list is mostly chance."""


def draw(case, true_errors, df, seed):
    """Return X, Y and the estimated standard errors."""
    x, rng = case.draw(seed)[0], np.random.default_rng([seed, 1, int(np.max(df))])
    sigma = true_errors(rng, case.rows)
    return x, x + sigma * rng.standard_normal(case.rows), sigma * np.sqrt(rng.chisquare(df, case.rows) / df)


def moderated_t_list(y, se, df):
    """Smyth (2004), sections 4 and 6.2, and then Benjamini and Hochberg's step-up rule."""
    logs = np.log(se**2) - special.digamma(df / 2) + np.log(df / 2)
    excess = max(logs.var(ddof=1) - special.polygamma(1, df / 2), 1e-8)
    half = optimize.brentq(lambda half: special.polygamma(1, half) - excess, 1e-3, 1e9)
    typical = np.exp(logs.mean() + special.digamma(half) - np.log(half))
    t = y / np.sqrt((2 * half * typical + df * se**2) / (2 * half + df))
    return np.flatnonzero(stats.false_discovery_control(2 * stats.t.sf(abs(t), 2 * half + df)) <= LEVEL)


def score(case, true_errors, df, replicates):
    """Return the false share, the coverage, the length of the list, and the length of the peer's."""
    results = []
    for seed in range(replicates):
        x, y, se = draw(case, true_errors, df, seed)
        found = est.fit(y, se, df=df).posterior(y, 1, sigma=se)
        chosen, peer = listed(found.false_sign_rate), moderated_t_list(y, se, df)
        results.append(
            (false_share(chosen, x * found.mean <= 0), coverage(x, found.lower, found.upper), len(chosen), len(peer))
        )
    return np.mean(results, axis=0)


def accuracy(replicates):
    def row(df, errors):
        false, covered, length, peer = np.transpose(
            [score(case, TRUE_ERRORS[errors], df, replicates) for case in CASES]
        )
        long = peer >= LEAST_LIST
        gains = length[long] / peer[long]
        return df, errors, f"{false[long].max():.1%}", f"{gains.min():.2f} to {gains.max():.2f}", f"{covered.min():.1%}"

    table(
        ["df", "True variances", "False share, worst prior", "Length over BH's", "Coverage, worst prior"],
        (row(df, errors) for df in (2, 4, 20) for errors in TRUE_ERRORS),
    )


def speed():
    def whole(y, se, df):
        est.fit(y, se, df=df).posterior(y, sigma=se, df=df)

    def row(rows, df, label):
        _, y, se = draw(Case(rows, 0.8, stats.norm(0, 3)), TRUE_ERRORS["inverse χ²(4)"], df, 0)
        times = best_times(
            *(partial(job, y, se, df=given) for job in (est.fit, whole) for given in (None, df)), repeats=3, budget=5
        )
        ratios = (f"{duration(slow)}, {slow / plain:.1f}×" for plain, slow in (times[:2], times[2:]))
        return f"{rows:,}", label, *ratios

    each = partial(np.resize, np.arange(3.0, 12))
    table(
        ["Rows", "df", "`fit`", "`fit` and `posterior`"],
        (row(rows, *df) for rows in (1000, 1_000_000) for df in ((4, "4"), (each(rows), "3 to 11"))),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="use 10 data sets of each kind, not 2; takes some minutes")
    full = parser.parse_args().full
    warnings.simplefilter("ignore", est.ModelWarning)
    accuracy(10 if full else 2)
    speed()
