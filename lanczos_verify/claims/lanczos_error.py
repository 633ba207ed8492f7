"""Lanczos' derivative: the error."""

from typing import TYPE_CHECKING

import mpmath
import numpy as np
import sympy as sp

import estimators as est

from .._theory.lanczos import (
    amplification,
    averaging_density,
    beta_integral,
    error_coefficient,
    kernel_moment,
    lanczos_constant,
    legendre_kernel,
    legendre_moment,
)
from .._theory.notation import Label, at_most, equation
from . import Work, claim
from ._lanczos_symbols import CONSTANT, DENSITY, DERIVATIVE, EXPANDED_ORDERS, OPERATOR, h, j, n, over_window, t, x

if TYPE_CHECKING:
    from matplotlib.axes import Axes

POSITION = 11

LEADING = 1 / (2 * (2 * n + 3))
SERIES = 1 / (4**j * sp.factorial(j) * sp.RisingFactorial(n + sp.Rational(3, 2), j))
SECOND_MOMENT = beta_integral(n, sp.S.One) / beta_integral(n, sp.S.Zero)
HIGHER_DERIVATIVE = Label("f⁽ⁿ⁺²⁾(x)", "f^{(n+2)}(x)")

curvature, noise, gain = sp.symbols("M ε G_n", positive=True)
GAIN = amplification(n)
BEST_STEP = (n * (2 * n + 3) * gain * noise / curvature) ** (1 / (n + 2))

slope_below, slope_above, value_below, value_above = sp.symbols("alpha beta L R", real=True)
MIDPOINT = (value_below + value_above) / 2
KINK_BIAS = h * (slope_above - slope_below) / (2 * (n + 1) * beta_integral(n, sp.S.Zero))
ONCE_DIFFERENTIABLE = x * abs(x)


@claim(
    "lanczos-error-series",
    "D_h^(n) f is the sum over j of h^(2j) f^(n+2j) / (4^j j! (n + 3/2)_j).",
    evidence="proved",
    assumptions=["f is analytic in a disc of radius above h about x; for a smooth f the series is asymptotic"],
    scope="every n and j, from lanczos-kernel-moments",
    faults={
        "2^j for 4^j": {"coefficient": 2**j * SERIES},
        "n + 1/2 for n + 3/2": {"coefficient": SERIES.subs(n, n - 1)},
        "(2j)! for j!": {"coefficient": SERIES * sp.factorial(j) / sp.factorial(2 * j)},
    },
)
def error_series(work: Work, coefficient: sp.Expr = SERIES) -> None:
    term = Label("f⁽ⁿ⁺²ʲ⁾(x)", "f^{(n+2j)}(x)") * h ** (2 * j)
    moment = over_window(t ** (n + 2 * j) * sp.legendre(n, t))
    work.step(
        "Expand f(x + ht) in powers of ht. Only the powers n + 2j have a moment that is not 0.",
        equation(OPERATOR, sp.Sum(term * CONSTANT / sp.factorial(n + 2 * j) * moment, (j, 0, sp.oo))),
    )
    work.equal(
        "The constant and the moment combine into one coefficient.",
        error_coefficient(n, j),
        coefficient,
        by=lambda difference: sp.expand(sp.powdenest(difference.rewrite(sp.gamma))),
        show=equation(OPERATOR, sp.Sum(term * coefficient, (j, 0, sp.oo))),
    )
    cases = [(order, index) for order in EXPANDED_ORDERS for index in range(4)]
    work.equal(
        f"Expanding the integrals for n ≤ {EXPANDED_ORDERS[-1]} and j ≤ 3 gives the same coefficients.",
        [kernel_moment(order, order + 2 * index) / sp.factorial(order + 2 * index) for order, index in cases],
        [coefficient.subs({n: order, j: index}) for order, index in cases],
    )
    rows = [(order, *(error_coefficient(order, index) for index in range(4))) for order in range(5)]
    work.table("The first coefficients.", ["n", "1", "h²", "h⁴", "h⁶"], rows)


@claim(
    "lanczos-error-order",
    "Equation (6) for smooth f: D_h^(n) f = f^(n) + h² f^(n+2) / (2(2n+3)) + o(h²).",
    evidence="proved",
    assumptions=["f has n + 2 continuous derivatives near x"],
    scope="every n, from lanczos-kernel-moments",
    faults={
        "h for h² in the leading term": {"power": 1},
        "h⁴ for h² in the leading term": {"power": 4},
        "2n + 1 for 2n + 3": {"constant": 1 / (2 * (2 * n + 1))},
        "the central difference's 1/6": {"constant": sp.Rational(1, 6)},
    },
)
def error_order(work: Work, power: int = 2, constant: sp.Expr = LEADING) -> None:
    work.step(
        "Taylor's theorem gives f(x + ht) up to degree n + 2, with a remainder o(h^(n+2)) that the operator divides "
        "by hⁿ. The moments of P_n remove every degree but n and n + 2."
    )
    first, second = (
        lanczos_constant(n) * legendre_moment(n, index) / sp.gamma(n + 2 * index + 1) for index in sp.Tuple(0, 1)
    )
    leading_terms = DERIVATIVE + constant * h**power * HIGHER_DERIVATIVE
    work.equal(
        "Those two terms are the derivative and the leading error.",
        first * DERIVATIVE + second * h**2 * HIGHER_DERIVATIVE,
        leading_terms,
        by=lambda difference: sp.cancel(sp.expand_func(difference)),
        show=equation(OPERATOR, leading_terms + Label("o(h²)", "o(h^2)")),
    )
    work.positive("The constant is never 0, so the order is exactly 2.", constant)
    work.figure(
        "The error of the numerical operator on exp at 0, in 40 digits (dots), and the leading term (lines).",
        _draw_errors,
    )


@claim(
    "lanczos-polynomial-exactness",
    "D_h^(n) differentiates every polynomial of degree n + 1 exactly, and none of degree n + 2.",
    evidence="proved",
    scope="every n and h, from lanczos-error-series",
    faults={"exact to degree n + 2": {"extra": 2}, "exact only to degree n": {"extra": 0}},
)
def polynomial_exactness(work: Work, extra: int = 1) -> None:
    def error(order: sp.Expr, power: int) -> sp.Expr:
        """The series' error terms for the polynomial whose n-th derivative is x^power."""
        terms = range(1, power // 2 + 1)
        return sum(
            error_coefficient(order, term) * h ** (2 * term) * sp.Derivative(x**power, x, 2 * term) for term in terms
        )

    work.step("For a polynomial the error series is a finite sum, whose terms hold f^(n+2), f^(n+4) and so on.")
    work.equal(
        f"Up to degree n + {extra} every such term is 0.",
        [error(n, power) for power in range(extra + 1)],
        [0] * (extra + 1),
        show=equation(OPERATOR, DERIVATIVE),
    )
    work.positive("At the next degree, scaled so that f^(n) is monic, this error is left.", error(n, extra + 1))

    def expanded(order: int, degree: int) -> sp.Expr:
        return sum(
            sp.binomial(degree, power) * x ** (degree - power) * h ** (power - order) * kernel_moment(order, power)
            for power in range(degree + 1)
        )

    cases = [(order, degree) for order in EXPANDED_ORDERS for degree in range(order + extra + 1)]
    work.equal(
        f"Integrating (5) for each such power of x and n ≤ {EXPANDED_ORDERS[-1]} agrees.",
        [expanded(order, degree) for order, degree in cases],
        [sp.Derivative(x**degree, x, order) for order, degree in cases],
    )


@claim(
    "lanczos-error-bound",
    "|D_h^(n) f − f^(n)| ≤ h² sup|f^(n+2)| / (2(2n+3)), and no smaller constant will do.",
    evidence="proved",
    assumptions=["f has n + 2 derivatives on [x − h, x + h], over which the supremum M is taken"],
    scope="every n and h, from lanczos-is-an-average and Taylor's theorem",
    faults={
        "half the constant, which is too small": {"constant": LEADING / 2},
        "twice the constant, which is not sharp": {"constant": 2 * LEADING},
    },
)
def error_bound(work: Work, constant: sp.Expr = LEADING) -> None:
    error = sp.Abs(OPERATOR - DERIVATIVE, evaluate=False)
    work.step(
        "The operator averages f^(n)(x + ht). The density is even, so the linear Taylor term averages to 0, and the "
        "remainder is at most M h² t²/2.",
        at_most(error, curvature * h**2 / 2 * over_window(t**2 * DENSITY)),
    )
    derived = sp.cancel(sp.expand_func(SECOND_MOMENT)) / 2
    work.equal(
        "The second moment of the density is a ratio of Beta integrals. The bound that it gives is the error on a "
        "polynomial of degree n + 2.",
        SECOND_MOMENT / 2,
        error_coefficient(n, 1),
        by=lambda difference: sp.cancel(sp.expand_func(difference)),
    )
    work.at_most(
        "So a constant is valid exactly when it is at least that.",
        derived,
        constant,
        show=at_most(error, constant * curvature * h**2),
    )
    work.at_most("No smaller one will do exactly when it is at most that.", constant, derived)


@claim(
    "lanczos-noise-amplification",
    "An error ε in f moves D_h^(n) f by at most G_n ε / h^n. The best step is of order ε^(1/(n+2)), and leaves an "
    "error of order ε^(2/(n+2)).",
    evidence="proved",
    assumptions=["f is known to within ε on [x − h, x + h]", "|f^(n+2)| ≤ M there", "n ≥ 1"],
    scope="every n, as the minimum of an upper bound",
    faults={
        "a gain of c_n/(2n + 1)": {"stated_gain": lanczos_constant(n) / (2 * n + 1)},
        "a best step of order ε^(1/(n+1))": {"step": BEST_STEP ** ((n + 2) / (n + 1))},
        "an error of order ε^(3/(n+2))": {"exponent": 3 / (n + 2)},
    },
)
def noise_amplification(
    work: Work,
    stated_gain: sp.Expr = GAIN,
    step: sp.Expr = BEST_STEP,
    exponent: sp.Expr = 2 / (n + 2),
) -> None:
    leading_coefficient = sp.gamma(2 * n + 1) / (2**n * sp.gamma(n + 1) ** 2)
    square_norm = 2 / (2 * n + 1)
    work.equal(
        "P_n is orthogonal to lower powers, so its square integrates to its leading coefficient times its n-th moment.",
        leading_coefficient * legendre_moment(n, sp.S.Zero),
        square_norm,
        show=equation(over_window(sp.legendre(n, t) ** 2), square_norm),
    )
    share = sp.gammasimp(stated_gain / lanczos_constant(n))
    work.at_most(
        "As |P_n| ≤ 1, the error ε P_n(t) is allowed. So no G_n / c_n below that integral is valid.",
        square_norm,
        share,
        show=equation(gain, stated_gain),
    )
    work.at_most(
        "By the Cauchy–Schwarz inequality, no error does more than this, in the same units.",
        sp.sqrt(2 * square_norm),
        share,
    )
    total = LEADING * curvature * h**2 + gain * noise / h**n
    work.positive(
        "Add the bound on the bias. The sum is convex in h.",
        total.diff(h, 2),
        show=at_most(Label("error", r"\mathrm{error}"), total),
    )
    # n = 0 has no balance to strike, and SymPy needs n > 0 to combine the powers.
    from_one = {n: sp.Symbol("n", integer=True, positive=True)}
    work.equal(
        "Its derivative vanishes at this step.",
        sp.expand(h ** (n + 1) * total.diff(h)).subs(h, step).subs(from_one),
        0,
        by=sp.simplify,
        show=equation(h, step),
    )
    at_best = [term.subs(h, step).subs(from_one) for term in total.args]
    work.equal(
        "At that step both terms are proportional to this power of ε.",
        [noise * term.diff(noise) / term for term in at_best],
        [exponent.subs(from_one)] * 2,
        by=sp.cancel,
        show=noise**exponent,
    )


@claim(
    "lanczos-at-a-kink",
    "Where f^(n) jumps, D_h^(n) f tends to the mean of the two one-sided derivatives, in general with an error of "
    "order h.",
    evidence="proved",
    assumptions=[
        "f^(n)(x + s) is L + αs + o(s) for s < 0, and R + βs + o(s) for s > 0",
        "for n ≥ 1, f^(n−1) is absolutely continuous",
    ],
    scope="every n, from lanczos-is-an-average",
    faults={
        "the right-hand derivative": {"value": value_above + KINK_BIAS},
        "no error of order h": {"value": MIDPOINT},
    },
)
def kink(work: Work, value: sp.Expr = MIDPOINT + KINK_BIAS) -> None:
    antiderivative = -(1 - t**2) * averaging_density(n, t) / (2 * (n + 1))
    work.equal(
        "The averaging density gives each side of x mass 1/2. Its first moment on a side has this antiderivative.",
        sp.Derivative(antiderivative, t),
        t * averaging_density(n, t),
        by=sp.cancel,
        show=equation(sp.Integral(t * DENSITY, t), antiderivative),
    )
    half_moment = -antiderivative.subs(t, 0)
    below, above = value_below / 2 - slope_below * h * half_moment, value_above / 2 + slope_above * h * half_moment
    work.equal("Add the two sides.", below + above, value, show=equation(OPERATOR, value + Label("o(h)", "o(h)")))
    example = sp.Piecewise(
        (value_below * x + slope_below * x**2 / 2, x < 0), (value_above * x + slope_above * x**2 / 2, True)
    )
    work.equal(
        "Integrating (5) at n = 1 for two parabolas that meet at 0 agrees.",
        _first_derivative_at_zero(example),
        value.subs(n, 1),
        show=equation(Label("Dₕ⁽¹⁾f(0)", "D_h^{(1)} f(0)"), value.subs(n, 1)),
    )


@claim(
    "lanczos-without-smoothness",
    "Equation (6) with no smoothness assumed: D_h^(n) f = f^(n) + O(h²) wherever f^(n) exists.",
    evidence="exact",
    scope="one counterexample, at n = 1",
    expected="refuted",
    faults={
        "the smooth x³ as the counterexample": {"function": x**3, "error": 3 * h**2 / 5},
        "x³|x|, which is smooth enough, as the counterexample": {"function": x**3 * abs(x), "error": h**3 / 2},
        "an error of h/2": {"error": h / 2},
    },
)
def without_smoothness(work: Work, function: sp.Expr = ONCE_DIFFERENTIABLE, error: sp.Expr = 3 * h / 4) -> None:
    f = sp.Function("f")
    work.equal(
        "This function has the derivative 0 at 0: its difference quotients from both sides tend to 0.",
        [sp.Limit((function / x).subs(x, side * h), h, 0) for side in (-1, 1)],
        [0, 0],
        show=equation(f(x), function),
    )
    work.equal(
        "Apply (5) at 0.",
        _first_derivative_at_zero(function),
        error,
        show=equation(Label("Dₕ⁽¹⁾f(0)", "D_h^{(1)} f(0)"), error),
    )
    work.equal("Divide the error by h².", sp.Limit(error / h**2, h, 0), sp.oo)
    work.contradiction("So the error is not O(h²).")
    work.step(
        "The paper applies (6) to a posterior mean, which is smooth, so it holds there at each y. Theorem 1 needs it "
        "uniformly on a growing window, and that can fail (theorem-1-in-noise-units)."
    )


def _first_derivative_at_zero(function: sp.Expr) -> sp.Expr:
    return over_window(function.subs(x, h * t) * legendre_kernel(1, t)) / h


def _draw_errors(axes: "Axes") -> None:
    steps = np.geomspace(1e-3, 4, 10)
    for order in (0, 1, 2, 4):
        errors = [float(est.lanczos_derivative(mpmath.exp, 0, order=order, step=step, digits=40) - 1) for step in steps]
        (line,) = axes.loglog(steps, float(error_coefficient(order, 1)) * steps**2, label=f"n = {order}", linewidth=1)
        axes.loglog(steps, errors, "o", color=line.get_color(), markersize=3)
    axes.set(xlabel="step $h$", ylabel="error")
    axes.legend(frameon=False)
