"""Ways to turn one inequality into simpler ones, down to polynomials that sums of squares can settle.

Each takes a goal in normal form, and returns a proof that it is at least 0, or above 0 if `strict`.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeAlias

import sympy as sp

from ..._language.calculus import derivative
from ..._language.names import E, X, depends_on_y, f, fisher, given, has_free_x, information, sigma, snr, y
from ..._language.parse import text_of
from ..._language.polynomials import Ring, leaves
from ..._language.reduce import DEFINITIONS, reduce_checked
from ..normal import multiplied_out, outside_averages, replaced
from .averages import NONNEGATIVE_MEANS, by_squares_under
from .context import Context, Fact, Step
from .pointwise import by_moments, by_variables, is_evidently_nonnegative, is_evidently_positive
from .steps import mean_of, products

Tactic: TypeAlias = Callable[[sp.Expr, bool, Context], Step | None]

# An irrational constant is replaced by rationals on either side that agree with it to this many digits, by effort.
CONSTANT_DIGITS = (4, 8, 11)
# No sum of squares is found past this degree, and FLINT's factoring of such a polynomial cannot be cut short.
MOST_DEGREE = 64


def prove(goal: sp.Expr, context: Context, strict: bool = False) -> Step | None:
    def attempt() -> Step | None:
        return next(filter(None, (tactic(goal, strict, context) for tactic in _tactics(goal))), None)

    return context.once((goal, strict, context.effort), attempt)


def lemma(value: sp.Expr, context: Context, strict: bool = False) -> Fact | None:
    proof = prove(value, context, strict)
    return None if proof is None else Fact(text_of(value), value, ">" if strict else ">=", proof=proof)


def _tactics(goal: sp.Expr) -> list[Tactic]:
    if goal.is_number:
        return [_number]
    if any(power.exp.is_Rational and max(abs(power.exp.p), power.exp.q) > MOST_DEGREE for power in goal.atoms(sp.Pow)):
        return []
    parts = set(leaves(goal))
    if _kinks(goal):
        return [_known, _cases, _without_abs]
    if any(part.is_Pow and part.exp.is_negative and not part.is_number for part in parts):
        return [_known, _without_denominator]
    return [_known, _factors, _roots, _logarithms, _exponentials, _squares, _constants, under_the_mean, _cramer_rao]


def _number(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    if goal.is_Rational:
        return products([(goal, [])]) if goal > 0 else products([]) if goal == 0 and not strict else None
    return {"rule": "constant"} if goal.is_positive else None


def _known(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """The goal is a fact, times a positive number and a power of σ."""
    if is_evidently_positive(goal) or (is_evidently_nonnegative(goal) and not strict):
        return products([(sp.S.One, [Fact(text_of(goal), goal)])])
    leading = sp.Add.make_args(goal)[0]
    for fact in context.facts:
        if (
            (len(fact.value.args) != len(goal.args) and goal.is_Add)
            or (strict and fact.relation != ">")
            or not fact.value
        ):
            continue
        for ratio in (leading / term for term in sp.Add.make_args(fact.value)):
            if ratio.free_symbols <= {sigma} and ratio.is_positive and multiplied_out(ratio * fact.value) == goal:
                number, rest = ratio.as_coeff_Mul()
                return products([(number, [fact, *([Fact(text_of(rest), rest)] if rest != 1 else [])])])
    return None


def _kinks(goal: sp.Expr) -> list[sp.Expr]:
    return [size for size in outside_averages(goal, sp.Abs) if not has_free_x(size) and not size.is_number]


def _cases(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    size = _kinks(goal)[0]
    step: Step = {"rule": "cases", "of": text_of(size.args[0])}
    for name, signed in (("positive", size.args[0]), ("negative", -size.args[0])):
        facts = [
            replace(fact, value=multiplied_out(replaced(fact.value, {size: signed}))) if fact.value.has(size) else fact
            for fact in context.facts
        ]
        side, inner = context.normal(replaced(goal, {size: signed})), replace(context, facts=tuple(facts))
        # The case's own condition is seldom needed, and makes every problem larger.
        step[name] = prove(side, inner, strict) or prove(side, inner.knowing(context.fact(signed)), strict)
        if step[name] is None:
            return None
    return step


def _without_denominator(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    inverses = [part for part in set(leaves(goal)) if part.is_Pow and part.exp.is_negative and not part.is_number]
    inverse = max(inverses, key=lambda part: (sp.count_ops(part), str(part)))
    ring = Ring.holding(goal, first=[inverse])
    power, base = ring.degree(ring(goal), inverse), 1 / inverse
    sign = 1 if power % 2 == 0 else next((s for s in (1, -1) if _sign_of(s * base, context)), 0)
    power += sign == 0
    below = Fact(text_of(base), base) if power % 2 == 0 else _sign_of(sign * base, context)
    assert below is not None
    cleared, rest = sp.S.Zero, ring(goal)
    for count in range(power + 1):
        rest, coefficient = divmod(rest, ring(inverse))
        cleared += ring.expression(coefficient) * base ** (power - count)
    # The checker knows that a denominator is not 0, so its sign is a fact worth having.
    inner = context.knowing(replace(below, relation=">")) if strict and power % 2 and base != sigma else context
    above = lemma(context.normal(cleared * (sign or 1)), inner, strict)
    return products([(sp.S.One, [above])], [below] * power) if above else None


def _sign_of(value: sp.Expr, context: Context) -> Fact | None:
    if is_evidently_positive(value) or is_evidently_nonnegative(value):
        return Fact(text_of(value), value)
    return lemma(context.normal(value), replace(context, effort=min(context.effort, 1)))


def _factors(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Set aside the factors whose sign is evident or easy to prove."""
    ring = Ring.holding(goal)
    number, factors = ring(goal).factor()
    known: list[Fact] = []
    rest = ring.context.constant(number)
    for count, (polynomial, power) in enumerate(sorted(factors, key=lambda pair: len(pair[0])), start=1):
        factor, is_last = ring.expression(polynomial), count == len(factors) and rest.is_constant()
        if is_evidently_positive(factor) or (not strict and is_evidently_nonnegative(factor)):
            known += [Fact(text_of(factor), factor)] * power
            continue
        squared = 0 if strict else power - power % 2
        known += [Fact(text_of(factor), factor)] * squared
        easy = replace(context, effort=0)
        signs = () if is_last or power == squared else (1, -1)
        sign, fact = next(((s, fact) for s in signs if (fact := lemma(s * factor, easy, strict))), (0, None))
        known += [fact] * (power - squared) if fact else []
        rest *= (sign if fact else polynomial) ** (power - squared)
    if not known:
        return None
    if rest.is_constant():
        return products([(ring.expression(rest), known)]) if ring.expression(rest) > 0 else None
    remainder = lemma(ring.expression(rest), context, strict)
    return products([(sp.S.One, [*known, remainder])]) if remainder else None


def _roots(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Put the terms with one root on one side, and raise both sides to its power."""
    roots = [part for part in set(leaves(goal)) if part.is_Pow and part.exp.is_Rational and not part.exp.is_Integer]
    if not roots:
        return None
    root = min(roots, key=lambda part: (part.is_number, str(part)))
    same = [part for part in roots if part.base == root.base]
    with_root, without = (
        sp.Add(*terms)
        for terms in sp.sift(sp.Add.make_args(goal), lambda t: any(p in same for p in leaves(t)), binary=True)
    )
    if not without or any((part.exp - root.exp) % 1 for part in same):
        return None
    sides = ((with_root, -without), (without, -with_root))
    return next(filter(None, (_raised(*pair, root.exp.q, strict, context) for pair in sides)), None)


def _without_abs(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Square both sides of |g| ≥ |h|, since a fact about a product says nothing of its factors case by case."""
    terms = sorted(sp.Add.make_args(goal), key=lambda term: term.could_extract_minus_sign())
    if len(terms) != 2 or not all(term.has(sp.Abs) for term in terms):
        return None
    return _raised(terms[0], -terms[1], 2, strict, context)


def _raised(greater: sp.Expr, lesser: sp.Expr, power: int, strict: bool, context: Context) -> Step | None:
    if (sign := prove(greater, replace(context, effort=0))) is None:
        return None
    powers = sp.expand(greater**power, deep=False) - sp.expand(lesser**power, deep=False)
    proof = prove(context.normal(powers), context, strict)
    return proof and _increasing(greater, lesser, power, proof) | {"sign": sign}


def _logarithms(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Take logarithms of A·exp(g) ≥ B. The density f counts as an exponential."""
    powers = [part for part in set(leaves(goal)) if part == f or (isinstance(part, sp.exp) and not part.is_number)]
    if len(powers) != 1 or sp.Add.make_args(goal) == (goal,):
        return None
    without, with_power = goal.as_independent(powers[0], as_Add=True)
    if (
        not without
        or len({term.as_independent(powers[0], as_Add=False)[1] for term in sp.Add.make_args(with_power)}) > 1
    ):
        return None
    for sides in ((with_power, -without), (without, -with_power)):
        greater, lesser = (lemma(side, replace(context, effort=0), strict=True) for side in sides)
        if greater and lesser:
            logs = sp.log(sp.factor_terms(greater.value)) - sp.log(sp.factor_terms(lesser.value))
            logs = context.normal(sp.expand_log(logs))
            if proof := by_flow(logs, strict, context) or prove(logs, context, strict):
                whole = Fact(text_of(goal), goal, proof=_increasing(*sides, "log", proof))
                return products([(sp.S.One, [whole])], lemmas=[greater, lesser])
    return None


def _exponentials(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Take exponentials of a sum of logarithms."""
    terms = [term.as_coeff_Mul() for term in sp.Add.make_args(goal)]
    if not all(isinstance(part, sp.log) or part == 1 for _, part in terms) or goal.has(f):
        return None
    if any(max(abs(number.p), number.q) > MOST_DEGREE for number, part in terms if part != 1):
        return None
    greater, lesser = (
        sp.Add(*(sign * number * part for number, part in terms if sign * number > 0)) for sign in (1, -1)
    )
    raised = [sp.Mul(*map(sp.exp, sp.Add.make_args(side))) for side in (greater, lesser)]
    proof = prove(context.normal(raised[0] - raised[1]), context, strict)
    return proof and _increasing(greater, lesser, "exp", proof)


def _increasing(greater: sp.Expr, lesser: sp.Expr, function: str | int, proof: Step) -> Step:
    sides = {"greater": text_of(greater), "lesser": text_of(lesser)}
    return {"rule": "increasing", **sides, "function": function, "proof": proof}


def _constants(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """A goal that is linear in an irrational constant holds if it holds at rationals on either side of it."""
    split = [
        term.as_coeff_Mul()[1].as_independent(*goal.free_symbols, as_Add=False)[0] for term in sp.Add.make_args(goal)
    ]
    constant = next((part for part in split if part != 1), None)
    if constant is None:
        return None
    slope = sp.Add(*(t / constant for t, part in zip(sp.Add.make_args(goal), split, strict=True) if part == constant))
    unit = sp.Integer(10) ** (math.floor(sp.log(abs(constant), 10)) + 1 - CONSTANT_DIGITS[context.effort])
    low = sp.floor(constant / unit) * unit
    terms = []
    for end, distance in ((low, low + unit - constant), (low + unit, constant - low)):
        if (at_end := lemma(multiplied_out(goal + slope * (end - constant)), context, strict)) is None:
            return None
        terms.append((1 / unit, [at_end, Fact(text_of(distance), distance, ">", proof={"rule": "constant"})]))
    return products(terms)


def _squares(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    context = context.knowing(*_standard_facts(goal, strict, context))
    if has_free_x(goal):
        return by_variables(goal, strict, replace(context, effort=max(context.effort, 1)))
    if goal.has(E) and all(isinstance(part, E) or part == sigma for part in leaves(goal)):
        return by_squares_under("E", goal, strict, context)
    means = (context.fact(name, proof=mean_of("E", root=root)) for name, root in NONNEGATIVE_MEANS.items())
    with_means = context.knowing(*(fact for fact in means if fact.value.atoms(E) <= goal.atoms(E)))
    if not depends_on_y(goal):
        return by_variables(goal, strict, with_means)
    return by_moments(goal, strict, with_means, prove) or by_squares_under("given", goal, strict, context)


def _standard_facts(goal: sp.Expr, strict: bool, context: Context) -> Iterator[Fact]:
    """Yield the checker's standard results, and tangent lines, where the goal has their parts."""
    parts = sorted(set(leaves(goal)), key=str)
    if strict and goal.has(E):
        yield context.fact(fisher, ">", everywhere=True)
    if information in parts:
        yield context.fact(information, everywhere=True)
    if sp.log(f) in parts:
        divergence = -given((y - X) ** 2) / sigma**2 - sp.log(2 * sp.pi * sigma**2 * f**2)
        yield context.fact(divergence) if sigma in parts else Fact(text_of(divergence), context.normal(divergence))
    for part in parts:
        if isinstance(part, sp.exp | sp.log) and not part.is_number and part.args[0] not in (f, sigma):
            of = part if isinstance(part, sp.log) else part.args[0]
            yield context.fact(sp.exp(of) - 1 - of, proof={"rule": "tangent", "of": text_of(of)})


def under_the_mean(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """A goal that is the mean of something holds if that does at every y. The goal need not be in normal form."""
    written = multiplied_out(goal.xreplace({name: DEFINITIONS[name] for name in NONNEGATIVE_MEANS}))
    means = outside_averages(written, E)
    if depends_on_y(written) or not means or has_free_x(written):
        return None
    ring = Ring.holding(written, first=means)
    if any(sum(powers[: len(means)]) > 1 for powers in ring(written).monoms()) or any(
        v.has(E) for v in ring.variables[len(means) :]
    ):
        return None
    anywhere = context.at_any_y()
    integrand = anywhere.normal(written.xreplace({mean: given(mean.args[0]) for mean in means}))
    fact = None if integrand.has(E) else lemma(integrand, anywhere, strict)
    return mean_of("E", [replace(fact, everywhere=True)]) if fact else None


def _cramer_rao(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """Write the variance of Y as (1 + t)/fisher. Then t ≥ 0, so it is enough that no coefficient in t is negative."""
    spread, excess, precision = sp.Dummy(), sp.Dummy(), context.fact(fisher, ">", everywhere=True)
    polynomial = goal.xreplace({E(y**2): spread + E(y) ** 2}).as_poly(spread) if goal.has(E(y**2)) else None
    if polynomial is None or polynomial.degree() < 1 or depends_on_y(goal):
        return None
    top, noise = polynomial.degree(), context.normal(sigma**4)
    powers = (part * (noise + excess) ** k * precision.value ** (top - k) for (k,), part in polynomial.terms())
    slack = context.normal((E(y**2) - E(y) ** 2) * precision.value - noise)
    bound = Fact(text_of(slack), slack, proof=by_squares_under("E", slack, False, context))
    terms = []
    for (k,), part in sp.Add(*powers).as_poly(excess).terms()[::-1] if bound.proof else ():
        if (sign := lemma(context.normal(part), context, strict and k == 0)) is None:
            return None
        terms.append((sp.S.One, [sign, *[bound] * k]))
    return products(terms, [precision] * top) if terms else None


def by_flow(goal: sp.Expr, strict: bool, context: Context) -> Step | None:
    """A goal that starts from 0 or more at snr = 0 holds if it grows with snr. The checker finds where it starts."""
    if context.fixed or depends_on_y(goal) or not goal.has(information) or strict:
        return None
    # Only with a bare information does the slope lose it, and only then has the goal a limit.
    if (weight := goal.coeff(information).as_coeff_Mul()[1]).as_base_exp()[0] == sigma:
        bare = context.normal(goal / weight)
        fact = Fact(text_of(bare), bare, proof=by_flow(bare, strict, context))
        return fact.proof and products([(sp.S.One, [fact, Fact(text_of(weight), weight)])])
    context = replace(context, facts=tuple(fact for fact in context.facts if _is_steady(fact, context)))
    bases = [power.base for power in outside_averages(goal, sp.Pow) if not (power.exp.is_Integer and power.exp > 0)]
    needed = [
        base
        for base in (*bases, *(call.args[0] for call in outside_averages(goal, sp.log)))
        if not is_evidently_positive(base) and not base.is_number
    ]
    positive = [lemma(context.normal(base), context, strict=True) for base in needed]
    slope = _rate(goal, context)
    if None in positive or (proof := prove(slope, context)) is None:
        return None
    return {"rule": "flow", "positive": [{"claim": f.text, "proof": f.proof} for f in positive if f], "proof": proof}


def _is_steady(fact: Fact, context: Context) -> bool:
    return fact.every_sigma or not (depends_on_y(fact.value) or _rate(fact.value, context))


def _rate(value: sp.Expr, context: Context) -> sp.Expr:
    return context.normal(derivative(reduce_checked(value).expression, snr, 1))
