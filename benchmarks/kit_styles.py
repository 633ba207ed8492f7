"""Careful and faulty code for the posterior under each family of priors. None of it uses the package's arithmetic."""

from dataclasses import dataclass, replace
from functools import partial, reduce

import mpmath
import numpy as np
from scipy.special import betaln, expit, gammaln, log_ndtr, logsumexp, ndtr, softmax, xlogy

from lanczos_verify import priors

CUMULANTS = ["kappa_1", "kappa_2", "kappa_3", "kappa_4", "log(f)"]
NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)


@dataclass(frozen=True)
class Parts:
    """A prior as normal laws or atoms, placed from an origin. A density is the atoms of a quadrature rule."""

    origin: float
    log_weights: np.ndarray
    places: np.ndarray
    variances: np.ndarray | float = 0.0


@dataclass(frozen=True)
class Case:
    name: str
    prior: object
    expressions: list
    careful: dict
    faulty: dict
    vectorized: bool = False
    examples: int = 300


def quadrature(origin, log_density, scale, peak, sigma, lower=-np.inf, upper=np.inf, power=1.0):
    """Panels double away from each end and from the origin, and are σ wide near the likelihood's peak.

    The density behaves as x^(power − 1) at the origin.
    """
    least, reach = 1e-18 * min(scale, sigma**2 / (abs(peak) + sigma)), abs(peak) + 40 * sigma
    steps = least * 2.0 ** np.arange(np.log2(reach / least) + 1)
    edges = np.concatenate([steps, -steps, upper - steps, peak + sigma * np.arange(-40, 41), [lower, upper]])
    edges = np.unique(edges[np.isfinite(edges) & (edges >= max(lower, -steps[-1])) & (edges <= min(upper, steps[-1]))])
    edges = edges[edges > 0] if lower == 0 else edges
    halves = np.diff(edges)[:, None] / 2
    places, weights = (edges[:-1, None] + halves * (1 + NODES)).ravel(), (halves * WEIGHTS).ravel()
    if lower == 0:
        places, weights = np.append(places, edges[0]), np.append(weights, edges[0] / power)
    return Parts(origin, np.log(weights) + log_density(places), places)


def uniform(y, sigma, lower, upper):
    width = upper - lower
    return quadrature(lower, lambda x: -np.log(width) + 0 * x, width, y - lower, sigma, 0, width)


def gamma(y, sigma, shape, scale):
    def log_density(x):
        return xlogy(shape - 1, x / scale) - x / scale - gammaln(shape) - np.log(scale)

    return quadrature(0.0, log_density, scale, y - sigma**2 / scale, sigma, 0, power=shape)


def laplace(y, sigma, location, scale):
    peak = np.sign(y - location) * max(abs(y - location) - sigma**2 / scale, 0)
    return quadrature(location, lambda x: -abs(x) / scale - np.log(2 * scale), scale, peak, sigma)


def student(y, sigma, df, location, scale):
    def log_density(x):
        return -(df + 1) / 2 * np.log1p((x / scale) ** 2 / df) - betaln(df / 2, 0.5) - np.log(scale * df**0.5)

    return quadrature(location, log_density, scale, y - location, sigma)


def horseshoe(y, sigma, scale):
    """The trapezoid rule in the logarithm of the half-Cauchy factor."""
    logs = np.arange(-480, 8 * np.log(1e9 * max(scale, abs(y), sigma) / scale)) / 8
    return Parts(0.0, -np.log(8 * np.pi * np.cosh(logs)), 0 * logs, (scale * np.exp(logs)) ** 2)


def normal_mixture(y, sigma, weights, means, variances):
    return Parts(0.0, np.log(weights), means, variances)


def discrete(y, sigma, atoms, weights):
    return Parts(0.0, np.log(weights), atoms)


def pam(y, sigma, levels, spacing):
    return discrete(y, sigma, spacing * (np.arange(levels) - (levels - 1) / 2), np.full(levels, 1 / levels))


def spike_and_slab(y, sigma, null_weight):
    return normal_mixture(y, sigma, [null_weight, 1 - null_weight], np.zeros(2), np.array([0.0, 1.0]))


def updated(family, y, sigma, *parameters):
    """Return the origin, and each part's log mass, posterior mean and posterior variance, in the type of y."""
    inputs = map(np.asarray, (y, sigma, *parameters))
    parts = family(*((value.astype(np.float64) if value.dtype.kind == "f" else value)[()] for value in inputs))
    origin, log_weights, places, variances = (np.asarray(one, np.asarray(y).dtype) for one in vars(parts).values())
    totals, residuals = variances + sigma**2, (y - origin) - places
    logs = log_weights - residuals**2 / totals / 2 - np.log(2 * np.pi * totals) / 2
    gains = variances / totals
    return origin, logs, places + gains * residuals, gains * sigma**2 + 0 * places


def about(centre, chances, means, variances):
    """Return κ_1 − centre, κ_2, κ_3 and κ_4, from the moments about a centre."""
    chances, gaps, variances = (column[chances > 0] for column in (chances, means - centre, variances))
    terms = (
        gaps,
        gaps**2 + variances,
        gaps**3 + 3 * gaps * variances,
        gaps**4 + (6 * gaps**2 + 3 * variances) * variances,
    )
    m1, m2, m3, m4 = ((chances * term).sum() for term in terms)
    return m1, m2 - m1**2, m3 - 3 * m1 * m2 + 2 * m1**3, m4 - 4 * m1 * m3 - 3 * m2**2 + 12 * m1**2 * m2 - 6 * m1**4


def two_pass(family, *problem, normalized=softmax):
    origin, logs, means, variances = updated(family, *problem)
    chances = normalized(logs)
    mean = (chances * means).sum()
    return origin + mean, *about(mean, chances, means, variances)[1:], logsumexp(logs)


def log_normalized(family, *problem):
    return two_pass(family, *problem, normalized=lambda logs: np.exp(logs - logsumexp(logs)))


def about_the_median_in_noise_units(family, y, sigma, *parameters):
    origin, logs, means, variances = updated(family, y, sigma, *parameters)
    chances, order = softmax(logs), np.argsort(means)
    median = means[order[np.searchsorted(np.cumsum(chances[order]), 0.5)]]
    first, *higher = about(median / sigma, chances, means / sigma, variances / sigma**2)
    higher = [value * sigma**power for power, value in enumerate(higher, start=2)]
    return origin + median + first * sigma, *higher, logsumexp(logs)


def underflow(family, *problem):
    return two_pass(family, *problem, normalized=lambda logs: np.exp(logs) / np.exp(logs).sum())


def guarded_underflow(family, *problem):
    return *two_pass(family, *problem)[:4], np.log(np.exp(updated(family, *problem)[1]).sum() + 1e-30)


def raw_moments(family, *problem):
    origin, logs, means, variances = updated(family, *problem)
    return *about(0, softmax(logs), origin + means, variances), logsumexp(logs)


def sigma_for_its_square(family, y, sigma, *parameters):
    return two_pass(family, y, np.sqrt(sigma), *parameters)


def one_sigma_short(family, y, sigma, *parameters):
    mean, variance, *rest = two_pass(family, y, sigma, *parameters)
    return mean, variance / sigma, *rest


def central_moment_for_kappa_4(family, *problem):
    mean, variance, third, fourth, log_density = two_pass(family, *problem)
    return mean, variance, third, fourth + 3 * variance**2, log_density


def padded_noise(family, y, sigma, *parameters):
    return two_pass(family, y, np.sqrt(sigma**2 + 1e-6), *parameters)


def half_the_digits(family, *problem):
    fractions, powers = np.frexp(two_pass(family, *problem))
    return np.ldexp(fractions.astype(np.float16 if fractions.dtype == np.float32 else np.float32).astype(float), powers)


def by_mpmath(log_density):
    """Return code that differentiates log f, a closed form, at 150 digits."""

    def style(*problem):
        with mpmath.workdps(150):
            y, sigma, *parameters = (mpmath.mpf(float(value)) for value in problem)
            step = sigma * mpmath.mpf(10) ** -22
            a, b, c, d, e = (log_density(y + k * step, sigma, *parameters) for k in range(-2, 3))
            differences = (d - b) / 2, d - 2 * c + b, (e - a) / 2 - d + b, e - 4 * d + 6 * c - 4 * b + a
            first, second, *higher = (value * (sigma**2 / step) ** k for k, value in enumerate(differences, start=1))
            return [float(value) for value in (y + first, sigma**2 + second, *higher, c)]

    return style


def uniform_log_density(y, sigma, lower, upper):
    near, far = sorted([upper - y, y - lower])
    return mpmath.log((mpmath.ncdf(near / sigma) - mpmath.ncdf(-far / sigma)) / (upper - lower))


def exponential_log_density(y, sigma, rate):
    return mpmath.log(rate * mpmath.ncdf(y / sigma - rate * sigma)) + (rate * sigma) ** 2 / 2 - rate * y


def laplace_log_density(y, sigma, location, scale):
    sides = (exponential_log_density(side * (y - location), sigma, 1 / scale) for side in (1, -1))
    return mpmath.log(sum(map(mpmath.exp, sides)) / 2)


def cumulant_case(prior, family, *, log_density=None, has_cauchy_tails=False):
    careful = {
        style.__name__: partial(style, family) for style in (two_pass, log_normalized, about_the_median_in_noise_units)
    }
    careful |= {"mpmath": by_mpmath(log_density)} if log_density else {}
    # Under tails as heavy as Cauchy's, no y makes the density underflow.
    faults = [] if has_cauchy_tails else [underflow, guarded_underflow]
    faults += [raw_moments, sigma_for_its_square, one_sigma_short]
    faults += [central_moment_for_kappa_4, padded_noise, half_the_digits]
    faulty = {fault.__name__: partial(fault, family) for fault in faults}
    return Case(prior.__name__, prior, CUMULANTS, careful, faulty)


def normal_case():
    def style(mean_and_variance, tail=ndtr):
        def code(y, sigma, mean, sd):
            centre, variance = mean_and_variance(y, sigma**2, mean, sd**2)
            return centre, variance, tail(standard_score(y, sigma**2, mean, sd**2))

        return code

    def by_gain(y, s, mean, t):
        return mean + t / (s + t) * (y - mean), t / (s + t) * s

    def standard_score(*problem):
        centre, variance = by_gain(*problem)
        return centre / np.sqrt(variance)

    careful = {
        "gain": style(by_gain),
        "precisions": style(lambda y, s, mean, t: ((y / s + mean / t) / (1 / s + 1 / t), 1 / (1 / s + 1 / t))),
        "Tweedie": style(lambda y, s, mean, t: (y + s * (mean - y) / (s + t), s - s * s / (s + t))),
        "log tail": style(by_gain, lambda z: np.exp(log_ndtr(z))),
    }
    faulty = {
        "Kalman's subtraction": style(lambda y, s, mean, t: (by_gain(y, s, mean, t)[0], t - t * t / (s + t))),
        "σ for σ²": style(lambda y, s, mean, t: by_gain(y, np.sqrt(s), mean, t)),
        "no prior mean": style(lambda y, s, mean, t: by_gain(y, s, 0, t)),
        "1 − cdf": style(by_gain, lambda z: 1 - ndtr(-z)),
    }
    return Case("Normal", priors.Normal, ["kappa_1", "kappa_2", "given(X > 0)"], careful, faulty, vectorized=True)


def binary_case():
    def by_tanh(y, sigma):
        return np.tanh(y / sigma**2), 1 - np.tanh(y / sigma**2) ** 2, expit(2 * y / sigma**2)

    def by_logistic(y, sigma):
        up, down = expit(2 * y / sigma**2), expit(-2 * y / sigma**2)
        return up - down, 4 * up * down, up

    def by_softmax(y, sigma, normalized=lambda logs: softmax(logs, axis=0)):
        down, up = normalized(-(np.array([y + 1, y - 1]) ** 2) / (2 * sigma**2))
        return up - down, 4 * up * down, up

    faulty = {
        "underflow": partial(by_softmax, normalized=lambda logs: np.exp(logs) / np.exp(logs).sum(axis=0)),
        "one maximum for the batch": partial(
            by_softmax, normalized=lambda logs: softmax(logs) / softmax(logs).sum(axis=0)
        ),
        "complex noise": lambda y, sigma: by_tanh(y, sigma / 2**0.5),
        "σ for σ²": lambda y, sigma: by_tanh(y, np.sqrt(sigma)),
        "(1 + tanh)/2": lambda y, sigma: (*by_tanh(y, sigma)[:2], (1 + np.tanh(y / sigma**2)) / 2),
    }
    careful = {"tanh": by_tanh, "logistic": by_logistic, "softmax": by_softmax}
    return Case("Pam(2)", priors.Pam(2), ["kappa_1", "kappa_2", "given(X > 0)"], careful, faulty, vectorized=True)


GRAY_BITS = ["log(given(X > 0)/given(X < 0))", "log(given(abs(X) < 2)/given(abs(X) > 2))"]


def demapper_case():
    def demap(y, sigma, total=lambda logs: logsumexp(logs, axis=0), metric=lambda y, x: -((y - x) ** 2) / 2):
        logs = np.array([metric(y, x) for x in (-3, -1, 1, 3)]) / sigma**2
        return total(logs[2:]) - total(logs[:2]), total(logs[1:3]) - total(logs[::3])

    careful = {
        "logsumexp": demap,
        "Jacobian logarithm": partial(demap, total=partial(reduce, np.logaddexp)),
        "correlation": partial(demap, metric=lambda y, x: x * y - x * x / 2),
    }
    faulty = {
        "underflow": partial(demap, total=lambda logs: np.log(np.exp(logs).sum(axis=0))),
        "max-log": partial(demap, total=partial(np.max, axis=0)),
        "clipped": lambda y, sigma: np.clip(demap(y, sigma), -100, 100),
        "σ for σ²": lambda y, sigma: demap(y, np.sqrt(sigma)),
    }
    return Case("Pam(4), Gray bits", priors.Pam(4), GRAY_BITS, careful, faulty, vectorized=True)


CASES = [
    normal_case(),
    binary_case(),
    demapper_case(),
    cumulant_case(priors.Uniform, uniform, log_density=uniform_log_density),
    cumulant_case(priors.Laplace, laplace, log_density=laplace_log_density),
    cumulant_case(
        priors.Exponential, lambda y, sigma, rate: gamma(y, sigma, 1, 1 / rate), log_density=exponential_log_density
    ),
    cumulant_case(priors.Pam, pam),
    cumulant_case(priors.Discrete, discrete),
    cumulant_case(priors.NormalMixture, normal_mixture),
    cumulant_case(priors.SpikeAndSlab, spike_and_slab),
    cumulant_case(priors.Gamma, gamma),
    cumulant_case(priors.StudentT, student),
    cumulant_case(
        priors.Cauchy, lambda y, sigma, location, scale: student(y, sigma, 1, location, scale), has_cauchy_tails=True
    ),
    # Its values take 50 times as long to certify as the others.
    replace(cumulant_case(priors.Horseshoe, horseshoe, has_cauchy_tails=True), examples=25),
]
