"""Laws for X. Each can be sampled, and gives exact or certified posterior cumulants."""

from .base import Prior
from .cauchy import Cauchy
from .density import Density
from .discrete import Discrete
from .exponential import Exponential
from .gamma import Gamma
from .horseshoe import Horseshoe
from .laplace import Laplace
from .mixture import Mixture
from .normal import Normal
from .normal_mixture import NormalMixture
from .pam import Pam
from .spike_and_slab import SpikeAndSlab
from .student_t import StudentT
from .text import parse
from .uniform import Uniform

__all__ = [
    "Cauchy",
    "Density",
    "Discrete",
    "Exponential",
    "Gamma",
    "Horseshoe",
    "Laplace",
    "Mixture",
    "Normal",
    "NormalMixture",
    "Pam",
    "Prior",
    "SpikeAndSlab",
    "StudentT",
    "Uniform",
    "parse",
]
