"""`check_posterior` passes careful code for each family, and fails faulty code with an example that can be pasted."""

import functools
import runpy
import textwrap
from pathlib import Path

import numpy as np
import pytest
from scipy.special import erfcx, expit, log_ndtr, logit, ndtr
from scipy.stats import truncnorm

import estimators as est
import lanczos_verify as lv
from lanczos_verify._kit.posterior import PosteriorCheck
from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.search import Mismatch, search
from lanczos_verify.priors import Cauchy, Discrete, Exponential, Gamma, Mixture, Normal, Pam, SpikeAndSlab, Uniform

CASES = {case.name: case for case in runpy.run_path(Path(__file__).parents[2] / "benchmarks/kit_styles.py")["CASES"]}
MOMENTS = ["kappa_1", "kappa_2"]


def posed(prior, expressions="kappa_1", examples=60, dtype="float64", vectorized=False, **ranges):
    check, problems = PosteriorCheck(prior, expressions, Precision.of(dtype), vectorized, ranges), []
    search(print, check.problems, problems.append, examples=examples, seed=0)
    assert len(problems) == examples
    return check, problems


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", CASES)
def test_careful_code_passes_in_every_style(name, dtype):
    case = CASES[name]
    check, problems = posed(case.prior, case.expressions, case.examples // 25, dtype, case.vectorized)
    for problem in problems:
        for fn in case.careful.values():
            check.judge(fn, problem)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("name", ["Normal", "Pam(2)", "Pam(4), Gray bits", "Uniform"])
def test_every_planted_fault_gives_a_wrong_value(name, dtype):
    case = CASES[name]
    check, problems = posed(case.prior, case.expressions, 80, dtype, case.vectorized)
    for fn in case.faulty.values():
        with pytest.raises(Mismatch, match="but the certified value is"):
            for problem in problems:
                check.judge(fn, problem)


def test_code_may_measure_from_an_edge_of_the_prior_that_is_far_from_the_mean():
    case = CASES["Uniform"]
    lv.check_posterior(
        case.careful["log_normalized"], Uniform, case.expressions, lower=-30, upper=0, sigma=1, y=199, examples=1
    )


def scipy_moments(y, sigma, lower, upper):
    return truncnorm.stats((lower - y) / sigma, (upper - y) / sigma, y, sigma)


def shrink(y, sigma, mean, sd):
    gain = sd**2 / (sd**2 + sigma**2)
    return mean + gain * (y - mean), gain * sigma**2


@pytest.mark.parametrize("options", [{}, {"dtype": "float32", "vectorized": True}])
def test_a_failure_can_be_pasted_and_shows_the_gross_error(options):
    def faulty(y, sigma, mean, sd):
        return shrink(y, sigma, mean, sd)[0], sd**2 - sd**4 / (sd**2 + sigma**2) + 1e-12 * sd**2

    with pytest.raises(AssertionError, match="faulty fails on") as failure:
        lv.check_posterior(faulty, Normal, MOMENTS, **options)
    _, *inputs, verdict = str(failure.value).splitlines()
    exec(textwrap.dedent("\n".join(inputs)), {"np": np}, pasted := {})
    assert list(pasted) == ["y", "sigma", "mean", "sd"]
    assert verdict.startswith("kappa_2 ") and f" is {float(faulty(**pasted)[1])!r}, but" in verdict


def test_a_gross_error_is_shown_before_a_slight_one_and_a_slight_one_still_fails():
    def slight(y, sigma):
        return np.tanh(y / sigma**2) * (1 + 1e-9)

    with pytest.raises(AssertionError, match=r"kappa_1 is -?0\.\d+, but"):
        lv.check_posterior(slight, Pam(2), "kappa_1", examples=30)
    with pytest.raises(AssertionError, match=r"kappa_1 is 7\.0, but"):
        lv.check_posterior(lambda y, sigma: 7 if abs(y) > 50 else slight(y, sigma), Pam(2), "kappa_1")
    lv.check_posterior(slight, Pam(2), "kappa_1", epsilon=1e-9, examples=30)


def test_textbook_formulas_pass_only_in_the_range_that_they_serve():
    lv.check_posterior(scipy_moments, Uniform, MOMENTS, tail=3, width=(0.5, 10), offset=10, examples=40)

    def unguarded(y, sigma):
        up, down = np.exp(-((y - np.array([1, -1])) ** 2) / (2 * sigma**2))
        return (up - down) / (up + down)

    lv.check_posterior(unguarded, Pam(2), "kappa_1", tail=30, examples=40)
    with pytest.raises(AssertionError, match="kappa_1 is nan"):
        lv.check_posterior(unguarded, Pam(2), "kappa_1")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_every_range_is_kept_and_reached(dtype):
    ranges = {"y": (-0.7, 50), "sigma": (0.1, 3.3), "lower": (-np.inf, 0.1), "upper": 1}
    check, problems = posed(Uniform, examples=150, dtype=dtype, **ranges)
    for name, ends in ranges.items():
        values = np.array([check.arguments(problem)[name] for problem in problems])
        assert values.dtype == dtype
        assert np.min(ends) <= float(values.min()) and float(values.max()) <= np.max(ends)
        assert values.max() > 0.9 * np.max(ends)


def test_ranges_of_lists_and_ranges_in_units_of_sigma():
    for problem in posed(Discrete, weights=(0.01, 1), offset=5, width=(1, 2), tail=4)[1]:
        atoms, weights = map(np.array, problem.parameters.values())
        assert weights.min() >= 0.01 and weights.sum() == pytest.approx(1)
        assert abs(atoms[0]) / problem.sigma < 5.001 and np.abs(atoms - problem.y).min() / problem.sigma < 4.001
        assert (np.abs(np.diff(atoms) / problem.sigma - 1.5) < 0.501).all()


def test_a_mean_by_erfcx_passes_and_one_by_a_difference_of_logarithms_fails():
    def mean(hazard):
        return lambda y, sigma, rate: y - sigma**2 * rate + sigma * hazard(sigma * rate - y / sigma)

    lv.check_posterior(mean(lambda z: np.sqrt(2 / np.pi) / erfcx(z / 2**0.5)), Exponential, "kappa_1", examples=60)
    with pytest.raises(AssertionError, match="kappa_1 is"):
        lv.check_posterior(
            mean(lambda z: np.exp(-z * z / 2 - log_ndtr(-z)) / np.sqrt(2 * np.pi)), Exponential, "kappa_1"
        )


def test_a_family_may_be_any_function():
    def null_probability(y, sigma, null_weight, ratio):
        return expit(
            logit(null_weight) + np.log1p(ratio / sigma**2) / 2 - (y / sigma) ** 2 / 2 / (1 + sigma**2 / ratio)
        )

    def family(null_weight, ratio):
        return SpikeAndSlab(null_weight, Normal(0, ratio**0.5))

    lv.check_posterior(null_probability, family, "given(X == 0)", ratio=(0.1, 10), examples=20)
    assert {problem.prior.shape for problem in posed(functools.partial(Gamma, shape=2), examples=10)[1]} == {2}


def test_a_fitted_prior_and_our_own_mixture():
    prior = est.GaussianMixture([0.5, 0.3, 0.2], [0, 1, -3], [0, 2, 0.1])
    cumulants = list(map(lv.language.kappa, (1, 2, 3, 4)))
    lv.check_posterior(lambda y, sigma: prior.cumulants(y, sigma, 4), prior, cumulants, vectorized=True, examples=20)


@pytest.mark.parametrize(
    ("prior", "expression", "code"),
    [
        (Normal(0, 1), "score", lambda y, s: -y / (1 + s)),
        (Normal(0, 1), "f", lambda y, s: np.exp(-y * y / (1 + s) / 2) / np.sqrt(2 * np.pi * (1 + s))),
        (Normal(0, 1), "sqrt(given(X**2) - given(X)**2)", lambda y, s: np.sqrt(s / (1 + s))),
        (Normal(0, 1), "given(X > y)", lambda y, s: ndtr(-y * np.sqrt(s / (1 + s)))),
        (Normal(0, 1), "information", lambda y, s: np.log1p(1 / s) / 2),
        (Normal(0, 1), "D(mmse, snr)", lambda y, s: -((s / (1 + s)) ** 2)),
        (Pam(2), "log(given(X > 0)/(1 - given(X > 0)))", lambda y, s: 2 * y / s),
        (Pam(2), "log(given(X > 0))", lambda y, s: -np.log(1 + np.exp(-2 * abs(y) / s)) + min(2 * y / s, 0)),
        (Pam(2), "D(given(X > 0), y)", lambda y, s: 2 / s * expit(2 * y / s) * expit(-2 * y / s)),
    ],
)
def test_each_part_of_the_language_has_a_tolerance_that_tells_right_from_nearly_right(prior, expression, code):
    check, problems = posed(prior, expression, 25)
    for problem in problems:
        check.judge(lambda y, sigma: code(y, sigma**2), problem)
    with pytest.raises(Mismatch, match="certified"):
        for problem in problems:
            check.judge(lambda y, sigma: code(y, sigma**2) * (1 + 1e-10), problem)


@pytest.mark.parametrize("result", [None, 0.0, [0.0], [0.0] * 3, "00", [[0.0, 0.0]] * 2])
def test_an_answer_of_the_wrong_shape_is_a_failure(result):
    with pytest.raises(AssertionError, match=r"It returned .*one real number for each of 2 expression"):
        lv.check_posterior(lambda y, sigma: result, Pam(2), MOMENTS)


@pytest.mark.parametrize(
    ("prior", "expressions", "ranges", "error", "message"),
    [
        (Uniform, MOMENTS, {"lowr": (0, 1)}, TypeError, "no option or range lowr; .* y, sigma, lower, upper, tail"),
        (Pam(2), MOMENTS, {"width": (1, 2)}, TypeError, "the ranges are y, sigma, tail$"),
        (Mixture, MOMENTS, {}, TypeError, "parameter priors has no range"),
        ("uniform", MOMENTS, {}, TypeError, "pass one from lanczos_verify.priors"),
        (Uniform, MOMENTS, {"y": (1, 0)}, ValueError, "with low ≤ high"),
        (Uniform, MOMENTS, {"sigma": (-1, 1)}, ValueError, "must be positive"),
        (Uniform, MOMENTS, {"tail": (0, 1)}, ValueError, "the greatest distance"),
        (Uniform, [], {}, ValueError, "expressions is empty"),
        (Uniform, "kapa_1", {}, ValueError, "did you mean kappa_1"),
        (Uniform, "kappa_17", {}, ValueError, "past the limit of 16"),
        (Uniform, MOMENTS, {"lower": 2, "upper": 1}, ValueError, "decides nothing. .* lower must be the smaller"),
        (Normal(), "1/kappa_3", {}, ValueError, "decides nothing. .* undefined"),
        (Cauchy(), "variance", {}, ValueError, "decides nothing. .* diverges"),
    ],
)
def test_bad_arguments_are_refused(prior, expressions, ranges, error, message):
    with pytest.raises(error, match=message):
        lv.check_posterior(shrink, prior, expressions, **ranges)
