"""The spike-and-slab prior."""

from .._balls.numbers import Number, exact
from .base import PriorLike, checked_prior
from .discrete import Discrete
from .mixture import Mixture
from .normal import Normal


class SpikeAndSlab(Mixture):
    """X is 0 with probability `null_weight`, and is otherwise drawn from `slab`, by default N(0, 1)."""

    def __init__(self, null_weight: Number, slab: PriorLike | None = None) -> None:
        self.null_weight = exact("null_weight", null_weight)
        if self.null_weight.is_negative or (1 - self.null_weight).is_negative:
            raise ValueError(f"null_weight is {null_weight}; it is a probability, so it must be from 0 to 1")
        self.slab = Normal() if slab is None else checked_prior(slab, "slab")
        super().__init__([Discrete([0]), self.slab], [self.null_weight, 1 - self.null_weight])
        self._arguments = self.null_weight, self.slab
