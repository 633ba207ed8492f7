"""Fits with covariates, beside Fay–Herriot and the plain fit: error, intervals, discoveries and time.

--file scores a real table by data fission. It needs the columns y and se, and those named by --covariate.
"""

import argparse
import time
import warnings
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import pandas as pd
from measure import best_times, duration, table
from scipy import optimize, stats

import estimators as est
from estimators._covariates import selection, solve

QUANTILES = (np.arange(1000) + 0.5) / 1000
LAWS = {  # Each is a list of equally likely values, so that the oracle is a plain sum.
    "normal": stats.norm.ppf(QUANTILES),
    "narrow normal": 0.3 * stats.norm.ppf(QUANTILES),
    "two points": np.array([-2.0, 2.0]),
    "sparse": np.append(np.zeros(900), 4 * stats.norm.ppf(QUANTILES[5::10])),
    "Student 3": stats.t.ppf(QUANTILES, 3),
    "exponential": 1.5 * stats.expon.ppf(QUANTILES) - 1.5,
    "uniform": 6 * QUANTILES - 3,
}
LIST_LEVEL = 0.1
TUNING_CASES = [[0], [0] * 3, [0] * 10, [2.5], [3.5], [2] * 2, [2] * 5, [20, 2, 2, 2]]


@dataclass(frozen=True)
class Problem:
    """X = location(z) + scale(z)·U."""

    law: str
    rows: int
    slopes: tuple[float, ...] = (1.0,)
    categories: int = 0
    category_sd: float = 1.0
    scale_slope: float = 0.0

    def __str__(self):
        weak = "weak " if 0 < max(self.slopes) < 0.5 else ""
        parts = [f"{len(self.slopes)} {weak}numeric", *([f"{self.categories} categories"] if self.categories else [])]
        return f"{self.law}, {self.rows:,} rows, {' and '.join(parts)}{', varying scale' if self.scale_slope else ''}"

    def draw(self, rng):
        """Return x, y, se, the covariates, and the posterior means under the true prior."""
        numbers, se = rng.normal(size=(self.rows, len(self.slopes))), rng.uniform(0.5, 1.5, self.rows)
        z, location = pd.DataFrame(numbers).add_prefix("z"), numbers @ self.slopes
        if self.categories:
            codes = rng.integers(self.categories, size=self.rows)
            z["group"], location = codes.astype(str), location + rng.normal(0, self.category_sd, self.categories)[codes]
        values = location[:, None] + np.exp(self.scale_slope * numbers[:, :1]) * LAWS[self.law]
        x = values[np.arange(self.rows), rng.integers(values.shape[1], size=self.rows)]
        y = x + se * rng.normal(size=self.rows)
        weights = np.exp(-0.5 * ((y[:, None] - values) / se[:, None]) ** 2)
        return x, y, se, z, (weights * values).sum(1) / weights.sum(1)


def fay_herriot(y, se, z):
    """Return the best linear predictions, with the variance of the effects from restricted maximum likelihood."""
    design = np.column_stack([np.ones(len(y)), pd.get_dummies(z, drop_first=True).to_numpy(float)])

    def fitted(variance):
        weights = 1 / (se**2 + variance)
        gram = design.T * weights @ design
        residuals = y - design @ np.linalg.solve(gram, design.T @ (weights * y))
        deviance = weights @ residuals**2 - np.log(weights).sum() + np.linalg.slogdet(gram)[1]
        return deviance, y - se**2 * weights * residuals

    best = optimize.minimize_scalar(lambda sd: fitted(sd**2)[0], bounds=(0, 2 * y.std()), method="bounded")
    return fitted(best.x**2)[1]


def plain(y, se, _):
    return est.fit(y, se).cumulants(y, 1, sigma=se)[0]


def ours(y, se, z):
    return est.fit(y, se, covariates=z).cumulants(y, 1, sigma=se, covariates=z)[0]


@dataclass(frozen=True)
class Score:
    """Ours over the peer's. A risk is the oracle's plus the mean square distance from the oracle."""

    risk: float
    excess: float
    coverage: float


def score(problem, peer, effort):
    rng, sums = np.random.default_rng(0), []
    for _ in range(max(2, round(effort * 350 / problem.rows**0.5))):
        x, y, se, z, oracle = problem.draw(rng)
        fit = est.fit(y, se, covariates=z)
        posterior = fit.posterior(y, 1, sigma=se, covariates=z)
        covered = (posterior.lower <= x) & (x <= posterior.upper)
        sums.append(
            [*(np.mean((guess - oracle) ** 2) for guess in (x, posterior.mean, peer(y, se, z))), covered.mean()]
        )
    least, our_excess, peer_excess, coverage = np.mean(sums, axis=0)
    return Score((least + our_excess) / (least + peer_excess), our_excess / peer_excess, coverage)


def normal_rows(effort):
    problems = [Problem(law, rows) for law in ("normal", "narrow normal") for rows in (100, 500, 3000)]
    problems += [Problem("normal", 200, (0.2,) * 5), Problem("narrow normal", 500, (0.1, 0.1))]
    for problem in [*problems, Problem("normal", 1000, categories=20)]:
        result = score(problem, fay_herriot, effort)
        yield problem, f"{result.risk:.3f}", f"{result.coverage:.1%}"


def other_rows(effort):
    problems = [Problem(law, rows) for law in list(LAWS)[2:] for rows in (500, 3000)]
    for problem in [
        *problems,
        *(Problem(law, 1000, scale_slope=0.5) for law in ("normal", "two points", "exponential")),
    ]:
        result = score(problem, fay_herriot, effort / 2)
        yield problem, f"{result.excess:.2f}", f"{result.risk:.3f}", f"{result.coverage:.1%}"


def useless_rows(effort):
    problems = [Problem(law, rows, (0,) * 3) for law in ("normal", "narrow normal", "sparse") for rows in (200, 1000)]
    for problem in [*problems, replace(problems[-1], slopes=(0,) * 10, categories=20, category_sd=0)]:
        result = score(problem, plain, effort / 2)
        yield problem, f"{result.risk:.3f}", f"{result.coverage:.1%}"


EFFECTS = {
    "z is useless": lambda rng, z: (rng.random(len(z)) < 0.15) * rng.normal(0, 3, len(z)),
    "z foretells the nulls": lambda rng, z: (rng.random(len(z)) < stats.norm.cdf(z - 1.5)) * rng.normal(0, 3, len(z)),
    "z foretells the effects": lambda rng, z: (rng.random(len(z)) < 0.3) * (1.5 * z + rng.normal(size=len(z))),
    "no nulls": lambda rng, z: z + rng.normal(0, 0.5, len(z)),
    "all null": lambda _, z: 0 * z,
}


def discovery_rows(effort, rows=3000):
    for name, effects in EFFECTS.items():
        for df in (None, 4):
            rng, results = np.random.default_rng(0), []
            for _ in range(max(1, round(3 * effort))):
                z = rng.normal(size=rows)
                x, sd = effects(rng, z), np.sqrt(10 / rng.chisquare(10, rows))
                y, se = x + sd * rng.normal(size=rows), sd * np.sqrt(rng.chisquare(df, rows) / df) if df else sd
                posterior = est.fit(y, se, df=df, covariates=z).posterior(y, 1, sigma=se, covariates=z)
                listed, covered = posterior.s_value <= LIST_LEVEL, (posterior.lower <= x) & (x <= posterior.upper)
                without = np.sum(est.fit(y, se, df=df).posterior(y, 1, sigma=se).s_value <= LIST_LEVEL)
                false = np.sum(listed & (x * posterior.mean <= 0)) / max(listed.sum(), 1)
                results.append([false, listed.sum(), without, covered.mean()])
            false, length, without, coverage = np.mean(results, axis=0)
            yield name, df or "", f"{false:.1%}", f"{length:.0f}", f"{without:.0f}", f"{coverage:.1%}"


def file_rows(path, names, effort):
    """Split each y into two independent copies: fit one, and score against the other, weighting by precision."""
    data = pd.read_csv(path)
    y, se, z = data["y"].to_numpy(), data["se"].to_numpy(), data[names]
    methods = {"ours, plain": plain, "Fay–Herriot": fay_herriot, "ours, with covariates": ours}
    rng, share, errors = np.random.default_rng(0), 0.5, []
    for noise in se * rng.normal(size=(max(2, round(10 * effort)), len(y))):
        for sign in (-1, 1):  # Both signs cancel most of the noise in the score.
            seen, held = y + sign * share * noise, y - sign * noise / share
            guesses = (method(seen, se * np.hypot(1, share), z) for method in methods.values())
            added = (noise / share) ** 2 + se**2
            errors.append([np.average((guess - held) ** 2 - added, weights=se**-2) for guess in guesses])
    best = [set(np.argsort(-method(y, se, z))[: len(y) // 10]) for method in methods.values()]
    for name, error, top in zip(methods, np.mean(errors, axis=0), best, strict=True):
        yield name, f"{error:.4f}", f"{len(top & best[1])} of {len(top)}"


def tuning_rows(effort):
    """Score `Selection` alone, on independent estimates whose true values are given in standard errors."""
    chosen = solve.TYPICAL_LOCATION, solve.LOCATION_ODDS, selection.PRIOR_COVARIATES, selection.LEAST_SIGNAL
    others = [(*chosen[:at], chosen[at] * factor, *chosen[at + 1 :]) for at in range(4) for factor in (1 / 3, 3)]
    for typical, odds, worth, least in [chosen, *others]:
        with mock.patch.multiple(selection, PRIOR_COVARIATES=worth, LEAST_SIGNAL=least):
            costs = [_selection_cost(np.array(truth), typical, odds, effort) for truth in TUNING_CASES]
        yield f"{typical:.2g}, {odds:.2g}, {worth:.2g}, {least:.2g}", *(f"{cost:.2f}" for cost in [*costs, max(costs)])


def _selection_cost(truth, typical, odds, effort):
    """Return the squared error above that of least squares or, if every value is 0, above that of ignoring them."""
    count, costs = len(truth), []
    terms, origin = [slice(at, at + 1) for at in range(1, count + 1)], np.zeros(count + 1)
    for noise in np.random.default_rng(0).normal(size=(round(300 * effort / count), count)):
        evidence = selection.Evidence(np.append(0, truth + noise), np.eye(count + 1), 0, 0)
        prior = selection.Selection.start(terms, typical, odds, 100.0)
        for _ in range(min(count, 3)):
            prior = prior.revised(evidence, origin)
        errors = prior.step(evidence, origin, evidence.curvature)[1:] - truth
        costs.append(errors @ errors - truth.any() * noise @ noise)
    return np.mean(costs)


def time_rows():
    for rows in (1000, 1_000_000):
        for noise in ("one sigma", "one sigma a row"):
            yield f"{rows:,}", noise, *_times(rows, noise == "one sigma")


def _times(rows, is_shared):
    rng = np.random.default_rng(0)
    z, effects, errors = rng.normal(size=(3, rows))
    frame = pd.DataFrame({"z": z, "other": rng.normal(size=rows), "group": pd.Categorical(rng.integers(10, size=rows))})
    se = 1.0 if is_shared else rng.uniform(0.5, 1.5, rows)
    y, wider = (z + scale * effects + se * errors for scale in (1, np.exp(z / 2)))
    base, *others = best_times(
        lambda: est.fit(y, se),
        lambda: est.fit(y, se, covariates=z),
        lambda: est.fit(y, se, covariates=frame),
        lambda: est.fit(y, se, df=4),
        lambda: est.fit(wider, se),
        lambda: est.fit(wider, se, covariates=z),
        repeats=3,
    )
    *ratios, wider_base, scaled = others
    return duration(base), *(f"{seconds / base:.1f}" for seconds in ratios), f"{scaled / wider_base:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ["normal", "other", "useless", "discoveries", "time"]
    parser.add_argument("--only", nargs="*", choices=[*parts, "tuning"], default=parts)
    parser.add_argument("--effort", type=float, default=1.0, help="multiplies the number of data sets")
    parser.add_argument("--file")
    parser.add_argument("--covariate", action="append")
    options, start = parser.parse_args(), time.process_time()
    warnings.simplefilter("ignore", est.ModelWarning)
    tables = {
        "normal": (["Normal prior", "Risk over Fay–Herriot's", "Coverage"], normal_rows),
        "other": (["Other priors", "Excess risk over Fay–Herriot's", "Risk over it", "Coverage"], other_rows),
        "useless": (["Useless covariates", "Risk over the plain fit's", "Coverage"], useless_rows),
        "discoveries": (["List at 10%", "df", "False signs", "Listed", "Without z", "Coverage"], discovery_rows),
        "tuning": (["Size, odds, worth, least signal", *map(str, TUNING_CASES), "Worst"], tuning_rows),
        "time": (["Rows", "Noise", "Plain fit", "1 covariate", "3 covariates", "df", "Scale"], lambda _: time_rows()),
    }
    for header, rows in map(tables.get, options.only):
        table(header, rows(options.effort))
    if options.file:
        header = ["Method", "Weighted squared error", "Top tenth shared with Fay–Herriot"]
        table(header, file_rows(options.file, options.covariate, options.effort))
    print(f"\n{duration(time.process_time() - start)} of processor time")


if __name__ == "__main__":
    main()
