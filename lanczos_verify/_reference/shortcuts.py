"""What is known exactly about a prior, put into an expression so that a value which is plainly 0 comes out as 0."""

from collections.abc import Callable

import sympy as sp

from .._balls.enclosure import CertificationError
from .._language import names
from ..priors.base import Prior
from .rational import normal_moments


def simplified(reduced: sp.Expr, prior: Prior) -> sp.Expr:
    reduced = _without_sure_events(reduced, prior)
    normal = prior.measure.normal_posterior(names.y, names.sigma)
    if normal is None:
        return reduced.replace(names.E, lambda inner: _average(inner, lambda power: _low_moment(prior, power)))
    # Y is normal too. Its variance follows from the posterior's, as `prior.variance` may be rounded.
    gain = normal[1].xreplace({names.sigma: sp.S.One})
    mean, total = prior.measure.core[0], names.sigma**2 + sp.cancel(gain / (1 - gain))
    orders = {symbol: names.cumulant_order(symbol) for symbol in reduced.atoms(sp.Symbol)}
    known = {symbol: normal[k - 1] if k < 3 else sp.S.Zero for symbol, k in orders.items() if k}
    known[names.score] = (mean - names.y) / total
    known[names.E(sp.log(names.f))] = -(1 + sp.log(2 * sp.pi * total)) / 2
    reduced = reduced.xreplace(known)
    if reduced.has(sp.nan, sp.zoo):
        raise CertificationError(f"the expression divides by a cumulant that is 0 under {prior!r}")
    return reduced.replace(names.E, lambda inner: _average(inner, lambda n: normal_moments(mean, total, n)[n]))


def _without_sure_events(reduced: sp.Expr, prior: Prior) -> sp.Expr:
    """Put in the probabilities of events that lie beyond the support, and their derivatives."""
    known = {}
    for probability in reduced.atoms(names.given):
        event = probability.args[0]
        if event.rhs.is_number and len(ends := {event.func(end, event.rhs) for end in prior.support}) == 1:
            known[probability] = sp.Integer(bool(ends.pop()))
    known |= {slope: sp.S.Zero for slope in reduced.atoms(names.D) if slope.args[0] in known}
    reduced = reduced.xreplace(known)
    if reduced.has(sp.nan, sp.zoo):
        raise CertificationError(f"the expression divides by, or takes the log of, a probability of 0 under {prior!r}")
    return reduced


def _low_moment(prior: Prior, power: int) -> sp.Expr | None:
    if power > 2:
        return None
    moment = prior.mean if power == 1 else prior.mean**2 + prior.variance + names.sigma**2
    return None if moment.has(sp.Float, sp.nan, sp.oo) else moment


def _average(inner: sp.Expr, moment: Callable[[int], sp.Expr | None]) -> sp.Expr:
    """Return E[inner], with the terms that are a constant times a known moment of Y taken out."""
    known, rest = [], []
    for term in sp.Add.make_args(inner):
        factor, power = _in_y(term)
        is_plain = not names.depends_on_y(factor)
        if is_plain and (value := moment(power) if power else sp.S.One) is not None:
            known.append(factor * value)
        else:
            rest.append(term)
    return sp.Add(*known) + (names.E(sp.Add(*rest)) if rest else 0)


def _in_y(term: sp.Expr) -> tuple[sp.Expr, int]:
    """Split off a whole power of y."""
    power = term.as_powers_dict().get(names.y, sp.S.Zero)
    return (term / names.y**power, int(power)) if sp.S(power).is_Integer and power > 0 else (term, 0)
