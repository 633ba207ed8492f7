"""Pulse-amplitude modulation."""

from estimators import limits
from estimators.arguments import whole_number

from .._balls.numbers import Number, positive
from .discrete import Discrete


class Pam(Discrete):
    """Equally likely, equally spaced levels around 0. The default spacing gives ±1, ±3, …"""

    def __init__(self, levels: int, spacing: Number = 2) -> None:
        self.levels = whole_number("levels", levels, least=2, most=limits.GRID)
        self.spacing = positive("spacing", spacing)
        super().__init__([self.spacing * twice / 2 for twice in range(1 - self.levels, self.levels, 2)])
        self._arguments = self.levels, self.spacing
