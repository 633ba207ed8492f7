"""A verdict in words and formulas. Nothing rests on this: the certificate is the proof."""

from collections.abc import Iterator, Sequence

import sympy as sp

from .._language import names
from .._language.normal_form import derive
from .._language.parse import Statement, statements
from ..priors.text import written
from .conditions import is_about_the_setting
from .counterexample import Counterexample
from .enclosures import ENCLOSURE
from .lines import Line
from .normal import difference
from .proof.context import Step
from .proof_lines import is_short, proof_lines
from .question import Question


def explained(
    question: Question,
    certificate: list[Step] | None,
    counterexample: Counterexample | None,
    tried: Sequence[str],
    assumes: Sequence[str],
) -> list[Line]:
    outcome = "holds" if certificate is not None else "refuted" if counterexample else "undecided"
    first, *others = question.comparisons
    lines = [Line(f"{outcome}:", first.formula), *(Line("and", one.formula, 1) for one in others), *_setting(question)]
    for comparison, proof in zip(question.comparisons, certificate or (), strict=False):
        lines += [Line("Proof of", comparison.formula) if others else Line("Proof."), *_proof(comparison, proof)]
    if assumes:
        lines += [Line("It rests on this:"), *(Line(text, depth=1) for text in assumes)]
    return [*lines, *(_refutation(counterexample) if counterexample else ()), *map(Line, tried)]


def _setting(question: Question) -> Iterator[Line]:
    setting = {"the prior ": question.prior_text, "σ = ": question.sigma, "y = ": question.y}
    if given := [name + written(value) for name, value in setting.items() if value is not None]:
        yield Line(f"for {', '.join(given)}", depth=1)
    for (assumed,) in (statements(text, about_prior=True) for text in question.assumptions):
        at_every_y = names.depends_on_y(assumed.left - assumed.right) and not is_about_the_setting(assumed)
        yield Line("assuming, at every y," if at_every_y else "assuming", assumed.formula, 1)


def _refutation(case: Counterexample) -> Iterator[Line]:
    yield Line(f"Counterexample: {case.setting}")
    for side, value in ((case.comparison.left, case.left), (case.comparison.right, case.right)):
        if not side.is_Rational:
            yield Line(f"{value!r} encloses", side, 1)
    yield Line("To see it again:", command=case.command)


def _proof(comparison: Statement, step: Step) -> Iterator[Line]:
    if step == ENCLOSURE:
        yield Line("Ball arithmetic encloses the difference of the sides, and so proves its sign.", depth=1)
    elif step["rule"] == "identity":
        yield Line("By identity (4), the heat equation and integration by parts, the two sides agree.", depth=1)
        for side in (comparison.left, comparison.right):
            if (form := derive(side)) != side and is_short(form):
                yield Line("", sp.Eq(side, form, evaluate=False), 2)
    else:
        gap = difference(comparison)
        forms = [form for form in (derive(gap), gap) if sp.count_ops(form) <= sp.count_ops(gap) + 8]
        yield Line("The difference of the sides is", forms[0], 1)
        yield from proof_lines(step, 1)
