"""The machinery must be able to say no, and must not say yes or no without grounds."""

import dataclasses

import numpy as np
import pytest
import sympy as sp

import lanczos_verify as lv
from lanczos_verify._ledger.identity import decide_equal, decide_order
from lanczos_verify.claims._catalogue import built_in_claims

x, p, k = sp.Symbol("x", real=True), sp.Symbol("p", positive=True), sp.Symbol("k", integer=True)
f = sp.Function("f")
A, B = sp.MatrixSymbol("A", 2, 2), sp.MatrixSymbol("B", 2, 2)


def run(check, **details):
    details = {"faults": {"wrong": {"wrong": True}}, "evidence": "proved"} | details
    (result,) = lv.verify(lv.Claim(id="mine", statement="A statement.", check=check, **details))
    return result


def crash(work):
    raise ZeroDivisionError("oops")


def swallow_the_stop(work):
    try:
        work.require("false", False)
    except BaseException:
        work.require("true", True)


def plain_assert(work):
    assert not work


OPEN_ENDS = {
    "crash": (crash, "ZeroDivisionError: oops"),
    "assert": (plain_assert, "AssertionError"),
    "no test": (lambda work: work.step("Only words."), "tested nothing"),
    "open relation": (lambda work: work.require("open", x > 0), "undecided"),
    "none": (lambda work: work.require("open", None), "undecided"),
    "array": (lambda work: work.require("many", np.ones(2) > 0), "pass one truth value"),
    "truthy value": (lambda work: work.require("a number", 1), "pass one truth value"),
    "empty lists": (lambda work: work.equal("nothing", [], []), "nothing to compare"),
    "floats": (lambda work: work.equal("inexact", 0.1 + 0.2, 0.3), "float"),
    "string": (lambda work: work.equal("text", "x", "x"), "SympifyError"),
    "returned verdict": (lambda work: work.require("true", True) or False, "returned a value"),
}


@pytest.mark.parametrize(("body", "reason"), OPEN_ENDS.values(), ids=OPEN_ENDS)
def test_an_open_end_is_neither_a_pass_nor_a_rejection(body, reason):
    on_truth = run(lambda work, wrong=False: work.require("false", False) if wrong else body(work))
    assert (on_truth.outcome, on_truth.ok) == ("undecided", False)
    assert reason in on_truth.reason
    on_fault = run(lambda work, wrong=False: body(work) if wrong else work.require("true", True))
    assert (on_fault.outcome, on_fault.faults_rejected) == ("undecided", 0)
    assert reason in on_fault.reason


def test_a_check_that_cannot_fail_is_undecided():
    result = run(lambda work, wrong=False: work.equal("trivial", x, x))
    assert result.outcome == "undecided"
    assert "did not reject the fault “wrong”" in result.reason


def test_a_false_statement_is_refuted_with_a_witness():
    result = run(lambda work, wrong=False: work.equal("square", (x + 1) ** 2, x**2 + 1))
    assert (result.outcome, result.ok) == ("refuted", False)
    assert "at x = " in result.reason


def test_a_check_cannot_hide_a_false_step():
    assert run(lambda work, wrong=False: swallow_the_stop(work)).outcome == "refuted"


def test_a_refutation_needs_its_counterexample_to_pass_and_its_control_to_fail():
    def outcome(check):
        return run(check, expected="refuted").outcome

    assert outcome(lambda work, wrong=False: work.counterexample("found", not wrong)) == "refuted"
    assert outcome(lambda work, wrong=False: work.counterexample("found anywhere", True)) == "undecided"
    assert outcome(lambda work, wrong=False: work.counterexample("not found", False)) == "undecided"
    assert outcome(lambda work, wrong=False: work.equal("a broken lemma", x, x + 1)) == "undecided"


@pytest.mark.parametrize(
    ("id", "recorded", "outcome"), [("tweedie", "refuted", "holds"), ("lanczos-without-smoothness", "holds", "refuted")]
)
def test_the_outcome_is_computed_and_not_copied_from_the_record(id, recorded, outcome):
    ledger = lv.verify(dataclasses.replace(built_in_claims()[id], expected=recorded))
    assert (ledger[0].outcome, ledger.ok) == (outcome, False)


@pytest.mark.parametrize(
    ("left", "right", "verdict"),
    [
        (sp.sin(2 * x), 2 * sp.sin(x) * sp.cos(x), True),
        (sp.Derivative(f(x) ** 2, x), 2 * f(x) * f(x).diff(x), True),
        (sp.Derivative(f(x) ** 2, x), 2 * f(x), False),
        (sp.sqrt(p**2), p, True),
        (sp.sqrt(x**2), x, False),
        (sp.cos(2 * sp.pi * k), sp.S.One, True),
        (sp.cos(sp.pi * k), sp.S.One, False),
        (x + sp.Rational(1, 10**60), x, False),
        (sp.ImmutableMatrix([x, p]), sp.ImmutableMatrix([x, x]), False),
        (A * B, B * A, False),
        (A * (A + B), A**2 + A * B, True),
        (sp.oo, sp.S.Zero, False),
        (sp.nan, sp.nan, None),
        # True identities that SymPy cannot reduce. Rounding noise must not refute them.
        (4 * sp.atan(sp.Rational(1, 5)) - sp.atan(sp.Rational(1, 239)), sp.pi / 4, None),
        (sp.besselj(0, p) * sp.bessely(1, p) - sp.besselj(1, p) * sp.bessely(0, p), -2 / (sp.pi * p), None),
    ],
)
def test_deciding_equality(left, right, verdict):
    assert decide_equal(left, right)[0] is verdict


@pytest.mark.parametrize(
    ("expression", "verdict"), [(1 - p / (1 + p), True), (p - 1, False), (sp.S.Zero, False), (x**2 - x + 1, True)]
)
def test_deciding_a_sign(expression, verdict):
    assert decide_order(sp.S.Zero, expression, strict=True)[0] is verdict


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"faults": {}}, ValueError, "nothing shows that the check of mine can fail"),
        ({"faults": {"typo": {"wrnog": 1}}}, TypeError, "cannot run the fault 'typo'.*wrnog"),
        ({"evidence": "obvious"}, ValueError, "evidence is 'obvious'; choose one of proved"),
        ({"expected": "true"}, ValueError, "expected is 'true'"),
        ({"expected": "undecided"}, ValueError, "expected is 'undecided'"),
        ({"assumptions": "x > 0"}, TypeError, "pass a list of strings"),
    ],
)
def test_badly_formed_claims(changes, error, message):
    with pytest.raises(error, match=message):
        run(lambda work, wrong=False: None, **changes)


def test_unknown_ids():
    with pytest.raises(ValueError, match=r"no claim 'tweedy'; did you mean tweedie"):
        lv.verify("tweedy")
    with pytest.raises(TypeError, match="each as an argument of its own"):
        lv.verify(["tweedie"])
