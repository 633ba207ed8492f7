"""The language's names as SymPy objects, for building what `certify`, `derive` and `decide` also read as text.

>>> from lanczos_verify import derive
>>> derive(D(mmse, snr)) == -E(kappa(2) ** 2)
True

`kappa_1`, `kappa_2` and so on can be imported too.
"""

import sympy as sp

from ._language.names import (
    D,
    E,
    X,
    cumulant_order,
    entropy,
    f,
    fisher,
    given,
    information,
    kappa,
    mmse,
    s,
    score,
    sigma,
    snr,
    variance,
    y,
)
from ._language.parse import expression as parse

__all__ = [
    "D",
    "E",
    "X",
    "entropy",
    "f",
    "fisher",
    "given",
    "information",
    "kappa",
    "mmse",
    "parse",
    "s",
    "score",
    "sigma",
    "snr",
    "variance",
    "y",
]


def __getattr__(name: str) -> sp.Symbol:
    if order := cumulant_order(sp.Symbol(name)):
        return kappa(order)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
