"""The pieces of ModelAverage, each against a slower calculation that shares none of its arithmetic."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import estimators as est
from estimators._bayes.average import laws, named, tuned
from estimators._bayes.average.families import ALWAYS, FINE_DETAIL
from estimators._bayes.average.frame import Frame
from estimators._bayes.average.groups import groups
from estimators._bayes.average.likelihood import LOCATION, LOG_SCALE
from estimators._bayes.average.search import search
from estimators._bayes.average.sketch import sketch
from estimators._summary.summary import WeightedSample

FRAME = Frame(centre=0.0, unit=1.0, spread=2.0, lower=-7.0, upper=9.0, count=150.0)
CANDIDATES = {
    "one": named.one_law(FRAME, laws.GAMMA.facing(-1)),
    "three": named.mixture(FRAME, [laws.ATOM, laws.STUDENT, laws.UNIFORM]),
    "tied": named.mixture(FRAME, [laws.ATOM, laws.NORMAL, laws.NORMAL], one_scale=True, one_location=True),
}


def nodes_of(y, sigma=1.0):
    return FRAME.nodes(y, np.full(y.shape, sigma**2), np.ones(len(y)))


def row_log_likelihoods(candidate, nodes, point):
    weights, means, variances = candidate.gaussians(point)
    densities = stats.norm.pdf(nodes.y[:, None], means, np.sqrt(variances + nodes.noise[:, None])) @ weights
    return np.log(np.sqrt(2 * np.pi) * densities + nodes.background)


@pytest.mark.parametrize("candidate", CANDIDATES.values(), ids=CANDIDATES)
@pytest.mark.parametrize("unequal", [False, True])
def test_the_compiled_posterior_and_its_derivatives_match_direct_sums(candidate, unequal):
    rng = np.random.default_rng(0)
    nodes = nodes_of(rng.normal(0, 3, 150), rng.uniform(0.5, 2, 150) if unequal else 1.0)
    nodes.weight[:] = weight = rng.uniform(0.5, 3, 150)
    size = candidate.loadings.shape[1]
    point, objective = rng.normal(0, 0.5, size), candidate.objective(nodes)
    value, gradient, terms = objective.value(point), objective.gradient(point), objective.scores(point)
    step = 1e-5
    above, below = (
        np.array([row_log_likelihoods(candidate, nodes, point + side * step * axis) for axis in np.eye(size)])
        for side in (1, -1)
    )
    scores = (above - below) / (2 * step)
    assert value == pytest.approx(weight @ row_log_likelihoods(candidate, nodes, point) - point @ point / 2, abs=1e-7)
    np.testing.assert_allclose(gradient, scores @ weight - point, rtol=1e-6, atol=1e-5)
    np.testing.assert_allclose(terms, scores * np.sqrt(weight), rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "law"),
    [
        (laws.GAMMA, stats.gamma(2.5)),
        (laws.UNIFORM, stats.uniform()),
        (laws.LAPLACE, stats.laplace()),
        (laws.STUDENT, stats.t(4)),
        (laws.TRIANGULAR, stats.triang(0.5)),
        (laws.EXPONENTIAL, stats.expon()),
        (laws.LOG_NORMAL, stats.lognorm(0.55)),
        (laws.WEIBULL, stats.weibull_min(1 / 0.75)),
        (laws.SKEW_NORMAL, stats.skewnorm(3.3)),
        (laws.HALF_NORMAL, stats.halfnorm()),
    ],
)
def test_a_tabulated_shape_is_its_law_as_far_as_ten_thousand_rows_can_tell(shape, law):
    weights, means, sds = laws.TABLE[shape.start : shape.stop, :, laws.TABLE.shape[2] // 2, 0].T
    stretch = 2 / np.sqrt(weights @ (means**2 + sds**2))
    y, step = np.linspace(-12, 16, 281, retstep=True)
    tabulated = stats.norm.pdf(y[:, None], stretch * means, np.hypot(stretch * sds, 1)) @ weights
    scores = np.linspace(-6, 6, 2401)
    places = 2 * (law.ppf(stats.norm.cdf(scores)) - law.mean()) / law.std()
    exact = stats.norm.pdf(y[:, None] - places) @ stats.norm.pdf(scores) * (scores[1] - scores[0])
    divergence = 2 * step * np.sum((np.sqrt(tabulated) - np.sqrt(exact)) ** 2)
    assert 10_000 * divergence < 0.5


@pytest.fixture(scope="module")
def normal_posterior():
    """A normal family's mode, and its posterior on a grid."""
    nodes, candidate = (
        nodes_of(np.random.default_rng(1).normal(0.5, 2.5, 150)),
        named.one_law(FRAME, laws.NORMAL),
    )
    mode = candidate.fit(nodes, "", 0.0).polished(nodes, nodes, -np.inf)
    location, log_scale = np.meshgrid(np.linspace(-0.5, 0.5, 61), np.linspace(-0.5, 1.5, 61))
    points = np.column_stack([location.ravel(), log_scale.ravel(), 0 * location.ravel()])
    logs = np.array([row_log_likelihoods(candidate, nodes, point).sum() - point @ point / 2 for point in points])
    return nodes, mode, points, logs + np.log(2 / 60**2 / (2 * np.pi))


def test_the_evidence_matches_quadrature(normal_posterior):
    _, mode, _, logs = normal_posterior
    assert mode.log_weight == pytest.approx(logsumexp(logs), abs=0.02)  # Laplace's error is of order 1/n.


def test_tilted_modes_have_the_posteriors_spread(normal_posterior):
    nodes, mode, points, logs = normal_posterior
    settings = mode.candidate.origin + points @ mode.candidate.loadings.T
    exact = np.sqrt(np.diag(np.cov(settings[:, [LOCATION, LOG_SCALE]].T, aweights=np.exp(logs - logs.max()), ddof=0)))
    _, means, variances = np.hstack(mode.draws(nodes, np.random.default_rng(2).standard_normal((2000, 3))))
    np.testing.assert_allclose([means.std(), np.log(variances).std() / 2], exact, rtol=0.08)


@pytest.mark.parametrize("spread", [0.0, 0.5])
def test_a_sketch_keeps_likelihood_ratios(spread):
    rng = np.random.default_rng(3)
    sigma = np.exp(spread * rng.uniform(-1, 1, 20_000))
    y = rng.laplace(size=20_000) + sigma * rng.standard_normal(20_000)
    nodes = nodes_of(np.sort(y), sigma[np.argsort(y)])
    short = sketch(FRAME, nodes, 400, sigma_ratio=1.8)

    def ratio(rows):
        first, second = est.GaussianMixture([1], [0], [2]), est.GaussianMixture([3, 1], [0, 0], [1, 5])
        noise = np.sqrt(rows.noise)
        return rows.weight @ (first.log_marginal(rows.y, noise) - second.log_marginal(rows.y, noise))

    assert len(short.y) <= 420
    assert short.weight.sum() == pytest.approx(20_000)
    assert ratio(nodes) < -100
    assert ratio(short) == pytest.approx(ratio(nodes), abs=0.2)


BULK = np.random.default_rng(4).standard_normal(500)


@pytest.mark.parametrize(
    ("y", "sizes"),
    [
        (BULK, [500]),
        (1e6 * BULK, [500]),
        ([*BULK, 9], [501]),
        ([*BULK, 1e4, -1e12], [2, 500]),
        ([*BULK, *(BULK[:50] + 100), *(BULK[:30] + 200)], [30, 50, 500]),
        ([*BULK, *(1e5 * BULK[:100])], [100, 500]),
    ],
)
def test_only_clusters_narrower_than_their_gaps_are_fitted_apart(y, sizes):
    found = groups(WeightedSample(np.sort(y), np.ones(len(y)), np.ones(len(y))))
    assert sorted(len(group.y) for group in found) == sizes


def test_the_listed_families_are_tried_and_have_odds():
    rng = np.random.default_rng(5)
    y = np.sort(3.0 * rng.poisson(1.2, 1000) - 3 + rng.standard_normal(1000))
    frame = Frame.of(WeightedSample(y, np.ones(1000), np.ones(1000)))
    modes = search(frame, sketch(frame, nodes_of(y - frame.centre), 100, sigma_ratio=2), brief=False)
    assert {mode.family for mode in modes} == {family.name for family in ALWAYS + FINE_DETAIL} - {
        "long lattice",
        "decades",
    }
    assert set(tuned.LOG_ODDS) == {family.name for family in ALWAYS + FINE_DETAIL}
    assert set(tuned.COST_OF_A_PART) == {family.name for family in ALWAYS + FINE_DETAIL if family.pays_by_the_part}
