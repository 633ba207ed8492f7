"""Posterior quantiles, by a bracket whose ends are proved to lie on either side."""

import itertools
from collections.abc import Iterable
from typing import Any

import sympy as sp
from flint import arb

from estimators import limits
from estimators.arguments import whole_number

from .._balls.enclosure import SPARE_BITS, CertificationError, Enclosure, bits_for
from .._balls.numbers import Number, exact, is_several, one_or_more, positive
from .._balls.precision import ball, rational, working
from .._balls.refine import ZERO_DIGITS
from .._language import names
from ..priors._measures.base import HalfLine
from ..priors.base import Prior, PriorLike, checked_prior
from .certified import certified_cumulants
from .local import AtPoints, Channel
from .quantities import quantity
from .rational import exact_value

GUARD_BITS = 48
# A bracket around 0 ends this many digits below those asked for, beside the posterior's spread.
NEAR_ZERO_DIGITS = 30


def certified_quantile(
    prior: PriorLike, y: Number, sigma: Number, level: Number | Iterable[Number], digits: int = 50
) -> Any:
    """Enclose the least x with P(X ≤ x | Y = y) ≥ level. Several levels give a list.

    >>> from lanczos_verify.priors import Laplace, SpikeAndSlab
    >>> [str(end) for end in certified_quantile(SpikeAndSlab(0.5, Laplace()), 2, 1, ["0.025", "0.975"], digits=6)]
    ['-0.220165', '2.81224']
    """
    prior, y, sigma = checked_prior(prior), exact("y", y), positive("sigma", sigma)
    digits = whole_number("digits", digits, least=1, most=limits.DIGITS)
    levels = [exact("level", value) for value in one_or_more("level", level)]
    for value in levels:
        if not (value.is_positive and (1 - value).is_positive):
            raise ValueError(f"level is {value}; it must be between 0 and 1, such as 0.5 for the median")
    found = [_Bracket(prior, y, sigma, value, digits).closed() for value in levels]
    return found if is_several(level) else found[0]


class _Bracket:
    """The quantile lies from `low` to `high`."""

    def __init__(self, prior: Prior, y: sp.Expr, sigma: sp.Expr, level: sp.Expr, digits: int) -> None:
        self.prior, self.channel, self.y, self.level = prior, Channel(prior.measure, sigma), y, level
        self.digits, self.bits = digits, bits_for(digits) + GUARD_BITS
        self.low, self.high = prior.support
        # Points tried, with the log of their tail probability over its target, which is nearly linear in x.
        self.tried: list[tuple[arb, arb]] = []

    def closed(self) -> Enclosure:
        measure = self.channel.measure
        with working(self.bits):
            if self.level == sp.S.Half and measure.is_symmetric_about(self.y):
                lower_half = measure.restricted(HalfLine(self.y, above=False, closed=True))
                if lower_half and lower_half.has_exact_support:
                    self.low = self.high = lower_half.support[1]
            if self.low != self.high:
                spread = self._step_out()
                self._pass_atoms()
                self._narrow(spread)
            return Enclosure.around(self._interval(), self.digits)

    def _interval(self) -> arb:
        return ball(self.low).union(ball(self.high)) if self.low != self.high else ball(self.low)

    def _step_out(self) -> arb:
        """Walk away from the mean until both ends are near, and return the posterior's standard deviation."""
        mean, variance = certified_cumulants(self.prior, self.y, self.channel.exact_sigma, 2, self.digits + 5)
        centre = mean.ball().mid()
        # A posterior that is all but an atom would take too many steps of its own size.
        spread = variance.ball().sqrt().max(abs(centre).max(self.channel.sigma) * arb(10) ** -self.digits).mid()
        for side in (-1, 1):
            for step in itertools.count():
                point = rational(centre + side * spread * arb(2) ** (step * step / arb(2)))
                if not (self.low < point if side < 0 else point < self.high):
                    break
                if self.low < point < self.high:
                    self._try(point)
        return spread

    def _pass_atoms(self) -> None:
        atoms = sorted(atom for atom in self.channel.measure.atoms if self.low <= atom <= self.high)
        while atoms and self.low != self.high:
            atom = atoms[middle := len(atoms) // 2]
            if not self._surely_reached(atom, closed=True):
                self.low, atoms = atom, atoms[middle + 1 :]
            elif self._surely_reached(atom, closed=False):
                self.high, atoms = atom, atoms[:middle]
            else:
                self.low = self.high = atom

    def _narrow(self, spread: arb) -> None:
        if self.low < 0 < self.high and self._try(sp.S.Zero) is None:
            for side in (-1, 1):
                self._try(side * rational(spread * arb(10) ** -(self.digits + NEAR_ZERO_DIGITS)), must=True)
            if self.low < 0 < self.high:
                return
        accuracy, widths, dives = bits_for(self.digits) + SPARE_BITS, [], itertools.count(2)
        while self._interval().rel_accuracy_bits() < accuracy:
            low, high = ball(self.low), ball(self.high)
            widths.append(high - low)
            guess = self._secant()
            if not low < guess < high or (len(widths) > 4 and widths[-1] > widths[-5] / 2):
                guess = _middle(low, high, dives)
            # A guess on top of the root has no sign. One a little past it also brings the far end in.
            nudge = abs(guess) * arb(2) ** -(accuracy + 2)
            self._try(rational(guess + nudge if high - guess > guess - low else guess - nudge), must=True)

    def _secant(self) -> arb:
        if len(self.tried) < 2:
            return arb.nan()
        (first, first_gap), (last, last_gap) = self.tried[-2:]
        return (last - last_gap * (last - first) / (last_gap - first_gap)).mid()

    def _try(self, point: sp.Expr, *, must: bool = False) -> bool | None:
        reached = self._surely_reached(point, closed=True) if must else self._reached(point, closed=True)
        if reached is not None:
            self.low, self.high = (self.low, point) if reached else (point, self.high)
        return reached

    def _surely_reached(self, point: sp.Expr, *, closed: bool) -> bool:
        reached = self._reached(point, closed=closed)
        if reached is None:
            raise CertificationError(
                f"the posterior probability up to x = {float(point):.6g} cannot be told from {self.level}, so the "
                "quantile may be on either side of a gap or an atom; move the level a little"
            )
        return reached

    def _reached(self, point: sp.Expr, *, closed: bool) -> bool | None:
        """Whether the probability up to a point is at least the level, or None if no precision tried can tell."""
        event, is_upper = HalfLine(point, above=False, closed=closed), bool(2 * self.level > 1)
        for extra in (0, self.bits, self.bits + bits_for(ZERO_DIGITS)):
            with working(self.bits + extra + self.channel.spare_bits(ball(self.y))):
                # The smaller tail keeps its digits.
                tail = AtPoints(self.channel, ball(self.y), 0).probability(event.complement if is_upper else event)[0]
                ratio = tail / ball(1 - self.level if is_upper else self.level)
                if ratio < 1 or ratio > 1:
                    self.tried.append((ball(point), ratio.log().mid()))
                    return bool(ratio > 1) != is_upper
            below = names.given((sp.Le if closed else sp.Lt)(names.X, point))
            if not extra and exact_value(self.channel, quantity(below), self.y) == self.level:
                return True
        return None


def _middle(low: arb, high: arb, dives: "itertools.count[int]") -> arb:
    """Halve a bracket, or its exponents if they differ much, since a quantile near 0 keeps its own digits."""
    if low.is_zero() or high.is_zero():
        return ((low + high) * arb(2) ** -(2 ** next(dives) - 3)).mid()
    if not 1 / 16 < low / high < 16:
        return ((low * high).sqrt() * (1 if low > 0 else -1)).mid()
    return ((low + high) / 2).mid()
