"""Tables of a function of the posterior under a Gaussian mixture."""

import numpy as np

from estimators._mixture.gaussian import GaussianMixture
from estimators._numerics.table import ChebyshevTable, Flags, Function, Tolerance
from estimators._numerics.table_kernel import Groups, Panels, invert
from estimators.arguments import Floats

_SDS_PER_PANEL = 16


class PosteriorTable(ChebyshevTable):
    def __init__(
        self, prior: GaussianMixture, exact: Function, tolerance: Tolerance, outputs: int, sigma: float | None
    ) -> None:
        super().__init__(exact, tolerance, outputs, sigma)
        self._prior = prior

    def _hides_nothing(self, edges: Floats, sigma: float) -> Flags:
        """Say which panels have nodes close enough to see every component in them.

        A narrow component on a broad one disturbs the function only locally, and could lie unseen between two nodes.
        """
        means, sds = self._prior.means, np.sqrt(self._prior.variances + sigma**2)
        inside = (means + 4 * sds > edges[:, :1]) & (means - 4 * sds < edges[:, 1:])
        return np.asarray(~(inside & (edges[:, 1:] - edges[:, :1] > _SDS_PER_PANEL * sds)).any(1))


class InverseTable(PosteriorTable):
    """A function x(y, σ) that increases with y, tabulated by its inverse y(x, σ).

    A quantile has kinks where it meets an atom, along curves in (y, σ) that no panel could follow. Its inverse is
    smooth in σ, and breaks only at the atoms' fixed x.
    """

    nodes_along, nodes_across = 12, 12

    def __init__(
        self, prior: GaussianMixture, exact: Function, inverse: Function, tolerance: Tolerance, sigma: float | None
    ) -> None:
        super().__init__(prior, exact, tolerance, 1, sigma)
        self._tabulated, self._breaks = inverse, prior.means[prior.variances == 0]

    def _look_up(self, panels: Panels, y: Floats, sigma: Floats, out: Floats, first: int) -> None:
        x = out[0, first : first + len(y)]
        x[:] = np.nan
        invert(panels.strips, panels.edges, panels.series, *Groups.of(panels, y, self._levels(sigma)), x)

    def _points(self, y: Floats, sigma: Floats) -> Floats:
        x = self._exact(y, sigma)[0]
        # A row at a break needs the panels on both sides.
        return np.stack([x, np.nextafter(x, -np.inf)])

    def _starts(self, edges: Floats, series: Floats) -> Floats:
        return np.asarray((-1.0) ** np.arange(self.nodes_along) @ series[:, 0])
