"""A broad random family of priors, in units of the noise, for measuring accuracy and coverage."""

import numpy as np
from scipy import stats

from estimators import GaussianMixture

SCORES = np.linspace(-4.9, 4.9, 1501)


def between(rng, lower, upper):
    return np.exp(rng.uniform(np.log(lower), np.log(upper)))


def atoms(places, weights):
    return GaussianMixture(weights, places, np.zeros(len(places)))


def slices(law, sd, *, sign=1, start=None, mean=0.0):
    """Cut a SciPy law into thin slices, and scale it so that its central 90% is as wide as a normal's of that sd."""
    edges = law.ppf(stats.norm.cdf(SCORES))
    edges = edges * 3.29 * sd / (law.ppf(0.95) - law.ppf(0.05))
    edges = edges - edges[0] + start if start is not None else edges - edges[len(edges) // 2] + mean
    return GaussianMixture(
        np.diff(stats.norm.cdf(SCORES)), sign * (edges[1:] + edges[:-1]) / 2, np.diff(edges) ** 2 / 12
    )


def blend(priors, shares):
    return GaussianMixture(
        np.concatenate([share * prior.weights for prior, share in zip(priors, shares, strict=True)]),
        np.concatenate([prior.means for prior in priors]),
        np.concatenate([prior.variances for prior in priors]),
    )


def skewed(rng, index):
    laws = [
        stats.gamma(between(rng, 0.4, 6)),
        stats.lognorm(rng.uniform(0.3, 1)),
        stats.expon(),
        stats.skewnorm(rng.uniform(2, 8)),
        stats.weibull_min(rng.uniform(0.7, 2.2)),
        stats.gumbel_r(),
        stats.halfnorm(),
        stats.laplace_asymmetric(rng.uniform(0.35, 0.75)),
        stats.invgamma(rng.uniform(3, 7)),
        stats.lomax(rng.uniform(2.5, 6)),
    ]
    return slices(laws[index % 10], between(rng, 0.9, 3.5), sign=rng.choice([-1, 1]))


def bounded(rng, index):
    laws = [
        stats.beta(between(rng, 0.5, 3), between(rng, 1, 6)),
        stats.uniform(),
        stats.triang(rng.uniform()),
        stats.beta(between(rng, 0.3, 1), between(rng, 0.3, 1)),
        stats.truncnorm(-rng.uniform(0, 1.5), rng.uniform(1, 3)),
        stats.beta(*[between(rng, 0.5, 4)] * 2),
        stats.truncexpon(rng.uniform(1, 4)),
        stats.trapezoid(rng.uniform(0, 0.4), rng.uniform(0.6, 1)),
    ]
    return slices(laws[index % 8], between(rng, 0.9, 3.5))


def heavy_tailed(rng, index):
    laws = [
        stats.t(between(rng, 2, 8)),
        stats.laplace(),
        stats.t(between(rng, 1, 3)),
        stats.logistic(),
        stats.gennorm(rng.uniform(0.5, 1.5)),
        stats.johnsonsu(rng.uniform(-1, 1), rng.uniform(0.8, 1.8)),
        stats.dweibull(rng.uniform(0.5, 1)),
    ]
    return slices(laws[index % 7], between(rng, 0.9, 3.5))


def lattice(rng, index):
    steps, size = np.arange(30), rng.integers(3, 8)
    weights = [
        stats.poisson.pmf(steps, between(rng, 0.7, 5)),
        np.ones(size),
        stats.binom.pmf(steps, size, rng.uniform(0.2, 0.6)),
        rng.dirichlet(np.full(size, 2.0)),
        stats.nbinom.pmf(steps, rng.integers(1, 4), rng.uniform(0.45, 0.7)),
    ][index % 5]
    return atoms(between(rng, 1.2, 4) * steps[: len(weights)], weights)


def null_and_alternative(rng, index):
    sd, mean = between(rng, 0.6, 2), rng.uniform(2, 5)
    alternative = [
        slices(stats.norm(), sd, mean=mean),
        slices(stats.laplace(), 2 * sd + 0.5),
        slices(stats.uniform(), sd, start=rng.uniform(0, 3)),
        slices(stats.gamma(between(rng, 1.5, 6)), 1.5 * sd, start=0),
        slices(stats.t(rng.uniform(2.5, 6)), 2 * sd + 0.5),
        slices(stats.expon(), 2 * sd, start=rng.choice([0, 1.5])),
        blend([slices(stats.norm(), sd / 2, mean=side * mean) for side in (1, -1)], rng.dirichlet([6, 6])),
        slices(stats.uniform(), 2 * sd + 0.5),
        slices(stats.lognorm(rng.uniform(0.3, 0.7)), sd, start=0.5),
    ][index % 9]
    share = between(rng, 0.05, 0.5)
    return blend([atoms([0], [1]), alternative], [1 - share, share])


def mixed(rng, index):
    size = rng.integers(2, 5)
    places, shares = np.cumsum(rng.uniform(1, 5, size)), rng.dirichlet(np.full(size, 2.0))
    sds = np.exp(rng.uniform(-1, 0.7, size))
    laws = [stats.uniform(), stats.laplace(), stats.gamma(2), stats.norm()]
    return [
        GaussianMixture(shares, places, sds**2),
        atoms(places, shares),
        blend([slices(laws[rng.integers(4)], sds[j], mean=places[j]) for j in range(size)], shares),
        GaussianMixture(shares, np.zeros(size), (np.exp(rng.uniform(-1, 1.5, size))) ** 2),
        GaussianMixture(shares[:1], [0], [between(rng, 0.5, 9)]),
    ][index % 5]


def unfamiliar(rng, index):
    """Laws that none of ModelAverage's families holds, and that had no part in setting their odds."""
    laws = [
        stats.invgauss(rng.uniform(0.3, 1.5)),
        stats.dgamma(rng.uniform(1.5, 3)),
        stats.fisk(rng.uniform(2.5, 5)),
        stats.bradford(between(rng, 3, 30)),
        stats.exponnorm(rng.uniform(1, 4)),
        stats.hypsecant(),
        stats.truncpareto(rng.uniform(0.5, 2), 8),
        stats.foldcauchy(rng.uniform(1, 3)),
        stats.cosine(),
        stats.foldnorm(rng.uniform(1, 2)),
    ]
    return slices(laws[index % 10], between(rng, 0.9, 3.5), sign=rng.choice([-1, 1]))


def weak(rng, index):
    """Effects, or a bulk of them, whose spread the data barely reveal."""
    sd, share = between(rng, 0.05, 0.6), between(rng, 0.1, 0.5)
    null, bulk = atoms([0], [1]), slices(stats.norm(), sd)
    return [
        bulk,
        slices(stats.laplace(), sd),
        slices(stats.expon(), sd, start=0),
        slices(stats.uniform(), sd),
        blend([null, slices(stats.norm(), 2 * sd)], [1 - share, share]),
        blend([null, slices(stats.gamma(2), 2 * sd, start=0)], [1 - share, share]),
        blend([bulk, slices(stats.norm(), rng.uniform(1.5, 4))], [1 - share, share]),
        blend([bulk, slices(stats.norm(), sd, mean=rng.uniform(2, 5))], [1 - share, share]),
        null,
    ][index % 9]


def spike_and_slab(rng, index):
    """A null amid a normal slab, or two: what most users of empirical Bayes expect."""
    sd, share = between(rng, 1, 5), between(rng, 0.03, 0.6)
    wide = rng.uniform(0.1, 0.5) if index % 3 == 2 else 0
    return GaussianMixture([1 - share, share * (1 - wide), share * wide], np.zeros(3), [0, sd**2, (3 * sd) ** 2])


def peaks(rng, index):
    """Several peaks at irregular places: of one width, of widths that differ, or atoms."""
    size, sd = rng.integers(3, 9), between(rng, 0.3, 1.2)
    sds = sd * [np.ones(size), np.ones(size), rng.lognormal(0, 0.4, size), np.zeros(size)][index % 4]
    return GaussianMixture(rng.dirichlet(np.full(size, 3.0)), np.cumsum(rng.uniform(2.5, 7, size)), sds**2)


KINDS = [skewed, bounded, heavy_tailed, lattice, null_and_alternative, mixed, unfamiliar]
SEEDED = [*KINDS, weak, spike_and_slab, peaks]


def random_prior(kind, index):
    return kind(np.random.default_rng([SEEDED.index(kind), index]), index)


def simulate(prior, count, seed, sigma=1.0):
    """Return X and Y."""
    rng = np.random.default_rng([count, *np.atleast_1d(seed)])
    component = rng.choice(len(prior), count, p=prior.weights)
    signal = rng.normal(prior.means[component], np.sqrt(prior.variances[component]))
    return signal, rng.normal(signal, sigma)


def scoring_points(prior):
    """Return points over the central 99.8% of Y, their weights, and the true cumulants there."""
    at = prior.means[prior.weights.argmax()] + 4 * np.sinh(np.arange(-6.5, 6.5, 0.025))
    mass = np.exp(prior.log_marginal(at, 1.0)) * np.gradient(at)
    level = np.cumsum(mass) / mass.sum()
    bulk = (level > 0.001) & (level < 0.999)
    return at[bulk], mass[bulk] / mass[bulk].sum(), prior.cumulants(at[bulk], 1.0)
