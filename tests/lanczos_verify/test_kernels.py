import mpmath
import pytest
import sympy as sp

import lanczos_verify as lv

t = sp.Symbol("t")


@pytest.mark.parametrize("order", range(6))
def test_the_first_kernel_is_equation_5(order):
    assert sp.expand(lv.accurate_kernel(order, 1, t) - lv.legendre_kernel(order, t)) == 0


@pytest.mark.parametrize(("order", "p"), [(1, 2), (3, 3), (6, 5)])
def test_the_measured_error_has_the_derived_order_and_constant(order, p):
    with mpmath.workdps(80):
        kernel, step = sp.lambdify(t, lv.accurate_kernel(order, p, t), "mpmath"), mpmath.mpf(10) ** -3
        error = (
            mpmath.quad(lambda u: kernel(u) * mpmath.exp(step * u), [-1, 1], method="gauss-legendre") / step**order - 1
        )
        assert abs(error / step ** (2 * p) / lv.kernel_error_constant(order, p) - 1) < step**2


@pytest.mark.parametrize("function", [lv.kernel_error_constant, lv.noise_gain])
def test_symbolic_indices_agree_with_numbers(function):
    n, p = sp.symbols("n p")
    assert function(n, p).subs({n: 3, p: 5}) == function(3, 5)


@pytest.mark.parametrize(
    "function", [lv.kernel_error_constant, lv.noise_gain, lambda n, p: lv.accurate_kernel(n, p, t)]
)
def test_bad_indices(function):
    with pytest.raises(ValueError, match=r"p is 0;.*at least 1"):
        function(1, 0)
    with pytest.raises(TypeError, match=r"n is 1\.5"):
        function(1.5, 1)
