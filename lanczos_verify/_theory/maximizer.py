"""Solving the likelihood equations, and showing that the solution is the maximum."""

import sympy as sp

from .calculus.forms import tidy
from .rivals import require_unbeaten
from .sample import Sample

MOST_ORDERED_SAMPLES = 100
REMEDY = "use estimators.classical.maximum_likelihood"


def maximizer(sample: Sample, slopes: list[sp.Expr]) -> list[sp.Expr]:
    """Return the MLE of each parameter, given the score of one observation."""
    family = sample.family
    if family.moving_edges():
        return [_at_edge(sample, slopes)]
    equations = [sample.summed(slope) for slope in slopes]
    hessian = sp.Matrix(equations).jacobian(family.parameters)
    if sample.count == 1:
        plain = {total: statistic for statistic, total in sample.sums.items()}
        solvable = [equation.xreplace(plain) for equation in equations]
    elif any(statistic.has(*family.parameters) for statistic in sample.sums):
        raise ValueError(f"the MLE has no closed form: the score does not reduce to sums of the data; {REMEDY}")
    else:
        solvable = equations
    roots = _roots(solvable, family.parameters)
    if len(roots) != 1:
        found = f"{len(roots)} roots that may be admissible" if roots else "no root in closed form"
        raise ValueError(
            f"no closed-form MLE was found: the score has {found}; declare the symbols' signs, or {REMEDY}"
        )
    if not _is_maximum(sample, equations, hessian, roots[0]):
        raise ValueError(f"the score's only root could not be shown to be a maximum; {REMEDY}")
    require_unbeaten(sample, roots[0])
    values = [roots[0][symbol] for symbol in family.parameters]
    return [sample.written_out(tidy(value)) for value in values]


def _roots(equations: list[sp.Expr], parameters: list[sp.Symbol]) -> list[dict[sp.Symbol, sp.Expr]]:
    try:
        roots = sp.solve([sp.numer(sp.together(equation)) for equation in equations], parameters, dict=True)
    except NotImplementedError:
        return []
    return [
        root
        for root in roots
        if root.keys() == set(parameters)
        and not any(symbol.is_positive and _is_never_positive(value) for symbol, value in root.items())
        and not any(sp.simplify(equation.xreplace(root)).has(sp.nan, sp.zoo) for equation in equations)
    ]


def _is_never_positive(value: sp.Expr) -> bool:
    """Recognise the roots −√b and a − √(a² + b) that a quadratic equation adds."""
    value = sp.expand(value)
    radicals = {power for power in value.atoms(sp.Pow) if power.exp == sp.S.Half and power.free_symbols}
    if len(radicals) != 1:
        return bool(value.is_nonpositive)
    (radical,) = radicals
    weight, rest = value.coeff(radical), value.coeff(radical, 0)
    dominates = rest.is_nonpositive or sp.expand(weight**2 * radical.base - rest**2).is_nonnegative
    return bool(weight.is_negative and dominates)


def _is_maximum(sample: Sample, equations: list[sp.Expr], hessian: sp.Matrix, root: dict[sp.Symbol, sp.Expr]) -> bool:
    """Show that the Hessian is negative definite wherever the score vanishes."""
    family, sums = sample.family, list(sample.sums.values())
    if any(statistic.has(*family.parameters) for statistic in sample.sums):
        plain = {total: statistic for statistic, total in sample.sums.items()}
        direct = sp.Matrix(equations).xreplace(plain).jacobian(family.parameters)
        return bool((-direct.xreplace(root)).applyfunc(tidy).is_positive_definite)
    # Real stand-ins, because `solve` would drop a solution whose sign it cannot confirm.
    for order in (sums, sums[::-1]):
        unknowns = {total: sp.Dummy() for total in order[: len(equations)]}
        for solution in sp.solve([e.xreplace(unknowns) for e in equations], list(unknowns.values()), dict=True):
            curvature = (-hessian.xreplace(unknowns).xreplace(solution) / sample.count).applyfunc(sp.factor)
            # If the data drop out, this equals its own mean, the Fisher information, which is a covariance.
            is_information = not curvature.has(*sums, *unknowns.values()) and tidy(curvature.det()) != 0
            if is_information or curvature.is_positive_definite:
                return True
    return False


def _at_edge(sample: Sample, slopes: list[sp.Expr]) -> sp.Expr:
    """Where the likelihood rises as the support closes in on the data, the MLE puts that edge on the last point."""
    family = sample.family
    (lower, upper, _), parameter = family.pieces[0], family.parameters[0]
    for edge, other, inward, extreme in ((lower, upper, 1, sp.Min), (upper, lower, -1, sp.Max)):
        if (
            len(slopes) == len(family.pieces) == 1
            and not other.has(parameter)
            and (inward * edge.diff(parameter) * slopes[0]).is_positive
        ):
            if not (sample.count.is_Integer and sample.count <= MOST_ORDERED_SAMPLES):
                raise ValueError(
                    f"the MLE puts {family.outward(edge)} at the {extreme.__name__.lower()}imum of the observations, "
                    f"which SymPy cannot write for samples={sample.count}; pass a number up to {MOST_ORDERED_SAMPLES}"
                )
            last = sp.Dummy(positive=family.variable.is_positive, real=True)
            if len(roots := sp.solve(edge - last, parameter)) == 1:
                observations = [sample.observation(index + 1) for index in range(sample.count)]
                return roots[0].xreplace({last: extreme(*observations, evaluate=len(observations) == 1)})
    raise ValueError(f"no closed-form MLE was found for this support, which depends on the parameter; {REMEDY}")
