"""The priors that the search moves among: atoms, each blurred by the same normal law."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import sympy as sp

from ..._language.names import sigma
from ...priors.text import written
from ..support import Support


@dataclass(frozen=True)
class Cases:
    """One case a row: a prior, σ and y. Entries are floats in a search, and SymPy numbers for a counterexample."""

    atoms: Any
    weights: Any
    blur: Any
    """The standard deviation around each atom, as a column. So are the next two."""
    sigma: Any
    y: Any

    @property
    def columns(self) -> list[Any]:
        return [getattr(self, field.name) for field in fields(self)]

    def row(self, index: int) -> "Cases":
        return Cases(*(column[[min(index, len(column) - 1)]] for column in self.columns))

    def as_decimals(self) -> "Cases":
        """Read each float as its shortest decimal."""
        return Cases(*map(np.frompyfunc(lambda value: sp.Rational(repr(float(value))), 1, 1), self.columns))

    def prior_text(self) -> str:
        masses: dict[sp.Expr, sp.Expr] = {}
        for atom, weight in sorted(zip(self.atoms[0], self.weights[0], strict=True)):
            masses[atom] = masses.get(atom, 0) + weight
        atoms, weights, blur = written(tuple(masses)), written(tuple(masses.values())), self.blur.item()
        if blur == 0:
            return f"discrete({atoms})" if len(set(masses.values())) == 1 else f"discrete({atoms}, {weights})"
        if len(masses) == 1:
            return f"normal({written(*masses)}, {written(blur)})"
        return f"normal_mixture({weights}, {atoms}, {written((blur**2,) * len(masses))})"


@dataclass(frozen=True)
class Constraints:
    """The assumptions that a case can be moved to meet exactly. The search is penalised for breaking any other."""

    support: Support
    sigma: tuple[sp.Expr, sp.Expr]
    y: tuple[sp.Expr, sp.Expr]
    mean: sp.Expr | None
    variance: sp.Expr | None
    second_moment: sp.Expr | None
    is_discrete: bool

    def met(self, cases: Cases) -> Cases:
        """Move cases to meet the constraints, in their own arithmetic."""
        is_exact = cases.atoms.dtype == object
        noise = _clipped(cases.sigma, self.sigma)

        def at_noise(value: sp.Expr) -> Any:
            if value.is_number:
                return value if is_exact else float(value)
            values = [value.xreplace({sigma: one}) for one in noise.ravel()]
            return np.array(values, dtype=noise.dtype)[:, None]

        atoms, blur = cases.atoms, cases.blur * (0 if self.is_discrete else 1)
        if any(target is not None for target in (self.mean, self.variance, self.second_moment)):
            shares = cases.weights / cases.weights.sum(axis=1, keepdims=True)
            centre = (shares * atoms).sum(axis=1, keepdims=True)
            mean = centre if self.mean is None else at_noise(self.mean)
            spread = (shares * (atoms - centre) ** 2).sum(axis=1, keepdims=True) + blur**2
            half, scale = sp.S.Half if is_exact else 0.5, 1
            if self.variance is not None:
                scale = (at_noise(self.variance) / spread) ** half
            elif self.second_moment is not None and self.mean is not None:
                scale = ((at_noise(self.second_moment) - mean**2) / spread) ** half
            elif self.second_moment is not None:
                scale = (at_noise(self.second_moment) / (spread + centre**2)) ** half
                mean = mean * scale
            atoms, blur = mean + (atoms - centre) * scale, blur * scale
        for end, clip in ((self.support.lower, np.maximum), (self.support.upper, np.minimum)):
            atoms = atoms if end is None else clip(atoms, at_noise(end))
        if self.support.atoms:
            allowed = np.hstack([at_noise(atom) + 0 * noise for atom in self.support.atoms])[:, None, :]
            nearest = np.abs(atoms[:, :, None] - allowed).astype(float).argmin(axis=2)
            atoms = np.take_along_axis(allowed[:, 0], nearest, axis=1)
        point = _clipped(cases.y, self.y)
        return replace(cases, atoms=atoms, blur=blur, sigma=noise, y=point)


def _clipped(values: Any, ends: tuple[sp.Expr, sp.Expr]) -> Any:
    lower, upper = ends if values.dtype == object else map(float, ends)
    return np.clip(values, lower, upper)
