"""Rigorous quadrature is judged by closed forms, and its bounds by values that mpmath computes."""

import mpmath
import pytest
import sympy as sp
from flint import acb, arb
from hypothesis import given
from hypothesis import strategies as st

import lanczos_verify as lv
from lanczos_verify import priors as p
from lanczos_verify._balls.precision import working
from lanczos_verify._balls.quadrature.arithmetic import Points
from lanczos_verify._balls.quadrature.cells import BoundedPanel, Likelihood, cover_near
from lanczos_verify._balls.quadrature.ends import end_of
from lanczos_verify._balls.quadrature.formula import translate
from lanczos_verify._balls.quadrature.gauss import choose_rule, weighted_nodes
from lanczos_verify._balls.quadrature.integrate import Quadrature

x = sp.Symbol("x", real=True)
# Equal to 1, which keeps a formula from being recognised as a closed form.
ONE = (x**2 + 2) / (x**2 + 1) - 1 / (x**2 + 1)
TWINS = {
    "distant peak": (p.Normal(116, "3.81"), sp.exp(-((x - 116) ** 2) / sp.Rational("29.0322")), None),
    "kink": (p.Laplace("1/3", 2), 5 * sp.exp(-abs(x - sp.Rational(1, 3)) / 2), None),
    "jumps": (p.Uniform(-1, sp.sqrt(2)), sp.Piecewise((1, (x > -1) & (x**2 <= 2)), (0, True)), None),
    "jump at a transcendental root": (p.Uniform(0, sp.log(3)), sp.Heaviside(3 - sp.exp(x)), (0, 5)),
    "square root": (p.Gamma(0.5, 2), sp.exp(-x / 2) / sp.sqrt(x), (0, sp.oo)),
    "barely integrable": (p.Gamma("0.01"), x ** sp.Rational(-99, 100) * sp.exp(-x), (0, sp.oo)),
    "hidden needle": (
        p.Mixture([p.Laplace(), p.Normal(3, "1e-9")], [2, sp.sqrt(2 * sp.pi)]),
        sp.exp(-abs(x)) + 10**9 * sp.exp(-((x - 3) ** 2) * 10**18 / 2),
        None,
    ),
}


def assert_agree(first, second, digits):
    for a, b in zip(first, second, strict=True):
        assert a.lower <= b.upper
        assert b.lower <= a.upper
        assert a.radius <= max(abs(a.mid), 0 in a) * mpmath.mpf(10) ** -digits


@pytest.mark.parametrize("name", TWINS)
def test_quadrature_meets_the_closed_form(name):
    closed, formula, support = TWINS[name]
    integrated = p.Density(formula * ONE, x, support)
    for y, sigma, order in ((0.75, 1.5, 2 if name == "distant peak" else 8), (-1e5, 1, 2), (100, 1e-3, 2)):
        truths = lv.certified_cumulants(closed, y, sigma, order, 100)
        assert_agree(lv.certified_cumulants(integrated, y, sigma, order, 20), truths, 20)
    assert_agree([lv.certified_density(integrated, 1, 2, 15)], [lv.certified_density(closed, 1, 2, 60)], 15)


@pytest.mark.parametrize("name", ["kink", "jumps", "square root", "barely integrable"])
@pytest.mark.parametrize("bits", [4, 12])
def test_bounds_hold_when_the_error_of_the_method_dwarfs_rounding(name, bits):
    closed, formula, support = TWINS[name]
    measure = p.Density(formula * ONE, x, support).measure
    with working(200, 4):
        y, sigma = arb(1.25), arb(0.5)
        likelihood = Likelihood(y, sigma)
        cells = [cell for piece in measure.pieces for cell in cover_near(piece, likelihood, measure.survey.mass)]
        rough, truth = Quadrature(cells, likelihood, bits).log_transform(), closed.measure.log_transform(y, sigma)
        for power in (1, 2, 3):
            assert rough[power].is_finite()
            assert rough[power].contains(truth[power])
            assert abs(rough[power].mid() - truth[power]) > 2.0**-100


@pytest.mark.parametrize("name", ["distant peak", "kink", "jumps", "hidden needle"])
def test_sums_of_normal_and_exponential_pieces_are_recognised(name):
    closed, formula, support = TWINS[name]
    recognised = p.Density(formula, x, support)
    # Quadrature would refuse this many digits.
    assert_agree(lv.certified_cumulants(recognised, 2, 1, 4, 2000), lv.certified_cumulants(closed, 2, 1, 4, 2000), 2000)


@pytest.mark.parametrize("y", [0.5, 1e5])
def test_cauchy_meets_the_voigt_profile_at_order_12_and_200_digits(y):
    enclosures = lv.certified_cumulants(p.Cauchy(), y, 1, 12, 200)
    with mpmath.workdps(500):
        # The marginal is the real part of Faddeeva's function w(z), whose derivatives follow from w' = −2zw + 2i/√π.
        z = mpmath.mpc(y, 1) / mpmath.sqrt(2)
        w = [mpmath.exp(-z * z) * mpmath.erfc(-1j * z)]
        w.append(-2 * z * w[0] + 2j / mpmath.sqrt(mpmath.pi))
        for n in range(1, 12):
            w.append(-2 * z * w[n] - 2 * n * w[n - 1])
        ratios = [term.real / w[0].real / mpmath.sqrt(2) ** n for n, term in enumerate(w)]
        logs = []
        for n in range(12):
            logs.append(ratios[n + 1] - sum(mpmath.binomial(n, j) * logs[j] * ratios[n - j] for j in range(n)))
        for enclosure, truth in zip(enclosures, [logs[0] + y, logs[1] + 1, *logs[2:]], strict=True):
            assert truth in enclosure
            assert enclosure.radius <= abs(truth) * mpmath.mpf(10) ** -200


def test_a_large_gamma_shape_continues_the_closed_form():
    # Weighting Gamma(a) by x gives Gamma(a + 1), so E[X | y] under the second is E[X²] / E[X] under the first.
    first, second = lv.certified_moments(p.Gamma(1000), 900, 30, 2, 60)
    with mpmath.workdps(70):
        assert second.mid / first.mid in lv.certified_moments(p.Gamma(1001), 900, 30, 1, 15)[0]


def test_skew_normal_in_its_thin_tail():
    # With this prior and σ = 1, the marginal is 2 N(y; 0, 2) Φ(y·3/√22).
    prior = p.Density(sp.exp(-(x**2) / 2) * (1 + sp.erf(3 * x / sp.sqrt(2))), x)
    with mpmath.workdps(90):
        for y in (1, -1e5):
            truth = 2 * mpmath.npdf(y, 0, mpmath.sqrt(2)) * mpmath.ncdf(3 * y / mpmath.sqrt(22))
            assert truth in lv.certified_density(prior, y, 1, 20)


@pytest.mark.parametrize(
    ("formula", "support", "area"),
    [
        (1 / sp.sqrt(1 - x**2), (-1, 1), sp.pi),
        (-sp.log(x), (0, 1), 1),
        (sp.exp(-(sp.log(x) ** 2) / 2) / x, (0, sp.oo), sp.sqrt(2 * sp.pi)),
        (sp.exp(-1 / x) / x**3, (0, sp.oo), 1),
        (x / sp.sinh(x), None, sp.pi**2 / 2),
        (sp.log(1 + x**-2), None, 2 * sp.pi),
        (sp.exp(-x) / (1 + sp.exp(-x)) ** 2, None, 1),
        ((1 + abs(x)) ** sp.Rational(-101, 100), None, 200),
        (abs(sp.sin(x)) * sp.exp(-x), (0, sp.oo), sp.coth(sp.pi / 2) / 2),
        (sp.sqrt(sp.tan(x)), (0, sp.pi / 2), sp.pi / sp.sqrt(2)),
        (sp.sech(1000 * (x - 10**6)) ** 2, None, sp.Rational(1, 500)),
        (1.5 * sp.exp(-(x**1.5)) * x**0.5 / sp.sqrt(1 - sp.exp(-(x**1.5))), (0, sp.oo), 2),
    ],
    ids=str,
)
def test_areas_of_awkward_densities(formula, support, area):
    measure = p.Density(formula, x, support).measure
    with working(64):
        mass = measure.mass()
    with working(256):
        assert mass.contains(arb(str(sp.N(area, 70))))
    assert mass.rel_accuracy_bits() > 50


def test_symmetry_gives_exact_zeros_and_is_not_imagined():
    even = sp.exp(-(abs(x - 2) ** 3))
    mean, _, third = lv.certified_cumulants(p.Density(even, x), 2, 1, 3, 10)
    assert (mean.mid, mean.radius, third.mid, third.radius) == (2, 0, 0, 0)
    assert 0 not in lv.certified_cumulants(p.Density(even * (1 + x**2 / 10**45), x), 2, 1, 3, 10)[2]


@pytest.mark.parametrize(
    ("formula", "support", "message"),
    [
        (1 / x, (0, 1), "not integrable near x = 0"),
        (1 / (1 + abs(x)), None, "not integrable near x = -?oo"),
        (sp.exp(-x), None, "not integrable near x = -oo"),
        (1, None, "not integrable"),
        (sp.exp(-(x**2)) / abs(x**3 - x - 1), None, "not integrable near x = 1.32472"),
        (x * sp.exp(-(x**2)), None, "negative at x = -"),
        (sp.exp(-(x**2)) * (1 - x**2 / 10**6), None, "negative at x"),
        (sp.exp(-(x**2)) - 2 * sp.exp(-((x - 1) ** 2) * 10**20), None, "negative at x = 1;"),
        (-1, (0, 1), "negative at x"),
        (sp.sqrt(1 - x**2), None, "not real at x = .*pass support"),
        (sp.Max(0, x), (-2, -1), "is 0 on all of its support"),
    ],
    ids=str,
)
def test_what_is_not_a_density_is_refused(formula, support, message):
    with pytest.raises(ValueError, match=message):
        p.Density(formula, x, support)


FUNCTIONS = [
    *(function(x / 5) for function in (sp.tan, sp.sec, sp.csc, sp.cot, sp.sinc, sp.asin, sp.acos, sp.atanh)),
    *(function(x - 2) for function in (sp.atan, sp.sinh, sp.tanh, sp.sech, sp.asinh, sp.erf, sp.erfc, sp.Abs)),
    sp.acosh(x + 1) * sp.csch(x) * sp.coth(x) * sp.acot(x),
    x**x * 12 ** (-x / 3) + sp.Min(x, 1, x**2) * sp.Max(sp.cos(x), 0) * sp.sign(x - 1),
    sp.Piecewise((x, (x >= 3) | (x < 1)), (2, sp.Ne(x, 2) & (x <= 2)), (-1, True)),
    x**40 * sp.exp(-9 * x**2) / (x**2 - 4 * x + 5),
]


@pytest.mark.parametrize("expr", FUNCTIONS, ids=str)
def test_values_and_ranges_match_sympy(expr):
    formula = translate(expr, x)
    with working(100):
        for low, high in ((0.25, 0.5), (1.5, 3.5), (2.25, 2.25 + 2**-20)):
            heights = BoundedPanel(formula, None, arb(low), arb(high)).heights
            for point in (low, (low + high) / 2 + 2**-25, high):
                truth = arb(str(expr.subs(x, sp.Rational(point)).evalf(60)))
                assert abs(Points(arb(point))(formula) - truth) <= 1e-25 * abs(truth).upper()
                assert not (truth < heights.low or truth > heights.high)


ANALYTIC = [
    x**40 * sp.exp(-9 * x**2) / (x**2 - 4 * x + 5),
    sp.sqrt(sp.cosh(3 * x)) + sp.log(1 + sp.exp(x)),
    sp.erfc(x) * sp.sin(x) * sp.atan(x),
]


@pytest.mark.parametrize("expr", ANALYTIC, ids=str)
@given(centre=st.floats(1.5, 9), reach=st.floats(0.01, 0.4), height=st.floats(0, 0.5), y=st.floats(-20, 20))
def test_complex_bounds_hold_at_the_corners(expr, centre, reach, height, y):
    with working(100):
        panel = BoundedPanel(translate(expr, x), None, arb(centre - 0.01), arb(centre + 0.01))
        bound = panel.largest(arb(centre), arb(reach), arb(height), Likelihood(arb(y), arb(0.5)))
    function = sp.lambdify(x, expr, "mpmath")
    with mpmath.workdps(50):
        for z in (mpmath.mpc(centre, up) + side * reach for side in (-1, 0, 1) for up in (0, -height)):
            assert not bound < arb(abs(function(z) * mpmath.exp(-2 * (z - y) ** 2)))


@pytest.mark.parametrize(
    "expr", [1 / (1 + x**2), sp.sqrt(1 + x**2), sp.atan(x), abs(x), sp.sin(1 / (1 + x**2))], ids=str
)
def test_no_bound_is_claimed_across_a_singularity(expr):
    with working(100):
        assert (
            not BoundedPanel(translate(expr, x), None, arb(-0.5), arb(0.5))
            .largest(arb(0), arb(1), arb(1.5), None)
            .is_finite()
        )


@pytest.mark.parametrize("tolerance", [1e-3, 1e-12])
def test_a_coarse_rule_is_within_its_error_bound(tolerance):
    with working(200):
        panel = BoundedPanel(translate(1 / (1 + x**2), x), None, arb(1), arb(3))
        rule = choose_rule(panel, None, arb(tolerance), 0)
        error = abs(weighted_nodes(panel, None, rule.nodes)[1].sum() - (acb(3).atan() - acb(1).atan()).real)
        assert 0 < error < rule.error < tolerance


@pytest.mark.parametrize(
    ("expr", "point", "inward", "tail"),
    [
        (x ** sp.Rational(-99, 100), 0, 1, lambda t: 100 * mpmath.exp(-t / 100)),
        (1 / (1 + x**2), sp.oo, -1, lambda t: mpmath.atan(mpmath.exp(-t))),
        (sp.log(x) ** 2, 0, 1, lambda t: mpmath.exp(-t) * (t * t + 2 * t + 2)),
        (1 / (x * sp.log(x) ** 2), sp.oo, -1, lambda t: 1 / t),
        (sp.sech(x) ** 2, -sp.oo, 1, lambda t: 2 / (1 + mpmath.exp(2 * mpmath.exp(t)))),
    ],
)
@pytest.mark.parametrize("start", [8, 64])
def test_tail_bounds_exceed_the_tails(expr, point, inward, tail, start):
    with working(128), mpmath.workdps(60):
        mass, _ = end_of(translate(expr, x), sp.S(point), inward).beyond(arb(start))
        assert arb(tail(mpmath.mpf(start))) <= mass.high < 100
