"""Ball series are judged by SymPy's closed forms, which share no arithmetic with them, and by identities."""

import math
import pickle

import flint
import mpmath
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import lanczos_verify as lv
from lanczos_verify import priors as p

x = sp.Symbol("x", real=True)
CLOSED = [
    p.Normal(1, 2),
    p.Discrete([-1, "0.5", 3], [5, 1, "1e-6"]),
    p.Uniform(-1, 2),
    p.Laplace("0.25", 2),
    p.Exponential(3),
    p.Mixture([p.Discrete([0]), p.Normal(1, 3), p.Uniform(2, 3), p.Laplace()], [4, 1, 2, 1]),
]


def assert_tight(enclosures, digits):
    for enclosure in enclosures:
        assert enclosure.radius <= abs(enclosure.mid) * mpmath.mpf(10) ** -digits


def assert_hold(enclosures, truths, digits):
    """Each truth is good to `digits`, which must be many more than the enclosure has."""
    with mpmath.workdps(digits):
        for enclosure, truth in zip(enclosures, map(mpmath.mpf, truths), strict=True):
            assert abs(enclosure.mid - truth) <= enclosure.radius + abs(truth) * mpmath.mpf(10) ** (2 - digits)


def test_uniform_variance_far_outside():
    assert str(lv.certified_cumulants(p.Uniform(-1, 1), 40, 1, 2, 12)[1]) == "0.000654882770293"


def test_a_bare_normal_density_with_a_distant_peak():
    prior = p.Density(sp.exp(-((x - 116) ** 2) / (2 * sp.Rational("3.81") ** 2)), x)
    truths = lv.exact_cumulants(p.Normal(116, "3.81"), 0, 1)
    assert all(truth in ball for truth, ball in zip(truths, lv.certified_cumulants(prior, 0, 1), strict=True))


def test_exponential_second_moment_far_below():
    assert str(lv.certified_moments(p.Exponential(1), -5e4, 1, 2, 5)[1]) == "7.9997e-10"


@pytest.mark.parametrize("prior", CLOSED, ids=repr)
@pytest.mark.parametrize(("y", "sigma"), [("0.7", "1.3"), (-3, "0.75")])
def test_enclosures_hold_the_closed_forms_tightly(prior, y, sigma):
    enclosures = lv.certified_cumulants(prior, y, sigma, 5, 30)
    assert_tight(enclosures, 30)
    assert_hold(enclosures, [form.evalf(80, maxn=400) for form in lv.exact_cumulants(prior, y, sigma, 5)], 80)


@pytest.mark.parametrize("prior", CLOSED[:5], ids=repr)
def test_symbolic_forms_obey_the_derivative_identity(prior):
    y, sigma = sp.Symbol("y", real=True), sp.Symbol("sigma", positive=True)
    mean, variance, third = lv.exact_cumulants(prior, y, sigma, 3)
    point = {y: sp.Rational(3, 7), sigma: sp.Rational(4, 5)}
    for lower, higher in ((mean, variance), (variance, third)):
        assert abs((sigma**2 * lower.diff(y)).xreplace(point).evalf(30) - higher.xreplace(point).evalf(30)) < 1e-28


def test_closed_forms_take_symbolic_parameters():
    y, a, sigma = sp.Symbol("y", real=True), *sp.symbols("a sigma", positive=True)
    (mean,) = lv.exact_cumulants(p.Discrete([-a, a]), y, sigma, 1)
    assert sp.simplify((mean - a * sp.tanh(a * y / sigma**2)).rewrite(sp.exp)) == 0


@pytest.mark.parametrize("prior", [*CLOSED, p.Gamma("0.3", 2)], ids=repr)
@pytest.mark.parametrize("y", [-1e5, 0.5, 1e5])
def test_order_32_at_1000_digits(prior, y):
    fine, coarse = (lv.certified_cumulants(prior, y, 1, 32, digits) for digits in (1000, 10))
    assert_tight(fine, 1000)
    assert all(a.mid in b for a, b in zip(fine, coarse, strict=True))


def test_tiny_cumulants_keep_their_own_digits():
    with mpmath.workdps(90):
        assert_hold(lv.certified_cumulants(p.Pam(2), 1e5, 1, 2, 20)[1:], [mpmath.sech(1e5) ** 2], 80)
        # A posterior this narrow is uniform to 80 digits, and its cumulants are Bernoulli numbers.
        narrow = lv.certified_cumulants(p.Uniform(0, "1e-50"), 0, 1, 16, 20)[-1:]
        assert_hold(narrow, [mpmath.bernoulli(16) / 16 * mpmath.mpf(10) ** -800], 80)
    assert_tight(narrow, 20)
    assert_tight(lv.certified_cumulants(p.Uniform(), 2, "1e-20", 4, 1), 1)


def test_a_zero_without_symmetry_is_small_against_sigma():
    halves = p.Mixture([p.Normal(-1, 1), p.Normal(1, 1)], [sp.exp(1), 1])
    third = lv.certified_cumulants(halves, 1, 1, 3, 20)[2]
    assert 0 in third
    assert third.radius < mpmath.mpf(10) ** -350
    assert (str(third), float(third)) == ("0", 0)


@given(st.fractions(-50, 50, max_denominator=64), st.integers(-40, 40), st.integers(-(10**15), 10**15))
def test_shift_and_scale_laws(y, exponent, shift):
    scale = sp.Integer(10) ** exponent
    plain = lv.certified_cumulants(p.Laplace(0, 2), y, 1, 4, 60)
    moved = lv.certified_cumulants(p.Laplace(shift, 2 * scale), shift + scale * y, scale, 4, 15)
    assert_tight(moved, 15)
    with mpmath.workdps(200):
        truths = [ball.mid * mpmath.mpf(scale) ** order for order, ball in enumerate(plain, 1)]
        assert_hold(moved, [truths[0] + shift, *truths[1:]], 60)


@pytest.mark.parametrize(
    ("prior", "density", "ends"),
    [
        (p.Gamma(2.5, 2), lambda t: t**1.5 * mpmath.exp(-t / 2) / mpmath.gamma(2.5) / mpmath.sqrt(32), [0, 3, 20]),
        (p.Laplace(), lambda t: mpmath.exp(-abs(t)) / 2, [-20, -3, 0, 3, 20]),
        (p.StudentT(3), lambda t: 6 * mpmath.sqrt(3) / (mpmath.pi * (3 + t * t) ** 2), [-20, -3, 0, 3, 20]),
    ],
    ids=["gamma", "laplace", "student"],
)
def test_density_and_moments_match_plain_quadrature_in_the_bulk(prior, density, ends):
    with mpmath.workdps(35):
        mass, *moments = (
            mpmath.quad(lambda t, k=k: t**k * density(t) * mpmath.npdf(t, 1, 1.5), ends) for k in range(3)
        )
        assert_hold([lv.certified_density(prior, 1, 1.5, 12)], [mass], 33)
        assert_hold(lv.certified_moments(prior, 1, 1.5, 2, 12), [moment / mass for moment in moments], 33)


@pytest.mark.parametrize("step", [0.001, 0.75, 6])
def test_lanczos_values_match_the_definition(step):
    # With atoms at ±1 and σ = 2, the posterior mean is tanh(y / 4).
    enclosures = lv.certified_lanczos(p.Pam(2), 0.5, 2, 4, step=step, digits=20)
    assert_tight(enclosures, 20)
    with mpmath.workdps(70):
        truths = [
            mpmath.quad(lambda t, k=k: mpmath.tanh((0.5 + step * t) / 4) * mpmath.legendre(k, t), [-1, 0, 1])
            * math.prod(range(1, 2 * k + 2, 2))
            * (4 / mpmath.mpf(step)) ** k
            / 2
            for k in range(4)
        ]
    assert_hold(enclosures, truths, 55)


@pytest.mark.parametrize(("prior", "y"), [(p.Cauchy(), 2), (p.Gamma("0.3"), 1e5)], ids=repr)
def test_lanczos_bias_has_the_derived_constant(prior, y):
    step = 2.0**-20
    smoothed, true = lv.certified_lanczos(prior, y, 1, 2, step=step, digits=45), lv.certified_cumulants(prior, y, 1)
    with mpmath.workdps(60):
        for k in range(2):
            bias = (smoothed[k].mid - true[k].mid) / (step**2 * true[k + 2].mid)
            assert abs(bias * (4 * k + 6) - 1) < 10 * step**2


def test_results_do_not_depend_on_global_precision_and_leave_it_alone():
    before = flint.ctx.prec, flint.ctx.cap
    with mpmath.workprec(5):
        (mean,) = lv.certified_cumulants(p.Normal(), 1, sp.sqrt(2), 1, 100)
        assert "1/3" in mean
        assert 1 / 3 not in mean
        assert str(mean) == "0." + "3" * 100
        assert mpmath.mp.prec == 5
    assert_hold([mean], [sp.Rational(1, 3).evalf(200)], 200)
    assert pickle.loads(pickle.dumps(mean)) == mean
    assert float(mean) == 1 / 3
    with pytest.raises(lv.CertificationError, match="ask for fewer digits"):
        lv.certified_cumulants(p.Cauchy(), 1, 1, digits=5000)
    assert (flint.ctx.prec, flint.ctx.cap) == before
    assert issubclass(lv.CertificationError, ValueError)


@given(st.fractions(-1000, 1000, max_denominator=10**6), st.integers(-30, 30), st.integers(1, 25))
def test_decimals_are_within_their_stated_error(fraction, exponent, digits):
    truth = fraction * sp.Integer(10) ** exponent
    text, error = lv.certified_cumulants(p.Discrete([truth]), 0, 1, 1, digits)[0].decimal()
    assert abs(sp.Rational(text) - truth) <= sp.Rational(error) <= 6 * abs(truth) / 10**digits + abs(truth) / 10**digits


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lv.certified_cumulants("normal()", 0, 1), TypeError, "read text with priors.parse"),
        (lambda: lv.certified_cumulants(p.Normal(), math.inf, 1), ValueError, "y is inf"),
        (lambda: lv.certified_cumulants(p.Normal(), 0, 0), ValueError, "sigma is 0; it must be positive"),
        (lambda: lv.certified_cumulants(p.Normal(), 0, 1, order=65), ValueError, "past the limit of 64"),
        (lambda: lv.certified_cumulants(p.Normal(), 0, 1, digits=0), ValueError, "digits is 0"),
        (lambda: lv.certified_cumulants(p.Normal(x), 0, 1), ValueError, "x is a symbol"),
        (lambda: lv.certified_lanczos(p.Normal(), 0, 1, step=-1), ValueError, "step is -1"),
        (lambda: lv.exact_cumulants(p.Cauchy(), 0, 1), ValueError, "no closed form here; use certified_cumulants"),
    ],
)
def test_bad_input_is_explained(call, error, message):
    with pytest.raises(error, match=message):
        call()
