"""The families, in the order in which the search fits them. Their odds are in `tuned.py`, under the same names."""

import numpy as np

from . import laws
from .family import Family
from .growing import Growing
from .lattices import Counts, FreeLattice, LongLattice, ShortLattice
from .named import Concentric, NullAndNormal, NullAndSkewed, NullBetweenNormals, Point, Skewed, Symmetric
from .splines import END_POWERS, ORDERS, WAVES, Decades, NullAndSpline, OneEdge, Spline, TwoEdges

SMOOTHEST = 1.2  # A spline's roughness, at which it has about two turning points across the data.

ALWAYS: list[Family] = [
    Point("point"),
    Symmetric("normal", laws.NORMAL, guides=True),
    Symmetric("Student", laws.STUDENT),
    Symmetric("Laplace", laws.LAPLACE),
    Symmetric("variance-gamma", laws.VARIANCE_GAMMA),
    Symmetric("uniform", laws.UNIFORM),
    Symmetric("symmetric beta", laws.SYMMETRIC_BETA),
    Symmetric("triangular", laws.TRIANGULAR),
    Skewed("gamma", laws.GAMMA, guides=True),
    Skewed("exponential", laws.EXPONENTIAL),
    Skewed("log-normal", laws.LOG_NORMAL),
    Skewed("Weibull", laws.WEIBULL),
    Skewed("Pareto", laws.PARETO),
    Skewed("extreme value", laws.EXTREME_VALUE),
    Skewed("half-normal", laws.HALF_NORMAL),
    Skewed("skew normal", laws.SKEW_NORMAL),
    Skewed("skew Student", laws.SKEW_STUDENT),
    Skewed("skew Laplace", laws.SKEW_LAPLACE),
    Skewed("beta(1, b)", laws.FALLING_BETA),
    TwoEdges("beta", logits=1.5 * END_POWERS),
    TwoEdges("truncated normal", logits=WAVES[:2] * [[2], [1]]),
    TwoEdges("bounded spline", logits=np.vstack([0.7 * END_POWERS, 1.5 * WAVES / ORDERS**1.5])),
    OneEdge("edged spline"),
    Spline("spline", roughnesses=(SMOOTHEST,)),
    Decades("decades"),
    Growing("normals", seed="normal", part=laws.NORMAL),
    Concentric("nested normals", laws.NORMAL, laws.NORMAL),
    Concentric("null within normal", laws.ATOM, laws.NORMAL),
    Concentric("null within Laplace", laws.ATOM, laws.LAPLACE),
    Concentric("null within Student", laws.ATOM, laws.STUDENT),
    Concentric("null within uniform", laws.ATOM, laws.UNIFORM),
    NullBetweenNormals("null between normals"),
    NullAndNormal("null and normal", guides=True),
    Growing("null and normals", seed="null and normal", part=laws.NORMAL),
    NullAndSkewed("null and gamma", laws.GAMMA),
    NullAndSkewed("null and uniform", laws.UNIFORM),
    NullAndSkewed("null starting gamma", laws.GAMMA_FROM_ZERO, attached=True),
    NullAndSkewed("null starting uniform", laws.UNIFORM_FROM_ZERO, attached=True),
    NullAndSpline("null and spline", SMOOTHEST),
]

FINE_DETAIL: list[Family] = [
    Growing("like normals", seed="normal", part=laws.NORMAL, one_scale=True, hints="normals"),
    Growing("atoms", seed="point", part=laws.ATOM, hints="like normals"),
    ShortLattice("even lattice", pays_by_the_part=True),
    ShortLattice("binomial", binomial=True, pays_by_the_part=True),
    FreeLattice("free lattice", pays_by_the_part=True),
    Counts("Poisson", (1,), origin=lambda k, logs: 0.7 * k - logs, freedom=lambda k, logs: [0.8 * k]),
    Counts("geometric", (0,), origin=lambda k, logs: -0.7 * k, freedom=lambda k, logs: [0.4 * k]),
    Counts("counts", (1, 0), origin=lambda k, logs: -logs / 2, freedom=lambda k, logs: [0.7 * k, (k - logs) / 2]),
    LongLattice("long lattice"),
    Spline("spline", roughnesses=(3, 7, 15, 30)),
]
"""Families that stop growing when the misfit that the others leave could not pay for their parameters."""

BRIEF = [family for family in ALWAYS + FINE_DETAIL if family.name in ("point", "normal", "like normals")]
"""All that a small group of rows among many gets."""
