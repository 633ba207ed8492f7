"""How each strategy of `lanczos_verify.strategies` draws its values."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np
from hypothesis import strategies as st
from numpy.typing import DTypeLike

from estimators import limits
from estimators.arguments import Floats, positive_number, whole_number
from lanczos_verify import priors as laws
from lanczos_verify._kit.choices import coin, decimal, generator, magnitude, offset, pick, sign, small_number
from lanczos_verify._kit.functions import SHAPES, SmoothFunction
from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.problems import CumulantProblem, DerivativeProblem
from lanczos_verify._kit.reach import FOR_FLOAT64, Reach
from lanczos_verify.priors.base import checked_prior

MOST_ATOMS = 100
LARGEST_SAMPLE = 10**7


def noise_levels(*, decades: int = FOR_FLOAT64.unit_decades) -> st.SearchStrategy[float]:
    """Generate σ from 10^-decades to 10^decades."""
    return _magnitudes(whole_number("decades", decades, least=0, most=300)).map(float)


def discrete_priors(sigma: float = 1.0, *, max_atoms: int = 6) -> st.SearchStrategy[laws.Discrete]:
    """Generate priors on a few atoms, placed so as to be hard at noise level `sigma`."""
    return _discrete_priors(_unit(sigma), _atom_count(max_atoms))


def priors(sigma: float = 1.0, *, closed_form: bool = False) -> st.SearchStrategy[laws.Prior]:
    """Generate priors of the named families, and mixtures of them, placed so as to be hard at noise level `sigma`.

    With `closed_form`, generate only those that `exact_cumulants` takes.
    """
    return _priors(_unit(sigma), closed_form)


def observations(prior: laws.Prior, sigma: float = 1.0) -> st.SearchStrategy[float]:
    """Generate one y: within a few σ of a value that X takes, or far into a tail."""
    return _observations(checked_prior(prior), _unit(sigma))


def samples(
    prior: laws.Prior, sigma: float = 1.0, *, min_size: int = 1, max_size: int = 1000, outliers: bool = True
) -> st.SearchStrategy[Floats]:
    """Generate arrays of draws of Y = X + N(0, σ²), rounded to about σ/1000.

    With `outliers`, the last draw of some samples is moved by up to 1e12 σ.
    """
    least = whole_number("min_size", min_size, least=1, most=LARGEST_SAMPLE)
    most = whole_number("max_size", max_size, least=least, most=LARGEST_SAMPLE)
    return _samples(checked_prior(prior), positive_number("sigma", sigma), least, most, outliers)


def smooth_functions(*, any_scale: bool = True) -> st.SearchStrategy[SmoothFunction]:
    """Generate functions with known derivatives.

    Each varies over a `length` from 1e-6 to 1e6, about a `center` up to 1e6 lengths from 0. Without `any_scale`, the
    length is from 0.1 to 1 and the center within 10 lengths.
    """
    return _smooth_functions(any_scale)


def cumulant_problems(
    *, max_order: int = 4, max_atoms: int = 6, dtype: DTypeLike = "float64"
) -> st.SearchStrategy[CumulantProblem]:
    """Generate the problems of `check_cumulants`. y lies near an atom, where two atoms tie, or far into a tail."""
    precision = Precision.of(dtype)

    def fits(problem: CumulantProblem) -> bool:
        atoms = problem.atoms
        return len(set(atoms)) == len(atoms) and precision.holds_powers(
            problem.sigma, atoms[-1] - atoms[0], problem.order
        )

    return _cumulant_problems(_order(max_order), _atom_count(max_atoms), precision).filter(fits)


def derivative_problems(
    *, max_order: int = 4, any_scale: bool = True, dtype: DTypeLike = "float64"
) -> st.SearchStrategy[DerivativeProblem]:
    """Generate the problems of `check_derivative`: one of `smooth_functions`, a point where it varies, and an order."""
    precision = Precision.of(dtype)

    def fits(problem: DerivativeProblem) -> bool:
        return precision.holds(abs(problem.f.amplitude) / problem.f.length**problem.order)

    return _derivative_problems(_order(max_order), any_scale, precision).filter(fits)


def _unit(sigma: float) -> Fraction:
    return decimal(positive_number("sigma", sigma))


def _order(max_order: int) -> int:
    return whole_number("max_order", max_order, least=1, most=limits.ORDER)


def _atom_count(max_atoms: int) -> int:
    return whole_number("max_atoms", max_atoms, least=1, most=MOST_ATOMS)


@st.composite
def _magnitudes(draw: st.DrawFn, decades: int) -> Fraction:
    return magnitude(draw, -decades, decades)


@st.composite
def _discrete_priors(draw: st.DrawFn, unit: Fraction, max_atoms: int) -> laws.Discrete:
    atoms, weights = FOR_FLOAT64.atoms_and_weights(draw, max_atoms)
    return laws.Discrete([atom * unit for atom in atoms], weights)


def _continuous_prior(draw: st.DrawFn, unit: Fraction, location: Fraction, closed_form: bool) -> laws.Prior:
    scale = FOR_FLOAT64.width(draw) * unit
    families: list[Callable[[], laws.Prior]] = [
        lambda: laws.Normal(location, scale),
        lambda: laws.Uniform(location, location + scale),
        lambda: laws.Laplace(location, scale),
        lambda: laws.Exponential(1 / scale),
        lambda: laws.Gamma(pick(draw, [2, 5, Fraction(1, 2), Fraction(7, 2)]), scale),
        lambda: laws.StudentT(pick(draw, [3, 1, 10, Fraction(5, 2)]), location, scale),
    ]
    return pick(draw, families[:4] if closed_form else families)()


@st.composite
def _priors(draw: st.DrawFn, unit: Fraction, closed_form: bool) -> laws.Prior:
    kind = pick(draw, ["discrete", "continuous", "continuous", "mixture"])
    if kind == "discrete":
        return draw(_discrete_priors(unit, 6))
    location = FOR_FLOAT64.offset(draw) * unit
    first = _continuous_prior(draw, unit, location, closed_form)
    if kind == "continuous":
        return first
    location += small_number(draw) * unit
    second = _continuous_prior(draw, unit, location, closed_form) if coin(draw) else laws.Discrete([location])
    weight = FOR_FLOAT64.relative_weight(draw) / 2
    return laws.Mixture([first, second], [1 - weight, weight])


@st.composite
def _observations(draw: st.DrawFn, prior: laws.Prior, unit: Fraction) -> float:
    near = round(Fraction(prior.sample(1, generator(draw))[0]) / unit)
    return float((near + FOR_FLOAT64.displacement(draw)) * unit)


@st.composite
def _samples(draw: st.DrawFn, prior: laws.Prior, sigma: float, least: int, most: int, outliers: bool) -> Floats:
    size = pick(draw, np.geomspace(least, most, 64).round().astype(int).tolist())
    rng = generator(draw)
    y = rng.normal(prior.sample(size, rng), sigma)
    if outliers and coin(draw) and coin(draw):
        y[-1] += sigma * float(magnitude(draw, 1, FOR_FLOAT64.unit_decades) * sign(draw))
    return np.round(y, 3 - math.floor(math.log10(sigma)))


@st.composite
def _cumulant_problems(draw: st.DrawFn, max_order: int, max_atoms: int, precision: Precision) -> CumulantProblem:
    order, reach, rounded = _order_leaning_high(draw, max_order), Reach.of(precision), precision.rounded
    unit = reach.unit(draw)
    atoms, weights = reach.atoms_and_weights(draw, max_atoms)
    # A fixed number of flips, so that dropping an atom does not change the meaning of those that follow.
    tied, place, displacement = coin(draw) & coin(draw), pick(draw, range(128)), reach.displacement(draw)
    if tied and len(atoms) > 1:
        index = place * (len(atoms) - 1) // 128
        odds = float(weights[index] / weights[index + 1])
        y = atoms[index] + reach.near_a_tie(atoms[index + 1] - atoms[index], odds, displacement)
    else:
        y = atoms[place * len(atoms) // 128] + displacement
    scaled = [rounded(atom * unit) for atom in atoms]
    return CumulantProblem(scaled, list(map(rounded, weights)), rounded(y * unit), rounded(unit), order)


def _order_leaning_high(draw: st.DrawFn, max_order: int) -> int:
    """Return the highest order more than half of the time, since it tests the lower ones too."""
    return pick(draw, [*range(1, max_order + 1), *[max_order] * max_order])


def _function(draw: st.DrawFn, any_scale: bool, precision: Precision) -> tuple[SmoothFunction, Fraction, Fraction]:
    """Return a function, with its center and its length as exact decimals."""
    shape, reach = pick(draw, SHAPES), Reach.of(precision)
    length = draw(_magnitudes(reach.length_decades)) if any_scale else Fraction(pick(draw, [10, 5, 2, 1, 3, 7]), 10)
    center = offset(draw, reach.length_decades if any_scale else 1) * length
    amplitude = reach.unit(draw) * sign(draw)
    baseline = pick(draw, [0, 0, 3, 5]) * amplitude
    return SmoothFunction(shape, *map(precision.rounded, (center, length, amplitude, baseline))), center, length


@st.composite
def _smooth_functions(draw: st.DrawFn, any_scale: bool) -> SmoothFunction:
    return _function(draw, any_scale, Precision.of("float64"))[0]


@st.composite
def _derivative_problems(draw: st.DrawFn, max_order: int, any_scale: bool, precision: Precision) -> DerivativeProblem:
    order = pick(draw, range(1, max_order + 1))
    f, center, length = _function(draw, any_scale, precision)
    return DerivativeProblem(f, precision.rounded(center + small_number(draw) * length), order)
