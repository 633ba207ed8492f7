"""The mass, mean and variance of a surveyed density."""

import numpy as np

from .._numerics.chebyshev import chebyshev_rule
from .._numerics.quadrature import Intervals, bisect, clenshaw_curtis
from ..arguments import EPSILON, Floats
from ._results import ConvergenceError
from ._survey import MOST_POINTS, Survey

TOLERANCE = 1e-11
"""The error allowed in one panel, relative to the whole integral."""

NODES = (1 + chebyshev_rule(8)[0]) / 2
WEIGHTS = clenshaw_curtis(8) / 2
ERROR_WEIGHTS = WEIGHTS - np.insert(clenshaw_curtis(4) / 2, range(1, 5), 0)


class DensityMoments:
    """Integrates between a survey's points, where the density is monotone because every peak is one of them.

    `survey` ends up with the nodes of the panels that had to be divided, which may show peaks that it had missed.
    """

    def __init__(self, survey: Survey, *, with_variance: bool) -> None:
        self.survey = survey
        points, log_bounds = survey.points, survey.log_cell_bounds
        self.log_unit = float(np.logaddexp.reduce(log_bounds))
        bounds = np.exp(log_bounds - self.log_unit)
        self.centre = float(points[np.searchsorted(np.cumsum(bounds), bounds.sum() / 2)])
        reach = np.maximum(np.abs(points[:-1] - self.centre), np.abs(points[1:] - self.centre))
        self.spread = float(np.hypot.reduce(np.sqrt(bounds) * reach))
        self.powers = np.arange(3 if with_variance else 1)[:, None, None]
        shares = bounds + with_variance * (np.sqrt(bounds) * reach / self.spread) ** 2
        self.rounding = 8 * EPSILON * np.abs(survey.logs[:, np.argmax(survey.finite_total)]).sum()
        self.flaw = self._flaw(shares)
        """Why the sums cannot be trusted, if they cannot."""
        self.sums, self._spent, self._finds = np.zeros(len(self.powers)), 0, list[Survey]()
        if not self.flaw:
            cells = Intervals(np.zeros(len(shares), np.int64), points[:-1], points[1:])
            bisect(cells.only(shares > 1e-17), self._add_smooth_panels, batch=MOST_POINTS)
            self.survey = survey.joined(*self._finds)

    def mass(self) -> float:
        self._require_sound()
        return float(self.sums[0] * np.exp(self.log_unit))

    def mean_and_variance(self) -> tuple[float, float]:
        self._require_sound()
        _, shift, square = self.sums / self.sums[0]
        return self.centre + self.spread * shift, self.spread**2 * (square - shift**2)

    def _require_sound(self) -> None:
        if self.flaw:
            name = "prior" if len(self.survey.factors) == 1 else "posterior"
            raise ConvergenceError(f"the integral did not converge: the {name} {self.flaw}")

    def _flaw(self, shares: Floats) -> str:
        points, poles = self.survey.points, self.survey.total == np.inf
        beside_poles = shares * (poles[:-1] | poles[1:])
        if shares[np.abs(points[1:]) > 1e140].sum() > 1e-9:
            if len(self.powers) == 1:
                return "has no finite mass; if it is meant to be improper, pass normalized=False"
            return "has tails too heavy for a finite variance; use a lighter prior, or posterior_mode"
        if beside_poles.sum() > 1e-7:
            return (
                f"has a pole at {points[np.argmax(beside_poles)]:.6g}, with mass closer to it than floats can resolve; "
                "change the variable to a logarithm or a logit"
            )
        if self.rounding > 1e-2 or self.spread < 64 * np.spacing(abs(self.centre)):
            return (
                f"is lost in rounding near {self.centre}; subtract a rough estimate from x, and large constants from "
                "the logarithms"
            )
        return ""

    def _add_smooth_panels(self, panels: Intervals) -> np.ndarray:
        left, width = panels.left, panels.right - panels.left
        self._spent += len(left)
        if self._spent > MOST_POINTS // 4:
            self.flaw, self._finds = "is too rough or noisy; compute it more accurately, or narrow the support", []
            return np.zeros(len(left), bool)
        nodes = np.column_stack([left[:, None] + width[:, None] * NODES[:-1], panels.right])
        seen = Survey.at(self.survey.factors, nodes.ravel())
        masses = np.exp(seen.finite_total.reshape(nodes.shape) + np.log(width)[:, None] - self.log_unit)
        terms = masses * ((nodes - self.centre) / self.spread) ** self.powers
        size = terms[::2].sum(axis=0)
        done = np.abs(size @ ERROR_WEIGHTS) <= TOLERANCE + self.rounding * (size @ WEIGHTS)
        # Nodes are rounded, so a panel a few ulps wide cannot be improved.
        done |= width < 16 * np.spacing(np.abs(left))
        self.sums += (terms[:, done] @ WEIGHTS).sum(axis=1)
        self._finds.append(seen.only(np.repeat(~done, len(NODES))))
        return np.asarray(~done)


def explore(survey: Survey, *, with_variance: bool, sweep: int = 4096) -> DensityMoments:
    """Resolve the peaks and integrate, and start again if that turns up a peak far above those known."""
    survey = survey.resolved().swept(sweep)
    while True:
        survey = survey.resolved()
        integral = DensityMoments(survey, with_variance=with_variance)
        if integral.survey.finite_total.max() <= survey.finite_total.max() + 1:
            return integral
        survey = integral.survey
