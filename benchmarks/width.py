"""The public functions and commands that no other benchmark times, each on a small and a large input."""

import subprocess
import sys
import warnings

import mpmath
import numpy as np
import sympy as sp
from measure import best_times, duration, table
from scipy.special import softmax

import estimators as est
import lanczos_verify as lv
from estimators import classical

RNG = np.random.default_rng(7)
SE = RNG.lognormal(0, 1, 10**6)
Y = RNG.standard_t(2, len(SE)) * RNG.integers(2, size=len(SE)) + SE * RNG.normal(size=len(SE))
P = lv.priors
y, rate = sp.symbols("y x", positive=True)


def two_pass(atoms, weights, at, sigma, order):
    chances = softmax(np.log(weights) - ((at - atoms) / sigma) ** 2 / 2)
    mean = chances @ atoms
    return [mean, chances @ (atoms - mean) ** 2][:order]


def covariance(size):
    root = RNG.normal(size=(size, 2 * size))
    return root @ root.T


def regression(columns):
    design = RNG.normal(size=(2000, columns)) / columns**0.5
    outcome = RNG.random(2000) < 1 / (1 + np.exp(-design.sum(1)))
    return lambda b: outcome @ design @ b - np.logaddexp(0, design @ b).sum(), np.zeros(columns)


def decay(rows):
    t = np.linspace(0, 5, rows)
    return lambda p: p[0] * np.exp(-p[1] * t), 2 * np.exp(-t) + RNG.normal(size=rows) / 10, [1, 0.5]


def afresh(call):
    """Time the derivation, not SymPy's memory of it."""
    return lambda size: (sp.core.cache.clear_cache(), call(size))


def command(line):
    return lambda size: subprocess.run(
        [sys.executable, "-m", "lanczos_verify", *line.format(size).split()], capture_output=True, check=True
    )


def cases():
    """Yield a name, what the sizes count, the two sizes, and a job that takes a size."""
    fit, rows = est.fit(Y[: 10**5], SE[: 10**5]), (100, 10**6)
    yield "`fit`, unequal σ", "rows", rows, lambda n: est.fit(Y[:n], SE[:n])
    yield "`fit`, `Npmle`", "rows", rows, lambda n: est.fit(Y[:n], SE[:n], est.Npmle())
    for name in ("cumulants", "log_density", "tail_probability", "interval", "false_sign_rate", "sample"):
        yield f"`fit.{name}`", "points", rows, lambda n, name=name: getattr(fit, name)(Y[:n], sigma=SE[:n])
    yield "`fit.band`", "points", (100, 10**4), lambda n: fit.band(Y[:n], sigma=SE[:n])
    yield "`fit.plot`", "orders", (1, 8), fit.plot
    precise = est.Lanczos(digits=20)
    yield "`Lanczos(digits=20)`, a point", "rows", (10, 1000), lambda n: est.fit(Y[:n], 1, precise).cumulants(1)
    yield "`lanczos_derivative`", "points", (1, 10**5), lambda n: est.lanczos_derivative(np.sin, Y[:n], 3, step=1)
    yield (
        "`lanczos_derivative`",
        "digits",
        (20, 200),
        lambda d: est.lanczos_derivative(mpmath.tanh, 1, 3, step=1, digits=d),
    )
    yield "`denoiser_cumulants`", "points", (1, 10**4), lambda n: est.denoiser_cumulants(np.arcsinh, Y[:n], 1)
    yield "`check_denoiser`", "points", (1, 1000), lambda n: lv.check_denoiser(np.tanh, 1, np.linspace(0, 3, n))
    yield "`check_cumulants`", "examples", (30, 300), lambda n: lv.check_cumulants(two_pass, max_order=2, examples=n)
    yield "`check_derivative`", "examples", (30, 300), lambda n: lv.check_derivative(mpmath.diff, examples=n)
    yield "`exact_cumulants`, Laplace", "orders", (2, 12), afresh(lambda k: lv.exact_cumulants(P.Laplace(), y, rate, k))
    yield "`certified_cumulants`, PAM", "atoms", (4, 4096), lambda n: lv.certified_cumulants(P.Pam(n), 0.3, 1)
    yield "`certified_moments`, Student", "orders", (2, 32), lambda k: lv.certified_moments(P.StudentT(4), 9, 1, k)
    yield "`certified_density`, Cauchy", "digits", (15, 500), lambda d: lv.certified_density(P.Cauchy(), 9, 1, d)
    yield (
        "`certified_lanczos`, Laplace",
        "digits",
        (15, 200),
        lambda d: lv.certified_lanczos(P.Laplace(), 2, 1, step=1, digits=d),
    )
    yield "`legendre_kernel`", "orders", (2, 64), afresh(lambda n: lv.legendre_kernel(n, y))
    yield "`accurate_kernel`", "terms", (2, 12), afresh(lambda p: lv.accurate_kernel(4, p, y))
    yield "`channel_mmse`, PAM", "atoms", (2, 16), lambda n: lv.channel_mmse(P.Pam(n), 1)
    gamma = lambda k: (rate**k * y ** (k - 1) * sp.exp(-rate * y) / sp.gamma(k), (y, 0, sp.oo), rate)  # noqa: E731
    yield "`fisher_information`, gamma", "as its shape", (1, 40), afresh(lambda k: lv.fisher_information(*gamma(k)))
    covariances = {size: covariance(size) for size in (4, 1000)}
    yield (
        "`gaussian_posterior`",
        "dimensions",
        covariances,
        lambda n: classical.gaussian_posterior(np.zeros(n), covariances[n], Y[: n // 2]),
    )
    yield "`linear_mmse_from_samples`", "rows", rows, lambda n: classical.linear_mmse_from_samples(SE[:n], Y[:n])
    yield (
        "`posterior_mean`",
        "as y",
        (1, 10**6),
        lambda at: classical.posterior_mean(lambda x: -abs(x) - np.log(2), lambda x: -((at - x) ** 2) / 2),
    )
    models, curves = {size: regression(size) for size in (2, 30)}, {size: decay(size) for size in rows}
    yield "`maximum_likelihood`", "parameters", models, lambda n: classical.maximum_likelihood(*models[n])
    yield "`least_squares`", "rows", curves, lambda n: classical.least_squares(*curves[n])
    yield (
        "`assess`",
        "trials",
        (100, 10**5),
        lambda n: classical.assess(np.mean, lambda rng: (0, rng.normal(size=9)), trials=n),
    )
    yield "`lanczos-verify --help`", "", (0,), command("--help")
    yield (
        "`lanczos-verify reference`",
        "as the last y",
        (1, 1000),
        command("reference laplace(0,1) --sigma 1 --grid 0 {} 1"),
    )
    yield "`lanczos-verify simulate`", "rows", rows, command("simulate cauchy(0,1) --sigma 1 --rows {}")
    yield "`lanczos-verify study`", "as n", (1000, 10**6), command("study gamma(2,1) --sizes 100,{}")


def row(name, unit, sizes, job):
    times = [duration(*best_times(lambda size=size: job(size), repeats=2, budget=2)) for size in sizes]
    return name, f"{' and '.join(f'{size:,}' for size in sizes)} {unit}" if unit else "", *[*times, ""][:2]


if __name__ == "__main__":
    warnings.simplefilter("ignore", est.ModelWarning)
    table(("Call", "Sizes", "Small", "Large"), (row(*case) for case in cases()))
