import pickle
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import stats

from lanczos_verify import priors as p

x = sp.Symbol("x", real=True)
CONTINUOUS = [
    (p.Normal(1, 2), stats.norm(1, 2)),
    (p.Uniform(-1, "2.5"), stats.uniform(-1, 3.5)),
    (p.Laplace(1, 0.5), stats.laplace(1, 0.5)),
    (p.Exponential(4), stats.expon(scale=0.25)),
    (p.Gamma("0.3", 2), stats.gamma(0.3, scale=2)),
    (p.StudentT(5, 1, 2), stats.t(5, 1, 2)),
    (p.Cauchy(1, 2), stats.cauchy(1, 2)),
    (p.Density(7 * x**-0.5 * (1 - x) ** 2, x, (0, 1)), stats.beta(0.5, 3)),
    (p.Density(sp.exp(-x - sp.exp(-x)), x), stats.gumbel_r()),
    (p.Density(1 / (1 + (x - 50) ** 2), x), stats.cauchy(50)),
    (p.Density(sp.exp(-((x - 116) ** 2) / 2e-6), x), stats.norm(116, 1e-3)),
]
MIXED = [
    p.Discrete([-1, 0, "2.5"], [1, 0, 3]),
    p.Pam(4),
    p.SpikeAndSlab("0.9", p.Laplace(3, 1)),
    p.Mixture([p.Mixture([p.Normal(), p.Pam(2)]), p.Uniform(2, 5)], [2, 1]),
]


@pytest.mark.parametrize(("prior", "law"), CONTINUOUS, ids=[repr(prior) for prior, _ in CONTINUOUS])
def test_samples_and_moments_match_scipy(prior, law):
    assert stats.kstest(prior.sample(20_000, 0), law.cdf).pvalue > 1e-3
    np.testing.assert_allclose([float(prior.mean), float(prior.variance)], law.stats(), rtol=1e-12)


@pytest.mark.parametrize("prior", MIXED, ids=repr)
def test_mixed_samples_have_the_stated_moments(prior):
    # Only the first half, which is wrong if the components are not shuffled.
    draws = prior.sample(40_000, np.random.default_rng(1))[:20_000]
    for values, truth in ((draws, prior.mean), ((draws - float(prior.mean)) ** 2, prior.variance)):
        assert abs(values.mean() - float(truth)) < 4 * stats.sem(values)


@pytest.mark.parametrize("prior", [prior for prior, _ in CONTINUOUS] + MIXED, ids=repr)
def test_priors_survive_pickling(prior):
    copy = pickle.loads(pickle.dumps(prior))
    assert {copy} == {prior}
    np.testing.assert_array_equal(copy.sample(5, 3), prior.sample(5, 3))
    assert prior.sample(0).shape == (0,)


@pytest.mark.parametrize("prior", [*MIXED, p.Cauchy(0.1, "1/3"), p.Normal(sp.pi, sp.sqrt(2))], ids=repr)
def test_simple_priors_print_as_text_that_parses_to_the_same_kind(prior):
    read = p.parse(repr(prior))
    assert type(read) is type(prior)
    np.testing.assert_allclose(read.sample(5, 0), prior.sample(5, 0), rtol=1e-15)


def test_parameters_are_exact():
    for tenth in ("0.1", "1/10", "1e-1", Fraction(1, 10), Decimal("0.1"), sp.Rational(1, 10)):
        assert p.Normal(tenth).mean == sp.Rational(1, 10)
    for binary in (0.1, np.float64(0.1), sp.Float(0.1), mpmath.mpf(0.1)):
        assert p.Normal(binary).mean == sp.Rational(3602879701896397, 2**55)
    assert p.Normal(np.float32(0.1)).mean == sp.Rational(13421773, 2**27)
    with mpmath.workprec(200):
        long = mpmath.mpf(2**199 + 1)
    assert p.Normal(long).mean == 2**199 + 1


def test_text_is_read_exactly():
    assert p.parse(" Student_T(df=3, scale=0.1) ") == p.StudentT(3, 0, "1/10")
    assert p.parse("normal(-1/3, 2^-1)") == p.Normal("-1/3", "0.5")
    ramp = p.parse("density(piecewise((x, 0 < x < 1), (0, True)), x)")
    assert abs(18 * ramp.variance - 1) < 1e-29


def test_a_positive_symbol_implies_the_support():
    positive = sp.Symbol("x", positive=True)
    assert p.Density(sp.exp(-positive), positive).support == (0, sp.oo)
    with pytest.raises(ValueError, match="declared to have one sign"):
        p.Density(sp.exp(-positive), positive, (-1, 1))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("normal(0, -1)", "sd is -1; it must be positive"),
        ("normal(inf)", "mean is oo; it must be a finite real number"),
        ("normal(sqrt(-1))", "mean is I; it must be a finite real"),
        ("normal('one')", "'one', which is not a number"),
        ("normal(1e99999)", "exponent is past the limit"),
        ("normal(9^9^9)", "more than 10,000 digits"),
        ("normal(1, 2, 3)", r"normal takes \(mean, sd\)"),
        ("uniform(1, 1)", "lower must be the smaller"),
        ("discrete([])", "atoms is empty"),
        ("discrete([1, 2], [1])", "1 weights for 2 components"),
        ("discrete([1, 2], [2, -1])", r"weights\[1\] is -1"),
        ("discrete([1], [0])", "weights are all 0"),
        ("spike_and_slab(2)", "must be from 0 to 1"),
        ("pam(1)", "levels is 1; it must be at least 2"),
        ("weibull(2)", "not a known prior or function; the priors are cauchy, "),
        ("laplace(0, 1", "is not a prior"),
        ("3", "is not a prior"),
        ("open('file')", "not a known prior"),
        ("normal().sample(3)", "has no meaning in a prior"),
        ("normal([1] * 3)", "stands where a number or a formula"),
    ],
)
def test_bad_text_is_explained(text, message):
    with pytest.raises(ValueError, match=message):
        p.parse(text)


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: p.Normal(float("nan")), ValueError, "mean is nan"),
        (lambda: p.Normal([1]), TypeError, "pass one real number"),
        (lambda: p.Discrete(3), TypeError, "atoms is 3; pass a list"),
        (lambda: p.Mixture(["normal()"]), TypeError, r"priors\[0\] is 'normal\(\)'"),
        (lambda: p.Density("exp(-x**2)", x), TypeError, "pass a SymPy expression"),
        (lambda: p.Density(sp.exp(-(sp.Symbol("a") ** 2)), x), ValueError, "other than its variable: a"),
        (lambda: p.Density(sp.floor(x), x, (0, 3)), ValueError, "uses floor"),
        (lambda: p.Density(x, x, (0, 1, 2)), ValueError, r"pass \(lower, upper\)"),
        (lambda: p.Normal(x).sample(3), ValueError, "symbolic parameters"),
        (lambda: p.Normal().sample(-1), ValueError, "n is -1"),
    ],
)
def test_bad_arguments_are_explained(build, error, message):
    with pytest.raises(error, match=message):
        build()
