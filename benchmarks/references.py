"""Certified cumulants of orders 1-8 beside mpmath.quad, used as carefully as we know how.

The peer is told the posterior's mode, its width and the prior's kinks. It integrates central moments of a density
scaled to 1 at the mode, over panels split at those points, and evaluates each node once for all nine integrals.
It uses Gauss-Legendre, its faster rule, unless the density has a singular end, which needs tanh-sinh.
"""

import argparse
import functools
import itertools
import math

import flint
import mpmath
import sympy as sp
from measure import best_times, duration, table
from mpmath import mpf

import lanczos_verify as lv
from lanczos_verify import priors

ORDER, Y, CALLS, NUDGES = 8, 1.5, 10, itertools.count()
x, INF = sp.Symbol("x", real=True), mpmath.inf
# name: (prior, its unnormalised density in mpmath, the ends of its smooth pieces)
CLOSED = {
    "Normal(0, 2)": (priors.Normal(0, 2), lambda x: mpmath.exp(-x * x / 8), [-INF, INF]),
    "Uniform(-1, 1)": (priors.Uniform(-1, 1), lambda x: 1, [-1, 1]),
    "Laplace(0, 1)": (priors.Laplace(0, 1), lambda x: mpmath.exp(-abs(x)), [-INF, 0, INF]),
    "Exponential(1)": (priors.Exponential(1), lambda x: mpmath.exp(-x), [0, INF]),
}
OTHERS = {
    "Gamma(2.5, 1)": (priors.Gamma(2.5, 1), lambda x: x**1.5 * mpmath.exp(-x), [0, INF]),
    "StudentT(3)": (priors.StudentT(3), lambda x: (3 + x * x) ** -2, [-INF, INF]),
    "Cauchy(0, 1)": (priors.Cauchy(), lambda x: 1 / (1 + x * x), [-INF, INF]),
    "sech x": (priors.Density(sp.sech(x), x), mpmath.sech, [-INF, INF]),
    "exp(-x^4)": (priors.Density(sp.exp(-(x**4)), x), lambda x: mpmath.exp(-(x**4)), [-INF, INF]),
    "sqrt(1 - x^2)": (priors.Density(sp.sqrt(1 - x**2), x, (-1, 1)), lambda x: mpmath.sqrt(1 - x * x), [-1, 1]),
    "log-normal": (
        priors.Density(sp.exp(-(sp.log(x) ** 2) / 2) / x, x, (0, sp.oo)),
        lambda x: mpmath.exp(-(mpmath.log(x) ** 2) / 2) / x,
        [0, INF],
    ),
}
SINGULAR = {"Gamma(2.5, 1)", "sqrt(1 - x^2)", "log-normal"}


class GaussLegendre(mpmath.calculus.quadrature.GaussLegendre):
    """mpmath's rule, with its table of nodes from FLINT. Filling the table is not timed, and takes mpmath minutes."""

    def calc_nodes(self, degree, prec, verbose=False):
        count = 3 * 2 ** (degree - 1)
        with flint.ctx.workprec(prec + 64), mpmath.workprec(prec + 64):
            roots = (flint.arb.legendre_p_root(count, index, weight=True) for index in range(count))
            return [(mpf(node.mid()), mpf(weight.mid())) for node, weight in roots]


GAUSS_LEGENDRE = GaussLegendre(mpmath.mp)


def quad_cumulants(density, ends, mode, digits, method):
    with mpmath.workdps(digits + 5):
        # Cutting the tails where they no longer count is faster than handing quad an infinite range.
        reach = math.sqrt(2 * math.log(10) * (digits + 15))
        lower, upper = max(ends[0], Y - reach), min(ends[-1], Y + reach)
        points = sorted(
            {lower, upper, *(point for point in (*ends, mode - 4, mode, mode + 4) if lower < point < upper)}
        )
        peak = density(mpf(mode)) * mpmath.exp(-((mpf(mode) - Y) ** 2) / 2)
        weight = functools.cache(lambda x: density(x) * mpmath.exp(-((x - Y) ** 2) / 2) / peak)
        mass, *moments = (
            mpmath.quad(lambda x, k=k: weight(x) * (x - mode) ** k, points, method=method) for k in range(ORDER + 1)
        )
        cumulants = []
        for n, moment in enumerate(moments):
            cumulants.append(
                (moment - sum(math.comb(n, j) * cumulants[j] * moments[n - 1 - j] for j in range(n))) / mass
            )
        return [cumulants[0] + mode, *cumulants[1:]]


def row(name, case, digits):
    prior, density, ends = case
    grid = [point / 8 for point in range(-40, 41) if ends[0] < point / 8 < ends[-1]]
    mode = max(grid, key=lambda point: density(mpf(point)) * math.exp(-((point - Y) ** 2) / 2))
    method = "tanh-sinh" if name in SINGULAR else lambda _: GAUSS_LEGENDRE
    results = {}

    def ours():
        # One call is too short to time. Each gets a new y, so that no cache can answer it.
        for _ in range(CALLS):
            lv.certified_cumulants(prior, Y + next(NUDGES) * 1e-6, 1, ORDER, digits)

    def theirs():
        results["theirs"] = quad_cumulants(density, ends, mode, digits, method)

    # Both sides first fill their tables of nodes.
    certified = lv.certified_cumulants(prior, Y, 1, ORDER, digits)
    theirs()
    batch_time, their_time = best_times(ours, theirs, budget=1)
    our_time = batch_time / CALLS
    with mpmath.workdps(2 * digits):
        error = max(abs(a.mid - b) / (abs(a.mid) or 1) for a, b in zip(certified, results["theirs"], strict=True))
        correct = min(digits, int(-mpmath.log10(error)))
    return name, digits, duration(our_time), duration(their_time), f"{their_time / our_time:.1f}×", correct


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--digits", type=int, nargs="+", default=[50, 200])
    header = "Prior", "Digits", "Certified", "mpmath.quad", "Ratio", "Digits that quad got right"
    for cases in (CLOSED, OTHERS):
        table(header, (row(*case, digits) for digits in parser.parse_args().digits for case in cases.items()))


if __name__ == "__main__":
    main()
