"""The horseshoe and quasi-Cauchy priors, whose marginals have forms that share nothing with their densities."""

import mpmath
import numpy as np
import pytest
import sympy as sp
from flint import acb, arb
from mpmath import mpf

import lanczos_verify as lv
from lanczos_verify import priors
from lanczos_verify._balls.precision import working
from lanczos_verify._balls.quadrature.formula import X
from lanczos_verify._balls.quadrature.special import Asymptotic, Erfcx, LogMoment
from lanczos_verify.priors import parse

QUASI_CAUCHY = "1 - abs({0})*sqrt(pi/2)*exp({0}^2/2)*erfc(abs({0})/sqrt(2))"


def assert_near(enclosure, truth):
    assert abs(enclosure.mid - truth) <= enclosure.radius + 1e-27 * abs(truth) < 1e-20 * abs(truth)


@pytest.mark.parametrize(("scale", "y", "sigma"), [(1, 3, 1), ("0.01", "0.5", 2), (5, 4, "0.01"), (1, 10**6, 1)])
@mpmath.workdps(32)
def test_the_horseshoe_is_a_scale_mixture(scale, y, sigma):
    def mixed(power):
        def integrand(t):
            spread = (mpf(scale) * mpmath.exp(t)) ** 2
            total = spread + mpf(sigma) ** 2
            return mpmath.npdf(mpf(y), 0, mpmath.sqrt(total)) * (spread / total) ** power * mpmath.sech(t) / mpmath.pi

        # The trapezoid rule in log λ, on a strip of half-width π/4, is wrong by about exp(−π²/2h) = 5e-35.
        return mpmath.fsum(integrand(mpf(k) / 16) for k in range(-1100, 900)) / 16

    prior, density = priors.Horseshoe(scale), mixed(0)
    assert_near(lv.certified_density(prior, y, sigma, digits=22), density)
    assert_near(lv.certify("kappa_1", prior, sigma, y, digits=22), mpf(y) * mixed(1) / density)


def test_horseshoe_draws():
    draws = priors.Horseshoe(2).sample(40_000, 0)
    # With an enormous σ the posterior is the prior. Four standard errors are under 0.01.
    assert np.mean(draws > 1) == pytest.approx(
        float(lv.certify("given(X > 1)", priors.Horseshoe(2), 1e6, 0, 3)), abs=0.01
    )


@pytest.mark.parametrize(
    ("formula", "centre"),
    [
        (QUASI_CAUCHY.format("x"), 0),
        (QUASI_CAUCHY.format("(x - 3)"), 3),
        ("(exp(-x^2/2)/sqrt(2*pi) - abs(x)*(1 - erf(abs(x)/sqrt(2)))/2) / exp(-x^2/2)", 0),
    ],
)
@mpmath.workdps(60)
def test_the_quasi_cauchy_has_its_closed_marginal(formula, centre):
    def marginal(y):
        return -mpmath.expm1(-y * y / 2) / (y * y * mpmath.sqrt(2 * mpmath.pi))

    prior = parse(f"density({formula}, x)")
    for y in (2, -40, 300, 10**12):
        assert_near(lv.certified_density(prior, centre + y, 1, digits=22), marginal(mpf(y)))
    third = mpmath.diff(lambda y: mpmath.log(marginal(y)), 300, 3)
    assert_near(lv.certify("kappa_3", prior, y=centre + 300, digits=22), third)


def test_an_erfc_tail_that_is_too_heavy_is_refused():
    with pytest.raises(lv.CertificationError, match="not integrable"):
        parse("density(exp(x^2)*erfc(abs(x)), x)")


def test_a_heavy_tail_counts_in_an_average():
    # Y's tail beyond 10^4 still holds 1e-3 of the entropy. The Voigt profile is the density of Y.
    def term(t):
        z = mpmath.mpc(1, -mpmath.sinh(t)) / mpmath.sqrt(2)
        density = (mpmath.exp(z * z) * mpmath.erfc(z)).real / mpmath.sqrt(2 * mpmath.pi)
        return -density * mpmath.log(density) * mpmath.cosh(t)

    with mpmath.workdps(40):
        truth = (term(mpf(0)) + 2 * mpmath.fsum(term(mpf(k) / 8) for k in range(1, 200))) / 8
    found = lv.certify("entropy", priors.Cauchy(), digits=6)
    assert abs(found.mid - truth) <= found.radius + 1e-8


@pytest.mark.parametrize(
    ("node", "truth"),
    [
        (Erfcx(X, 0), lambda z: mpmath.exp(z * z) * mpmath.erfc(z)),
        (Erfcx(X, 2), lambda z: mpmath.hyperu(1.5, 0.5, z * z) / (4 * mpmath.sqrt(mpmath.pi))),
        (LogMoment(X, 0), lambda z: (mpmath.e1(z) + mpmath.euler + mpmath.log(z)) / z),
        (Asymptotic(X, 1, 1), lambda z: z * z * mpmath.exp(z * z) * mpmath.e1(z * z)),
    ],
)
@pytest.mark.parametrize("centre", [0.25, 1.5, 6.125, 30])
@mpmath.workdps(120)
def test_special_functions_on_balls_and_boxes(node, truth, centre):
    with working(100):
        assert node.at(arb(centre)).rel_accuracy_bits() > 85
        for radius in (0, centre / 2**20, centre / 4):
            ball, box = node.at(arb(centre, radius)), node.on_box(acb(arb(centre, radius), arb(0, radius)))
            for step in (-radius, radius):
                with working(400):
                    assert ball.contains(arb(truth(mpf(centre + step))))
                    assert box.contains(acb(truth(mpmath.mpc(centre + step, radius))))
        slope = mpmath.diff(truth, centre)
        factor, following = sp.diff(node, X).xreplace({X: (z := sp.Symbol("z"))}).as_independent(type(node))
        assert float(factor.subs(z, centre)) * float(following.at(arb(centre))) == pytest.approx(slope, rel=1e-12)
