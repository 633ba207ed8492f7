"""Parameters that reach the moments of every law on a set, and nothing else.

The moments of a law are (J^k)_00 for its tridiagonal recurrence matrix J, with diagonal a_j and products b_j ≥ 0 beside
it (Favard). On a half-line, a_j = z_2j + z_(2j+1) and b_j = z_(2j−1)·z_2j with z_j ≥ 0 (Stieltjes). On [0, 1],
z_j = (1 − p_(j−1))·p_j with canonical moments p_j in [0, 1] (Wall). A law cut into cells is a mixture of such laws.
"""

import math
from dataclasses import dataclass, field

from .channel import Event, cumulant, partial_moment
from .values import ONE, Atom, Level, Value, atom, total


@dataclass(frozen=True)
class Cell:
    lower: Value | None
    upper: Value | None


@dataclass
class Parameters:
    names: dict[str, Value] = field(default_factory=dict)
    nonnegative: list[Value] = field(default_factory=list)

    def free(self, name: str) -> Value:
        self.names[name] = Value.of(atom("parameter", name, Level.Y, False))
        return self.names[name]

    def at_least_zero(self, name: str) -> Value:
        self.nonnegative.append(self.free(name))
        return self.names[name]

    def share(self, name: str) -> Value:
        self.nonnegative.append(ONE - self.at_least_zero(name))
        return self.names[name]


def parametrised(cells: list[Cell], cuts: list[Event], order: int, parameters: Parameters) -> dict[Atom, Value]:
    """Return the cumulants and partial moments up to an order. Cut i, if there are cuts, follows cell i."""
    if len(cells) == 1:
        origin, scale, standard = _standard_moments(cells[0], order, "", parameters)
        first, *higher = (value * scale**k for k, value in enumerate(_cumulants(standard), start=1))
        return {cumulant(k): value for k, value in enumerate([first + origin, *higher], start=1)}
    remaining, shares = ONE, []
    for number, cell in enumerate(cells, start=1):
        mass = remaining * (parameters.share(f"w_{number}") if number < len(cells) else 1)
        remaining -= mass
        origin, scale, standard = _standard_moments(cell, order, str(number), parameters)
        shares.append(
            [
                mass * total(standard[j] * scale**j * origin ** (k - j) * math.comb(k, j) for j in range(k + 1))
                for k in range(order + 1)
            ]
        )
    bindings = {
        partial_moment(cut, k): total(share[k] for share in shares[index + 1 :])
        for index, cut in enumerate(cuts)
        for k in range(order + 1)
    }
    whole = [total(column) for column in zip(*shares, strict=True)]
    return bindings | {cumulant(k): value for k, value in enumerate(_cumulants(whole), start=1)}


def _standard_moments(cell: Cell, order: int, label: str, parameters: Parameters) -> tuple[Value, Value, list[Value]]:
    """Return an origin, a scale, and the moments of (X − origin)/scale."""
    steps = range(1, order + 2)
    if cell.lower is None and cell.upper is None:
        diagonal = [Value(), *(parameters.free(f"a{label}_{j}") for j in steps)]
        beside = [parameters.at_least_zero(f"b{label}_{j}") for j in steps]
        return parameters.free(f"a{label}_0"), ONE, _path_sums(diagonal, beside, order)
    if cell.lower is not None and cell.upper is not None:
        origin, scale = cell.lower, cell.upper - cell.lower
        shares = [Value(), *(parameters.share(f"p{label}_{j}") for j in steps)]
        z = [Value(), *((ONE - shares[j - 1]) * shares[j] for j in steps)]
    else:
        origin, scale = (cell.lower, ONE) if cell.lower is not None else (cell.upper or Value(), ONE * -1)
        z = [Value(), *(parameters.at_least_zero(f"z{label}_{j}") for j in steps)]
    diagonal = [z[2 * j] + z[2 * j + 1] for j in range(order // 2 + 1)]
    beside = [z[2 * j - 1] * z[2 * j] for j in range(1, order // 2 + 1)]
    return origin, scale, _path_sums(diagonal, beside, order)


def _path_sums(diagonal: list[Value], beside: list[Value], order: int) -> list[Value]:
    """Return (J^k)_00 up to an order. A path too high to come back by then is left out."""
    heights, moments = {0: ONE}, [ONE]
    for step in range(1, order + 1):
        heights = {
            j: heights.get(j - 1, Value())
            + (heights[j] * diagonal[j] if j in heights else 0)
            + (heights[j + 1] * beside[j] if j + 1 in heights else 0)
            for j in range(min(step, order - step) + 1)
        }
        moments.append(heights[0])
    return moments


def _cumulants(moments: list[Value]) -> list[Value]:
    found: list[Value] = []
    for n in range(1, len(moments)):
        found.append(moments[n] - total(found[k - 1] * moments[n - k] * math.comb(n - 1, k - 1) for k in range(1, n)))
    return found
