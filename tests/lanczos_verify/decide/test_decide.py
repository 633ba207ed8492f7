"""`decide` on statements whose truth is known from the literature, or from a case worked by hand."""

import json
import shlex

import pytest
import sympy as sp
from click.testing import CliRunner

import lanczos_verify as lv
from lanczos_verify._cli import cli
from lanczos_verify.language import D, kappa, mmse, s, snr

T = sp.Symbol("t")
BOUNDED, LOG_CONCAVE = "abs(X) <= 1", "kappa_2 <= s"
# Far more than any of these needs, so that a slow machine changes no outcome.
SECONDS = 300

TRUE = [
    ("D(information, snr) == mmse/2", None),
    ("D(kappa_2, y) == kappa_3/s", None),
    ("kappa_3 == -2*kappa_1*kappa_2", "X**2 == 1"),
    ("kappa_4/kappa_2**2 >= kappa_3**2/kappa_2**3 - 2", None),
    ("given(X**6) >= given(X**2)**3", None),
    ("abs(kappa_1) <= sqrt(given(X**2))", None),
    ("log(1 + kappa_2) <= kappa_2", None),
    ("f <= 1/sqrt(2*pi*s)", None),
    ("kappa_2 <= (5 - kappa_1)*(kappa_1 + 2)", "-2 <= X <= 5"),
    ("kappa_2 <= s", "abs(X) <= sigma"),
    ("kappa_3 < 0.77", BOUNDED),
    ("kappa_3**2 <= 16/27", BOUNDED),
    ("abs(kappa_3) <= 2*kappa_2", "X**2 <= 1"),
    ("given(X**2) >= 1", "abs(X) >= 1"),
    ("given(X >= 2) <= kappa_1/2", "X >= 0"),
    ("D(given(X > 0), y) >= 0", None),
    ("0 <= mmse < s", None),
    ("mmse <= pi*s/3", None),
    ("1/mmse >= 1/variance + snr", None),
    ("E(kappa_2**3) >= mmse**3", None),
    ("E(abs(score))**2 <= fisher", None),
    ("E(X > 1) <= E(X**2)", None),
    ("D(1/fisher, s) >= 1", None),
    ("D(entropy, s, 4) <= 0", None),
    ("D(entropy, s, 7) >= 0", LOG_CONCAVE),
    ("mmse <= 1/(1 + snr)", "variance <= 1"),
    ("mmse <= s/(1 + s)", BOUNDED),
    ("entropy <= log(2*pi*e*(variance + s))/2", None),
    ("exp(2*entropy)*fisher >= 2*pi*e", None),
]
FALSE = [
    ("kappa_2 == kappa_2 + 1e-30*kappa_3", None),
    ("D(mmse, snr, 4) == 24*E(kappa_2**5)", None),
    ("kappa_3 == 2*kappa_1*kappa_2", "X**2 == 1"),
    ("kappa_2 > 0", None),
    ("mmse < variance*s/(variance + s)", None),
    ("kappa_4 > -2*kappa_2**2", "kappa_2 > 0"),
    ("kappa_3 <= 0.7698003", BOUNDED),
    ("kappa_2 <= 1000*kappa_1**2", "X >= 0"),
    ("kappa_2 <= s/2", LOG_CONCAVE),
    ("kappa_1*y >= 0", "E(X) == 0"),
    ("given(X > kappa_1) <= 0.99", None),
    ("0 <= kappa_2 <= s", None),
    ("D(mmse, snr, 2) >= 0", LOG_CONCAVE),
    ("mmse <= 0.999/(1 + snr)", "variance == 1"),
    ("information <= log(2)", BOUNDED),
    # The first part of this assumption says where the statement is made. It does not hold at every y.
    ("E(y) >= 0", "y >= 0 and kappa_2 <= s"),
]


@pytest.mark.parametrize(("statement", "assume"), TRUE)
def test_a_true_statement_holds_and_its_json_is_confirmed(statement, assume):
    verdict = lv.decide(statement, assume, seconds=SECONDS)
    assert verdict.outcome == "holds"
    assert verdict.counterexample is None
    assert lv.check_verdict(verdict.to_json()).outcome == "holds"
    assert str(verdict).startswith("holds: ")
    assert "$" in verdict._repr_markdown_()


@pytest.mark.parametrize(("statement", "assume"), FALSE)
def test_a_false_statement_gets_a_counterexample_that_certify_confirms(statement, assume):
    verdict = lv.decide(statement, assume, seconds=SECONDS)
    assert verdict.outcome == "refuted"
    assert verdict.certificate is None
    assert not verdict
    case = verdict.counterexample
    gap = lv.certify(case.comparison.left - case.comparison.right, case.prior, case.sigma, case.y, digits=10)
    signs_allowed = {"==": (-1, 1), "<=": (1,), "<": (0, 1), ">=": (-1,), ">": (-1, 0)}[case.comparison.relation]
    assert (0 if 0 in gap else 1 if gap > 0 else -1) in signs_allowed
    assert lv.check_verdict(verdict.to_json()).outcome == "refuted"


def test_a_counterexample_meets_its_assumptions_exactly():
    assert lv.decide("mmse <= 0.99/(1 + snr)", "variance == 1").counterexample.prior.variance == 1
    lower, upper = lv.decide("kappa_2 <= 0.11", "0 <= X <= 2/3").counterexample.prior.support
    assert 0 <= lower < upper <= sp.Rational(2, 3)
    case = lv.decide("abs(kappa_3) <= 0.7*sigma**3", LOG_CONCAVE).counterexample
    assert lv.certified_range("kappa_2/s", case.prior, case.sigma, (-50, 50), 5).greatest.lower <= 1


def test_a_counterexample_is_plain():
    case = lv.decide("kappa_4 >= -1.999*kappa_2**2").counterexample
    assert (case.prior, case.sigma, case.y) == (lv.priors.Discrete([-1, 1]), 1, 0)
    assert -2 in case.left


def test_the_fifth_derivative_conjecture_is_refuted_from_the_bare_statement():
    case = lv.decide("D(entropy, s, 5) >= 0", seconds=SECONDS).counterexample
    assert lv.certify("D(entropy, s, 5)", case.prior, case.sigma, digits=5) < 0


@pytest.mark.parametrize(
    ("statement", "setting", "outcome"),
    [
        ("kappa_2 <= 1", {"prior": lv.priors.Pam(2)}, "holds"),
        ("kappa_2 <= 0.9", {"prior": "pam(2)"}, "refuted"),
        ("kappa_2 < 1", {"prior": "pam(2)", "sigma": 1, "y": 0}, "refuted"),
        ("kappa_2 == 1", {"prior": "pam(2)", "sigma": 1, "y": 0}, "holds"),
        ("kappa_2 <= 0.5", {"prior": "pam(2)", "sigma": 1, "y": (1, 3)}, "holds"),
        ("kappa_2 <= 0.5", {"prior": "pam(2)", "sigma": 1, "y": ("0.8", 3)}, "refuted"),
        ("kappa_2 <= 1.2", {"prior": "pam(4)", "sigma": 1}, "holds"),
        ("mmse < 0.45", {"prior": "pam(2)", "sigma": 1}, "holds"),
        ("mmse < 0.449", {"prior": "pam(2)", "sigma": 1}, "refuted"),
        ("kappa_2 <= s", {"prior": "laplace(0, 1)"}, "holds"),
        ("kappa_2 <= s", {"prior": "student_t(3)", "sigma": 1}, "refuted"),
        ("mmse == s/(1 + s)", {"prior": "normal(0, 1)"}, "holds"),
        ("information == log(1 + snr)/2", {"prior": "normal(0, 1)"}, "holds"),
        ("information == log(1 + snr)/2", {"prior": "normal(0, 1.01)"}, "refuted"),
        ("abs(kappa_1) <= abs(y)", {"prior": "laplace(0, 1)"}, "holds"),
        ("abs(kappa_1) <= abs(y)", {"prior": "pam(2)"}, "refuted"),
        ("s == 0.09", {"sigma": 0.3}, "holds"),
        ("mmse <= 0.1", {"prior": lv.priors.Discrete([0.1, 0.7], [0.3, 0.7])}, "holds"),
        ("kappa_2 <= 0.01", {"prior": lv.priors.Density(sp.exp(-(T**4)), T), "sigma": 1, "y": 0}, "refuted"),
        ("κ₂ ≤ σ² and σ¹⁰ ≤ π·s⁵", {"assume": "κ_2 == σ²"}, "holds"),
        ("information <= log(4)", {"prior": "pam(4)"}, "holds"),
        ("mmse <= 1/(1 + snr)", {"assume": "X**2 == 1"}, "holds"),
        ("fisher*E(y**4) >= 4*E(y)**2", {}, "holds"),
        ("D(information/snr, snr) <= 0", {}, "holds"),
        ("kappa_3 == s*D(kappa_1, y, 2)", {"sigma": 1}, "holds"),
        ("mmse <= 2", {"sigma": "sqrt(2)"}, "holds"),
        ("mmse <= 4", {"sigma": (0, 2)}, "holds"),
        ("mmse <= 3.9", {"sigma": (0, 2)}, "refuted"),
        ("abs(score) <= 3", {"assume": BOUNDED, "sigma": 1, "y": (-2, 2)}, "holds"),
        ("abs(score) <= 2.9", {"assume": BOUNDED, "sigma": 1, "y": (-2, 2)}, "refuted"),
    ],
)
def test_a_statement_about_one_prior_or_setting(statement, setting, outcome):
    verdict = lv.decide(statement, **setting, seconds=SECONDS)
    assert verdict.outcome == outcome
    assert lv.check_verdict(verdict.to_json()).outcome == outcome


def test_a_prior_that_breaks_an_assumption_is_no_counterexample():
    # The ends of the support meet the assumption, and the points between them do not.
    verdict = lv.decide("kappa_2 >= 0.9", "1 == X**2", prior="mixture([uniform(-1, 1)])", sigma=1, y=0, seconds=2)
    assert verdict.outcome != "refuted"


@pytest.mark.parametrize(
    ("prior", "assume"), [("pam(2)", "X >= 0"), ("laplace(0, 1)", "abs(X) <= 9"), ("laplace(0, 1)", "variance <= 1")]
)
def test_a_prior_that_breaks_an_assumption_proves_nothing(prior, assume):
    with pytest.raises(ValueError, match="breaks the assumption"):
        lv.decide("kappa_1 >= 0", assume, prior=prior)


def test_a_verdict_shows_its_setting_as_it_was_written():
    verdict = lv.decide("kappa_2 <= 0.01", prior="discrete([0, 1, 3], [1, 1, 1])", sigma=0.3, y=0.5)
    assert verdict.counterexample.setting == "discrete([0, 1, 3], [1, 1, 1]), σ = 0.3, y = 0.5"


@pytest.mark.parametrize(
    ("statement", "assume", "y"),
    [
        ("D(abs(y), y)**2 == 2", [], "0"),
        # The posterior mean is positive at this y, but the assumption has no value far to the left.
        ("E(X) >= 1", ["sqrt(kappa_1)**2 >= kappa_1"], "1"),
    ],
)
def test_a_case_where_something_has_no_value_is_no_counterexample(statement, assume, y):
    stored = lv.decide("kappa_2 <= s").to_dict() | {"statement": statement, "assume": assume}
    stored["counterexample"] = {"prior": "pam(2)", "sigma": "1", "y": y}
    assert lv.check_verdict(stored).outcome == "undecided"


def test_averages_that_do_not_exist_do_not_cancel():
    assert not lv.decide("variance + 1 >= variance", prior="cauchy(0, 1)", sigma=1, seconds=2)
    assert "exists" in " ".join(lv.decide("E(1/f) + 1 >= E(1/f)", prior="pam(2)", sigma=1).assumes)


def test_a_proof_is_not_used_for_a_prior_that_lacks_its_moments():
    verdict = lv.decide("mmse <= variance", prior="cauchy(0, 1)", sigma=1, seconds=SECONDS)
    assert verdict.outcome == "undecided"
    assert "E|X|^2" in str(verdict)


def test_a_verdict_lists_what_it_assumes():
    assumes = " ".join(lv.decide("1/mmse >= 1/variance + snr").assumes)
    assert all(part in assumes for part in ("mmse != 0", "variance != 0", "E|X|^2 is finite"))
    assert lv.decide("mmse <= s").assumes == ()
    assert lv.decide("D(information, snr) == mmse/2").assumes == ("the information is finite",)


def test_an_open_problem_is_undecided_and_says_what_was_tried():
    verdict = lv.decide(
        "exp(-entropy)*E(exp(kappa_2/(1 + kappa_2))) >= exp(-entropy)*log(1 + mmse/(1 + mmse))", seconds=1
    )
    assert verdict.outcome == "undecided"
    assert not verdict
    assert "No proof" in str(verdict)
    assert "No counterexample" in str(verdict)


def test_each_independent_copy_is_shown_with_its_own_primes():
    basis = (["X", "1"], ["1", "1"], ["1", "X"])
    factors = [{"mean": "given", "facts": [], "basis": one} for one in basis]
    term = {"gram": [["1/2", "-1/2"], ["-1/2", "1/2"]], "factors": factors}
    proof = {"rule": "squares", "lemmas": [], "multiplier": [], "terms": [term], "zeros": []}
    shown = str(lv.check_verdict(lv.decide("kappa_2 >= 0").to_dict() | {"certificate": [proof]}))
    assert "three independent copies" in shown
    assert "X''" in shown


def test_the_search_is_seeded():
    first, second = (lv.decide("D(information, s, 2) >= 0").to_json() for _ in range(2))
    assert first == second


def test_sympy_objects_are_statements_too():
    assert lv.decide(D(mmse, snr) <= 0)
    assert lv.decide(sp.Eq(D(mmse, snr), 0)).outcome == "refuted"
    assert lv.decide(mmse <= s, assume=[kappa(2) <= s])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"statement": "mmse"}, "compares nothing"),
        ({"statement": "mmse = s"}, "write == for an equation"),
        ({"statement": "X <= 1"}, "X stands outside"),
        ({"statement": "__import__('os').getpid() > 0"}, "has no meaning"),
        ({"statement": "mmse <= s", "assume": "kapa_2 <= s"}, "did you mean kappa_2"),
        ({"statement": "kappa_1 >= E(X)", "assume": "y >= E(X)"}, "would have to hold at every y"),
        ({"statement": "mmse <= -1", "assume": "1 <= X <= -1"}, "leave no value of X"),
        ({"statement": "mmse <= -1", "assume": "sigma >= 2", "sigma": 1}, "leave no value of sigma"),
        ({"statement": "mmse <= s", "prior": lv.priors.Normal(0, sp.Symbol("a", positive=True))}, "symbolic"),
        ({"statement": "2mmse <= s"}, "between factors"),
        ({"statement": "|kappa_3| <= 1"}, "write abs"),
        ({"statement": "mmse <= s", "sigma": -1}, "must be positive"),
        ({"statement": "mmse <= s", "y": (2, 1)}, "lower must be the smaller"),
        ({"statement": "mmse <= s", "y": (1, 2, 3)}, "a range as"),
        ({"statement": "mmse <= s", "seconds": 0}, "seconds"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        lv.decide(**arguments)


def run(*arguments):
    return CliRunner().invoke(cli, list(map(str, arguments)))


def test_the_command_of_a_counterexample_shows_its_values_again():
    case = lv.decide("D(snr*mmse, snr) >= -mmse/10").counterexample
    shown = run(*shlex.split(case.command)[1:])
    assert shown.exit_code == 0
    assert str(case.left) in shown.output
    assert str(case.right) in shown.output


def test_the_exit_status_gives_the_outcome(command):
    assert run("decide", "-kappa_3 <= 0.77", "--assume", BOUNDED).exit_code == 0
    assert run("decide", "kappa_2 <= 0.5", "--prior", "pam(2)", "--sigma", "1", "--y", "-3,-1").exit_code == 0
    assert run("decide", "kappa_2 <= s").exit_code == 1
    refusal = command("decide", "kappa_2 <= t")
    assert (refusal.returncode, refusal.stdout, refusal.stderr.count("\n")) == (2, "", 1)


def test_check_confirms_a_file_and_rejects_one_that_was_changed(tmp_path):
    stored, path = (
        json.loads(run("decide", "kappa_3 <= 0.77", "--assume", BOUNDED, "--json").output),
        tmp_path / "v.json",
    )
    path.write_text(json.dumps(stored), encoding="utf-8")
    assert run("decide", "--check", path).exit_code == 0
    for change in ({"statement": "kappa_3 <= 0.76"}, {"assume": []}, {"certificate": []}):
        path.write_text(json.dumps(stored | change), encoding="utf-8")
        result = run("decide", "--check", path)
        assert result.exit_code == 1
        assert "rejected" in result.output


def test_a_stored_counterexample_or_enclosure_is_computed_again():
    refuted = lv.decide("kappa_2 <= s").to_dict()
    assert lv.check_verdict(refuted | {"assume": ["abs(X) <= 1/2"]}).outcome == "undecided"
    assert lv.check_verdict(refuted | {"statement": "kappa_2 <= 100*s"}).outcome == "undecided"
    holds = lv.decide("mmse < 0.45", prior="pam(2)", sigma=1).to_dict()
    assert lv.check_verdict(holds | {"sigma": "2"}).outcome == "undecided"
    assert lv.check_verdict(holds | {"prior": None}).outcome == "undecided"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "not a whole verdict"),
        ("[]", "not a whole verdict"),
        ('{"format": "lanczos-verify verdict", "version": 1}', "not a whole verdict"),
        ('{"format": "lanczos-verify verdict", "version": 2}', "upgrade"),
    ],
)
def test_a_damaged_file_is_refused_by_name(text, message):
    with pytest.raises(ValueError, match=message):
        lv.check_verdict(text)
