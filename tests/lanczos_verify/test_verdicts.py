"""Inputs on which SymPy's own answer is wrong, or on which a careless search for a witness is."""

import threading
from contextlib import suppress

import pytest
import sympy as sp
from sympy import Integral, Limit, Product, Rational, Sum, cos, exp, log, oo, pi, sin, sqrt

import lanczos_verify as lv
from lanczos_verify._theory.time_limit import OutOfTime, within

a, b = sp.symbols("a b", positive=True)
t, m = sp.symbols("t m", real=True)
n, k = sp.Symbol("n", integer=True, positive=True), sp.Symbol("k", integer=True)


def result_of(test, *arguments, seconds=30, **options):
    def check(work, wrong=False):
        work.require("The planted fault.", sp.false if wrong else sp.true)
        getattr(work, test)("The test.", *arguments, **options)

    faults = {"wrong": {"wrong": True}}
    return lv.verify(lv.Claim(id="mine", statement="", check=check, faults=faults, evidence="exact", seconds=seconds))[
        0
    ]


ALTERNATING = Sum((-1) ** k * k * sp.binomial(n, k), (k, 0, n))


@pytest.mark.parametrize(
    ("left", "right", "outcome"),
    [
        (Integral(1 / (sqrt(3) + cos(t)), (t, 0, 2 * pi)), 0, "refuted"),
        (Integral(1 / (sqrt(3) + cos(t)), (t, 0, 2 * pi)), pi * sqrt(2), "holds"),
        (Integral(abs(cos(t)), (t, 0, 4 * pi)), 4, "refuted"),
        (Integral(abs(cos(t)), (t, 0, 4 * pi)), 8, "holds"),
        (Integral(1 / (t - a) ** 2, (t, 0, 1)), 1 / (a * (a - 1)), "refuted"),
        (Integral(1 / (t + a) ** 2, (t, 0, 1)), 1 / (a * (a + 1)), "holds"),
        (Integral(exp(-(t**2)) / t, (t, -oo, oo)), 0, "undecided"),
        (Integral(1 / t, (t, -1, 1)), Integral(1 / t, (t, -1, 1)), "undecided"),
        (Integral(cos(n * t) * cos(50 * t), (t, 0, 2 * pi)), 0, "refuted"),
        (Integral(sin(t) / t, (t, 0, oo)), pi / 2, "holds"),
        (Integral(1 / (1 + t**4), (t, -oo, oo)), pi / sqrt(2), "holds"),
        (ALTERNATING, 0, "refuted"),
        (Sum(a**k, (k, 0, oo)), 1 / (1 - a), "refuted"),
        (Sum(1 / k**2, (k, 1, oo)), pi**2 / 6, "holds"),
        (Product(1 + 1 / k, (k, 1, n)), n + 1, "holds"),
        (Limit((1 + m / t) ** t, t, oo), exp(m), "holds"),
        (Limit(sin(t) / t, t, 0), 0, "refuted"),
        (sp.Max(a, 10**9), 10**9, "refuted"),
    ],
    ids=str,
)
def test_identities(left, right, outcome):
    result = result_of("equal", left, right)
    assert result.outcome == outcome, result.reason


def test_a_witness_names_the_one_value_that_fails():
    assert "differ by -1.000 at n = 1." in result_of("equal", ALTERNATING, 0).reason


@pytest.mark.parametrize(
    ("test", "expression", "outcome"),
    [
        ("positive", -log(sp.erf(3 * a)), "holds"),
        ("positive", 1 + cos(t), "refuted"),
        ("positive", 8 - a, "refuted"),
        ("positive", a - Rational(1, 10), "refuted"),
        ("positive", a - Rational(1, 10**30), "refuted"),
        ("positive", exp(a) - 1 - a, "holds"),
        ("positive", exp(t) - 1 - t, "refuted"),
        ("nonnegative", exp(t) - 1 - t, "holds"),
        ("nonnegative", (t - 3) ** 2 - Rational(1, 10**12), "refuted"),
        ("nonnegative", a**2 + b**2 - 2 * a * b, "holds"),
        ("positive", a**2 + b**2 - 2 * a * b, "refuted"),
        ("nonnegative", sqrt(t), "refuted"),
    ],
    ids=str,
)
def test_signs(test, expression, outcome):
    result = result_of(test, expression)
    assert result.outcome == outcome, result.reason


def test_a_simplifier_that_returns_a_verdict_proves_nothing():
    assert result_of("equal", sin(t), cos(t), by=lambda difference: difference.equals(0)).outcome == "refuted"
    result = result_of("equal", sin(t) ** 2, 1 - cos(t) ** 2, by=lambda difference: difference.equals(0))
    assert result.outcome == "undecided"
    assert "must return the simplified difference" in result.reason


@pytest.mark.parametrize(("cross", "outcome"), [(2, "undecided"), (3, "refuted")])
def test_comparing_forms_refutes_only_what_is_false(cross, outcome):
    @lv.claim("mine", "", evidence="exact", faults={"wrong": {"cross": 0}})
    def mine(work, cross=cross):
        work.require("", (t + 1) ** 2 == t**2 + cross * t + 1)

    assert lv.verify(mine)[0].outcome == outcome


def test_enclosures_work_in_tests():
    mean = lv.certified_cumulants(lv.priors.Discrete([-1, 1]), 1, 1, 1)[0]
    assert result_of("less", abs(mean - sp.tanh(1)), Rational(1, 10**40)).outcome == "holds"
    assert result_of("at_most", mean, Rational(3, 4)).outcome == "refuted"
    assert result_of("equal", mean, sp.tanh(1) + Rational(1, 10**40)).outcome == "refuted"
    assert "never that they are equal" in result_of("equal", mean, sp.tanh(1)).reason


def forever(*_):
    while True:
        sp.expand((t + 1) ** 5)


def test_running_out_of_time_is_undecided():
    result = result_of("equal", Integral(sqrt(sp.tan(t) + t) * log(t), (t, 0, 1)), a, by=forever, seconds=0.001)
    assert result.outcome == "undecided"
    assert "did not finish" in result.reason


def test_a_result_that_follows_a_swallowed_interruption_is_not_trusted():
    def swallow():
        with suppress(BaseException):
            forever()
        return "garbage"

    with pytest.raises(OutOfTime):
        within(0.01, swallow)


def test_the_time_limit_works_on_any_thread():
    stopped = []

    def run():
        with pytest.raises(OutOfTime):
            within(0.05, forever)
        stopped.append(True)

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    assert stopped


def test_an_unrelated_check_is_shown_as_the_authors_word():
    @lv.claim("mine", "1 = 2", evidence="proved", faults={"wrong": {"power": 3}})
    def mine(work, power=2):
        work.equal("So 1 = 2.", t * t, t**power, show=sp.Eq(1, 2, evaluate=False))

    ledger = lv.verify(mine)
    for text in (repr(ledger), str(ledger), str(ledger[0]), ledger.to_html()):
        assert "author's label" in text.replace("&#x27;", "'")
        assert "t**2 = t**2" in text
    assert ledger[0].as_dict()["evidence_by"] == "author"
    said, tested = str(ledger[0]).split("So 1 = 2.")[1].split("✓ Tested:")
    assert "1 = 2" in said
    assert "1 = 2" not in tested


y = sp.Symbol("y", positive=True)


def test_moments_across_a_pole_are_infinite():
    moments = lv.estimator_moments(1 / (y - 2) ** 2, 1 / a, (y, 0, a), a)
    assert (moments.mean.subs(a, 3), moments.variance.subs(a, 3)) == (oo, oo)
    assert moments.mean.subs(a, 1) == Rational(1, 2)


def test_means_count_every_period():
    mean = lv.estimator_moments(sp.Heaviside(sin(y)), a * exp(-a * y), (y, 0, oo), a).mean
    assert sp.simplify((mean - 1 / (1 + exp(-pi * a))).rewrite(exp)) == 0
    assert lv.estimator_moments(abs(sin(2 * y)), (1 + m * cos(y)) / (2 * pi), (y, 0, 2 * pi), m).mean == 2 / pi


def test_a_target_may_be_identifiable_when_the_parameters_are_not():
    family = exp(-((t - a - b) ** 2) / 2) / sqrt(2 * pi), (t, -oo, oo), [a, b]
    assert lv.cramer_rao_bound(*family, target=a + b) == 1
    with pytest.raises(ValueError, match="the target a is not identifiable"):
        lv.cramer_rao_bound(*family, target=a)
