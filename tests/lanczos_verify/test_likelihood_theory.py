import pytest
import sympy as sp
from sympy import exp, gamma, oo, pi, sqrt

import lanczos_verify as lv
from lanczos_verify._theory import family

y, m = sp.symbols("y m", real=True)
a, b = sp.symbols("a b", positive=True)
k, i, j = sp.symbols("k i j", integer=True)
n = sp.Symbol("n", integer=True, positive=True)
Y = sp.IndexedBase("y")
LINE, HALF_LINE = (y, -oo, oo), (y, 0, oo)
EXPONENTIAL = a * exp(-a * y), HALF_LINE, a
CAUCHY = 1 / (pi * (1 + (y - m) ** 2)), LINE, m


def normal(mean, variance):
    return exp(-((y - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance)


def total(term, index=i, count=n):
    return sp.Sum(term, (index, 1, count))


@pytest.mark.parametrize(
    ("density", "support", "parameter", "expected"),
    [
        (normal(a, a**2), LINE, a, [3 / a**2]),
        (*CAUCHY, [sp.S.Half]),
        (exp(-abs(y - m) / b) / (2 * b), LINE, [m, b], [b**-2, 0, 0, b**-2]),
        (exp(m - y) / (1 + exp(m - y)) ** 2, LINE, m, [sp.Rational(1, 3)]),
        (exp(m - y - exp(m - y)), LINE, m, [1]),
        (normal(m, b).subs(y, sp.log(y)) / y, HALF_LINE, b, [1 / (2 * b**2)]),
        (b**a * y ** (a - 1) * exp(-b * y) / gamma(a), HALF_LINE, [a, b], [sp.trigamma(a), -1 / b, -1 / b, a / b**2]),
        (a * y ** (a - 1) * exp(-(y**a)), HALF_LINE, a, [((1 - sp.EulerGamma) ** 2 + pi**2 / 6) / a**2]),
        (a * b**a / y ** (a + 1), (y, b, oo), a, [a**-2]),
        (a**k * (1 - a) ** (1 - k), (k, 0, 1), a, [1 / (a * (1 - a))]),
        (0.1 * a * exp(-0.1 * a * y), HALF_LINE, a, [a**-2]),
    ],
)
def test_textbook_information(density, support, parameter, expected):
    found = sp.flatten([lv.fisher_information(density, support, parameter)])
    assert [sp.simplify(left - right) for left, right in zip(found, expected, strict=True)] == [0] * len(expected)


def test_symbols_without_assumptions_come_back_as_they_went_in():
    u, rate = sp.symbols("u rate")
    assert lv.fisher_information(rate * exp(-rate * u), (u, 0, oo), rate) == rate**-2
    assert lv.score(exp(-abs(u - rate)) / 2, rate) in (sp.sign(u - rate), -sp.sign(rate - u))


def test_the_bound_accounts_for_nuisance_parameters_and_targets():
    assert lv.cramer_rao_bound(normal(m, b), LINE, [m, b], samples=n) == sp.diag(b / n, 2 * b**2 / n)
    assert lv.cramer_rao_bound(normal(m + a, a), LINE, [m, a], target=m).expand() == a + 2 * a**2
    with pytest.raises(ValueError, match=r"singular.*not identifiable"):
        lv.cramer_rao_bound(normal(a + b, 1), LINE, [a, b])


@pytest.mark.parametrize("function", [lv.fisher_information, lv.cramer_rao_bound])
@pytest.mark.parametrize(
    ("density", "support"),
    [
        (1 / a, (y, 0, a)),
        (1, (y, a, a + 1)),
        (sp.Piecewise((1 / a, y < a), (0, True)), HALF_LINE),
        (exp(a - y) * sp.Heaviside(y - a), LINE),
    ],
)
def test_a_moving_support_is_refused_however_it_is_written(function, density, support):
    with pytest.raises(ValueError, match="support depends on the parameter"):
        function(density, support, a)


def test_closed_form_maximum_likelihood():
    mean, sd = lv.maximum_likelihood_estimator(normal(m, b**2), LINE, [m, b], samples=2).doit()
    assert [entry.subs({Y[1]: 1, Y[2]: 7}) for entry in (mean, sd)] == [4, 3]
    assert lv.maximum_likelihood_estimator(exp(-abs(y) / b) / (2 * b), LINE, b, samples=n) == total(abs(Y[i])) / n
    assert lv.maximum_likelihood_estimator(1 / a, (y, 0, a), a, samples=2).args == (Y[1], Y[2])
    assert lv.maximum_likelihood_estimator(exp(m - y), (y, m, oo), m, samples=2).func == sp.Min
    assert lv.maximum_likelihood_estimator(*CAUCHY) == y


@pytest.mark.parametrize(
    ("model", "samples", "message"),
    [
        (CAUCHY, n, "no closed form"),
        ((y ** (a - 1) * exp(-y) / gamma(a), HALF_LINE, a), n, "no root in closed form"),
        ((1 + (m**2 - 1) * (2 * y - 1), (y, 0, 1), m), 1, "could not be shown to be a maximum"),
        ((1 / a, (y, 0, a), a), n, "maximum of the observations"),
    ],
)
def test_other_likelihoods_get_no_formula(model, samples, message):
    with pytest.raises(ValueError, match=message):
        lv.maximum_likelihood_estimator(*model, samples=samples)


def test_moments_of_the_sample_variance():
    estimator = total((Y[i] - total(Y[j], j) / n) ** 2) / n
    moments = lv.estimator_moments(estimator, normal(m, b), LINE, b, samples=n)
    assert moments.bias == -b / n
    assert sp.simplify(moments.variance - 2 * b**2 * (n - 1) / n**2) == 0


def test_moments_that_do_not_exist_are_not_numbers():
    moments = lv.estimator_moments(n / total(Y[i]), *EXPONENTIAL, samples=n)
    assert [moments.variance.subs(n, count) for count in (1, 2, 5)] == [oo, oo, 25 * a**2 / 48]
    assert lv.estimator_moments(y, *CAUCHY).mean is sp.nan
    mean = lv.estimator_moments(exp(y), *EXPONENTIAL).mean
    assert (mean.subs(a, 2), mean.subs(a, sp.S.Half)) == (2, sp.nan)
    assert lv.estimator_moments((y - 1) ** -2, *EXPONENTIAL).mean == oo


def test_a_wrong_integral_is_caught_by_quadrature(monkeypatch):
    law = family.Family(*EXPONENTIAL)
    monkeypatch.setattr(family, "guesses", lambda *_: [family.Conditional(2 / a)])
    with pytest.raises(ValueError, match="no reliable closed form"):
        law.expectation(law.variable)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: lv.fisher_information(exp(-a * y), HALF_LINE, a), ValueError, "mass is 1/a, not 1"),
        (lambda: lv.fisher_information(a**y * exp(-a) / gamma(y + 1), HALF_LINE, a), ValueError, "integer=True"),
        (lambda: lv.fisher_information("a*exp(-a*y)", HALF_LINE, a), TypeError, "SymPy expression"),
        (lambda: lv.fisher_information(a * exp(-a * y), (0, oo), a), TypeError, r"\(y, lower, upper\)"),
        (lambda: lv.score(a * exp(-a * y), sp.Symbol("a")), ValueError, "does not occur"),
        (lambda: lv.estimator_moments(a * y, *EXPONENTIAL), ValueError, "depends on a"),
        (lambda: lv.estimator_moments(sp.Symbol("y"), *EXPONENTIAL), ValueError, "not the support's"),
        (lambda: lv.estimator_moments(Y[1], *EXPONENTIAL, samples=2), ValueError, "outside a sum"),
        (lambda: lv.estimator_moments(total(Y[i]), *EXPONENTIAL), ValueError, "samples is 1"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()
