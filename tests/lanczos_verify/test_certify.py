"""`certify`, judged by closed forms, by identities between different integrals, and by mpmath."""

import functools

import mpmath
import pytest
import sympy as sp
from flint import arb
from mpmath import mpf

import lanczos_verify as lv
from lanczos_verify import priors
from lanczos_verify._balls.precision import working
from lanczos_verify._language import names
from lanczos_verify._language.reduce import reduced
from lanczos_verify._reference.averages import averages
from lanczos_verify._reference.certify import Evaluation
from lanczos_verify._reference.local import Channel, OnDisc
from lanczos_verify._reference.quantities import Cumulant, LogDensity, Probability, quantity
from lanczos_verify._reference.tails import Tail
from lanczos_verify.priors import parse


@pytest.fixture(autouse=True)
def forty_digits():
    with mpmath.workdps(40):
        yield


def assert_holds(enclosure, truth, digits, slack=1e-32):
    """`slack` is the relative error of the truth."""
    assert abs(enclosure.mid - truth) <= enclosure.radius + slack * abs(truth)
    assert enclosure.radius <= 10**-digits * abs(truth)


def gauss_quad(function, points):
    return mpmath.quad(function, points, method="gauss-legendre")


# A skewed mixture with an atom, as (weight, mean, variance), and its posterior written out by hand.
PARTS = [(mpf("0.5"), 0, 0), (mpf("0.25"), -1, mpf("0.25")), (mpf("0.25"), 2, 1)]
MIXTURE = priors.NormalMixture([2, 1, 1], [0, -1, 2], [0, "0.25", 1])


@functools.cache
def mixture_at(y, noise=1):
    rows = [
        (w * mpmath.npdf(y, m, mpmath.sqrt(v + noise)), m + v / mpf(v + noise) * (y - m), v * noise / mpf(v + noise))
        for w, m, v in PARTS
    ]
    f = sum(w for w, _, _ in rows)
    mean = sum(w * m for w, m, _ in rows) / f
    return {
        "f": f,
        "y": y,
        "k1": mean,
        "k2": sum(w * (v + (m - mean) ** 2) for w, m, v in rows) / f,
        "k3": sum(w * (m - mean) * (3 * v + (m - mean) ** 2) for w, m, v in rows) / f,
        "p": sum(w * mpmath.ncdf(m / mpmath.sqrt(v)) for w, m, v in rows[1:]) / f,
    }


@pytest.mark.parametrize(
    ("expression", "integrand"),
    [
        ("mmse", lambda k2, **_: k2),
        ("entropy", lambda f, **_: -mpmath.log(f)),
        ("D(mmse, snr, 2)", lambda k2, k3, **_: 2 * k2**3 - k3**2),
        ("E(X*y**3)", lambda k1, y, **_: k1 * y**3),
        ("E(log(kappa_2))", lambda k2, **_: mpmath.log(k2)),
        ("E(kappa_3**2/kappa_2)", lambda k2, k3, **_: k3**2 / k2),
        ("E(kappa_2**pi/(1 + y**2))", lambda k2, y, **_: k2**mpmath.pi / (1 + y**2)),
        ("E(1/sqrt(f))", lambda f, **_: 1 / mpmath.sqrt(f)),
        ("E(exp(-kappa_1**2))", lambda k1, **_: mpmath.exp(-(k1**2))),
        ("E(abs(y - 2)*f)", lambda f, y, **_: abs(y - 2) * f),
        ("E(given(X > 0)*log(given(X > 0)))", lambda p, **_: p * mpmath.log(p)),
    ],
)
def test_averages_meet_plain_quadrature(expression, integrand):
    with mpmath.workdps(26):
        truth = gauss_quad(
            lambda y: mixture_at(y)["f"] * integrand(**mixture_at(y)), [-24, -12, -6, -2, 0, 2, 6, 12, 24]
        )
    assert_holds(lv.certify(expression, MIXTURE, digits=16), truth, 16, slack=1e-22)


@pytest.mark.parametrize("sigma", ["100", "1", "0.001"])
def test_the_integrator_meets_the_closed_forms_of_a_normal_prior(sigma):
    # `certify` itself would answer these without an integral.
    noise, channel = mpf(sigma) ** 2, Channel(priors.Normal("1/3", 2).measure, sp.Rational(sigma))
    truths = {
        names.kappa(2): 4 * noise / (4 + noise),
        names.score**4: 3 / (4 + noise) ** 2,
        names.kappa(1) ** 2: mpf(1) / 9 + 16 / (4 + noise),
        sp.log(names.f): -mpmath.log(2 * mpmath.pi * mpmath.e * (4 + noise)) / 2,
        abs(names.score): mpmath.sqrt(2 / (mpmath.pi * (4 + noise))),
    }
    for integrand, truth in truths.items():
        with working(128):
            (value,) = averages(channel, [quantity(integrand)], {names.sigma: channel.sigma})
        assert_holds(lv.Enclosure.around(value, 20), truth, 20)


def test_a_normal_prior_has_exact_answers():
    prior = priors.Normal(1, 2)
    assert lv.certify("E(X**4)", prior) == 73
    assert lv.certify("fisher - 1/(4 + s)", prior, "1/3") == 0
    assert_holds(lv.certify("information", prior, "1/3", digits=30), mpmath.log(37) / 2, 30)
    assert lv.certify("information", priors.Discrete([3]), "1/3") == 0


@pytest.mark.parametrize(
    ("prior", "sigma", "digits"),
    [
        ("pam(4)", "0.3", 40),
        ("laplace(1, 2)", "0.01", 25),
        ("uniform(0, 1)", 10, 25),
        ("gamma(0.5, 1)", 1, 10),
        ("density(1/sqrt(1 - x^2), x, (-1, 1))", "0.5", 10),
        ("student_t(30, 3)", 1, 6),
    ],
)
def test_browns_identity(prior, sigma, digits):
    # The language would reduce both sides to one integral, so the score's is taken as it stands.
    prior, sigma = parse(prior), sp.Rational(sigma)
    channel = Channel(prior.measure, sigma)
    with working(4 * digits + 32):
        (fisher,) = averages(channel, [quantity(names.score**2)], {names.sigma: channel.sigma})
    by_brown = sigma**2 - sigma**4 * lv.Enclosure.around(fisher, digits)
    assert by_brown.digits >= digits - 4
    assert by_brown.overlaps(lv.certify("mmse", prior, sigma, digits=digits))


def test_information_is_half_the_integral_of_the_mmse():
    prior, rule = priors.Discrete([-1, 0, 2], [1, 2, 1]), mpmath.gauss_quadrature(16, "legendre")
    # The mmse is analytic for Re snr > 0, so on (1, 2) sixteen nodes leave about (3 + √8)^−32 = 3e-25.
    values = lv.certify("mmse", prior, [1 / mpmath.sqrt(1.5 + node / 2) for node in rule[0]], digits=25)
    integral = sum(weight * value.mid for weight, value in zip(rule[1], values, strict=True)) / 4
    low, high = lv.certify("information", prior, [1, 1 / sp.sqrt(2)], digits=25)
    assert abs((high - low).mid - integral) < 1e-22


@pytest.mark.parametrize("prior", ["laplace(0, 1)", "mixture([pam(2), gamma(2, 1)])", "spike_and_slab(0.3)"])
def test_a_mean_posterior_probability_is_the_priors_own(prior):
    truth = {"l": mpmath.exp(-1) / 2, "m": 1 / mpmath.e, "s": mpf("0.7") * mpmath.ncdf(-1)}[prior[0]]
    assert_holds(lv.certify("E(given(X > 1))", parse(prior), digits=6), truth, 6)


def test_a_probability_far_in_a_tail_keeps_its_digits():
    right, left = (mpmath.exp(side * 40) * mpmath.ncdf(-side * 40 - 1) for side in (1, -1))
    assert_holds(lv.certify("given(X > 0)", priors.Laplace(), y=-40, digits=30), right / (right + left), 30)


def test_events_at_an_atom_and_bounds_that_move():
    at = mixture_at(mpf(1))
    assert_holds(lv.certify("given(X > 0)", MIXTURE, y=1, digits=25), at["p"], 25)
    assert_holds(lv.certify("given(X >= 0)", MIXTURE, y=1, digits=25), at["p"] + mpmath.npdf(1) / 2 / at["f"], 25)
    slope = mpmath.diff(lambda y: mixture_at(y)["p"], 1)
    assert_holds(lv.certify("D(given(X > 0), y)", MIXTURE, y=1, digits=25), slope, 25)
    assert "1/2" in lv.certify("given(X > kappa_1)", priors.Normal(), y=3)


def test_a_fifth_derivative_of_the_entropy_meets_finite_differences():
    prior, step = priors.Discrete([-2, 0, 1, 3], [1, 2, 3, 1]), sp.Rational(1, 10**8)
    entropies = lv.certify("entropy", prior, [sp.sqrt(1 + step * (k - sp.Rational(5, 2))) for k in range(6)], digits=60)
    difference = sum(value * (-1) ** (5 - k) * sp.binomial(5, k) for k, value in enumerate(entropies)) / step**5
    assert_holds(lv.certify("D(entropy, s, 5)", prior, digits=20), difference.mid, 20, slack=1e-13)


def test_tiny_averages_keep_their_digits():
    assert_holds(lv.certify("information", priors.Pam(2), "1e30", digits=20), mpf("5e-61"), 20)
    factor = mpmath.quad(lambda u: mpmath.npdf(u / 100) * mpmath.sech(u) / 50, [0, 1, 5, 20, 60, 100])
    assert_holds(lv.certify("mmse", priors.Pam(2), "0.01", digits=25), mpmath.exp(-5000) * factor, 25)


def test_a_kink_at_a_triple_zero():
    truth = gauss_quad(lambda y: (y - mpmath.tanh(y)) * (mpmath.npdf(y, 1) + mpmath.npdf(y, -1)), [0, 2, 6, 15])
    assert_holds(lv.certify("E(abs(kappa_1 - y))", priors.Pam(2), digits=8), truth, 8)


@pytest.mark.parametrize(
    "integrand",
    ["y**4", "log(f)", "kappa_4**2", "1/sqrt(f)", "log(kappa_2)", "kappa_3**2/kappa_2", "log(given(X > 0))"],
)
def test_a_tails_bound_is_above_a_part_of_that_tail(integrand):
    channel = Channel(MIXTURE.measure, sp.S.One)
    with working(64):
        bound = Tail(channel, quantity(reduced(integrand).expression), {names.sigma: arb(1)}).beyond(arb(6))
    values = lv.certify(f"f*abs({integrand})", MIXTURE, y=[-7 - k / 4 for k in range(1, 20)], digits=3)
    assert float(sum(values)) / 4 < float(bound) < float("inf")


@pytest.mark.parametrize(("centre", "radius"), [(0.5, 0.5), (6, 2), (-12, 1)])
def test_a_discs_bounds_hold_at_complex_points(centre, radius):
    def log_f(z, parts=PARTS):
        return mpmath.log(sum(w * mpmath.exp(-((z - m) ** 2) / (2 * v + 2)) / mpmath.sqrt(v + 1) for w, m, v in parts))

    def atom_share(z):
        return mpmath.exp(log_f(z, PARTS[:1]) - log_f(z))

    channel = Channel(MIXTURE.measure, sp.S.One)
    truths = {LogDensity(1): lambda z: mpmath.diff(log_f, z), Cumulant(3): lambda z: mpmath.diff(log_f, z, 3)}
    with working(64):
        disc, reach = OnDisc(channel, arb(centre), arb(radius)), arb(radius / 2)
        assert disc.is_analytic
        closed, opened = (disc.derivative(Probability(sp.S.Zero, relation, 0), reach) for relation in (">=", ">"))
        for z in (centre + radius / 2 * mpmath.expjpi(turn / 4) for turn in range(8)):
            assert (closed - opened).contains(complex(atom_share(z)))
            assert abs(mpmath.exp(log_f(z))) / mpmath.sqrt(2 * mpmath.pi) <= float(disc.largest_density(reach))
            for basic, truth in truths.items():
                assert disc.derivative(basic, reach).contains(complex(truth(z)))


@pytest.mark.parametrize(
    ("expression", "prior", "y"),
    [
        ("kappa_2 - 1", "pam(2)", 0),
        ("kappa_2 + kappa_1**2 - 1", "pam(2)", 0.1),
        ("kappa_2*kappa_4 + 2*kappa_2**3 - kappa_3**2", "discrete([0, 1/3], [1, 2])", 2),
        ("given(X > 0) - (1 + kappa_1)/2", "pam(2)", 3),
        ("kappa_1 - y - s*score", "spike_and_slab(0.5)", 1),
    ],
)
def test_a_zero_under_few_components_is_exact(expression, prior, y):
    assert lv.certify(expression, parse(prior), "1/3", y) == 0


def test_a_value_that_is_only_near_a_round_number_is_not_exact():
    assert Evaluation(["kappa_1", "kappa_2"], priors.Pam(2), sp.S.One).exactly(sp.Integer(100)) == [None, None]
    assert Evaluation(["kappa_2"], priors.Discrete([0, 1], [1, 2]), sp.S.One).exactly(sp.S.Half) == [sp.Rational(2, 9)]
    assert lv.certify("kappa_1 - 1", priors.Pam(2), y=100, digits=5) < 0


def test_an_event_beyond_the_support_is_sure():
    assert lv.certify("E(given(X > 1)**2) + E(y*D(given(X < 2), y))", priors.Pam(2)) == 0
    assert lv.certify("given(X >= 1)", priors.Pam(2), y=0) == 0.5


def test_a_high_derivative_to_few_digits():
    # Its bounds on a disc overstate it by more than the precision asked for.
    rough, fine = (lv.certify("D(mmse, snr, 9)", priors.Exponential(1), 5, digits=digits) for digits in (1, 12))
    assert rough.overlaps(fine)


def test_a_wide_component_rules_the_tail_beyond_many_atoms():
    prior = priors.Mixture([priors.Normal("1.3", "0.2"), priors.Pam(12, "0.1")])
    assert lv.certify("E(y**3)", prior, "0.3", digits=15).overlaps((13**3 + 3 * 13 * 13) / sp.Integer(2000))


def test_several_y_and_sigma():
    rows = lv.certify("kappa_1", priors.Normal(), sigma=[1, 3], y=[0, 10, 20])
    assert [[float(value) for value in row] for row in rows] == [[0, 5, 10], [0, 1, 2]]
    assert list(map(float, lv.certify(lv.language.mmse, priors.Normal(), sigma=(1, 3)))) == [0.5, 0.9]


@pytest.mark.parametrize(
    ("expression", "prior", "y", "message"),
    [
        ("variance", "cauchy()", None, r"variance diverges.*E\|X\|\^2"),
        ("E(y)", "horseshoe()", None, "diverges"),
        ("E(abs(y)**3)", "student_t(3)", None, r"E\(.*diverges.*E\|X\|\^3.1"),
        ("E(1/f)", "pam(2)", None, r"E\(1/f\) diverges"),
        ("E(1/y)", "pam(2)", None, "diverges"),
        ("E(1/kappa_2**2)", "laplace()", None, "cannot be bounded"),
        ("E(sqrt(kappa_3))", "pam(2)", None, "not be real"),
        ("E(given(X > y))", "pam(2)", None, "at one y only"),
        ("kappa_3/kappa_1", "pam(2)", 0, "divides by 0"),
        ("log(kappa_1)", "pam(2)", -1, "not real"),
        ("1/kappa_3", "normal()", 1, "divides by a cumulant that is 0"),
    ],
)
def test_what_has_no_value_is_refused_by_name(expression, prior, y, message):
    with pytest.raises(lv.CertificationError, match=message):
        lv.certify(expression, parse(prior), y=y, digits=5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"expression": "kappa_2"}, "pass y"),
        ({"digits": 501}, "digits is 501"),
        ({"prior": priors.Cauchy(), "digits": 61}, "digits is 61"),
        ({"sigma": [1, 0]}, "sigma is 0"),
        ({"seconds": 1e-9}, "the time ran out"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        lv.certify(**{"expression": "mmse", "prior": priors.Pam(2)} | arguments)


def test_only_the_atoms_that_count_are_summed():
    atoms = range(-9999, 10_000, 2)
    weights = [mpmath.exp(-(mpf(atom - 0.5) ** 2) / 18) for atom in atoms[4950:5050]]
    mean = mpmath.fdot(weights, atoms[4950:5050]) / sum(weights)
    assert_holds(lv.certified_cumulants(priors.Pam(10_000), 0.5, 3, digits=30)[0], mean, 30)
    # A heavy atom far away still outweighs light ones nearby.
    lopsided = priors.Discrete([*range(20), 60], [*["1e-1000"] * 20, 1])
    assert float(lv.certify("kappa_1", lopsided, y=0)) == 60
