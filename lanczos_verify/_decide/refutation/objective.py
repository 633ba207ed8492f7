"""How far a case is from breaking a comparison while it meets the assumptions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp

from ..._language.names import D, E, depends_on_y, has_free_x, information, kappa, sigma, y
from ..._language.polynomials import Ring, leaves
from ..conditions import Condition, hull_of
from ..normal import multiplied_out
from ..support import Support, support_from
from .floats import EXCESS, Evaluator
from .priors import Cases, Constraints

# The log ratio of a comparison's two sides is cut off here, so that a side of 0 gives a number.
LARGEST = 200.0
PENALTY = 30.0


class Objective:
    """Negative only for a likely counterexample."""

    def __init__(self, goal: sp.Expr, relation: str, conditions: Sequence[Condition]) -> None:
        self.goal, self.is_equation = _with_fewest_terms(goal), relation == "=="
        self.conditions = conditions
        self.needs_grid = goal.has(E, information)
        self.needs_grid |= any(one.value.has(E) or (one.everywhere and depends_on_y(one.value)) for one in conditions)
        self.needs_y = depends_on_y(goal)
        self.constraints = _constraints(conditions, goal.has(D))

    def may_be_equal(self, case: Cases, points: int) -> bool:
        with np.errstate(all="ignore"):
            above, below, error = _sides(Evaluator(self.constraints.met(case), points), self.goal)
            return bool(above - below <= error + 1e-9 * above)

    def __call__(self, cases: Cases, points: int) -> Any:
        with np.errstate(all="ignore"):
            cases = self.constraints.met(cases)
            evaluate = Evaluator(cases, points)
            above, below, error = _sides(evaluate, self.goal)
            margin = _log_ratio(above + error, below)
            if self.is_equation:
                margin = np.minimum(margin, _log_ratio(below + error, above))
            breach = np.zeros_like(margin)
            for value, relation, everywhere in self.conditions:
                above, below, error = _sides(
                    evaluate.grid if everywhere and depends_on_y(value) and not has_free_x(value) else evaluate, value
                )
                gap = abs(below - above) if relation == "==" else below - above
                excess = (gap + (error if relation == ">" else -error)) / (above + below + 1e-300)
                breach = breach + np.maximum(excess, 0).max(axis=1, keepdims=True)
            # A case that breaks an assumption never scores below 0, however false the comparison is there.
            score = np.where(breach > 0, np.maximum(margin + PENALTY * breach, breach), margin)
            return np.broadcast_to(np.where(np.isnan(score + breach), LARGEST, score).ravel(), len(cases.weights))


def _sides(evaluate: Evaluator, value: sp.Expr) -> tuple[Any, Any, Any]:
    """Return the sum of the positive terms, that of the negative ones, and their error."""
    terms = list(map(evaluate, sp.Add.make_args(value)))
    above, below = (sum(np.maximum(sign * term.value, 0) for term in terms) for sign in (1, -1))
    return np.atleast_2d(above), np.atleast_2d(below), np.atleast_2d(sum(term.error for term in terms))


def _log_ratio(top: Any, bottom: Any) -> Any:
    return np.clip(np.log(top + 1e-300) - np.log(bottom + 1e-300) + 1e-15, -LARGEST, LARGEST)


def _with_fewest_terms(goal: sp.Expr) -> sp.Expr:
    shifted = {}
    for mean in (leaf for leaf in set(leaves(goal)) if isinstance(leaf, E) and leaf.args[0].is_polynomial()):
        terms = sp.Add.make_args(multiplied_out(mean.args[0].xreplace({kappa(2): EXCESS + sigma**2})))
        parts = (
            term.as_independent(*(term.free_symbols - {sigma}), as_Add=False)
            if term.free_symbols - {sigma}
            else (term, 1)
            for term in terms
        )
        shifted[mean] = sp.Add(*(outside * (E(inside) if inside != 1 else 1) for outside, inside in parts))
    return min(goal, multiplied_out(goal.xreplace(shifted)), key=lambda form: len(sp.Add.make_args(form)))


def _constraints(conditions: Sequence[Condition], needs_atoms: bool) -> Constraints:
    def of_noise_alone(value: sp.Expr | None) -> sp.Expr | None:
        return value if value is not None and value.free_symbols <= {sigma} else None

    found = support_from((one.value, one.relation) for one in conditions)
    atoms = found.atoms if all(of_noise_alone(atom) is not None for atom in found.atoms) else ()
    support = Support(of_noise_alone(found.lower), of_noise_alone(found.upper), atoms)
    power = E(y**2) - sigma**2
    mean, variance, power = (of_noise_alone(_fixed_value(one, conditions)) for one in (E(y), power - E(y) ** 2, power))
    is_discrete = needs_atoms or any(has_free_x(one.value) for one in conditions)
    return Constraints(support, hull_of(sigma, conditions), hull_of(y, conditions), mean, variance, power, is_discrete)


def _fixed_value(moment: sp.Expr, conditions: Sequence[Condition]) -> sp.Expr | None:
    last = max(moment.atoms(E), key=lambda mean: sp.degree(mean.args[0], y))
    for value in (one.value for one in conditions if one.relation == "==" and last in leaves(one.value)):
        ring = Ring.holding(value, first=[last])
        slope = ring.expression(ring(value).derivative(0))
        if slope.is_number and not (rest := multiplied_out(moment - value / slope)).has(E):
            return rest
    return None
