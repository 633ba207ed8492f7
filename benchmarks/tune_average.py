"""Fit the tuned constants of ModelAverage.

python benchmarks/tune_average.py           # a rehearsal on a few priors, which prints its result
python benchmarks/tune_average.py --write   # five minutes; rewrites estimators/_bayes/average/tuned.py

The result does not depend on the constants that are there now. The priors are those of random_priors.py from index
FIRST on, which no benchmark scores, and none is of the unfamiliar kind.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import table
from random_priors import KINDS, SEEDED, random_prior, scoring_points, simulate, unfamiliar, weak
from scipy.optimize import minimize
from scipy.special import softmax

import estimators as est
from estimators._bayes.average import tuned
from estimators._bayes.average.combine import Average
from estimators._bayes.average.families import ALWAYS, FINE_DETAIL
from estimators._bayes.average.groups import groups
from estimators._mixture import tails

FIRST = 100
TRAINING_KINDS = [kind for kind in SEEDED if kind is not unfamiliar]
FAMILIES = list(dict.fromkeys(family.name for family in ALWAYS + FINE_DETAIL))
SIZED = list(dict.fromkeys(family.name for family in ALWAYS + FINE_DETAIL if family.pays_by_the_part))

POINTS = 40  # At which an error is measured.
ERROR_FLOOR = 0.1  # Over the rows. Without it, a cumulant that is exactly 0 would repay any odds on its family.
ORDER_WEIGHTS = np.array([4, 2, 1, 1]) / 8  # Most users read κ_1 and κ_2.
RIDGES = (0.03, 0.1, 0.3)
SCORED_ROWS = 500
LEAST_COVERAGE = (
    0.92  # Of 95% intervals on the worst prior. The 90% that the docs promise leaves room for other priors.
)
HIDDEN_ERRORS = (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 1.0, 1.2)
BAND_POWERS = (0.4, 0.55, 0.7, 0.85, 1.0)

TEMPLATE = '''"""Written by benchmarks/tune_average.py. Do not edit: change that script, and run it again."""

LOG_ODDS = {log_odds}
"""Of each family. They minimise the error of κ_1 to κ_4 on random priors."""

COST_OF_A_PART = {costs}
"""What each part after the second takes from the log odds."""

HIDDEN_ERRORS = {hidden_errors}
"""Standard errors by which intervals widen variances: the least that covers {coverage:.0%} on each weak prior."""

BAND_POWER = {band_power}
"""Bands draw a mode by its weight to this power. It brings the mean coverage of 95% bands nearest to 95%."""
'''


def cases(kinds, priors, counts):
    """Yield a prior, a number of rows and a seed."""
    for index in range(FIRST, FIRST + priors):
        for kind in kinds:
            prior = random_prior(kind, index)
            for count in counts:
                yield prior, count, [SEEDED.index(kind), index]


def few_points(prior):
    at, weights, truth = scoring_points(prior)
    chosen = slice(None, None, 1 + len(at) // POINTS)
    return at[chosen], weights[chosen] / weights[chosen].sum(), truth[:, chosen]


def average_of(y):
    """Search the main group of rows."""
    return Average(max(groups(est.summarize(y, 1.0).sample()), key=lambda group: group.weight.sum()))


@dataclass
class Trial:
    """What one sample's modes say at some points. Any odds can be scored from this, without another search."""

    design: np.ndarray
    """By mode: the derivative of its log odds in each constant."""
    log_shares: np.ndarray
    """By mode and point: the log evidence, plus the log density of y."""
    moments: np.ndarray
    """By order, mode and point: the posterior's moments about the true κ_1."""
    weights: np.ndarray
    truth: np.ndarray

    @staticmethod
    def of(y, at, weights, truth):
        average, design, log_shares, moments = average_of(y), [], [], []
        for mode in average.modes:
            prior = est.GaussianMixture(*average.restored(average.placed(mode)))
            mean, k2, k3, k4 = prior.cumulants(at, 1.0)
            d = mean - truth[0]
            moments.append([d, k2 + d**2, k3 + 3 * k2 * d + d**3, k4 + 4 * k3 * d + 3 * k2**2 + 6 * k2 * d**2 + d**4])
            log_shares.append(mode.log_evidence + prior.log_marginal(at, 1.0))
            design.append(
                [*(np.array(FAMILIES) == mode.family), *(np.array(SIZED) == mode.family) * min(2 - mode.parts, 0)]
            )
        return Trial(np.array(design, float), np.array(log_shares), np.swapaxes(moments, 0, 1), weights, truth)

    def errors(self, constants):
        """Return the mean squared error of each cumulant, and its gradient in the constants."""
        shares = softmax(self.log_shares + (self.design @ constants)[:, None], axis=0)
        m1, m2, m3, m4 = means = (shares * self.moments).sum(1)
        d1, d2, d3, d4 = shares * (self.moments - means[:, None])  # The derivatives in each mode's log odds.
        cumulants = [
            m1 + self.truth[0],
            m2 - m1**2,
            m3 - 3 * m1 * m2 + 2 * m1**3,
            m4 - 4 * m1 * m3 - 3 * m2**2 + 12 * m1**2 * m2 - 6 * m1**4,
        ]
        slopes = [
            d1,
            d2 - 2 * m1 * d1,
            d3 - 3 * m1 * d2 + (6 * m1**2 - 3 * m2) * d1,
            d4 - 4 * m1 * d3 + (12 * m1**2 - 6 * m2) * d2 + (24 * m1 * (m2 - m1**2) - 4 * m3) * d1,
        ]
        misses = cumulants - self.truth
        return misses**2 @ self.weights, 2 * np.einsum("kp,kmp->km", misses * self.weights, slopes) @ self.design


def errors_of(constants, problems):
    """Return the errors by problem and order, and their gradients. A problem is a number of rows and some trials."""
    results = [zip(*(trial.errors(constants) for trial in trials), strict=True) for _, trials in problems]
    errors, slopes = (np.mean(part, axis=1) for part in zip(*results, strict=True))
    return errors + [[ERROR_FLOOR / count] for count, _ in problems], slopes


def loss(constants, problems, at_even_odds):
    """Sum the root mean squared errors, each over that at even odds. A sum of logs would sacrifice some priors."""
    errors, slopes = errors_of(constants, problems)
    terms = ORDER_WEIGHTS * np.sqrt(errors / at_even_odds)
    return terms.sum(), np.einsum("pk,pkc->c", terms / errors / 2, slopes)


def best_constants(problems, at_even_odds, ridge):
    def objective(constants):
        value, gradient = loss(constants, problems, at_even_odds)
        return value + ridge * constants @ constants / 2, gradient + ridge * constants

    bounds = [(None, None)] * len(FAMILIES) + [(0, None)] * len(SIZED)
    return minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"ftol": 1e-6}).x


def tune_odds(priors, replicates):
    """Fit the odds, with the ridge that does best on the second half of the priors when fitted to the first."""
    tuned.LOG_ODDS, tuned.COST_OF_A_PART = dict.fromkeys(FAMILIES, 0.0), dict.fromkeys(SIZED, 0.0)
    problems = []
    for prior, count, seed in cases(TRAINING_KINDS, priors, (1000, 10_000)):
        points = few_points(prior)
        problems.append((count, [Trial.of(simulate(prior, count, [*seed, r])[1], *points) for r in range(replicates)]))
    even, _ = errors_of(np.zeros(len(FAMILIES) + len(SIZED)), problems)
    first, second = slice(len(problems) // 2), slice(len(problems) // 2, None)
    fits = {ridge: best_constants(problems[first], even[first], ridge) for ridge in RIDGES}
    ratios = {ridge: errors_of(fit, problems[second])[0] / even[second] for ridge, fit in fits.items()}
    table(
        ["ridge", *(f"held-out error of κ_{order}, over that at even odds" for order in range(1, 5))],
        [[ridge, *np.exp(np.log(ratio).mean(0)).round(2)] for ridge, ratio in ratios.items()],
    )
    ridge = min(RIDGES, key=lambda ridge: np.sum(np.sqrt(ratios[ridge]) @ ORDER_WEIGHTS))
    constants = (best_constants(problems, even, ridge).round(1) + 0.0).tolist()
    tuned.LOG_ODDS = dict(zip(FAMILIES, constants[: len(FAMILIES)], strict=True))
    tuned.COST_OF_A_PART = dict(zip(SIZED, constants[len(FAMILIES) :], strict=True))


def tune_hidden_errors(priors, replicates):
    """Intervals are scored without their stretch to the null, which would flatter the priors that lie near 0."""

    def coverages(x, y):
        average, x, y = average_of(y), x[:SCORED_ROWS], y[:SCORED_ROWS]
        for errors in HIDDEN_ERRORS:
            ranks = np.exp(tails.log_cdf(est.GaussianMixture(*average.restored(average.predictive(errors))), y, 1.0, x))
            yield np.mean(abs(ranks - 0.5) < 0.95 / 2)

    by_prior = [
        np.mean([list(coverages(*simulate(prior, count, [*seed, r]))) for r in range(replicates)], axis=0)
        for prior, count, seed in cases([weak], priors, (100, 1000, 20_000))
    ]
    worst, mean = np.min(by_prior, axis=0), np.mean(by_prior, axis=0)
    table(
        ["hidden errors", "coverage of the worst prior", "mean"],
        zip(HIDDEN_ERRORS, worst.round(3), mean.round(3), strict=True),
    )
    tuned.HIDDEN_ERRORS = HIDDEN_ERRORS[np.argmax(worst >= min(LEAST_COVERAGE, worst.max()))]


def tune_band_power(priors):
    def coverages(y, at, weights, truth):
        average = average_of(y)
        for power in BAND_POWERS:
            draws = average.draws(np.random.default_rng(0), power)
            curves = [est.GaussianMixture(*average.restored(draw)).cumulants(at, 1.0) for draw in draws]
            lower, upper = np.quantile(curves, [0.025, 0.975], axis=0)
            yield np.mean(((lower <= truth) & (truth <= upper)) @ weights)

    problems = cases([kind for kind in KINDS if kind in TRAINING_KINDS], priors, [1000])
    mean = np.mean([list(coverages(simulate(*case)[1], *few_points(case[0]))) for case in problems], axis=0)
    table(["band power", "mean coverage of 95% bands"], zip(BAND_POWERS, mean.round(3), strict=True))
    tuned.BAND_POWER = BAND_POWERS[np.argmin(abs(mean - 0.95))]


def source():
    def listed(values):
        return "{\n" + "".join(f'    "{name}": {value},\n' for name, value in values.items()) + "}"

    return TEMPLATE.format(
        log_odds=listed(tuned.LOG_ODDS),
        costs=listed(tuned.COST_OF_A_PART),
        hidden_errors=tuned.HIDDEN_ERRORS,
        coverage=LEAST_COVERAGE,
        band_power=tuned.BAND_POWER,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="use all the priors, and write the file")
    write = parser.parse_args().write
    tune_odds(*((60, 4) if write else (6, 2)))
    tune_hidden_errors(*((27, 20) if write else (9, 2)))
    tune_band_power(40 if write else 1)
    if write:
        Path(tuned.__file__).write_text(source(), encoding="utf-8")
    else:
        print(source())
