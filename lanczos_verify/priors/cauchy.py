"""The Cauchy prior."""

from .._balls.numbers import Number
from .student_t import StudentT


class Cauchy(StudentT):
    """The density ∝ 1 / (1 + ((x − location) / scale)²), which has no mean."""

    def __init__(self, location: Number = 0, scale: Number = 1) -> None:
        super().__init__(1, location, scale)
        self._arguments = self.location, self.scale
