"""Making a likely counterexample plain: few atoms, σ = 1, y = 0 and short decimals, as far as it stays one."""

import time
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import numpy as np

from .priors import Cases

MOST_DIGITS = 15
ROUND_SIZES = (2, 0.5, 3, 5, 10, 0.1, 100, 0.01, 1000, 0.001)


def shrunk(case: Cases, is_counterexample: Callable[[Cases], bool], deadline: float) -> Cases:
    def first_that_works(options: Iterator[Cases]) -> bool:
        nonlocal case
        found = next((one for one in options if time.monotonic() < deadline and is_counterexample(one)), None)
        case = case if found is None else found
        return found is not None

    with np.errstate(all="ignore"):
        while first_that_works(_with_one_part_less(case)):
            pass
        for simplify in (_rescaled, _recentred, _reweighted, _rounded):
            first_that_works(simplify(case))
        for field in reversed(fields(case)):
            for index in range(getattr(case, field.name).shape[1]):
                first_that_works(_with_shorter_entry(case, field.name, index))
    return case


def _with_one_part_less(case: Cases) -> Iterator[Cases]:
    if case.blur.item():
        yield replace(case, blur=0 * case.blur)
    for index in np.argsort(case.weights[0]) if case.atoms.size > 1 else ():
        atoms, weights = np.delete(case.atoms, index, axis=1), np.delete(case.weights, index, axis=1)
        yield replace(case, atoms=atoms, weights=weights)
        nearest = abs(atoms - case.atoms[0, index]).argmin()
        yield replace(case, atoms=atoms, weights=weights + case.weights[0, index] * (np.arange(atoms.size) == nearest))


def _rescaled(case: Cases) -> Iterator[Cases]:
    one = np.ones((1, 1))
    yield Cases(case.atoms / case.sigma, case.weights, case.blur / case.sigma, one, case.y / case.sigma)
    yield replace(_at_zero(case, one), y=0 * one)
    yield replace(case, sigma=one)


def _at_zero(case: Cases, sigma: Any) -> Cases:
    """Return a case with the same posterior at y = 0 and another σ, if there is no blur."""
    logs = np.log(case.weights) - (case.atoms - case.y) ** 2 / (2 * case.sigma**2) + case.atoms**2 / (2 * sigma**2)
    return replace(case, weights=np.exp(logs - logs.max()), sigma=sigma)


def _recentred(case: Cases) -> Iterator[Cases]:
    middle = (case.atoms.max() + case.atoms.min()) / 2
    if case.atoms.size <= 2:
        for size in (1, 2, 3, 0.5):
            for weights in (np.ones_like(case.weights), case.weights):
                yield Cases(
                    size * np.sign(case.atoms - middle), weights, size * np.sign(case.blur), case.sigma, 0 * case.y
                )
    yield replace(case, atoms=case.atoms - middle, y=case.y - middle)


def _reweighted(case: Cases) -> Iterator[Cases]:
    yield replace(case, weights=np.ones_like(case.weights))
    yield replace(case, weights=case.weights / (case.weights.min() if case.atoms.size < 4 else case.weights.max()))


def _rounded(case: Cases) -> Iterator[Cases]:
    return (Cases(*map(partial(_to_digits, digits), case.columns)) for digits in range(1, MOST_DIGITS))


def _with_shorter_entry(case: Cases, name: str, index: int) -> Iterator[Cases]:
    column = getattr(case, name)
    value = column[0, index]
    plain = [0.0, 1.0, -1.0] if name in ("atoms", "y", "blur") else [1.0]
    plain += [np.sign(value) * size for size in ROUND_SIZES if abs(np.log(size)) <= abs(np.log(abs(value)))]
    for shorter in (*plain, round(value), *(_to_digits(digits, value) for digits in range(1, MOST_DIGITS))):
        if shorter == value:
            return
        if name in ("atoms", "y") or shorter > 0 or (name, shorter) == ("blur", 0):
            yield replace(case, **{name: np.where(np.arange(column.size) == index, float(shorter), column)})


def _to_digits(digits: int, values: Any) -> Any:
    return np.vectorize(lambda value: float(f"{value:.{digits}g}"))(values)
