"""Where assumptions let X lie."""

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from .._language.names import X, depends_on_y


@dataclass(frozen=True)
class Support:
    """Bounds on X, which may depend on σ and on averages, and the only points that it can take if there are few."""

    lower: sp.Expr | None = None
    upper: sp.Expr | None = None
    atoms: tuple[sp.Expr, ...] = ()


def support_from(conditions: Iterable[tuple[sp.Expr, str]]) -> Support:
    """Read what it can off conditions, each a value in normal form and its relation to 0."""
    lowers: list[sp.Expr] = []
    uppers: list[sp.Expr] = []
    atoms: tuple[sp.Expr, ...] = ()
    for value, relation in conditions:
        polynomial = value.as_poly(X) if value.has(X) and not depends_on_y(value) else None
        if polynomial is None or polynomial.degree() < 1:
            continue
        roots = sp.roots(polynomial, cubics=False, quartics=False)
        if sum(roots.values()) < polynomial.degree():
            continue
        real = [root for root in roots if root.is_real is not False]
        leading = polynomial.LC()
        if relation == "==":
            atoms = atoms or tuple(real)
        elif len(real) == 1 and polynomial.degree() % 2 and (leading.is_positive or leading.is_negative):
            (lowers if leading.is_positive else uppers).append(real[0])
        elif len(real) == 2 and polynomial.degree() % 2 == 0 and leading.is_negative:
            lower, upper = real[::-1] if (real[0] - real[1]).is_positive else real
            lowers.append(lower)
            uppers.append(upper)
    return Support(_tightest(lowers, 1), _tightest(uppers, -1), atoms)


def _tightest(bounds: list[sp.Expr], sign: int) -> sp.Expr | None:
    numbers = [bound for bound in bounds if bound.is_number]
    return max(numbers, key=lambda bound: sign * bound) if numbers else next(iter(bounds), None)
