"""Families of one named law, alone or with a null: an atom at a fitted place.

The numbers are the means and sds of the settings' priors, in the units of `Frame`. They are judgements of how vague to
be. Their main effect is a constant in a family's evidence, which its fitted odds absorb.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from estimators.arguments import Floats

from .candidate import MARGIN, Candidate, settings_of
from .family import Family, Findings
from .frame import Frame
from .laws import ATOM, NORMAL, Law
from .likelihood import LOCATION, LOG_SCALE, LOGIT, SHAPE

CENTRE_SD = 2.0  # In spreads, for a location that lies among the bulk of the data.
PART_SD = 1.3  # In reaches, for the location of a part, which may hold only the farthest rows.
LOG_SCALE_MEAN, LOG_SCALE_SD = -0.4, 0.8  # A lone law is from a seventh to three times as wide as the spread.
LOGIT_SD = 1.3  # Two parts' shares are seldom more than 40 to 1.
NULL_LOGIT = 1.2  # A null holds about three rows in four.
SPIKE_AND_SLAB = settings_of([0.8, 0.0], 0.0, [-0.7, 0.6])  # A start: 70% at half the normal's sd, and 30% at twice.
ONE_SIDED_EXTENT = 1.6  # About the root mean square of a law that starts at 0, in units of its scale.


def one_law(frame: Frame, law: Law, starts: Sequence[Floats] = ()) -> Candidate:
    one, origin = np.ones((1, 1)), settings_of(0.0, 0.0, math.log(frame.spread) + LOG_SCALE_MEAN)
    freedom = {LOCATION: CENTRE_SD * frame.spread * one, LOG_SCALE: LOG_SCALE_SD * one, SHAPE: one}
    return Candidate([law], origin, freedom, starts)


def mixture(
    frame: Frame, laws: list[Law], starts: Sequence[Floats] = (), *, one_scale: bool = False, one_location: bool = False
) -> Candidate:
    """Mix laws with free shares. An atom that comes before a continuous law is a null."""
    each, shared = np.eye(len(laws)), np.ones((1, len(laws)))
    # A part's scale lies between the noise's and the reach. Parts at one place must span the data, so they are wider;
    # parts with one scale must tile it, so they are narrower. The prior's sd grows to cover that whole range.
    log_reach = math.log(max(frame.reach, 1.0))
    log_scale = 0.8 * log_reach if one_location else 0.5 * log_reach - (0.7 if one_scale else 0.3)
    log_scale_sd = 0.5 + 0.3 * log_reach
    has_null = laws[0] == ATOM and laws[-1] != ATOM
    freedom = {
        LOGIT: LOGIT_SD * each,
        LOCATION: CENTRE_SD * frame.spread * shared if one_location else PART_SD * frame.reach * each,
        LOG_SCALE: log_scale_sd * (shared if one_scale else each[[law != ATOM for law in laws]]),
        SHAPE: each[[law not in (ATOM, NORMAL) for law in laws]],
    }
    return Candidate(laws, settings_of(NULL_LOGIT * has_null * each[0], 0.0, log_scale), freedom, starts)


class Point(Family):
    """Every X is the same."""

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        yield mixture(found.frame, [ATOM], one_location=True)


@dataclass(frozen=True)
class Symmetric(Family):
    """A law, shifted and scaled, whose shapes hold their own mirror images. It starts from the fitted normal."""

    law: Law

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        yield one_law(found.frame, self.law, [normal.settings for normal in found.of("normal")])


@dataclass(frozen=True)
class Skewed(Family):
    """A law, shifted and scaled, that faces either way. Once the gamma has tried both, a hopeless way is skipped."""

    law: Law

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        gammas = found.of("gamma")
        for sign, guide in zip((1, -1), gammas or 2 * found.of("normal"), strict=True):
            if all(guide.log_weight > other.log_weight - MARGIN for other in gammas):
                start = settings_of(0.0, guide.settings[:, LOCATION], guide.settings[:, LOG_SCALE])
                yield one_law(found.frame, self.law.facing(sign), [start])


@dataclass(frozen=True)
class Concentric(Family):
    """A narrow law, such as a null, and a wide one, at one place."""

    spike: Law
    slab: Law

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        yield mixture(found.frame, [self.spike, self.slab], [_spike_and_slab(found)], one_location=True)


class NullBetweenNormals(Family):
    """A null, and two normals of one width at one distance on either side, with shares that are nearly equal."""

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        places = found.frame.reach * np.array([0, -1, 1])
        freedom = {
            LOGIT: np.diag([1.5, 0.4, 0.4]),
            LOCATION: np.array([np.full(3, CENTRE_SD * found.frame.spread), places / 2]),
            LOG_SCALE: LOG_SCALE_SD * np.array([[0, 1, 1]]),
        }
        yield Candidate([ATOM, NORMAL, NORMAL], settings_of([NULL_LOGIT + 0.7, 0, 0], places), freedom)


class NullAndNormal(Family):
    """A null and a normal, each anywhere. Either of the two fitted normals may turn out to be the null."""

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        pair = found.of("normals")[0].settings
        yield mixture(found.frame, [ATOM, NORMAL], [pair, pair[::-1], _spike_and_slab(found)])


@dataclass(frozen=True)
class NullAndSkewed(Family):
    """A null, and a law whose longer tail points away from it. The law lies anywhere, or is `attached` to the null."""

    law: Law
    attached: bool = False

    def candidates(self, found: Findings) -> Iterator[Candidate]:
        start = null, normal = found.last("null and normal").settings
        distance = normal[LOCATION] - null[LOCATION]
        if self.attached:
            extent = math.hypot(distance, math.exp(normal[LOG_SCALE]))
            start = settings_of(start[:, LOGIT], null[LOCATION], math.log(extent / ONE_SIDED_EXTENT))
        laws = [ATOM, self.law.facing(1 if distance > 0 else -1)]
        yield mixture(found.frame, laws, [start], one_location=self.attached)


def _spike_and_slab(found: Findings) -> Floats:
    return SPIKE_AND_SLAB + settings_of(0.0, 0.0, found.last("normal").settings[:, LOG_SCALE])
