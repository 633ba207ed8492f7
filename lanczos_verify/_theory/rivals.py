"""Checking an MLE without the list of roots that it came from, which SymPy may have left incomplete."""

import random
from collections import Counter
from collections.abc import Iterator

import sympy as sp
from flint import acb

from .._balls.direct.program import Program, value_of
from .._balls.precision import working
from .calculus.confirm import Unconfirmed, at_point, value_at
from .calculus.trials import SIZES, Point, allows, ordinary_point
from .notation import named
from .sample import Sample

SAMPLES = 8
DISTINCT_OBSERVATIONS = 3
BITS = 128
RIVALS = (
    *(sp.Rational(step, 7) for step in range(-56, 57)),
    *(sign * sp.Integer(2) ** power for sign in (-1, 1) for power in range(-20, 21)),
)


def require_unbeaten(sample: Sample, estimates: Point) -> None:
    """Raise Unconfirmed if, on a trial sample, ball arithmetic finds a parameter that is likelier than the estimate."""
    family, generator, checked = sample.family, random.Random(0), 0
    symbols = sp.Tuple(*family.whole).free_symbols - {family.variable, *family.parameters}
    count = sample.count if sample.count.is_Integer else sp.Integer(DISTINCT_OBSERVATIONS)
    for _ in range(SAMPLES):
        known = ordinary_point(sorted(symbols, key=sp.default_sort_key), generator, SIZES)
        distinct = generator.choices(family.observations(known), k=min(count, DISTINCT_OBSERVATIONS))
        data = Counter(distinct)
        data[distinct[0]] += int(count) - len(distinct)
        sums = {
            total: sum(times * statistic.xreplace({family.variable: value}) for value, times in data.items())
            for statistic, total in sample.sums.items()
        }
        facts = {sample.count: count, family.variable: distinct[0], **sums}
        best = known | {symbol: value.xreplace(facts).xreplace(known) for symbol, value in estimates.items()}
        # The estimate claims nothing for data that put it outside the parameter's range.
        if not all(value.is_real and allows(symbol, value) for symbol, value in best.items()):
            continue
        density = family.density
        likelihood = sp.Mul(*(density.xreplace({family.variable: value}) ** times for value, times in data.items()))
        if (greatest := value_at(likelihood, best)) is None or family.is_no_density(best):
            continue
        checked += 1
        for rival in _likelier(likelihood, best, family.parameters, greatest):
            if not family.is_no_density(rival):
                raise Unconfirmed(
                    f"SymPy's root of the score is not the MLE: the data {', '.join(map(str, data))} are likelier"
                    f"{at_point(rival)}; use estimators.classical.maximum_likelihood"
                )
    if not checked:
        raise Unconfirmed(
            f"no sample was found on which to check the root {named(sp.Tuple(*estimates.values()))}; "
            "use estimators.classical.maximum_likelihood"
        )


def _likelier(likelihood: sp.Expr, best: Point, parameters: list[sp.Symbol], greatest: acb) -> Iterator[Point]:
    program = Program(likelihood, list(best))
    with working(BITS):
        balls = {symbol: value_of(value) for symbol, value in best.items()}
        likelier = [
            best | {parameter: value}
            for parameter in parameters
            for value in RIVALS
            if program(*(balls | {parameter: value_of(value)}).values()).real > greatest.real
        ]
    return (rival for rival in likelier if all(allows(symbol, rival[symbol]) for symbol in parameters))
