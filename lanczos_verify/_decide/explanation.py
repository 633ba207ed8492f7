"""A verdict in words and formulas. Nothing rests on this: the certificate is the proof."""

from collections.abc import Iterator, Sequence

import sympy as sp

from .._language import names
from .._language.normal_form import derive, tidy
from .._language.parse import Statement, formula_with_parameters, statements
from ..priors.text import written
from .conditions import is_about_the_setting
from .counterexample import Counterexample
from .enclosures import ENCLOSURE
from .lines import Line
from .normal import difference, normal, replaced
from .proof.context import Step
from .question import Question

# Longer than this, a formula or a matrix is described and not shown.
MOST_SHOWN = 400
MOST_TERMS_SHOWN = 8


def explained(
    question: Question,
    certificate: list[Step] | None,
    counterexample: Counterexample | None,
    tried: Sequence[str],
    assumes: Sequence[str],
) -> list[Line]:
    outcome = "holds" if certificate is not None else "refuted" if counterexample else "undecided"
    lines = [Line(f"{outcome}:", _joined(question.comparisons))]
    setting = {"prior": question.prior, "σ": question.sigma, "y": question.y}
    if given := [f"{name} = {written(value)}" for name, value in setting.items() if value is not None]:
        lines.append(Line(f"for {', '.join(given)}", depth=1))
    for (assumed,) in (statements(text, about_prior=True) for text in question.assumptions):
        at_every_y = names.depends_on_y(assumed.left - assumed.right) and not is_about_the_setting(assumed)
        lines.append(Line("assuming, at every y," if at_every_y else "assuming", assumed.formula, 1))
    for comparison, proof in zip(question.comparisons, certificate or (), strict=False):
        lines.append(
            Line(
                "Proof." if len(question.comparisons) == 1 else "Proof of",
                None if len(question.comparisons) == 1 else comparison.formula,
            )
        )
        lines += _proof(comparison, proof)
    if assumes:
        lines += [Line("It rests on this:"), *(Line(text, depth=1) for text in assumes)]
    return [*lines, *(_refutation(counterexample) if counterexample else ()), *(Line(text) for text in tried)]


def _joined(comparisons: Sequence[Statement]) -> sp.Basic:
    formulas = [comparison.formula for comparison in comparisons]
    return formulas[0] if len(formulas) == 1 else sp.And(*formulas, evaluate=False)


def _refutation(case: Counterexample) -> Iterator[Line]:
    yield Line(f"Counterexample: {case.setting}")
    for side, value in ((case.comparison.left, case.left), (case.comparison.right, case.right)):
        if not side.is_Rational:
            yield Line(f"{value!r} encloses", side, 1)
    yield Line("To see it again:", command=case.command)


def _proof(comparison: Statement, step: Step) -> Iterator[Line]:
    if step == ENCLOSURE:
        yield Line("Ball arithmetic encloses the difference, and so proves its sign.", depth=1)
    elif step["rule"] == "identity":
        yield Line("By identity (4), the heat equation and integration by parts, the two sides agree.", depth=1)
        for side in (comparison.left, comparison.right):
            if (form := derive(side)) != side and len(str(form)) < MOST_SHOWN:
                yield Line("", sp.Eq(side, form, evaluate=False), 2)
    else:
        yield _claim("The difference is", tidy(normal(difference(comparison))), 1)
        yield from _steps(step, 1)


def _claim(text: str, formula: sp.Expr, depth: int) -> Line:
    if len(str(formula)) < MOST_SHOWN:
        return Line(text, formula, depth)
    return Line(f"{text} an expression of {len(str(formula)):,} characters.", depth=depth)


def _steps(step: Step, depth: int) -> Iterator[Line]:
    match step["rule"]:
        case "both":
            for name, words in (("above", "It is at least 0:"), ("below", "So is its negative:")):
                yield Line(words, depth=depth)
                yield from _steps(step[name], depth + 1)
        case "constant":
            yield Line("This constant is positive, by ball arithmetic.", depth=depth)
        case "tangent":
            yield Line("This is exp(g) − 1 − g, for g =", _read(step["of"]), depth)
        case "cases":
            for name, relation in (("positive", sp.Ge), ("negative", sp.Le)):
                yield Line("Where", relation(_read(step["of"]), 0, evaluate=False), depth)
                yield from _steps(step[name], depth + 1)
        case "increasing":
            function = {"exp": "exponentials", "log": "logarithms"}.get(step["function"], f"powers {step['function']}")
            yield Line(
                f"Compare the {function} of the sides of",
                sp.Ge(_read(step["greater"]), _read(step["lesser"]), evaluate=False),
                depth,
            )
            yield from _steps(step["proof"], depth)
        case "flow":
            yield Line(
                "It starts from 0 or more at snr = 0, so it is enough that its slope in snr is not negative.",
                depth=depth,
            )
            yield from _steps(step["proof"], depth)
        case "moments":
            yield Line(f"Write the posterior's moments in {_parameters(step)}.", depth=depth)
            yield from _steps(step["proof"], depth)
        case _:
            yield from _squares(step, depth)


def _parameters(step: Step) -> str:
    if step["atoms"]:
        return f"the shares w in [0, 1] of its atoms {', '.join(step['atoms'])}"
    names_by_ends = (
        "its recurrence coefficients a, and b ≥ 0",
        "its Stieltjes coefficients z ≥ 0",
        "its canonical moments p in [0, 1]",
    )
    if step["cuts"]:
        return f"the masses and recurrence coefficients of its parts, cut at {', '.join(step['cuts'])}"
    return names_by_ends[bool(step["lower"]) + bool(step["upper"])]


def _squares(step: Step, depth: int) -> Iterator[Line]:
    lemmas, terms = step["lemmas"], step["terms"]
    facts = [text for term in terms for factor in term["factors"] for text in factor["facts"]]
    is_product = len(terms) == 1 and all(one["mean"] is None and one["basis"] == ["1"] for one in terms[0]["factors"])
    others = {_read(text) for text in (*facts, *step["multiplier"]) if not lemmas or text != lemmas[-1]["claim"]}
    if is_product and lemmas and lemmas[-1]["claim"] in facts and all(value.is_positive for value in others):
        # Positive factors are not worth a level of their own.
        if not (lemmas[-1]["proof"]["rule"] == "squares" and _only_rescales(lemmas[-1]["proof"])):
            yield _claim("Up to a positive factor, it is", _in_s(lemmas[-1]["claim"]), depth)
        yield from _steps(lemmas[-1]["proof"], depth)
        return
    multiplier = sp.Mul(*map(_read, step["multiplier"]))
    yield (
        Line("It is the sum of:", depth=depth)
        if multiplier == 1
        else Line("It is the sum of these, divided by", multiplier, depth)
    )
    shown = [line for term in terms for line in _term(term, depth + 1)]
    yield from shown[:MOST_TERMS_SHOWN]
    if len(shown) > MOST_TERMS_SHOWN:
        yield Line(
            f"and {len(shown) - MOST_TERMS_SHOWN} more such terms, which are in the certificate", depth=depth + 1
        )
    for zero in dict.fromkeys(term["zero"] for term in step["zeros"]):
        yield Line("a multiple of", sp.Eq(_read(zero), 0, evaluate=False), depth + 1)
    if not terms and not step["zeros"]:
        yield Line("no terms: it is 0", depth=depth + 1)
    for lemma in lemmas:
        yield _claim(
            "Lemma, at every y:" if lemma["everywhere"] else "Lemma:",
            sp.Ge(_in_s(lemma["claim"]), 0, evaluate=False),
            depth,
        )
        yield from _steps(lemma["proof"], depth + 1)


def _only_rescales(step: Step) -> bool:
    return (
        len(step["terms"]) == len(step["lemmas"]) == 1
        and not step["multiplier"]
        and step["terms"][0]["factors"][0]["mean"] is None
    )


def _in_s(text: str) -> sp.Expr:
    return _read(text).replace(
        lambda part: part.is_Pow and part.base == names.sigma and part.exp.is_even,
        lambda part: names.s ** (part.exp / 2),
    )


def _term(term: Step, depth: int) -> Iterator[Line]:
    """Yield a term as explicit squares, by completing them one at a time."""
    factors, size = term["factors"], len(term["gram"])
    if sum(len(entry) for row in term["gram"] for entry in row) > MOST_SHOWN:
        weight = sp.Mul(*(_read(text) for factor in factors for text in factor["facts"]))
        words = f"{'the mean of ' if factors[-1]['mean'] else ''}a semi-definite form in {size} polynomials"
        yield Line(words, depth=depth) if weight == 1 else Line(f"{words}, times", weight, depth)
        return
    gram, weight, basis = (
        sp.Matrix(size, size, [sp.Rational(entry) for row in term["gram"] for entry in row]),
        sp.S.One,
        sp.ones(size, 1),
    )
    means = [factor for factor in factors if factor["mean"]]
    for factor in factors:
        copy = _second_copy if len(means) > 1 and factor is means[1] else _read
        weight *= sp.Mul(*map(copy, factor["facts"]))
        basis = basis.multiply_elementwise(sp.Matrix(list(map(copy, factor["basis"]))))
    mean = getattr(names, means[0]["mean"]) if means else lambda value: value
    for index in (index for index in range(size) if gram[index, index]):
        row = gram[index, :] / gram[index, index]
        content, root = (row * basis)[0].as_content_primitive()
        inner = weight * sp.Pow(root, 2, evaluate=root.is_Atom or root.is_Mul or root.is_Pow)
        words = "over two independent copies," if len(means) > 1 else ""
        yield Line(words, sp.Mul(gram[index, index] * content**2, mean(inner), evaluate=not inner.is_Add), depth)
        gram -= row.T * row * gram[index, index]


def _read(text: str) -> sp.Expr:
    return formula_with_parameters(text)


def _second_copy(text: str) -> sp.Expr:
    value = _read(text)
    varying = {symbol for symbol in value.free_symbols if symbol == names.X or names.depends_on_y(symbol)}
    return replaced(value, {symbol: sp.Symbol(f"{symbol.name}'") for symbol in varying})
