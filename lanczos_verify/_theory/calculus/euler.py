"""Euler's Gamma and Beta integrals on (0, ∞). Most textbook expectations are sums of them and their derivatives.

SymPy's general integrator takes seconds on these, fails once a logarithm appears, and omits some conditions.
"""

from itertools import product

import sympy as sp


def half_line_integral(formula: sp.Expr, u: sp.Symbol) -> tuple[sp.Expr, set[sp.Basic]] | None:
    """Integrate over a positive u, and return the conditions for convergence too. None means another form."""
    results = [_term_integral(term, u) for term in sp.Add.make_args(multiplied_out(formula, u)) if term != 0]
    known = [result for result in results if result is not None]
    if len(known) < len(results):
        return None
    return sp.Add(*(value for value, _ in known)), {need for _, needs in known for need in needs} - {sp.true}


def multiplied_out(formula: sp.Expr, u: sp.Symbol) -> sp.Expr:
    """Expand sums that hold u, but leave constants and denominators whole, as `expand` would not."""
    if not formula.has(u):
        return formula
    if formula.is_Add:
        return sp.Add(*(multiplied_out(term, u) for term in formula.args))
    if isinstance(formula, sp.log):
        constant, factors = _factors(formula.args[0], u)
        return sp.log(constant) + sp.Add(*(power * sp.log(base) for base, power in factors))
    if formula.is_Pow and formula.exp.has(u):
        return sp.exp(formula.exp * sp.log(formula.base))
    if formula.is_Pow and not (formula.exp.is_Integer and formula.exp > 0):
        constant, factors = _factors(formula, u)
        return constant * sp.Mul(*(base**power for base, power in factors))
    if not (formula.is_Mul or formula.is_Pow):
        return formula
    total = sp.S.One
    for factor in formula.args if formula.is_Mul else [formula.base] * int(formula.exp):
        pairs = product(sp.Add.make_args(total), sp.Add.make_args(multiplied_out(factor, u)))
        total = sp.Add(*(left * right for left, right in pairs))
    return total


def _factors(formula: sp.Expr, u: sp.Symbol) -> tuple[sp.Expr, list[tuple[sp.Expr, sp.Expr]]]:
    """Split into a constant and powers of bases that hold u. The integral's conditions make those bases positive."""
    if formula.is_Add:
        top, bottom = sp.fraction(sp.together(formula))
        formula = sp.factor_terms(sp.expand(top)) / bottom
    constant, rest = formula.as_independent(u, as_Add=False)
    factors: list[tuple[sp.Expr, sp.Expr]] = []
    for factor in sp.Mul.make_args(rest) if rest != 1 else ():
        if factor.is_Pow and not factor.exp.has(u):
            inner, bases = _factors(factor.base, u)
            constant *= inner**factor.exp
            factors += [(base, power * factor.exp) for base, power in bases]
        else:
            factors.append((factor, sp.S.One))
    return constant, factors


def _term_integral(term: sp.Expr, u: sp.Symbol) -> tuple[sp.Expr, list[sp.Basic]] | None:
    """Integrate c u^(a−1) exp(−q u^k) or c u^(a−1) (p + q u^k)^−r, times powers of the logarithm of either base."""
    constant, rest = term.as_independent(u, as_Add=False)
    powers: dict[sp.Expr, sp.Expr] = {}
    exponent = sp.S.Zero
    for factor in sp.Mul.make_args(rest) if rest != 1 else ():
        base, power = factor.as_base_exp()
        if base == sp.E:
            exponent += power
        else:
            powers[base] = powers.get(base, 0) + power
    a, r = sp.Dummy(positive=True), sp.Dummy(positive=True)
    values, logarithms = {a: sp.expand(powers.pop(u, 0) + 1)}, [(a, powers.pop(sp.log(u), sp.S.Zero))]
    bases = [base for base, power in powers.items() if base.is_Add and sp.expand(power) != 0]
    if len(bases) + (exponent != 0) != 1:
        return None
    p, monomial = sp.expand(bases[0] if bases else -exponent).as_independent(u, as_Add=True)
    if monomial == 0:
        return None
    q, k = monomial.subs(u, 1), sp.cancel(sp.powsimp(u * monomial.diff(u) / monomial))
    if bases:
        values[r] = -sp.expand(powers.pop(bases[0]))
        logarithms.append((r, powers.pop(sp.log(bases[0]), sp.S.Zero)))
        constant *= (-1) ** logarithms[1][1]
        value = p ** (a / k - r) * q ** (-a / k) * sp.gamma(a / k) * sp.gamma(r - a / k) / sp.gamma(r)
        needs = [q, a / k, p, r - a / k]
    else:
        value, needs = sp.exp(-p) * q ** (-a / k) * sp.gamma(a / k), [q, a / k]
    leftover = any(sp.expand(power) != 0 for power in powers.values())
    if leftover or k.has(u) or not all(count.is_Integer and count >= 0 for _, count in logarithms):
        return None
    value = value.diff(*logarithms).xreplace(values)
    return constant * value / abs(k), [sp.factor(need.xreplace(values)) > 0 for need in needs]
