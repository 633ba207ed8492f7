"""The search for a counterexample to one comparison, a round at a time."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import sympy as sp

from ..._language import names
from ..._language.parse import Statement
from ..conditions import hull_of
from ..counterexample import Counterexample, confirmed
from ..enclosures import by_enclosures
from ..normal import difference, normal, relation_to_zero
from ..question import Question
from .objective import Objective
from .priors import Cases
from .search import POINTS, Found, Search
from .shrink import shrunk

# Where a strict inequality most often turns into an equation: one atom, a normal law, and two atoms.
PLAIN_PRIORS = (([0.0], 0.0), ([0.0], 1.0), ([-1.0, 1.0], 0.0), ([-1e6, 1e6], 0.0), ([1e6], 0.0), ([-1e6], 0.0))
NOISE_LEVELS = ("1", "1/2", "2", "1/10", "10", "3/10", "3", "1/100", "100", "1/1000", "1000")
OBSERVATIONS = ("0", "1", "-1", "1/2", "3", "-3", "10", "-10")


class AmongAllPriors:
    def __init__(self, question: Question, comparison: Statement) -> None:
        self.question, self.comparison = question, comparison
        self.objective = Objective(normal(difference(comparison)), relation_to_zero(comparison), question.conditions)
        self.search = Search(self.objective)
        self.plain = [] if comparison.relation not in ("<", ">") and self.objective.goal else list(PLAIN_PRIORS)

    @property
    def tried(self) -> int:
        return self.search.tried

    def round(self, deadline: float) -> Counterexample | None:
        while self.plain:
            atoms, blur = self.plain.pop(0)
            case = Cases(np.array([atoms]), np.ones((1, len(atoms))), *np.array([blur, 1, 0])[:, None, None])
            if self.objective.may_be_equal(case, POINTS) and (found := self._confirmed(case, deadline)):
                return found
        likely = self.search.round(deadline)
        if likely is None or not self._is_likely(likely, likely.case):
            return None
        plainest = shrunk(self._settled(likely.case), lambda case: self._is_likely(likely, case), deadline)
        return self._confirmed(plainest, deadline) or self._confirmed(likely.case, deadline)

    def closest(self, deadline: float) -> str | None:
        """Describe the case that came nearest to breaking the comparison."""
        found = self.search.closest
        if found is None or not 0 <= found.score < 10:
            return None
        case = shrunk(
            self._settled(found.case),
            lambda one: self.objective(one, found.points)[0] < 2 * found.score + 1e-12,
            deadline,
        )
        exact, score = self.objective.constraints.met(case.as_decimals()), self.objective(case, found.points)[0]
        if score < 0:
            return None
        place = f", y = {float(exact.y.item()):g}" if self.objective.needs_y else ""
        setting = f"{exact.prior_text()}, σ = {float(exact.sigma.item()):g}{place}"
        return f"{setting}, where floats leave a margin of {np.expm1(score):.1g} of the terms' size"

    def _settled(self, case: Cases) -> Cases:
        with np.errstate(all="ignore"):
            return self.objective.constraints.met(case)

    def _is_likely(self, found: Found, case: Cases) -> bool:
        """A finer grid exposes a case that only exploits the search's."""
        return bool(self.objective(case, 2 * found.points + 1)[0] < 0)

    def _confirmed(self, case: Cases, deadline: float) -> Counterexample | None:
        exact = self.objective.constraints.met(case.as_decimals())
        if not all(entry.is_real for column in exact.columns for entry in column.ravel()) or not exact.sigma.item() > 0:
            return None
        return confirmed(
            self.question, self.comparison, exact.prior_text(), exact.sigma.item(), exact.y.item(), deadline
        )


class UnderOnePrior:
    """Tries a list of σ, and searches y by branch and bound at each."""

    def __init__(self, question: Question, comparison: Statement) -> None:
        self.question, self.comparison, self.tried = question, comparison, 0
        self._settings = self._all_settings()

    def round(self, deadline: float) -> Counterexample | None:
        sigma, y = next(self._settings, (None, None))
        if sigma is None or self.question.prior_text is None:
            return None
        self.tried += 1
        sign = by_enclosures(self.comparison, replace(self.question, sigma=sigma, y=y), deadline)
        if sign.holds or (sign.holds is None and (y is None or self.comparison.relation not in ("<", ">"))):
            return None
        witness = y if y is not None else sign.witness
        for point in dict.fromkeys([*_shorter(witness), witness] if y is None else [witness]):
            if found := confirmed(self.question, self.comparison, self.question.prior_text, sigma, point, deadline):
                return found
        return None

    def closest(self, deadline: float) -> None:
        return None

    def _all_settings(self) -> Iterator[tuple[sp.Expr, sp.Expr | None]]:
        noises, points = self._inside(names.sigma, NOISE_LEVELS), self._inside(names.y, OBSERVATIONS)
        if not names.depends_on_y(normal(difference(self.comparison))) or self.question.y is not None:
            return product(noises, points[:1])
        return ((noise, point) for noise in noises for point in (*points[:3], None, *points[3:]))

    def _inside(self, variable: sp.Symbol, values: tuple[str, ...]) -> list[sp.Expr]:
        lower, upper = hull_of(variable, self.question.conditions)
        middle = [(lower + upper) / 2] if lower.is_finite and upper.is_finite else []
        return list(dict.fromkeys([*(min(max(sp.Rational(value), lower), upper) for value in values), *middle]))


def _shorter(value: sp.Expr) -> list[sp.Expr]:
    return [sp.Rational(f"{float(value):.{digits}g}") for digits in (1, 2, 3, 5, 8)]
