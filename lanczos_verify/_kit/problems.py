"""The problems that the checks pose, with their certified answers and the error that rounding can excuse."""

import math
from dataclasses import dataclass
from typing import Any

import mpmath

from estimators.arguments import EPSILON
from lanczos_verify._kit.functions import SmoothFunction
from lanczos_verify._reference.certified import certified_cumulants
from lanczos_verify.priors import Discrete

ROUNDINGS = 16
"""How many times EPSILON each step of a careful implementation may cost."""
STEP_ALLOWANCE = 100
"""How much worse than the best central difference a derivative may be: a step about ten times too wide."""


@dataclass(frozen=True)
class CumulantProblem:
    """The first `order` cumulants of X given Y = y, when X takes the values `atoms` with chances `weights`."""

    atoms: list[float]
    weights: list[float]
    y: float
    sigma: float
    order: int

    @property
    def prior(self) -> Discrete:
        return Discrete(self.atoms, self.weights)

    def certified(self) -> list[float]:
        # Far more digits than float64 has, since a cumulant near zero is certified only relative to σ^k.
        return [float(ball.mid) for ball in certified_cumulants(self.prior, self.y, self.sigma, self.order, digits=30)]

    def tolerances(self, epsilon: float = EPSILON) -> list[float]:
        """Bound the error in each cumulant of a two-pass computation whose steps have relative error `epsilon`.

        The cumulant recursion κ_n = μ_n − Σ C(n−1, k−1) κ_k μ_(n−k) is run with every sign positive, once on the
        absolute central moments and once on the largest that rounding can make them. The difference bounds the error,
        however much the signed terms cancel. Errors below a rounding of σ^k are always excused, because in
        κ_2 = σ² + σ⁴ (log f)″ and its kin that is the size of the terms.
        """
        with mpmath.workdps(40):
            rounding = ROUNDINGS * mpmath.mpf(epsilon)
            exact, rounded = map(cumulant_majorants, self._absolute_moments(rounding))
            return [
                float(high - low + rounding * (power * high + mpmath.mpf(self.sigma) ** power))
                for power, (low, high) in enumerate(zip(exact, rounded, strict=True), start=1)
            ]

    def _absolute_moments(self, rounding: mpmath.mpf) -> tuple[list[mpmath.mpf], list[mpmath.mpf]]:
        """Return E|X − m|^k for k = 1 to order, and upper bounds on what rounding can turn them into."""
        atoms, y = [mpmath.mpf(atom) for atom in self.atoms], mpmath.mpf(self.y)
        scores = [abs(y - atom) / self.sigma for atom in atoms]
        logs = [mpmath.log(weight) - score**2 / 2 for weight, score in zip(self.weights, scores, strict=True)]
        masses = [mpmath.exp(log) for log in logs]
        total = mpmath.fsum(masses)
        chances = [mass / total for mass in masses]
        mean = mpmath.fdot(chances, atoms)
        distances = [abs(atom - mean) for atom in atoms]

        # A log-weight errs by its own rounding, and by its slope times the rounding of y and of the atom.
        constants = 1 + abs(mpmath.log(self.sigma))
        growths = [
            mpmath.exp(rounding * (constants + abs(log) + score * (abs(y) + abs(atom)) / self.sigma))
            for log, score, atom in zip(logs, scores, atoms, strict=True)
        ]
        normalizer_growth = mpmath.fdot(chances, growths)
        highest = [chance * growth * normalizer_growth for chance, growth in zip(chances, growths, strict=True)]
        # Chances that are normalized through their logarithms sum to 1 only within a rounding of log(total).
        drift = rounding * (abs(y) + (constants + abs(mpmath.log(total))) * mpmath.fdot(chances, map(abs, atoms)))
        drift += mpmath.fdot(highest, distances) - mpmath.fdot(chances, distances)

        powers = range(1, self.order + 1)
        return (
            [mpmath.fdot(chances, [distance**power for distance in distances]) for power in powers],
            [mpmath.fdot(highest, [(distance + drift) ** power for distance in distances]) for power in powers],
        )


def cumulant_majorants(moments: list[Any]) -> list[Any]:
    """Run the recursion from moments to cumulants with every sign positive."""
    majorants: list[Any] = []
    for count, moment in enumerate(moments):
        products = (math.comb(count, k) * majorants[k] * moments[count - 1 - k] for k in range(count))
        majorants.append(moment + sum(products))
    return majorants


@dataclass(frozen=True)
class DerivativeProblem:
    """The derivative of f of this order at x."""

    f: SmoothFunction
    x: float
    order: int

    def certified(self) -> float:
        return self.f.derivative(self.x, self.order)

    def tolerance(self, epsilon: float = EPSILON) -> float:
        """Return STEP_ALLOWANCE times the error of a central difference at its best step.

        In units of f's length, a difference of order n and step h errs by about noise/hⁿ + size·h². The noise is the
        rounding of f and of x, and the size is the largest of f's derivatives up to order n + 2 near x. The two
        terms balance at noise^(2/(n+2))·size^(n/(n+2)), which is 4e-11 for n = 1 and 6e-6 for n = 4 if f is exp.
        """
        f, order = self.f, self.order
        nearby = [f.derivatives(self.x + side * f.length / 2, order + 2) for side in (-1, 0, 1)]
        value, slope, *higher = [max(abs(row[k]) for row in nearby) * f.length**k for k in range(order + 3)]
        size = max(slope, *higher)
        noise = epsilon * (value + size + slope * abs(self.x) / f.length)
        return float(STEP_ALLOWANCE * size * (noise / size) ** (2 / (order + 2)) / f.length**order)
