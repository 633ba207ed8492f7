import operator
import pickle
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

import lanczos_verify as lv
from lanczos_verify import priors as p

fractions = st.fractions(-100, 100, max_denominator=1000)
RELATIONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]


def enclosed(value, digits=30):
    return lv.certified_cumulants(p.Discrete([value]), 0, 1, 1, digits)[0]


@given(fractions, fractions.filter(bool), st.sampled_from([operator.add, operator.sub, operator.mul, operator.truediv]))
def test_arithmetic_holds_the_exact_result_and_claims_only_surviving_digits(a, b, operation):
    truth = operation(a, b)
    for left, right in ((enclosed(a), enclosed(b, 10)), (a, enclosed(b)), (enclosed(a), sp.Rational(b))):
        result = operation(left, right)
        assert truth in result
        assert abs(truth) in abs(result)
        assert -truth in -result
        assert truth == 0 or result.radius <= abs(result.mid) / 10**result.digits
        assert truth == 0 or result.digits >= 8


@given(fractions, fractions, st.sampled_from(RELATIONS))
def test_distinct_numbers_compare_as_they_are(a, b, relation):
    if a != b:
        assert relation(enclosed(a), enclosed(b)) is relation(enclosed(a), b) is relation(a, b)
        assert relation(sp.Rational(a), enclosed(b)) is relation(a, b)


@pytest.mark.parametrize("relation", RELATIONS)
@pytest.mark.parametrize(
    "other", ["1/3", Fraction(1, 3), sp.Rational(1, 3), enclosed(Fraction(10**90 + 1, 3 * 10**90))]
)
def test_an_uncertain_comparison_raises_from_either_side(relation, other):
    for pair in ((enclosed("1/3"), other), (other, enclosed("1/3"))):
        with pytest.raises(lv.CertificationError, match="not certain"):
            relation(*pair)


def test_exact_values_and_copies_are_equal():
    one, third = lv.certified_cumulants(p.Normal(0, 1), 2, 1, 1)[0], enclosed("1/3")
    assert one == 1 and one <= 1.0 and not one < Decimal(1) and one < np.inf and one in {1}
    assert pickle.loads(pickle.dumps(third)) == third
    assert third not in (None, "text", 1 / 3)
    with pytest.raises(lv.CertificationError):
        bool(third - "1/3")


def test_one_enclosure_in_another():
    fine, coarse = enclosed("1/3", 60), enclosed("1/3", 5)
    assert fine in coarse and coarse not in fine
    assert coarse.overlaps(fine) and not fine.overlaps(1 / 3)


def test_functions_powers_and_other_kinds_of_number():
    third = enclosed("1/3")
    assert sp.log(3) in -third.log() and sp.sqrt(3) in 1 / third.sqrt() and sp.E in (3 * third).exp()
    assert 0 in (third - "1/3") ** 2 and 2 in 8**third
    for two in (2.0, np.float64(2), mpmath.mpf(2), Decimal(2), sp.Integer(2)):
        assert "2/3" in two * third and (two * third).digits == 30
    with pytest.raises(lv.CertificationError, match="may not be a real number"):
        1 / (third - "1/3")


def test_formats_show_only_known_digits():
    third = enclosed("1/3")
    assert f"{third}" == f"{third:.30f}" == f"{third:f}" == "0." + "3" * 30
    assert f"{third:>8.2%}|{third:.3e}|{third:.2g}|{enclosed(0):.1e}" == "  33.33%|3.333e-1|0.33|0.0e+00"
    assert f"{lv.certified_cumulants(p.Laplace(), 100_000, 1, 3, 10)[2]:.3e}" == "4.137e-2171428976"
    assert str(third - "1/3").startswith("[0 ± ")
    with pytest.raises(lv.CertificationError, match="more digits than"):
        f"{third:.80f}"


def test_no_library_rounds_an_enclosure_to_a_float_unasked():
    with pytest.raises(sp.SympifyError, match="lose the error bound"):
        sp.sympify(enclosed("1/3"))
    for convert in (mpmath.mpf, mpmath.exp, sp.Float, Fraction, Decimal):
        with pytest.raises((TypeError, sp.SympifyError)):
            convert(enclosed("1/3"))
