"""How each strategy of `lanczos_verify.strategies` draws its values."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import accumulate

import numpy as np
from hypothesis import strategies as st

from estimators import limits
from estimators.arguments import Floats, positive_number, whole_number
from lanczos_verify import priors as laws
from lanczos_verify._kit.choices import coin, magnitude, offset, pick, sign, small_number
from lanczos_verify._kit.functions import SHAPES, SmoothFunction
from lanczos_verify._kit.problems import CumulantProblem, DerivativeProblem
from lanczos_verify.priors.base import checked_prior

UNIT_DECADES = 12
OFFSET_DECADES = 9
TAIL_DECADES = 5
LENGTH_DECADES = 6
WEIGHT_DECADES = 200
MOST_ATOMS = 100
LARGEST_SAMPLE = 10**7


def noise_levels(*, decades: int = UNIT_DECADES) -> st.SearchStrategy[float]:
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


def cumulant_problems(*, max_order: int = 4, max_atoms: int = 6) -> st.SearchStrategy[CumulantProblem]:
    """Generate the problems of `check_cumulants`. y lies near an atom, where two atoms tie, or far into a tail."""
    return _cumulant_problems(_order(max_order), _atom_count(max_atoms))


def derivative_problems(*, max_order: int = 4, any_scale: bool = True) -> st.SearchStrategy[DerivativeProblem]:
    """Generate the problems of `check_derivative`: one of `smooth_functions`, a point where it varies, and an order."""
    return _derivative_problems(_order(max_order), any_scale)


def _unit(sigma: float) -> Fraction:
    """Return σ's shortest decimal, whose multiples are short too."""
    return Fraction(repr(positive_number("sigma", sigma)))


def _order(max_order: int) -> int:
    return whole_number("max_order", max_order, least=1, most=limits.ORDER)


def _atom_count(max_atoms: int) -> int:
    return whole_number("max_atoms", max_atoms, least=1, most=MOST_ATOMS)


@st.composite
def _magnitudes(draw: st.DrawFn, decades: int) -> Fraction:
    return magnitude(draw, -decades, decades)


def _width(draw: st.DrawFn) -> Fraction:
    """Return a gap between atoms or the scale of a law, in units of σ."""
    return magnitude(draw, -5, 3) if coin(draw) and coin(draw) else magnitude(draw, -1, 1)


def _relative_weight(draw: st.DrawFn) -> Fraction:
    if coin(draw) and coin(draw):
        return magnitude(draw, -WEIGHT_DECADES if coin(draw) else -20, 0)
    return 1 / Fraction(pick(draw, [1, 2, 5, 10]))


def _displacement(draw: st.DrawFn) -> Fraction:
    """Return how far y lies from a value of X, in units of σ."""
    return magnitude(draw, 1, TAIL_DECADES) * sign(draw) if coin(draw) and coin(draw) else small_number(draw)


@st.composite
def _further_atoms(draw: st.DrawFn) -> tuple[Fraction, Fraction]:
    return _width(draw), _relative_weight(draw)


def _atoms_and_weights(draw: st.DrawFn, max_atoms: int) -> tuple[list[Fraction], list[Fraction]]:
    """Return increasing atoms in units of σ, and short decimal weights that sum to 1."""
    start, heavy_last = offset(draw, OFFSET_DECADES), coin(draw)
    most = pick(draw, [0] + [max_atoms - 1] * 15)  # A lone atom is the simplest prior, but shows the least.
    further = draw(st.lists(_further_atoms(), min_size=min(most, 1), max_size=most))
    share = Fraction(100 // (len(further) + 1), 100)
    weights = [share * weight for _, weight in further]
    weights.insert(len(weights) if heavy_last else 0, 1 - sum(weights, Fraction(0)))
    return list(accumulate((gap for gap, _ in further), initial=start)), weights


@st.composite
def _discrete_priors(draw: st.DrawFn, unit: Fraction, max_atoms: int) -> laws.Discrete:
    atoms, weights = _atoms_and_weights(draw, max_atoms)
    return laws.Discrete([atom * unit for atom in atoms], weights)


def _continuous_prior(draw: st.DrawFn, unit: Fraction, location: Fraction, closed_form: bool) -> laws.Prior:
    scale = _width(draw) * unit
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
    location = offset(draw, OFFSET_DECADES) * unit
    first = _continuous_prior(draw, unit, location, closed_form)
    if kind == "continuous":
        return first
    location += small_number(draw) * unit
    second = _continuous_prior(draw, unit, location, closed_form) if coin(draw) else laws.Discrete([location])
    weight = _relative_weight(draw) / 2
    return laws.Mixture([first, second], [1 - weight, weight])


def _generator(draw: st.DrawFn) -> np.random.Generator:
    return np.random.default_rng(pick(draw, range(2**12)))


@st.composite
def _observations(draw: st.DrawFn, prior: laws.Prior, unit: Fraction) -> float:
    near = round(Fraction(prior.sample(1, _generator(draw))[0]) / unit)
    return float((near + _displacement(draw)) * unit)


@st.composite
def _samples(draw: st.DrawFn, prior: laws.Prior, sigma: float, least: int, most: int, outliers: bool) -> Floats:
    size = pick(draw, np.geomspace(least, most, 64).round().astype(int).tolist())
    rng = _generator(draw)
    y = rng.normal(prior.sample(size, rng), sigma)
    if outliers and coin(draw) and coin(draw):
        y[-1] += sigma * float(magnitude(draw, 1, UNIT_DECADES) * sign(draw))
    return np.round(y, 3 - math.floor(math.log10(sigma)))


def _tie(atoms: list[Fraction], weights: list[Fraction], index: int) -> Fraction:
    """Return about the y, in units of σ, at which two neighboring atoms are equally likely."""
    gap = atoms[index + 1] - atoms[index]
    shift = Fraction(math.log(weights[index] / weights[index + 1])) / gap
    shift = round(shift, math.ceil(math.log10(gap)))
    return atoms[index] + gap / 2 + max(-(10**TAIL_DECADES), min(shift, 10**TAIL_DECADES))


@st.composite
def _cumulant_problems(draw: st.DrawFn, max_order: int, max_atoms: int) -> CumulantProblem:
    order = _order_leaning_high(draw, max_order)
    unit = draw(_magnitudes(UNIT_DECADES))
    atoms, weights = _atoms_and_weights(draw, max_atoms)
    # A fixed number of flips, so that dropping an atom does not change the meaning of those that follow.
    tied, place, displacement = coin(draw) & coin(draw), pick(draw, range(128)), _displacement(draw)
    if tied and len(atoms) > 1:
        index = place * (len(atoms) - 1) // 128
        y = _tie(atoms, weights, index) + displacement / max(1, round(atoms[index + 1] - atoms[index]))
    else:
        y = atoms[place * len(atoms) // 128] + displacement
    scaled = [float(atom * unit) for atom in atoms]
    return CumulantProblem(scaled, [float(weight) for weight in weights], float(y * unit), float(unit), order)


def _order_leaning_high(draw: st.DrawFn, max_order: int) -> int:
    """Return the highest order more than half of the time, since it tests the lower ones too."""
    return pick(draw, [*range(1, max_order + 1), *[max_order] * max_order])


def _function(draw: st.DrawFn, any_scale: bool) -> tuple[SmoothFunction, Fraction, Fraction]:
    """Return a function, with its center and its length as exact decimals."""
    shape = pick(draw, SHAPES)
    length = draw(_magnitudes(LENGTH_DECADES)) if any_scale else Fraction(pick(draw, [10, 5, 2, 1, 3, 7]), 10)
    center = offset(draw, LENGTH_DECADES if any_scale else 1) * length
    amplitude = draw(_magnitudes(UNIT_DECADES)) * sign(draw)
    baseline = pick(draw, [0, 0, 3, 5]) * amplitude
    return SmoothFunction(shape, *map(float, (center, length, amplitude, baseline))), center, length


@st.composite
def _smooth_functions(draw: st.DrawFn, any_scale: bool) -> SmoothFunction:
    return _function(draw, any_scale)[0]


@st.composite
def _derivative_problems(draw: st.DrawFn, max_order: int, any_scale: bool) -> DerivativeProblem:
    order = pick(draw, range(1, max_order + 1))
    f, center, length = _function(draw, any_scale)
    return DerivativeProblem(f, float(center + small_number(draw) * length), order)
