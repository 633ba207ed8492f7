"""Tables of a costly function of (y, σ), which grow where rows fall.

The σ axis is cut into narrow strips, and each strip into panels that hold a Chebyshev series in both directions. A
panel is tried once it has been asked for more rows than it has nodes, so a table cannot cost much more than it saves.
It is kept if its last coefficients meet the tolerance, and halved if not. All other rows are computed exactly.
"""

import threading
from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import cheb2poly
from numpy.typing import ArrayLike, NDArray

from estimators import limits
from estimators._numerics import table_kernel
from estimators._numerics.chebyshev import chebyshev_rule
from estimators._numerics.compiled import in_threads
from estimators._numerics.table_kernel import NODES, STRIPS_PER_OCTAVE, Groups, Panels
from estimators.arguments import Floats

Flags = NDArray[np.bool_]
Function = Callable[[Floats, Floats], Floats]
"""From points and noise levels of one shape, to values with a leading axis of outputs."""
Tolerance = Callable[[Floats, float], Floats | float]
"""From values by output, panel and node, and a strip's least σ, to the error allowed by output and panel."""

ROWS_PER_NODE = 2
MOST_BYTES = 1 << 24
"""A table that has reached this size stops growing."""
_PROBES, _LEAST_STRIDE = 1 << 12, 8
_BLOCK = 1 << 15
_MARGIN = 10  # The last coefficients estimate the error; they do not bound it.
# Horner's rule has half the operations of Clenshaw's, and is as accurate on a series that decays as a kept one does.
_TO_POWERS = np.array([np.pad(cheb2poly(row), (0, NODES))[:NODES] for row in np.eye(NODES)])


class ChebyshevTable:
    """A function that is smooth in y and σ. `sigma` is the one noise level, or None. No panel spans a break."""

    nodes_along, nodes_across = NODES, 16

    def __init__(
        self, exact: Function, tolerance: Tolerance, outputs: int, sigma: float | None, breaks: ArrayLike = ()
    ) -> None:
        self._exact = self._tabulated = exact
        self._tolerance, self.outputs, self._sigma = tolerance, outputs, sigma
        self._shape = (self.nodes_across if sigma is None else 1, self.nodes_along)
        self._breaks = np.asarray(breaks, np.float64)
        self._strips: dict[float, _Strip] = {}
        edges, series = np.empty((0, 2)), np.empty((0, outputs, *self._shape[::-1]))
        self._panels = Panels(np.empty(0), edges, self._starts(edges, series), series)
        self._growing = threading.Lock()

    def __call__(self, y: Floats, sigma: Floats) -> Floats:
        """Return the outputs for one-dimensional y and sigma."""
        if not len(self._panels.edges) and not self._probe(y, sigma):
            return self._exact(y, sigma)
        values = self._read(y, sigma)
        missed = np.flatnonzero(np.isnan(values[0]))
        if self._probe(y[missed], sigma[missed]):
            values[:, missed] = self._read(y[missed], sigma[missed])
            missed = missed[np.isnan(values[0, missed])]
        values[:, missed] = self._exact(y[missed], sigma[missed])
        return values

    def _read(self, y: Floats, sigma: Floats) -> Floats:
        panels, values = self._panels, np.empty((self.outputs, len(y)))
        in_threads(
            lambda part: self._look_up(panels, y[part].copy(), sigma[part], values, part.start), len(y), block=_BLOCK
        )
        return values

    def _look_up(self, panels: Panels, y: Floats, sigma: Floats, out: Floats, first: int) -> None:
        if self._sigma is None:
            out[:, first : first + len(y)] = np.nan
            table_kernel.evaluate(panels.edges, panels.series, *Groups.of(panels, y, self._levels(sigma)), out, first)
        else:
            table_kernel.evaluate_at_one_sigma(panels.edges, panels.series[..., 0], y, out, first)

    def _levels(self, sigma: Floats) -> Floats:
        if self._sigma is not None:
            return np.zeros(len(sigma))
        with np.errstate(divide="ignore"):
            return STRIPS_PER_OCTAVE * np.log2(sigma)

    def _probe(self, y: Floats, sigma: Floats) -> bool:
        """Note the demand of rows that no panel serves, from a few of them, and say whether it added any panel."""
        rows_each = max(_LEAST_STRIDE, len(y) // _PROBES)
        y, sigma = y[rows_each - 1 :: rows_each], sigma[rows_each - 1 :: rows_each]
        strips, points = np.floor(self._levels(sigma)), self._points(y, sigma)
        with self._growing:
            if self._panels.series.nbytes >= MOST_BYTES:
                return False
            found = []
            for strip in np.unique(strips[(sigma > 1 / limits.SCALE) & (sigma < limits.SCALE)]):
                found += self._refine(strip, points[..., strips == strip], rows_each)
            if found:
                merged = Panels(*map(np.concatenate, zip(self._panels, *found, strict=True)))
                order = np.lexsort((merged.edges[:, 0], merged.strips))
                self._panels = Panels(*(column[order] for column in merged))
        return bool(found)

    def _refine(self, number: float, points: Floats, rows_each: int) -> list[Panels]:
        if self._sigma is None:
            sigma = 2 ** ((number + _nodes(self.nodes_across)) / STRIPS_PER_OCTAVE)
        else:
            sigma = np.array([self._sigma])
        if number not in self._strips:
            self._strips[number] = _Strip(points, self._breaks, sigma[0])
        strip, found = self._strips[number], []
        while len(edges := strip.due(points, rows_each, ROWS_PER_NODE * int(np.prod(self._shape)))):
            tried = self._hides_nothing(edges, sigma[0])
            series, resolved, hopeless = self._fit(edges[tried], sigma)
            settled = np.zeros(len(edges), bool)
            settled[tried] = resolved | hopeless
            points = strip.settle(edges, settled, points)
            if resolved.any():
                edges, series = edges[tried][resolved], _in_powers(series[resolved])
                found.append(Panels(np.full(len(edges), number), edges, self._starts(edges, series), series))
        return found

    def _hides_nothing(self, edges: Floats, sigma: float) -> Flags:
        """Say in which panels no feature of the function could lie unseen between two nodes."""
        return np.ones(len(edges), bool)

    def _sample(self, edges: Floats, offsets: Floats, sigma: Floats) -> tuple[Floats, Floats]:
        """Return the values by output, panel, σ and offset from the panel's left edge, and the points' rounding."""
        points = edges[:, :1] + offsets
        points[:, -1] = np.nextafter(edges[:, 1], -np.inf)  # A jump at the edge belongs to the next panel.
        values = self._tabulated(*np.broadcast_arrays(points[:, :, None], sigma))
        return values.swapaxes(2, 3), np.spacing(abs(edges).max(1))

    def _fit(self, edges: Floats, sigma: Floats) -> tuple[Floats, Flags, Flags]:
        """Return each panel's series, whether it meets the tolerance, and whether halving the panel cannot help."""
        widths = edges[:, 1] - edges[:, 0]
        values, blur = self._sample(edges, widths[:, None] * _nodes(self.nodes_along), sigma)
        to_rows, to_columns = (chebyshev_rule(count - 1)[1] for count in self._shape)
        with np.errstate(all="ignore"):  # A value that is not finite fails its panel.
            series = to_rows @ (values - values[..., :1, :1]) @ to_columns.T
            series[..., 0, 0] += values[..., 0, 0]
            values = values.reshape(self.outputs, len(edges), len(sigma) * self.nodes_along)
            # Nothing can be closer than the rounding of the points and of the values.
            rounding = blur * np.ptp(values, axis=2) / widths + np.spacing(abs(values).max(2))
            tolerance = self._tolerance(values, sigma[0]) / _MARGIN
            allowed = tolerance + 16 * np.minimum(rounding, 1e-7 * abs(values).max(2))
            # A series rounds as its largest value does, which in a panel of many decades would swamp the smallest.
            even = np.spacing(np.ptp(values, axis=2)) <= tolerance + 16 * np.spacing(abs(values).min(2))
            along = (even & (abs(series[..., -2:]).sum((2, 3)) <= allowed)).all(0)
            across = (abs(series[:, :, 1:][:, :, -1:]).sum((2, 3)) <= allowed).all(0)
        hopeless = (
            np.all(np.isnan(values).any(0), axis=1) | (widths < 1e-9 * sigma[0]) | (along & (widths < sigma[0] / 4))
        )
        return np.ascontiguousarray(series.swapaxes(0, 1)), along & across, hopeless

    def _points(self, y: Floats, sigma: Floats) -> Floats:
        """Return the places along a strip whose panels these rows need."""
        return y

    def _starts(self, edges: Floats, series: Floats) -> Floats:
        return edges[:, :1].copy()


class _Strip:
    """The panels of one strip, and the rows that have waited for each. A settled panel has waited −inf."""

    def __init__(self, points: Floats, breaks: Floats, sigma: float) -> None:
        lower, upper = np.quantile(points, [0.02, 0.98], method="nearest")
        margins = (upper - lower if upper - lower > 1e-6 * sigma else sigma) * 4.0 ** np.arange(-2, 20)
        self._edges = np.unique(np.concatenate([lower - margins, upper + margins, breaks]))
        self._waited = np.zeros(len(self._edges) - 1)

    def due(self, points: Floats, rows_each: int, enough: int) -> Floats:
        """Count the points in, and return the edges of the panels that have waited long enough."""
        panels = np.searchsorted(self._edges, points.ravel(), side="right")
        counts = np.bincount(panels, minlength=len(self._edges) + 1)[1:-1]
        self._waited += counts * rows_each
        due = np.flatnonzero(self._waited >= enough)
        return np.stack([self._edges[due], self._edges[due + 1]], axis=1)

    def settle(self, edges: Floats, settled: Flags, points: Floats) -> Floats:
        """Close the settled panels and halve the others. Return the points that must be counted again."""
        panels = np.searchsorted(self._edges, edges[:, 0])
        middles = edges.mean(1)
        halved = ~settled & (edges[:, 0] < middles) & (middles < edges[:, 1])
        self._waited[panels] = np.where(halved, 0.0, -np.inf)
        again = np.isin(np.searchsorted(self._edges, points, side="right") - 1, panels[halved])
        self._edges = np.insert(self._edges, panels[halved] + 1, middles[halved])
        self._waited = np.insert(self._waited, panels[halved] + 1, 0.0)
        return np.extract(again, points)


def _in_powers(series: Floats) -> Floats:
    """Turn Chebyshev coefficients by degree across and along into those of powers along and across."""
    across, along = (_TO_POWERS[:count, :count] for count in series.shape[2:])
    return np.ascontiguousarray((across.T @ series @ along).swapaxes(2, 3))


def _nodes(count: int) -> Floats:
    """Return Chebyshev points in [0, 1] with both ends, so that no step of a monotone function falls outside them."""
    return (1 + chebyshev_rule(count - 1)[0]) / 2
