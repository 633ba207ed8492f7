"""The posteriors under a prior that each row shifts, stretches and blurs in its own way."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from estimators._covariates.model import Frame, PlacedRows
from estimators._mixture import tails
from estimators._mixture.gaussian import GaussianMixture
from estimators._mixture.noisy import NoisyPosteriors, Rows
from estimators.arguments import Floats

CLASSES_PER_OCTAVE = 12
"""Rows with nearly the same blur share one blurred prior. No component's sd is then off by more than 1.5%."""
NARROW_SHARE = 0.05
"""Components that are narrower than this quantile of their variances have no say in the classes."""
LEAST_SD = 0.01
"""In typical standard errors. An atom counts as this wide in the classes."""

_PRIORS_KEPT = 64


class MovedPosteriors(NoisyPosteriors):
    """Each method adjusts the rows to average covariates, asks the prior there, and carries the answer back."""

    def __init__(
        self, prior: GaussianMixture, frame_of: Callable[[PlacedRows], Frame], unit: float, *, mirrored: bool = False
    ) -> None:
        """If `mirrored`, these are the posteriors of −X, and take mirrored rows."""
        self.prior, self._frame_of = tails.mirrored(prior) if mirrored else prior, frame_of
        self._sign = -1.0 if mirrored else 1.0
        narrow = np.quantile(prior.variances, NARROW_SHARE, weights=prior.weights, method="inverted_cdf")
        self._narrow = max(float(narrow), (LEAST_SD * unit) ** 2)
        self._blurred = lru_cache(_PRIORS_KEPT)(self._posteriors)

    def cumulants(self, rows: Rows, order: int) -> Floats:
        frame = self._frame(rows)
        return carried_back(self._ask(rows, frame, lambda given, some: given.cumulants(some, order)), frame, rows)

    def log_density(self, rows: Rows) -> Floats:
        frame = self._frame(rows)
        return np.asarray(self._ask(rows, frame, NoisyPosteriors.log_density) - np.log(frame.scale))

    def cdf(self, rows: Rows, x: Floats) -> Floats:
        frame = self._frame(rows)
        below = self._ask(rows, frame, NoisyPosteriors.cdf, np.asarray((x - frame.offset) / frame.scale))
        return np.where(rows.sigma == 0, rows.y <= x, below)

    def quantile(self, rows: Rows, probability: float) -> Floats:
        frame = self._frame(rows)
        return _values(self._ask(rows, frame, lambda given, some: given.quantile(some, probability)), frame, rows)

    def draws(self, rows: Rows, size: int, rng: np.random.Generator) -> Floats:
        frame = self._frame(rows)
        return _values(self._ask(rows, frame, lambda given, some: given.draws(some, size, rng)), frame, rows)

    def _frame(self, rows: Rows) -> Frame:
        assert isinstance(rows, PlacedRows)
        frame = self._frame_of(rows)
        return Frame(self._sign * frame.offset, frame.scale, frame.doubt)

    def _ask(self, rows: Rows, frame: Frame, question: Callable[..., Floats], *columns: Floats) -> Floats:
        """Put the question to each class of rows. Its answer may have leading axes."""
        rows = adjusted(rows, frame)
        classes = np.rint(CLASSES_PER_OCTAVE * np.log2(1 + frame.doubt / self._narrow))
        if not classes.size or classes.min() == classes.max():
            return question(self._blurred(float(classes.max(initial=0))), rows, *columns)
        answers = None
        for number in np.unique(classes):
            members = classes == number
            part = question(self._blurred(float(number)), rows.take(members), *(column[members] for column in columns))
            answers = np.empty(part.shape[:-1] + classes.shape) if answers is None else answers
            answers[..., members] = part
        return np.asarray(answers)

    def _posteriors(self, number: float) -> NoisyPosteriors:
        prior, doubt = self.prior, self._narrow * (2 ** (number / CLASSES_PER_OCTAVE) - 1)
        return NoisyPosteriors(GaussianMixture(prior.weights, prior.means, prior.variances + doubt) if doubt else prior)


def adjusted(rows: Rows, frame: Frame) -> Rows:
    return Rows(np.asarray((rows.y - frame.offset) / frame.scale), np.asarray(rows.sigma / frame.scale), rows.df)


def carried_back(cumulants: Floats, frame: Frame, rows: Rows) -> Floats:
    """Return the cumulants of X from those of X₀."""
    higher = (cumulant * frame.scale**order for order, cumulant in enumerate(cumulants[1:], start=2))
    return np.array([_values(cumulants[0], frame, rows), *higher])


def _values(values: Floats, frame: Frame, rows: Rows) -> Floats:
    # An exact value comes back without rounding.
    return np.where(rows.sigma == 0, rows.y, frame.offset + frame.scale * values)
