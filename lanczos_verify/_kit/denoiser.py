"""Whether any prior could have a given function as its posterior mean."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np
from flint import arb
from numpy.typing import ArrayLike, DTypeLike

import estimators
from estimators import limits
from estimators._derivatives.black_box import BlackBox, Function, require_callable
from estimators._derivatives.covariance import Covariance, NotFinite
from estimators._derivatives.signals import SignalBox, length
from estimators.arguments import Floats, finite_array, positive_number, require, whole_number
from lanczos_verify._kit.hankel import central_moments, inequality, principal_minors
from lanczos_verify._kit.jacobian import examine
from lanczos_verify._kit.precision import Precision
from lanczos_verify._kit.smoothness import MARGIN, Curve, scan

SAFETY = 4
"""The errors of the derivatives are estimates, not bounds, so each is widened by this factor."""
WINDOWS_ON_THE_LINE = 256
WINDOWS_BETWEEN_SIGNALS = 8
FAR_AWAY = np.array([1, -1, 10, -10, 100, -100, 1000, -1000])
"""Distances in σ at which a constant must still be constant."""


@dataclass(frozen=True)
class DenoiserReport:
    """The outcome of a check that found no violation. `undecided` inequalities were within their error of equality."""

    points: int
    order: int
    satisfied: int
    undecided: int
    rises: int = 0
    """Pairs of neighbouring points between which m certainly increases."""

    def __str__(self) -> str:
        instead = "" if self.satisfied or not self.rises else f" m rises between {self.rises:,} pair(s) of them."
        return (
            f"No moment inequality up to order {self.order} fails at {self.points:,} point(s): {self.satisfied:,} hold "
            f"and {self.undecided:,} are within their numerical error of equality.{instead} This is a necessary "
            "condition for a posterior mean, not a proof that m is one."
        )


def check_denoiser(
    m: Any,
    sigma: float,
    at: ArrayLike,
    *,
    order: int = 8,
    score: bool = False,
    direction: ArrayLike | None = None,
    dtype: DTypeLike = "float64",
    batch_size: int = 64,
) -> DenoiserReport:
    """Raise AssertionError if no prior can have m as its posterior mean at noise level sigma.

    At each point, identity (4) turns the derivatives of m into the central moments μ_k of X given Y = y, and each
    principal minor of the Hankel matrix [μ_(i+j)] must be at least 0; the first is the variance. Between the points,
    m must be smooth and must not fall. For vectors, the Jacobian must be symmetric and positive semi-definite.

    A run that decides no inequality fails too, unless m is a constant, the posterior mean of a point mass. A pass is a
    necessary condition, not a proof. `score`, `direction` and `batch_size` are as in `estimators.denoiser_cumulants`.
    Without a direction, `at` holds one signal in each row if m does not treat its entries separately.

    >>> check_denoiser(np.tanh, 1.0, [0.0, 1.0]).points
    2
    >>> check_denoiser(lambda y: -y, 1.0, [0.0, 1.0])
    Traceback (most recent call last):
    AssertionError: No prior has this posterior mean at sigma = 1. At y = 0.0 the variance κ_2 ≥ 0 fails: it is -1 ...
    """
    __tracebackhide__ = True
    require_callable("m", m)
    order = whole_number("order", order, least=2, most=limits.HANKEL_ORDER)
    if order % 2:
        raise ValueError(f"order is {order}, but every moment inequality ends on an even moment; pass an even order")
    precision, given = Precision.of(dtype), finite_array("at", at)
    if not given.size:
        raise ValueError("at is empty, so there is nothing to check; pass at least one point")
    require("at", given, np.abs(given) <= precision.storage.max, f"it does not fit {precision.dtype.__name__}")
    points = given.astype(precision.dtype).astype(np.float64)
    check = _Check(_working_in(precision, m), positive_number("sigma", sigma), order, score, batch_size)
    if direction is not None or (points.ndim > 1 and not _acts_on_each_entry(check.m, points[0].ravel())):
        return check.signals(points, direction)
    return check.numbers(points.ravel())


def _working_in(precision: Precision, m: Function) -> Function:
    if precision.dtype is np.float64:
        return m
    return lambda y: np.asarray(m(precision.passed(y))).astype(precision.dtype)


def _acts_on_each_entry(m: Function, entries: Floats) -> bool:
    """Whether m takes numbers, and gives the same for each wherever it stands and whatever stands beside it."""
    box = BlackBox(m)
    try:
        alone, beside_others = box(entries), box(np.append(entries, 2 * entries[0] + 1)[::-1])[:0:-1]
    except Exception:  # Code for signals fails on numbers in many ways. A true fault recurs in the check.
        return False
    return bool(np.abs(alone - beside_others).max() <= box.epsilon**0.5 * np.abs(alone).max())


@dataclass
class _Tally:
    satisfied: int = 0
    undecided: int = 0
    rises: int = 0
    satisfied_elsewhere: int = 0


@dataclass(frozen=True)
class _Check:
    m: Function
    sigma: float
    order: int
    score: bool
    batch_size: int
    tally: _Tally = field(default_factory=_Tally)

    def numbers(self, points: Floats) -> DenoiserReport:
        __tracebackhide__ = True
        distinct, first = np.unique(points, return_index=True)
        cumulants = self._moments(points, None, [f"y = {point}" for point in points])
        means, errors = cumulants.value[0, first], cumulants.error[0, first]
        box = BlackBox(self.m, "m")
        box(distinct)  # So that it knows its precision.
        curve = Curve(lambda y: self._mean(box, y), self.sigma, box.epsilon)
        for index, (left, right) in enumerate(pairwise(distinct)):
            error = errors[index : index + 2].sum() + box.epsilon * (abs(left) + abs(right))
            self._compare(f"y = {left}", f"y = {right}", means[index + 1] - means[index], error)
        found = scan(curve, distinct, WINDOWS_ON_THE_LINE)
        if found.falling is not None:
            self._moments(np.array([found.falling]), None, [f"y = {found.falling}"], counted=False)
        if found.broken:
            start, end = found.broken
            self._refute(f"Between y = {start:.9g} and y = {end:.9g} m is not smooth, as a posterior mean always is")
        return self._report(box, points)

    def signals(self, points: Floats, direction: ArrayLike | None) -> DenoiserReport:
        __tracebackhide__ = True
        leading = points.shape[:1] if direction is None else points.shape[: max(points.ndim - np.ndim(direction), 0)]
        places = [f"the signal at{list(index) or ''}" for index in np.ndindex(leading)]
        if direction is not None:
            self._moments(points, direction, places)
        signals = points.reshape(len(places), *points.shape[len(leading) :])
        box, rng = SignalBox(self.m, self.batch_size), np.random.default_rng(0)
        for place, signal in zip(places, signals, strict=True):
            try:
                jacobian = examine(Covariance.at(box, signal, self.sigma, self.score, rng), rng)
            except NotFinite:
                self._refute(f"At {place} or close to it m has no finite value")
            if jacobian.violation:
                self._refute(f"At {place} {jacobian.violation}")
            self._moments(signal, jacobian.widest, [f"{place}, along its widest direction,"], counted=direction is None)
        for index, (start, end) in enumerate(pairwise(signals)):
            if (start != end).any():
                self._segment(box, start, end, places[index], places[index + 1])
        return self._report(box, signals)

    def _moments(
        self, points: Floats, direction: ArrayLike | None, places: list[str], *, counted: bool = True
    ) -> estimators.Derivative:
        """Test the moment inequalities at each point. Those that the user did not ask for are counted apart."""
        __tracebackhide__ = True
        cumulants = estimators.denoiser_cumulants(
            self.m, points, self.sigma, self.order, score=self.score, direction=direction, batch_size=self.batch_size
        )
        columns = (table.reshape(self.order, -1).T for table in (cumulants.value, cumulants.error))
        for place, values, errors in zip(places, *columns, strict=True):
            if not (known := np.isfinite(values)).all():
                missing = f"derivative of order {known.argmin()}" if known[0] else "finite value"
                raise AssertionError(f"At {place} m has no {missing}, but a posterior mean is smooth everywhere.")
            balls = [arb(float(value), SAFETY * float(error)) for value, error in zip(values, errors, strict=True)]
            for rows, minor in principal_minors(central_moments(balls)):
                if minor < 0:
                    found = ", ".join(f"κ_{k + 1} = {values[k]:.6g}" for k in range(1, 2 * rows[-1]))
                    self._refute(
                        f"At {place} {inequality(rows)} fails: it is {float(minor.mid()):.6g} ± "
                        f"{float(minor.rad()):.1e}. There m implies {found}"
                    )
                if counted:
                    self.tally.satisfied += minor > 0
                    self.tally.undecided += not minor > 0
                else:
                    self.tally.satisfied_elsewhere += minor > 0
        return cumulants

    def _segment(self, box: SignalBox, start: Floats, end: Floats, first: str, second: str) -> None:
        """On a line, the component of m along it is itself a posterior mean."""
        __tracebackhide__ = True
        distance = length(end - start)
        unit = (end - start) / distance

        def mean(steps: Floats) -> Floats:
            values = box.along(start[None], np.zeros(steps.size, int), steps.ravel(), unit).reshape(steps.shape)
            return steps + values * self.sigma * self.sigma if self.score else values

        ends = np.array([start, end])
        curve = Curve(mean, self.sigma, box.epsilon, length(ends) + length(self._mean(box, ends)))
        found = scan(curve, np.array([0, distance]), WINDOWS_BETWEEN_SIGNALS)
        if found.falling is not None:
            place = f"{found.falling / distance:.3g} of the way from {first} to {second}"
            self._moments(start + found.falling * unit, unit, [place], counted=False)
        self._compare(first, second, np.diff(mean(np.array([0, distance])))[0], box.epsilon * curve.size)
        if found.broken:
            self._refute(f"Between {first} and {second} m is not smooth, as a posterior mean always is")

    def _compare(self, first: str, second: str, rise: float, error: float) -> None:
        __tracebackhide__ = True
        if rise < -MARGIN * error:
            self._refute(f"From {first} to {second} m falls by {-rise:.6g}, but a posterior mean never falls")
        self.tally.rises += bool(rise > MARGIN * error)

    def _report(self, box: BlackBox, points: Floats) -> DenoiserReport:
        __tracebackhide__ = True
        tally = self.tally
        if not (tally.satisfied or tally.rises or tally.satisfied_elsewhere or self._is_constant(box, points)):
            raise AssertionError(
                f"The check decided nothing: at {len(points):,} point(s) every inequality is within its numerical "
                "error of equality, and m is not a constant. Pass points at which m varies by more than its rounding."
            )
        return DenoiserReport(len(points), self.order, tally.satisfied, tally.undecided, tally.rises)

    def _is_constant(self, box: BlackBox, points: Floats) -> bool:
        """Whether m has one value at the points, at 0, at their mirror image and far away."""
        heading = np.random.default_rng(0).choice([-1, 1], points.shape[1:])
        far = points[0] + np.multiply.outer(FAR_AWAY * self.sigma, heading)
        probes = np.concatenate([points, 0 * points[:1], -points, far])
        means = self._mean(box, probes)
        sizes = np.abs(means) + self.score * np.abs(probes)
        return bool((np.abs(means - means[0]) <= MARGIN * box.epsilon * (sizes + sizes[0])).all())

    def _mean(self, box: BlackBox, y: Floats) -> Floats:
        return y + box(y) * self.sigma * self.sigma if self.score else box(y)

    def _refute(self, reason: str) -> NoReturn:
        __tracebackhide__ = True
        raise AssertionError(f"No prior has this posterior mean at sigma = {self.sigma:g}. {reason}.")
