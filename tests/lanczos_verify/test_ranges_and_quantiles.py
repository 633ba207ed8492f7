"""Extremes, signs and quantiles, against closed forms and against `certify` at points."""

import mpmath
import numpy as np
import pytest
import sympy as sp

import lanczos_verify as lv
from lanczos_verify import priors
from lanczos_verify._reference.sign import Sign, prove_positive
from lanczos_verify.priors import parse


def test_the_extremes_of_a_third_cumulant():
    # Under ±1 it is −2t(1 − t²), with t = tanh y.
    least, greatest = lv.certified_range("kappa_3", priors.Pam(2), y=(-5, 4), digits=25)
    assert 4 / sp.sqrt(27) in greatest
    assert -4 / sp.sqrt(27) in least
    assert greatest.radius < 1e-25
    assert float(least.at) == pytest.approx(np.arctanh(3**-0.5), abs=1e-11)


@pytest.mark.parametrize(
    ("expression", "prior", "sigma", "ends"),
    [
        ("kappa_2", "uniform(-1, 1)", "0.01", (-10, 3)),
        ("abs(kappa_3) + y/100", "pam(4)", "0.7", (-5, 5)),
        ("given(X > 0)", "laplace(0, 1)", 1, (-30, 2)),
        ("log(f) - kappa_4/mmse", "spike_and_slab(0.9, normal(1, 3))", "0.5", (-4, 6)),
        ("kappa_2", "gamma(0.5, 2)", 1, (-3, 8)),
    ],
)
def test_extremes_are_reached_and_never_passed(expression, prior, sigma, ends):
    prior = parse(prior)
    least, greatest = lv.certified_range(expression, prior, sigma, ends, digits=10)
    for extreme in (least, greatest):
        assert extreme.overlaps(lv.certify(expression, prior, sigma, extreme.at, digits=20))
        assert extreme.radius <= 1e-10 * abs(extreme.mid)
    for value in lv.certify(expression, prior, sigma, np.linspace(*ends, 41), digits=20):
        assert least.lower <= value.upper
        assert value.lower <= greatest.upper


def test_a_narrow_peak_is_found():
    # Between two atoms the variance reaches a quarter of the squared gap, within 1e-6 of one y.
    greatest = lv.certified_range("kappa_2", priors.Discrete([0, 1], [1, 7]), "0.001", ("0.4999", "0.5002")).greatest
    assert "1/4" in greatest


@pytest.mark.parametrize(
    ("expression", "ends", "message"),
    [
        ("1/kappa_1", (-1, 2), "not bounded"),
        ("sqrt(y)", (-1, 2), "not real"),
        ("kappa_2", (1, 1), "lower must be the smaller"),
        ("kappa_2", (1, 2, 3), r"\(lower, upper\)"),
    ],
)
def test_ranges_that_are_refused(expression, ends, message):
    with pytest.raises(ValueError, match=message):
        lv.certified_range(expression, priors.Pam(2), y=ends)


@pytest.mark.parametrize(
    ("expression", "prior", "holds"),
    [
        ("1 - kappa_2", "pam(2)", True),
        ("0.77 - kappa_3", "pam(2)", True),
        ("0.7698 - kappa_3", "pam(2)", False),
        ("0.3 - f", "pam(2)", True),
        ("3 - kappa_2", "spike_and_slab(0.9, normal(0, 2))", True),
        ("1.01 - kappa_2", "pam(4)", False),
        ("1000 - kappa_1", "spike_and_slab(0.5)", False),
        # False, but only further out than the search goes.
        ("1e30 - kappa_1", "spike_and_slab(0.5)", None),
    ],
)
def test_signs_on_the_whole_line(expression, prior, holds):
    sign = prove_positive(expression, parse(prior), sp.S.One)
    assert sign.holds is holds
    if holds is False:
        assert lv.certify(expression, parse(prior), y=sign.witness) < 0


def test_signs_on_an_interval_and_out_of_time():
    arguments = "kappa_1", priors.Laplace(), sp.S.One
    assert prove_positive(*arguments, sp.Rational(1, 100), sp.Integer(5), strict=True).holds
    assert prove_positive(*arguments, -sp.Rational(1, 100), sp.Integer(5)).holds is False
    assert prove_positive(*arguments, sp.S.One, sp.Integer(5), deadline=0) == Sign(None)


@pytest.mark.parametrize("level", ["0.025", "0.5", "0.999", "1e-20"])
def test_quantiles_of_a_normal_posterior(level):
    found = lv.certified_quantile(priors.Normal(), 2, 1, level, digits=30)
    with mpmath.workdps(80):
        assert 1 + mpmath.erfinv(2 * mpmath.mpf(level) - 1) in found
    assert found.radius <= 1e-30 * abs(found.mid)


@pytest.mark.parametrize(
    ("prior", "y", "level"),
    [("uniform(0, 1)", 1000, "0.025"), ("cauchy()", 50, "0.975"), ("spike_and_slab(0.5, laplace())", 2, "0.025")],
)
def test_a_quantile_has_its_level_between_its_ends(prior, y, level):
    found = lv.certified_quantile(parse(prior), y, 1, level, digits=10)
    events = (
        lv.language.given(sp.Rational(str(sp.Float(end, 40))) >= lv.language.X) for end in (found.lower, found.upper)
    )
    below, above = (lv.certify(event, parse(prior), y=y, digits=25) for event in events)
    assert below < level < above


@pytest.mark.parametrize(
    ("prior", "y", "level", "quantile"),
    [
        ("spike_and_slab(0.9)", 1, "0.5", 0),
        ("pam(2)", 0, "0.5", -1),
        ("pam(100)", "0.3", "0.9", 1),
        ("discrete([0, 1], [1, 3])", "0.5", "0.25", 0),
        ("mixture([uniform(-2, -1), uniform(1, 2)])", 0, "0.5", -1),
    ],
)
def test_quantiles_at_atoms_and_gaps_are_exact(prior, y, level, quantile):
    assert lv.certified_quantile(parse(prior), y, 1, level) == quantile


def test_a_median_in_a_gap_whose_edge_is_not_known_exactly_is_refused():
    with pytest.raises(lv.CertificationError, match="either side of a gap"):
        lv.certified_quantile(parse("density(max(0, x^4 - 2), x, (-2, 2))"), 0, 1, "0.5", digits=3)


@pytest.mark.parametrize("level", [0, 1, 95])
def test_a_level_is_a_probability(level):
    with pytest.raises(ValueError, match="between 0 and 1"):
        lv.certified_quantile(priors.Normal(), 0, 1, level)


def test_supports():
    assert parse("mixture([pam(2), uniform(0, 3)])").support == (-1, 3)
    assert priors.Gamma(2).support == (0, sp.oo)
