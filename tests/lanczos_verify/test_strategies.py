"""What the strategies reach and how they shrink, and the references tested against each other with them."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import find, given
from hypothesis import strategies as st

import lanczos_verify as lv
from lanczos_verify import priors, strategies
from lanczos_verify._kit.search import search

NORMAL = priors.Normal(0, 1)


def examples(strategy, count=200):
    found = []
    search(print, strategy, found.append, examples=count, seed=0)
    return found


@pytest.mark.parametrize(
    ("strategy", "simplest"),
    [
        (strategies.noise_levels(), "1.0"),
        (strategies.priors(), "Discrete([0], [1])"),
        (strategies.discrete_priors(), "Discrete([0], [1])"),
        (strategies.observations(NORMAL), "0.0"),
        (strategies.samples(NORMAL).map(len), "1"),
        (strategies.smooth_functions(), "exp(x)"),
        (strategies.cumulant_problems(), "CumulantProblem(atoms=[0.0], weights=[1.0], y=0.0, sigma=1.0, order=1)"),
    ],
)
def test_each_shrinks_to_something_plain(strategy, simplest):
    assert repr(find(strategy, lambda _: True)) == simplest


def test_problems_are_valid_and_reach_every_hard_region():
    problems = examples(strategies.cumulant_problems())
    for problem in problems:
        assert np.all(np.diff(problem.atoms) > 0)
        assert min(problem.weights) > 0
        assert math.fsum(problem.weights) == pytest.approx(1, abs=1e-15)
    assert min(p.sigma for p in problems) < 1e-10 < 1e10 < max(p.sigma for p in problems)
    assert max(abs(p.atoms[0]) / p.sigma for p in problems) > 1e8
    assert max(np.abs(p.y - np.array(p.atoms)).min() / p.sigma for p in problems) > 1e4
    assert min(min(p.weights) for p in problems) < 1e-150
    gaps = np.concatenate([np.diff(p.atoms) / p.sigma for p in problems])
    assert gaps.min() < 1e-4 < 1e2 < gaps.max()


def test_priors_reach_every_family():
    closed = {"Normal", "Uniform", "Laplace", "Exponential", "Discrete", "Mixture"}
    assert {type(prior).__name__ for prior in examples(strategies.priors(closed_form=True), 60)} == closed
    assert {type(prior).__name__ for prior in examples(strategies.priors(), 60)} == closed | {"Gamma", "StudentT"}


def test_samples_follow_the_prior_and_the_noise():
    prior = priors.Normal(5e-8, 4e-9)
    (sample,) = examples(strategies.samples(prior, 3e-9, min_size=10**4, max_size=10**4, outliers=False), 1)
    assert len(sample) == 10**4
    assert [sample.mean() / 5e-8, sample.std() / 5e-9] == pytest.approx([1, 1], rel=0.03)


def test_samples_and_observations_reach_far_tails():
    assert max(np.abs(sample).max() for sample in examples(strategies.samples(NORMAL))) > 1e10
    assert max(map(abs, examples(strategies.observations(NORMAL)))) > 1e4


@given(strategies.derivative_problems(max_order=6))
def test_known_derivatives_agree_with_mpmath_and_with_the_printed_formula(problem):
    f, x = problem.f, problem.x
    with mpmath.workdps(60):
        slack = 1e-40 * abs(f.amplitude) / f.length**problem.order
        assert problem.certified() == pytest.approx(float(mpmath.diff(f, x, problem.order)), rel=1e-15, abs=slack)
    formula, _, argument = repr(f).partition(" with t = ")
    printed = sp.sympify(formula).subs("t", sp.sympify(argument or "x")).subs("x", x)
    for value in (float(printed), f(x), f(np.array([x]))[0], f(complex(x)).real):
        assert value == pytest.approx(f.derivative(x, 0), rel=1e-7, abs=1e-7 * abs(f.amplitude))


@given(st.data(), strategies.noise_levels())
def test_closed_forms_lie_in_the_certified_enclosures(data, sigma):
    prior = data.draw(strategies.priors(sigma, closed_form=True))
    y = data.draw(strategies.observations(prior, sigma))
    exact = lv.exact_cumulants(prior, y, sigma, order=4)
    balls = lv.certified_cumulants(prior, y, sigma, order=4, digits=30)
    # The closed forms cancel at large offsets and in far tails, so they are evaluated with digits to spare.
    with mpmath.workdps(300):
        values = sp.lambdify([], exact, "mpmath", cse=True, docstring_limit=0)()
        for order, (value, ball) in enumerate(zip(values, balls, strict=True), start=1):
            assert abs(value - ball.mid) <= ball.radius + mpmath.mpf(sigma) ** order * 1e-100


@pytest.mark.parametrize(
    ("build", "error", "message"),
    [
        (lambda: strategies.priors(0), ValueError, "sigma is 0.0; it must be positive"),
        (lambda: strategies.noise_levels(decades=-1), ValueError, "decades is -1; it must be at least 0"),
        (lambda: strategies.discrete_priors(max_atoms=0), ValueError, "max_atoms is 0; it must be at least 1"),
        (
            lambda: strategies.samples(NORMAL, min_size=5, max_size=4),
            ValueError,
            "max_size is 4; it must be at least 5",
        ),
        (lambda: strategies.observations(strategies.priors()), TypeError, "pass one from lanczos_verify.priors"),
    ],
)
def test_impossible_arguments_are_refused_at_once(build, error, message):
    with pytest.raises(error, match=message):
        build()
