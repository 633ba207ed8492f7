import pickle
import re

import mpmath
import pytest
import sympy as sp

import lanczos_verify as lv
from lanczos_verify._language.parse import expression, statements, text_of
from lanczos_verify._language.reduce import reduced
from lanczos_verify.language import D, E, X, given, kappa, kappa_2, mmse, score, snr, y


@pytest.mark.parametrize(
    ("text", "form"),
    [
        ("D(mmse, snr)", "-E(kappa_2**2)"),
        ("D(mmse, snr, 2)", "E(2*kappa_2**3 - kappa_3**2)"),
        ("D(mmse, snr, 3)", "E(-6*kappa_2**4 + 12*kappa_2*kappa_3**2 - kappa_4**2)"),
        ("D(information, snr)", "E(kappa_2)/2"),
        ("y + s*score", "kappa_1"),
        ("s^4*D(kappa_1, y, 4)", "kappa_5"),
        ("given((X - kappa_1)**4)", "3*kappa_2**2 + kappa_4"),
        ("E((y - X)**4)", "3*s**2"),
        ("given(X > 0) + given(0 >= X)", "1"),
        ("D(mmse, y)", "0"),
        ("0.1 + 0.2", "3/10"),
    ],
)
def test_normal_forms(text, form):
    assert str(lv.derive(text)) == form


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("D(entropy, s, 3)", "D(fisher, s, 2)/2"),
        ("D(entropy, sigma, 2)", "fisher + 2*s*D(fisher, s)"),
        ("D(mmse, s)", "-snr**2*D(mmse, snr)"),
        ("D(D(kappa_3, y), s)", "D(D(kappa_3, s), y)"),
        ("D(f*given(X > 1), s)", "D(f*given(X > 1), y, 2)/2"),
        ("D(f*given(X**2), s)", "D(f*given(X**2), y, 2)/2"),
        ("E(mmse*y**2 + X)", "mmse*(E(X**2) + s) + E(y)"),
    ],
)
def test_equal_expressions_share_a_normal_form(first, second):
    assert lv.derive(first) == lv.derive(second)


ATOMS, WEIGHTS = [-1, 0.5, 2], [0.25, 0.625, 0.125]


def posterior(at, variance):
    """Return f and the first four moments by direct sums, which use none of the algebra."""
    parts = [w * mpmath.npdf(at, x, mpmath.sqrt(variance)) for x, w in zip(ATOMS, WEIGHTS, strict=True)]
    return sum(parts), [mpmath.fdot(parts, [x**k for x in ATOMS]) / sum(parts) for k in range(1, 5)]


@pytest.mark.parametrize(
    ("text", "direct"),
    [
        ("D(given(X**3), s)", lambda at, s: mpmath.diff(lambda v: posterior(at, v)[1][2], s)),
        ("D(log(f), sigma, 2)", lambda at, s: mpmath.diff(lambda v: mpmath.log(posterior(at, v * v)[0]), s**0.5, 2)),
        (
            "D(exp(kappa_1)/f, y, 2)",
            lambda at, s: mpmath.diff(lambda t: mpmath.exp((p := posterior(t, s))[1][0]) / p[0], at, 2),
        ),
        (
            "D(kappa_1**2*snr, snr, 2)",
            lambda at, s: mpmath.diff(lambda v: posterior(at, 1 / v)[1][0] ** 2 * v, 1 / s, 2),
        ),
    ],
)
def test_derivatives_agree_with_differences_of_direct_sums(text, direct):
    prior, names = lv.priors.Discrete(ATOMS, WEIGHTS), lv.language
    with mpmath.workdps(30):
        values = {kappa(k): v.mid for k, v in enumerate(lv.certified_cumulants(prior, 0.75, 1.5, 6, 30), start=1)}
        values |= {y: 0.75, names.s: 2.25, names.sigma: 1.5, names.f: lv.certified_density(prior, 0.75, 1.5, 30).mid}
        found = lv.derive(text).xreplace({name: sp.Float(value, 30) for name, value in values.items()})
        assert abs(found / direct(mpmath.mpf(0.75), mpmath.mpf(2.25)) - 1) < 1e-20


def test_sympy_objects_mean_the_same_as_text():
    assert lv.derive(D(mmse, snr, 2)) == lv.derive("D(mmse, snr, 2)") == E(2 * kappa_2**3 - kappa(3) ** 2)
    assert expression(given(X > 0) + sp.Symbol("score") / 2.0) == given(X > 0) + score / 2
    assert statements(kappa_2 <= y) == statements("kappa_2 ≤ y")


def test_a_result_is_typeset_pickled_and_read_back():
    result = lv.derive("D(mmse, snr, 2)")
    assert sp.latex(result) == r"\mathrm{E}\left[2 \kappa_{2}^{3} - \kappa_{3}^{2}\right]"
    assert pickle.loads(pickle.dumps(result)) == result
    awkward = expression("abs(kappa_3)*e + sqrt(E(X**2))/given(-1 < X <= 1) + D(mmse, snr)**2")
    assert expression(text_of(awkward)) == awkward


@pytest.mark.parametrize(("text", "moments"), [("fisher", 0), ("E(X)", 1), ("E(X*kappa_1) - E(kappa_1**2)", 2)])
def test_the_moments_that_a_reduction_needs_are_counted(text, moments):
    assert reduced(text).moments == moments


def test_a_statement_keeps_a_denominator_that_cancels():
    (statement,) = statements("kappa_2/kappa_2 == 1")
    assert statement.domain == (sp.Ne(kappa_2, 0),)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kapa_2", "did you mean kappa_2?"),
        ("X + 1", "X stands outside"),
        ("E(D(X, y))", "D of X has no meaning"),
        ("E(exp(X))", "not a polynomial in X"),
        ("given(X**2 > 1)", "is not an event"),
        ("D(mmse, kappa_1)", "not in kappa_1"),
        ("D(mmse, snr, 1.5)", "whole number"),
        ("D(mmse, snr, 1000)", "past the limit of 32"),
        ("kappa_0", "at least 1"),
        ("kappa_65", "past the limit of 64"),
        ("(y + s + f + score + snr + sigma + mmse)**30", "more than the limit"),
        ("9**9**9", "past the limit"),
        ("exp(exp(exp(100)))", "past the limit"),
        pytest.param("y+" * 6000 + "y", "characters", id="long"),
        pytest.param("-" * 5000 + "y", "cannot be read", id="deep"),
        ("1/0", "not a finite real number"),
        ("1/(kappa_1 - y - s*score + 0*f)**0 + 1/D(mmse, y)", "divides by 0"),
        ("D(abs(y), y, 2)", "kink"),
        ("D(E(1/kappa_3), s)", "may vanish"),
        ("mmse <= s", "is a comparison"),
        ("mmse = s", "write == for an equation"),
        ("", "cannot be read"),
        ("__import__('os').getcwd()", "has no meaning"),
        ("y.real", "has no meaning"),
    ],
)
def test_bad_text_gets_one_line_that_names_the_cause(text, cause):
    with pytest.raises(ValueError, match=re.escape(cause)) as caught:
        lv.derive(text)
    assert len(str(caught.value)) < 200
    assert "\n" not in str(caught.value)


def test_a_prior_with_a_tower_of_exponentials_is_refused():
    with pytest.raises(ValueError, match="past the limit"):
        lv.priors.parse("normal(0,exp(exp(exp(100))))")
