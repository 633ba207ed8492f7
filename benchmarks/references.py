"""Certified cumulants and averages beside mpmath.quad, used as carefully as we know how.

Cumulants, of orders 1-8. The peer is told the posterior's mode, its width and the prior's kinks. It integrates
central moments of a density scaled to 1 at the mode, over panels split at those points, and evaluates each node once
for all nine integrals. It uses Gauss-Legendre, its faster rule, unless the density has a singular end.

Averages. The peer is given f and κ_2 in closed form, the symmetry, the size of the answer, and where to cut the tail.
Its Gauss-Legendre panels widen away from each atom, kink and decision boundary.
"""

import argparse
import functools
import itertools
import math
import statistics

import flint
import mpmath
import sympy as sp
from measure import best_times, duration, seconds, table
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


def pam(levels):
    atoms = range(1 - levels, levels, 2)

    def posterior(y, sigma):
        weights = [mpmath.exp(-(((y - atom) / sigma) ** 2) / 2) for atom in atoms]
        total = mpmath.fsum(weights)
        # The sum over pairs keeps the digits of a tiny variance.
        pairs = itertools.combinations(zip(atoms, weights, strict=True), 2)
        return total / (levels * sigma), sum(u * v * (a - b) ** 2 for (a, u), (b, v) in pairs) / total**2

    return posterior


def uniform(y, sigma):
    near, far = (y - 1) / sigma, (y + 1) / sigma
    mass = (mpmath.erfc(near / mpmath.sqrt(2)) - mpmath.erfc(far / mpmath.sqrt(2))) * mpmath.sqrt(mpmath.pi / 2)
    first, last = mpmath.exp(-near * near / 2) / mass, mpmath.exp(-far * far / 2) / mass
    return mass / 2, sigma**2 * (1 + near * first - far * last - (first - last) ** 2)


def laplace(y, sigma):
    noise, root = sigma**2, sigma * mpmath.sqrt(2)
    right, left = (mpmath.exp(-side * y) * mpmath.erfc((noise - side * y) / root) for side in (1, -1))
    total = right + left
    peak = 4 * mpmath.exp(-y * y / (2 * noise) - noise / 2) / (root * mpmath.sqrt(mpmath.pi) * total)
    variance = noise + noise**2 * (4 * right * left / total**2 - peak)
    return total * mpmath.exp(noise / 2) * mpmath.sqrt(2 * mpmath.pi) / 4, variance


def spike_and_slab(y, sigma):
    noise = sigma**2
    spike = mpmath.exp(-y * y / (2 * noise)) * 9 / sigma
    slab = mpmath.exp(-y * y / (2 + 2 * noise)) / mpmath.sqrt(1 + noise)
    share, gain = slab / (spike + slab), 1 / (1 + noise)
    return (spike + slab) / 10, share * gain * (noise + spike / (spike + slab) * gain * y * y)


# name: (prior, √(2π)·f and κ_2 as a function of y and σ, the marks at y ≥ 0, the prior's reach for a tail of e^−depth)
AVERAGED = {
    "Pam(2)": (priors.Pam(2), pam(2), [0, 1], lambda depth: 1),
    "Pam(4)": (priors.Pam(4), pam(4), [0, 1, 2, 3], lambda depth: 3),
    "Uniform(-1, 1)": (priors.Uniform(-1, 1), uniform, [1], lambda depth: 1),
    "Laplace(0, 1)": (priors.Laplace(0, 1), laplace, [0], lambda depth: depth),
    "SpikeAndSlab(0.9)": (priors.SpikeAndSlab("0.9"), spike_and_slab, [0], lambda depth: math.sqrt(2 * depth)),
}
INTEGRATED = {
    **{name: OTHERS[name][0] for name in ("sech x", "sqrt(1 - x^2)", "StudentT(3)", "Cauchy(0, 1)")},
    "Horseshoe(1)": priors.Horseshoe(1),
    "quasi-Cauchy": priors.Density(
        1 - abs(x) * sp.sqrt(sp.pi / 2) * sp.exp(x**2 / 2) * sp.erfc(abs(x) / sp.sqrt(2)), x
    ),
}
SIGMA_AT_DECIBELS = {-20: "10", 0: "1", 20: "0.1", 40: "0.01"}


def quad_average(expression, case, sigma, digits, size):
    _, posterior, marks, prior_reach = case
    with mpmath.workdps(digits + 8):
        sigma, depth, root = mpf(sigma), math.log(10) * (digits + 5), mpmath.sqrt(2 * mpmath.pi)
        end = prior_reach(depth) + sigma * math.sqrt(2 * depth)
        # Between two atoms, κ_2 changes within σ² of the boundary.
        first = min(sigma, sigma**2) if size < 1e-10 else 2 * sigma
        steps = [0, *(side * first * 4**power for side in (-1, 1) for power in range(8))]
        cuts = {mark + step for mark in marks for step in steps if abs(step) < 0.5} | {
            marks[-1] + abs(step) for step in steps
        }
        points = sorted({mpf(0), end, *(cut for cut in cuts if 0 < cut < end)})

        def integrand(y):
            density, variance = posterior(y, sigma)
            return density * (variance / size if expression == "mmse" else -mpmath.log(density / root))

        total = 2 / root * mpmath.quad(integrand, points, method=lambda _: GAUSS_LEGENDRE)
        return total * size if expression == "mmse" else total - mpmath.log(root * sigma) - 0.5


def compare_average(expression, case, sigma, digits):
    """Return both times, and the digits that the peer got right."""
    certified, results = lv.certify(expression, case[0], sigma, digits=digits), {}
    times = best_times(
        lambda: lv.certify(expression, case[0], sigma, digits=digits),
        lambda: results.update(theirs=quad_average(expression, case, sigma, digits, certified.mid)),
        repeats=1,
    )
    with mpmath.workdps(2 * digits):
        return *times, min(digits, int(-mpmath.log10(abs(results["theirs"] / certified.mid - 1) + mpf(10) ** -999)))


def average_row(name, case, digits):
    runs = [
        compare_average(expression, case, sigma, digits)
        for expression in ("mmse", "information")
        for sigma in SIGMA_AT_DECIBELS.values()
    ]
    ours, theirs, correct = zip(*runs, strict=True)
    ratios = [peer / own for own, peer, _ in runs]
    medians = (duration(statistics.median(times)) for times in (ours, theirs))
    return name, digits, *medians, f"{statistics.median(ratios):.1f}×", f"{min(ratios):.1f}×", min(correct)


def integrated_row(name, prior):
    def slower(sigma):
        return max(seconds(functools.partial(lv.certify, e, prior, sigma, digits=15)) for e in ("mmse", "information"))

    return name, *(duration(slower(sigma)) for sigma in SIGMA_AT_DECIBELS.values())


def atoms_row(count):
    return f"{count:,}", duration(seconds(lambda: lv.certified_cumulants(priors.Pam(count), Y, 1)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parts = "cumulants", "averages", "integrated"
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts[:2], help="integrated takes minutes")
    parser.add_argument("--digits", type=int, nargs="+", help="[default: 50 for cumulants, 30 and 100 for averages]")
    options = parser.parse_args()
    if "cumulants" in options.parts:
        header = "Prior", "Digits", "Certified", "mpmath.quad", "Ratio", "Digits that quad got right"
        table(header, (row(*case, digits) for digits in options.digits or [50] for case in (CLOSED | OTHERS).items()))
        table(("Atoms of Pam", "Prior and four cumulants"), map(atoms_row, (1000, 10_000, 100_000)))
    if "averages" in options.parts:
        header = "Prior", "Digits", "Certified", "mpmath.quad", "Median ratio", "Worst ratio", "Fewest digits right"
        table(
            header, (average_row(*case, digits) for digits in options.digits or [30, 100] for case in AVERAGED.items())
        )
    if "integrated" in options.parts:
        table(
            ("Prior", *(f"{level} dB" for level in SIGMA_AT_DECIBELS)),
            itertools.starmap(integrated_row, INTEGRATED.items()),
        )


if __name__ == "__main__":
    main()
