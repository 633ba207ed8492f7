"""The steps of a certificate, for a person to read."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import sympy as sp

from .._language import names
from .._language.normal_form import in_s
from .._language.parse import formula_with_parameters
from .lines import Line
from .normal import replaced
from .proof.context import Step

# Past these, a formula or a list of terms is described and not shown.
MOST_CHARACTERS = 450
MOST_TERMS = 8
MOST_MATRICES = 2
COPIES = {2: "two", 3: "three"}
LARGEST_MATRIX = 6
# Completing the squares makes numbers grow. Past this, the matrix itself is the shorter way to say it.
LARGEST_NUMBER = 10_000

PARAMETERS = (
    "its recurrence coefficients a, and b ≥ 0",
    "its Stieltjes coefficients z ≥ 0",
    "its canonical moments p in [0, 1]",
)


def is_short(formula: sp.Basic) -> bool:
    return len(str(formula)) <= MOST_CHARACTERS


def proof_lines(step: Step, depth: int) -> Iterator[Line]:
    """Yield the proof that "it", the last quantity named, is not negative."""
    match step["rule"]:
        case "both":
            for name, words in (("above", "It is at least 0:"), ("below", "So is its negative:")):
                yield from (Line(words, depth=depth), *proof_lines(step[name], depth + 1))
        case "cases":
            for name, relation in (("positive", sp.Ge), ("negative", sp.Le)):
                yield Line("Where", relation(_read(step["of"]), 0, evaluate=False), depth)
                yield from proof_lines(step[name], depth + 1)
        case "constant":
            yield Line("It is a constant, which ball arithmetic shows to be positive.", depth=depth)
        case "tangent":
            yield Line("It is exp(g) − 1 − g, for g =", _read(step["of"]), depth)
        case "squares":
            yield from _squares(step, depth)
        case _:
            yield from (_change_of_goal(step, depth), *proof_lines(step["proof"], depth))


def _change_of_goal(step: Step, depth: int) -> Line:
    if step["rule"] == "flow":
        return Line("It starts from 0 or more at snr = 0, so take its slope in snr instead.", depth=depth)
    if step["rule"] == "increasing":
        function = {"exp": "exponentials", "log": "logarithms", 2: "squares"}.get(step["function"], "powers")
        sides = sp.Ge(_read(step["greater"]), _read(step["lesser"]), evaluate=False)
        return _showing(f"Take instead the difference of the {function} of the sides of", sides, depth)
    words = PARAMETERS[bool(step.get("lower")) + bool(step.get("upper"))]
    if step["atoms"]:
        words = f"the shares w in [0, 1] of its atoms {', '.join(step['atoms'])}"
    elif step["cuts"]:
        words = f"the masses and recurrence coefficients of its parts, cut at {', '.join(step['cuts'])}"
    return Line(f"Write the posterior's moments in {words}.", depth=depth)


def _showing(text: str, formula: sp.Basic, depth: int) -> Line:
    return Line(text, formula, depth) if is_short(formula) else Line(f"{text} a long expression.", depth=depth)


def _squares(step: Step, depth: int) -> Iterator[Line]:
    if lemma := _only_lemma(step):
        # A positive factor is not worth a level of its own, nor a line if another follows.
        if not _only_lemma(lemma["proof"]):
            yield _showing("Up to a positive factor, it is", _read(lemma["claim"]), depth)
        yield from proof_lines(lemma["proof"], depth)
        return
    multiplier = sp.Mul(*map(_read, step["multiplier"]))
    parts = [lines for term in step["terms"] for lines in _term(term, len(step["terms"]) <= MOST_MATRICES, depth + 1)]
    zeros = (sp.Eq(_read(zero), 0, evaluate=False) for zero in dict.fromkeys(term["zero"] for term in step["zeros"]))
    parts += [[Line("a multiple of", zero, depth + 1)] for zero in zeros]
    if len(parts) == 1 and (only := parts[0][0]).formula is not None and not only.text:
        yield _showing("It equals", only.formula / multiplier, depth)
    elif multiplier == 1:
        yield Line("It is the sum of:" if len(parts) > 1 else "It is:" if parts else "It is 0.", depth=depth)
    else:
        yield Line("It is the sum of these, divided by", multiplier, depth)
    if len(parts) != 1 or parts[0][0].text:
        yield from (line for lines in parts[:MOST_TERMS] for line in lines)
    if len(parts) > MOST_TERMS:
        yield Line(f"and {len(parts) - MOST_TERMS} more such terms, which are in the certificate", depth=depth + 1)
    for lemma in step["lemmas"]:
        claim = sp.Ge(_read(lemma["claim"]), 0, evaluate=False)
        yield _showing(
            "Lemma, at every y:" if lemma["everywhere"] and names.depends_on_y(claim) else "Lemma:", claim, depth
        )
        yield from proof_lines(lemma["proof"], depth + 1)


def _only_lemma(step: Step) -> Step | None:
    """Return the lemma of a step that only multiplies it by something evidently positive."""
    match step:
        case {"lemmas": [lemma], "zeros": [], "terms": [{"factors": [{"mean": None, "basis": ["1"], "facts": facts}]}]}:
            others = (text for text in (*facts, *step["multiplier"]) if text != lemma["claim"])
            return lemma if facts.count(lemma["claim"]) == 1 and all(_read(t).is_positive for t in others) else None
    return None


def _term(term: Step, with_matrix: bool, depth: int) -> Iterator[list[Line]]:
    """Yield a term as explicit squares, or as one quadratic form."""
    size, means = len(term["gram"]), [factor["mean"] for factor in term["factors"] if factor["mean"]]
    weight, basis = sp.S.One, sp.ones(size, 1)
    primes = count()
    for factor in term["factors"]:
        read = partial(_copy, next(primes) if factor["mean"] else 0)
        weight *= sp.Mul(*map(read, factor["facts"]))
        if size <= LARGEST_MATRIX:
            basis = basis.multiply_elementwise(sp.Matrix(list(map(read, factor["basis"]))))
    mean = getattr(names, means[0]) if means else sp.sympify
    copies = f"over {COPIES.get(len(means), len(means))} independent copies," if len(means) > 1 else ""
    gram = sp.Matrix([list(map(sp.Rational, row)) for row in term["gram"]]) if size <= LARGEST_MATRIX else None
    if gram is not None and (squares := _completed(gram, basis)):
        yield from ([_showing(copies, number * mean(weight * root**2), depth)] for number, root in squares)
        return
    form = mean(weight * sp.Symbol("Q"))
    lines = [
        Line(f"{copies} for a sum Q of {gram.rank() if gram else f'at most {size}'} squares,".strip(), form, depth)
    ]
    if gram is not None and with_matrix and is_short(gram):
        lines.append(_showing("Q = vᵀMv, with v =", sp.Tuple(*basis), depth + 1))
        lines.append(Line("and the positive semi-definite M =", sp.ImmutableMatrix(gram), depth + 1))
    yield lines


def _completed(gram: sp.Matrix, basis: sp.Matrix) -> list[tuple[sp.Expr, sp.Expr]] | None:
    """Return a form as numbers times squares, unless those numbers are long."""
    squares = []
    for index in range(len(basis)):
        if pivot := gram[index, index]:
            row = gram[index, :] / pivot
            content, root = (row * basis)[0].as_content_primitive()
            squares.append((pivot * content**2, root))
            gram = gram - row.T * row * pivot
    numbers = sp.Tuple(*squares).atoms(sp.Rational)
    return squares if len(basis) == 1 or all(max(abs(one.p), one.q) <= LARGEST_NUMBER for one in numbers) else None


def _read(text: str) -> sp.Expr:
    return in_s(formula_with_parameters(text))


def _copy(primes: int, text: str) -> sp.Expr:
    value = _read(text)
    varying = {symbol for symbol in value.free_symbols if symbol == names.X or names.depends_on_y(symbol)}
    return replaced(value, {symbol: sp.Symbol(symbol.name + "'" * primes) for symbol in varying if primes})
