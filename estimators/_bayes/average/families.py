"""Families built from the standard shapes: which settings are free, which are tied, and their prior."""

import math
from collections.abc import Sequence

import numpy as np

from .candidate import BEND, LOCATION, LOG_SCALE, LOGIT, Candidate
from .nodes import Frame
from .shapes import ATOM, NORMAL, Shape


def single(frame: Frame, family: str, shape: Shape) -> Candidate:
    """One shape, shifted and scaled."""
    one = np.ones((1, 1))
    origin = np.array([[0, 0, math.log(frame.spread) - 0.4, 0]])
    return Candidate(family, [shape], origin, {LOCATION: 2 * frame.spread * one, LOG_SCALE: 0.8 * one, BEND: one})


def mixture(
    frame: Frame, family: str, shapes: Sequence[Shape], *, one_scale: bool = False, one_location: bool = False
) -> Candidate:
    """Several shapes with free weights. An atom that comes before a continuous shape is a null, and likely heavy."""
    each, shared = np.eye(len(shapes)), np.ones((1, len(shapes)))
    size = math.log(max(frame.reach, 1.0))
    origin = np.zeros((len(shapes), 4))
    origin[:, LOG_SCALE] = 0.8 * size if one_location else 0.5 * size - (0.7 if one_scale else 0.3)
    if shapes[0] == ATOM and shapes[-1] != ATOM:
        origin[0, LOGIT] = 1.2
    freedom = {
        LOGIT: 1.3 * each,
        LOCATION: 2 * frame.spread * shared if one_location else 1.3 * frame.reach * each,
        LOG_SCALE: (0.5 + 0.3 * size) * (shared if one_scale else each[[shape != ATOM for shape in shapes]]),
        BEND: each[[shape not in (ATOM, NORMAL) for shape in shapes]],
    }
    return Candidate(family, shapes, origin, freedom)


def mirrored_pair(frame: Frame, family: str) -> Candidate:
    """A null, and two like normals at one distance on either side."""
    origin = np.zeros((3, 4))
    origin[0, LOGIT], origin[:, LOCATION] = 1.9, frame.reach * np.array([0, -1, 1])
    freedom = {
        LOGIT: np.diag([1.5, 0.4, 0.4]),
        LOCATION: np.array([[2 * frame.spread] * 3, 0.5 * origin[:, LOCATION]]),
        LOG_SCALE: np.array([[0, 0.8, 0.8]]),
    }
    return Candidate(family, [ATOM, NORMAL, NORMAL], origin, freedom)
