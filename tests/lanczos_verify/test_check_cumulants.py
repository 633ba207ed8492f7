"""`check_cumulants` passes careful code in any style, and fails faulty code with a readable example."""

import math
import re
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

import estimators as est
import lanczos_verify as lv
from lanczos_verify._kit.search import search


def from_moments(moments):
    cumulants = []
    for n, moment in enumerate(moments):
        cumulants.append(moment - sum(math.comb(n, j) * cumulants[j] * moments[n - 1 - j] for j in range(n)))
    return cumulants


def about(center, atoms, chances, order):
    first, *higher = from_moments([chances @ (atoms - center) ** power for power in range(1, order + 1)])
    return [center + first, *higher]


def about_mean(atoms, chances, order):
    mean = chances @ atoms
    return [mean, *from_moments([0, *(chances @ (atoms - mean) ** power for power in range(2, order + 1))])[1:]]


def posterior(atoms, weights, y, sigma):
    return softmax(np.log(weights) - ((y - atoms) / sigma) ** 2 / 2)


def two_pass(atoms, weights, y, sigma, order):
    return about_mean(atoms, posterior(atoms, weights, y, sigma), order)


def log_densities(atoms, weights, y, sigma, order):
    logs = np.log(weights) - (y - atoms) ** 2 / (2 * sigma**2) - np.log(sigma * math.sqrt(2 * math.pi))
    return about_mean(atoms, np.exp(logs - logsumexp(logs)), order)


def about_mode(atoms, weights, y, sigma, order):
    chances = posterior(atoms, weights, y, sigma)
    return about(atoms[chances.argmax()], atoms, chances, order)


def in_noise_units(atoms, weights, y, sigma, order):
    return two_pass(atoms / sigma, weights, y / sigma, 1.0, order) * sigma ** np.arange(1.0, order + 1)


def shifted_by_y(atoms, weights, y, sigma, order):
    mean, *higher = two_pass(atoms - y, weights, 0.0, sigma, order)
    return [y + mean, *higher]


def scaled_likelihoods(atoms, weights, y, sigma, order):
    squares = ((y - atoms) / sigma) ** 2 / 2
    masses = weights * np.exp(squares.min() - squares)
    return about_mean(atoms, masses / masses.sum(), order)


def dropping_negligible_atoms(atoms, weights, y, sigma, order):
    chances = posterior(atoms, weights, y, sigma)
    return about_mean(atoms[chances > 1e-40], chances[chances > 1e-40], order)


def our_mixture(atoms, weights, y, sigma, order):
    return est.GaussianMixture(weights, atoms, np.zeros_like(atoms)).cumulants(y, sigma, order)


def sigma_for_its_square(atoms, weights, y, sigma, order):
    return two_pass(atoms, weights, y, math.sqrt(sigma), order)


def one_sigma_short(atoms, weights, y, sigma, order):
    return in_noise_units(atoms, weights, y, sigma, order) / sigma ** (np.arange(order) == 2)


def central_moments(atoms, weights, y, sigma, order):
    chances = posterior(atoms, weights, y, sigma)
    return [chances @ atoms, *(chances @ (atoms - chances @ atoms) ** power for power in range(2, order + 1))]


def underflowing(atoms, weights, y, sigma, order, guard=0.0):
    masses = weights * np.exp(-(((y - atoms) / sigma) ** 2) / 2) + guard
    with np.errstate(invalid="ignore"):
        return about_mean(atoms, masses / masses.sum(), order)


def guarded_underflow(*problem):
    return underflowing(*problem, guard=1e-300)


def mean_square_less_squared_mean(atoms, weights, y, sigma, order):
    chances = posterior(atoms, weights, y, sigma)
    mean, *higher = about_mean(atoms, chances, order)
    return [mean, chances @ atoms**2 - mean**2, *higher[1:]][:order]


def expanded_square(atoms, weights, y, sigma, order):
    return about_mean(atoms, softmax(np.log(weights) + (atoms * y - atoms**2 / 2) / sigma**2), order)


def floored_weights(atoms, weights, y, sigma, order):
    return two_pass(atoms, np.maximum(weights, 1e-15), y, sigma, order)


def padded_variance(atoms, weights, y, sigma, order):
    return two_pass(atoms, weights, y, math.hypot(sigma, 1e-12), order)


def dropping_unlikely_atoms(atoms, weights, y, sigma, order):
    chances = posterior(atoms, weights, y, sigma)
    return about_mean(atoms[chances > 1e-10], chances[chances > 1e-10] / chances[chances > 1e-10].sum(), order)


def single_precision(*problem):
    return [np.ldexp(float(np.float32(fraction)), power) for fraction, power in map(np.frexp, two_pass(*problem))]


@pytest.fixture(scope="module")
def worst_errors():
    """Return a function's largest error over its tolerance on each of 600 problems."""
    problems = []
    for order, count in ((4, 500), (est.limits.ORDER, 100)):
        search(print, lv.strategies.cumulant_problems(max_order=order), problems.append, examples=count, seed=1)
    assert len(problems) == 600
    cases = [(problem, problem.certified(), problem.tolerances()) for problem in problems]

    def error(fn, problem, certified, tolerances):
        values = fn(np.array(problem.atoms), np.array(problem.weights), problem.y, problem.sigma, problem.order)
        return np.max(np.abs(np.subtract(values, certified)) / tolerances)

    return lambda fn: np.array([error(fn, *case) for case in cases])


@pytest.mark.parametrize(
    "fn",
    [two_pass, log_densities, about_mode, in_noise_units, shifted_by_y, scaled_likelihoods, dropping_negligible_atoms],
)
def test_careful_code_passes_with_room_to_spare(worst_errors, fn):
    assert worst_errors(fn).max() < 0.25


@pytest.mark.parametrize(
    "fn",
    [
        sigma_for_its_square,
        one_sigma_short,
        central_moments,
        underflowing,
        guarded_underflow,
        mean_square_less_squared_mean,
        expanded_square,
        floored_weights,
        padded_variance,
        dropping_unlikely_atoms,
        single_precision,
    ],
)
def test_a_fault_shows_so_often_that_no_seed_misses_it(worst_errors, fn):
    # At this rate, 300 independent problems all pass once in 10,000 runs.
    assert np.mean(~(worst_errors(fn) <= 1)) > 0.03


@pytest.mark.parametrize("max_order", [4, est.limits.ORDER])
def test_our_mixture_passes(max_order):
    lv.check_cumulants(our_mixture, max_order=max_order, examples=150)


@pytest.mark.parametrize(
    ("fn", "symptom"),
    [
        (sigma_for_its_square, r"sigma = 2.0\n    order = 1\nkappa_1 is 0\.\d+, but the certified value is 0\.\d+"),
        (central_moments, r"sigma = 1.0\n    order = 4\nkappa_4 is 0\.\d+, but the certified value is -0\.\d+"),
        (underflowing, r"y = -?\d\d+\.0\n    sigma = 1.0\n    order = 1\nkappa_1 is nan"),
        (mean_square_less_squared_mean, r"atoms = \[\d\d+\.0, [^$]*order = 2\nkappa_2 is"),
    ],
)
def test_a_failure_shrinks_to_its_cause(fn, symptom):
    with pytest.raises(AssertionError, match=symptom) as failure:
        lv.check_cumulants(fn)
    name, atoms, *others = str(failure.value).splitlines()[:5]
    assert name == f"{fn.__name__} fails on"
    assert atoms.count(",") <= 1
    assert not re.search(r"\.\d{4}", "".join([atoms, *others]))


def test_epsilon_admits_an_approximation_but_no_wrong_formula():
    lv.check_cumulants(single_precision, epsilon=1e-7, examples=100)
    with pytest.raises(AssertionError, match="kappa_4"):
        lv.check_cumulants(central_moments, epsilon=1e-6)


def test_a_crash_is_a_failure_that_keeps_its_traceback():
    with pytest.raises(AssertionError, match="It raised ZeroDivisionError") as failure:
        lv.check_cumulants(lambda *problem: 1 / 0)
    assert isinstance(failure.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize("result", [None, [], "0", [1j]])
def test_an_answer_of_the_wrong_kind_is_a_failure(result):
    with pytest.raises(AssertionError, match=r"It returned .*; the check needs one real number"):
        lv.check_cumulants(lambda *problem: result)


def test_a_failure_that_does_not_recur_is_still_a_failure():
    calls = []

    def wrong_once(*problem):
        calls.append(problem)
        return np.add(two_pass(*problem), np.nan if len(calls) == 3 else 0)

    with pytest.raises(AssertionError, match="kappa_1 is nan"):
        lv.check_cumulants(wrong_once)


def test_a_check_writes_no_file_and_is_the_same_in_any_program(tmp_path):
    def wrong(atoms, weights, y, sigma, order):
        return [atoms[0]] * order

    with pytest.raises(AssertionError) as here:
        lv.check_cumulants(wrong)
    program = "import lanczos_verify as lv\ndef wrong(a, w, y, s, k): return [a[0]] * k\nlv.check_cumulants(wrong)"
    there = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert there.stderr.endswith(f"AssertionError: {here.value}\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("fn", "options", "error", "message"),
    [
        (3, {}, TypeError, "fn is 3, which cannot be called"),
        (two_pass, {"max_order": 17}, ValueError, "max_order is 17, past the limit of 16"),
        (two_pass, {"examples": 0}, ValueError, "examples is 0; it must be at least 1"),
        (two_pass, {"epsilon": 0.1}, ValueError, "epsilon is 0.1; pass a relative precision"),
        (two_pass, {"seed": None}, TypeError, "seed is None; pass a whole number"),
    ],
)
def test_bad_arguments_are_refused(fn, options, error, message):
    with pytest.raises(error, match=message):
        lv.check_cumulants(fn, **options)


@pytest.mark.parametrize("options", [{"epsilon": 2**-23}, {"dtype": "float32"}, {"dtype": np.float32, "max_order": 16}])
def test_certified_values_rounded_to_float32_pass(options):
    def rounded(atoms, weights, y, sigma, order):
        assert np.array_equal(np.float32([*atoms, *weights, y, sigma]), np.float64([*atoms, *weights, y, sigma]))
        balls = lv.certified_cumulants(lv.priors.Discrete(atoms, weights), y, sigma, order, digits=10)
        return np.array(balls, np.float32)

    lv.check_cumulants(rounded, examples=60, **options)


def test_in_float32_careful_code_passes_and_cancellation_fails():
    def careful(atoms, weights, y, sigma, order):
        assert atoms.dtype == weights.dtype == y.dtype == sigma.dtype == np.float32
        return two_pass(atoms, weights, y, sigma, order)

    lv.check_cumulants(careful, dtype="float32", examples=100)
    with pytest.raises(AssertionError, match="kappa_2 is"):
        lv.check_cumulants(mean_square_less_squared_mean, max_order=2, dtype="float32")
