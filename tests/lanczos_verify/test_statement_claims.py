"""Claims that are just statements: the verdict gives the outcome and the evidence."""

import dataclasses
import json

import pytest

import lanczos_verify as lv
from lanczos_verify._ledger.files import claims_in_file
from lanczos_verify.language import mmse, s


def result_of(statement, **details):
    return lv.verify(lv.claim("mine", statement, **details))[0]


@pytest.mark.parametrize(
    ("statement", "details", "outcome", "evidence", "ok"),
    [
        ("mmse <= s", {}, "holds", "proved", True),
        (mmse <= s, {"faults": [mmse <= s / 2]}, "holds", "proved", True),
        ("mmse <= s", {"expected": "refuted"}, "holds", "proved", False),
        ("mmse <= s", {"faults": ["mmse <= 2*s"]}, "undecided", "proved", False),
        ("kappa_2 <= s", {}, "refuted", "certified", False),
        ("kappa_2 <= s", {"expected": "refuted", "faults": ["kappa_2 >= 0"]}, "refuted", "certified", True),
        ("kappa_2 <= s", {"expected": "refuted", "faults": ["kappa_2 <= 1"]}, "undecided", "certified", False),
        (
            "kappa_2 <= 1",
            {"assume": iter(["X >= -1", "X <= 1"]), "faults": {"any X": {"assume": None}}},
            "holds",
            "proved",
            True,
        ),
        ("mmse <= 0.45", {"prior": lv.priors.Discrete([-1, 1]), "sigma": 1}, "holds", "certified", True),
        ("D(entropy, s, 12) <= 0", {"seconds": 0.01}, "undecided", None, False),
    ],
)
def test_outcome_and_evidence_come_from_the_verdict(statement, details, outcome, evidence, ok):
    result = result_of(statement, **details)
    assert (result.outcome, result.evidence, result.ok) == (outcome, evidence, ok), result.reason
    assert "author" not in repr(result)


def test_the_json_carries_a_verdict_that_can_be_checked_again():
    (stored,) = json.loads(lv.verify("pearson-inequality").to_json())["claims"]
    assert stored["evidence_by"] == "verdict"
    assert lv.check_verdict(stored["verdict"]).outcome == "holds"


def test_a_statement_is_never_shown_without_its_assumptions():
    ledger = lv.verify(lv.claim("mine", "kappa_2 <= s", assume="abs(X) <= 1", sigma=(1, 2), expected="refuted"))
    for text in (str(ledger), str(ledger[0])):
        assert "kappa_2 <= s, assuming abs(X) <= 1 and σ in [1, 2]" in text
    assert "abs(X) &lt;= 1" in ledger._repr_markdown_()


def test_the_report_typesets_verdicts_and_keeps_words_as_text():
    mine = lv.claim("mine", "kappa_2 >= 0", about="<script>", faults={"<b>": "kappa_2 <= s"})
    page = lv.verify(mine).to_html()
    assert "<msub><mi>κ</mi>" in page
    assert "lanczos-verify reference" in page
    assert not any(text in page for text in ("<script", "<b>", "<pre>", "\\"))


def test_a_verdict_cannot_be_passed_off_for_other_words():
    with pytest.raises(ValueError, match="evidence is None"):
        dataclasses.replace(lv.claim("mine", "mmse <= s"), statement="1 == 2")


def test_a_check_can_use_a_statement_as_a_lemma():
    @lv.claim("mine", "Words.", evidence="argued", faults={"half": {"bound": "s/2"}})
    def mine(work, bound="s"):
        work.decide("A lemma.", f"mmse <= {bound}")

    (result,) = lv.verify(mine)
    assert (result.outcome, result.verdict) == ("holds", None)
    assert "refuted by" in result.faults[0].reason


def test_a_file_may_keep_its_claims_in_a_list(tmp_path):
    path = tmp_path / "mine.py"
    path.write_text("from lanczos_verify import claim\nall = [claim(f'k{k}', f'mmse <= {k}*s') for k in (1, 2)]")
    assert list(claims_in_file(path)) == ["k1", "k2"]


@pytest.mark.parametrize(
    ("statement", "details", "error", "message"),
    [
        ("mmse = s", {}, ValueError, "write == for an equation"),
        ("mmse <= s", {"faults": ["mmse"]}, ValueError, "compares nothing"),
        ("mmse <= s", {"faults": "mmse <= s/2"}, TypeError, "pass a list of statements"),
        ("In words.", {"faults": {"wrong": {"power": 1}}}, TypeError, "to decorate a check, pass evidence="),
        ("mmse <= s", {"assumptions": ["X is bounded"]}, TypeError, "pass assume="),
        ("mmse <= s", {"assume": "X >= 0", "evidence": "proved"}, TypeError, "drop evidence="),
    ],
)
def test_bad_statements(statement, details, error, message):
    with pytest.raises(error, match=message):
        lv.claim("mine", statement, **details)
