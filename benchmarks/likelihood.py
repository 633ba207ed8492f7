"""maximum_likelihood beside SciPy's local optimisers, on shifted families whose support moves with the parameters.

An optimiser has found a maximum if it ends within 0.01 of the log-likelihood at a local one. The judge is
Nelder–Mead, restarted until it stops gaining, and a pole at the edge of the support does not count.
"""

import sys
import time
import warnings

import numpy as np
from measure import table
from scipy import optimize, special

from estimators import classical

FITS = 40 if "--full" in sys.argv else 10
PEERS = ("Nelder-Mead", "Powell", "BFGS", "L-BFGS-B")

# The log density of z = (y − shift)/scale, a sampler of z, and the range of the shape, if there is one.
FAMILIES = {
    "Weibull": (lambda z, c: np.log(c) + (c - 1) * np.log(z) - z**c, lambda r, c, n: r.weibull(c, n), (1.3, 4)),
    "gamma": (lambda z, c: (c - 1) * np.log(z) - z - special.gammaln(c), lambda r, c, n: r.gamma(c, 1, n), (1.5, 6)),
    "lognormal": (
        lambda z, c: -np.log(c * z) - (np.log(z) / c) ** 2 / 2,
        lambda r, c, n: r.lognormal(0, c, n),
        (0.3, 1),
    ),
    "log-logistic": (
        lambda z, c: np.log(c) + (c - 1) * np.log(z) - 2 * np.log1p(z**c),
        lambda r, c, n: np.exp(r.logistic(size=n) / c),
        (2, 5),
    ),
    "Fréchet": (lambda z, c: np.log(c) - (c + 1) * np.log(z) - z**-c, lambda r, c, n: 1 / r.weibull(c, n), (2, 5)),
    "generalised Pareto": (
        lambda z, c: -(1 + 1 / c) * np.log1p(c * z),
        lambda r, c, n: r.pareto(1 / c, n) / c,
        (0.1, 0.6),
    ),
    "exponential": (lambda z: -z, lambda r, n: r.exponential(size=n), ()),
    "uniform": (lambda z: np.where(z <= 1, 0, -np.inf), lambda r, n: r.random(n), ()),
}


def problem(family, seed):
    """Return a log-likelihood of (shape, shift, scale), and a start: naive for even seeds, from the data for odd."""
    log_density, draw, shapes = FAMILIES[family]
    rng = np.random.default_rng(seed)
    shape = [rng.uniform(*shapes)] if shapes else []
    y = rng.choice([5, 50]) + rng.uniform(1, 8) * draw(rng, *shape, rng.choice([100, 300]))

    def log_likelihood(x):
        z = (y - x[-2]) / x[-1]
        level = np.sum(log_density(z, *x[:-2]) - np.log(x[-1])) if z.min() >= 0 else -np.inf
        return level if np.isfinite(level) else -np.inf

    place = [y.min() - y.std(), 2 * np.ptp(y)] if seed % 2 else [0, 100 if family == "uniform" else 10]
    return log_likelihood, np.array([1.0] * len(shape) + place)


def is_maximum(log_likelihood, end):
    best, options = end, {"xatol": 1e-9, "fatol": 1e-9, "maxfev": 1000}
    for _ in range(3):
        last, best = best, optimize.minimize(lambda x: -log_likelihood(x), best, method=PEERS[0], options=options).x
        if not log_likelihood(best) - log_likelihood(end) < 0.01:
            return False
        if log_likelihood(best) - log_likelihood(last) < 1e-7:
            break
    # Far from a pole the height hardly changes with so small a shift, and on a ridge to infinity the end is far out.
    back = best.copy()
    back[-2:] += -1e-7, 2e-7
    return log_likelihood(best) - log_likelihood(back) < 0.01 and np.abs(best).max() < 1e3


def ours(log_likelihood, start):
    try:
        return classical.maximum_likelihood(log_likelihood, start).estimate
    except classical.ConvergenceError:
        return None


def peer(method):
    return lambda log_likelihood, start: optimize.minimize(lambda x: -log_likelihood(x), start, method=method).x


def row(family):
    solvers = [ours, *map(peer, PEERS)]
    found, seconds, wrong = np.zeros((FITS, len(solvers)), bool), np.zeros((FITS, len(solvers))), 0
    for seed in range(FITS):
        log_likelihood, start = problem(family, seed)
        for column, solve in enumerate(solvers):
            began = time.process_time()
            end = solve(log_likelihood, start)
            seconds[seed, column] = time.process_time() - began
            found[seed, column] = end is not None and is_maximum(log_likelihood, end)
            wrong += solve is ours and end is not None and not found[seed, column]
    by_any, (our_time, simplex_time) = found[:, 1:].any(axis=1), np.median(seconds[:, :2], axis=0) * 1e3
    missed = np.count_nonzero(by_any & ~found[:, 0])
    return family, *found.sum(axis=0), by_any.sum(), missed, wrong, f"{our_time:.0f} ms", f"{simplex_time:.0f} ms"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header = f"Maxima found in {FITS} fits", "ours", *PEERS, "any peer", "only a peer", "ours, wrongly"
    table((*header, "our median time", "Nelder-Mead's"), map(row, FAMILIES))
