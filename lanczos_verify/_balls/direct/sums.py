"""Enclosing a sum that has no symbols: its first terms one by one, and the rest by a proved bound."""

import math
from itertools import pairwise

import sympy as sp
from flint import acb, arb

from ..precision import working
from ..quadrature.ends import Far, end_of
from ..quadrature.formula import X, translate
from ..quadrature.intervals import INFINITY, ZERO
from .integrals import AIM, BITS, NOTHING, Total, bound_beyond, integral, require_decay
from .program import Program, Unsettled, value_of
from .waves import Wave, products, waves

MOST_TERMS = 2**16
FEWEST_TERMS = 32
"""Tails are bounded only beyond e³, where the logarithms that they use are positive."""
TERMS_BEFORE_SLOW_TAIL = 512
DIFFERENCES = 4


def summation(term: sp.Expr, index: sp.Symbol, first: sp.Expr, last: sp.Expr) -> Total:
    """Enclose a sum, or raise Unsettled. A range that runs backward counts negatively, as in SymPy."""
    if not all(end.is_Integer or end.is_infinite for end in (first, last)):
        raise Unsettled("its limits are not whole numbers")
    if first > last:
        return NOTHING if first == last + 1 else summation(term, index, last + 1, first - 1).times(-1)
    if first.is_infinite:
        turn = last if last.is_finite else sp.S.Zero
        mirrored = summation(term.xreplace({index: -index}), index, -turn, sp.oo)
        return mirrored.plus(summation(term, index, turn + 1, last))
    with working(2 * BITS):
        program = Program(term, [index])
        if last.is_finite:
            return _added(program, int(first), int(last) + 1)
        total = _geometric(program, term, index, int(first)) or _slow(program, term, index, int(first))
        if not total.is_tight:
            raise Unsettled("its partial sums do not settle")
        return total


def product(factor: sp.Expr, index: sp.Symbol, first: sp.Expr, last: sp.Expr) -> acb:
    """Enclose a product, or raise Unsettled."""
    with working(2 * BITS):
        if first.is_Integer and last.is_Integer and 0 <= last - first < MOST_TERMS:
            value = math.prod(map(Program(factor, [index]), map(acb, range(first, last + 1))), start=acb(1))
        else:
            value = summation(sp.log(factor), index, first, last).value.exp()
    if not value.is_finite():
        raise Unsettled("its product does not settle")
    return value


def _added(program: Program, start: int, stop: int) -> Total:
    if stop - start > MOST_TERMS:
        raise Unsettled(f"it has over {MOST_TERMS:,} terms")
    terms = [program(acb(k)) for k in range(start, stop)]
    for k, term in enumerate(terms, start):
        if not term.is_finite():
            raise Unsettled(f"its term {k} is undefined")
    return Total(sum(terms, acb(0)), sum((term.abs_upper() for term in terms), ZERO))


def _geometric(program: Program, term: sp.Expr, index: sp.Symbol, first: int) -> Total | None:
    """Sum until the ratio test makes the rest negligible. None means that the ratios do not end below 1."""
    # A polynomial's ratio is plain as it is.
    majorants = [_without_waves(part) for part in products(term, lambda part: not part.is_polynomial(index))]
    start = max(first, 0) + FEWEST_TERMS
    try:
        ratios = [end_of(translate(_ratio(part, index), index), sp.oo, -1) for part in majorants]
        sizes = [Program(part, [index]) for part in majorants]

        def rest(start: int) -> arb:
            total, far = ZERO, Far(arb(start).log().lower())
            for ratio, size in zip(ratios, sizes, strict=True):
                # The end's exponent includes a change of variable, which a sum does not have.
                largest = abs(far.whole(ratio.exponent - X).exp() * far(ratio.factor)).high
                if not ((head := size(acb(start))).is_zero() and largest < INFINITY):
                    total += head.abs_upper() / (1 - largest) if largest < 1 else INFINITY
            return total if far.surely_real else INFINITY

        if not rest(start + MOST_TERMS // 2).is_finite():
            return None
    except (ValueError, TypeError):
        return None
    total = _added(program, first, start)
    while not (error := rest(start)) <= total.size * AIM:
        total, start = total.plus(_added(program, start, 2 * start)), 2 * start
    return total.plus(Total(acb(arb(0, error), arb(0, error)), ZERO))


def _without_waves(product: sp.Expr) -> sp.Expr:
    """Drop the sines and cosines, which are at most 1."""

    def is_wave(base: sp.Expr, power: sp.Expr) -> bool:
        is_real_angle = isinstance(base, sp.sin | sp.cos) and base.args[0].is_polynomial() and not base.has(sp.I)
        return bool(is_real_angle and power.is_positive)

    return sp.Mul(*(factor for factor in sp.Mul.make_args(product) if not is_wave(*factor.as_base_exp())))


def _ratio(product: sp.Expr, index: sp.Symbol) -> sp.Expr:
    """Return, up to its sign, the ratio of a term to the one before, with Gamma functions cancelled."""
    if not product.has(index):
        return sp.S.One
    if product.is_Mul:
        return sp.Mul(*(_ratio(factor, index) for factor in product.args))
    base, power = product.as_base_exp()
    if not base.has(index):
        step = sp.expand(power.xreplace({index: index + 1}) - power)
        return abs(base) ** step if step.has(index) else abs(base**step)
    if power.is_Integer and power != 1:
        return _ratio(base, index) ** power
    if isinstance(product, sp.gamma) and (step := product.args[0].diff(index)).is_Integer:
        return sp.rf(product.args[0], step)
    if isinstance(product, sp.factorial | sp.binomial | sp.beta):
        return _ratio(product.rewrite(sp.gamma), index)
    if isinstance(product, sp.RisingFactorial) and product.args[1] == index and not product.args[0].has(index):
        return product.args[0] + index
    return product.xreplace({index: index + 1}) / product


def _slow(program: Program, term: sp.Expr, index: sp.Symbol, first: int) -> Total:
    """Sum terms that fall like a power, perhaps with changing signs."""
    parts = waves(term, index)
    if parts is None:
        raise Unsettled("no bound is known for its tail")
    start = max(first, 0) + TERMS_BEFORE_SLOW_TAIL
    total = _added(program, first, start)
    for wave in parts:
        is_steady = (wave.frequency / (2 * sp.pi)).is_integer
        tail = _euler_maclaurin(wave.amplitude, index, start) if is_steady else _by_parts(wave, index, start)
        total = total.plus(tail.times(value_of(wave.coefficient)))
    return total


def _euler_maclaurin(term: sp.Expr, index: sp.Symbol, start: int) -> Total:
    """The sum from N is ∫f + f(N)/2 − f′(N)/12, to within ∫|f″|/12. A monotone f diverges with its integral."""
    total = integral(term, index, sp.Integer(start), sp.oo)
    if not total.value.is_finite():
        return total
    error = bound_beyond(term.diff(index, 2), index, sp.Integer(start)) / 12
    return total.plus(Total(Program(term / 2 - term.diff(index) / 12, [index])(acb(start)) + arb(0, error), ZERO))


def _by_parts(wave: Wave, index: sp.Symbol, start: int) -> Total:
    """Summing by parts turns Σ zᵏ g(k) into zᴺ g(N)/(1 − z), plus z/(1 − z) times the same sum of g's differences."""
    require_decay(wave.amplitude, index, sp.Integer(start))
    turn, amplitude = (value_of(wave.frequency) * acb(0, 1)).exp(), Program(wave.amplitude, [index])
    differences = [amplitude(acb(start + offset)) for offset in range(DIFFERENCES)]
    value = acb(0)
    for order in range(DIFFERENCES):
        value += turn ** (start + order) * differences[0] / (1 - turn) ** (order + 1)
        differences = [right - left for left, right in pairwise(differences)]
    bound = bound_beyond(wave.amplitude.diff(index, DIFFERENCES), index, sp.Integer(start))
    error = arb(0, bound / abs(1 - turn) ** DIFFERENCES)
    return Total(value + acb(error, error), ZERO)
