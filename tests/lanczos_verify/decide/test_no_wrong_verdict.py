"""Generated statements, with `certify` as the judge. The search for a proof runs alone, so no refutation shields it."""

import math

import numpy as np
import pytest
import sympy as sp

import lanczos_verify as lv
from lanczos_verify._decide.proof.search import ProofSearch
from lanczos_verify._decide.question import asked

AT_ONE_Y = [
    ["kappa_2", "kappa_1**2", "s", "y*kappa_1", "y**2", "s**2*score**2", "abs(kappa_1)*sigma"],
    ["kappa_4", "kappa_2**2", "kappa_1*kappa_3", "given(X**4)", "given(X**2)**2", "s*kappa_2", "kappa_1**2*kappa_2"],
    ["kappa_3", "kappa_2", "kappa_1", "1", "kappa_1**2", "given(X > 0)"],
]
AVERAGES = [
    ["mmse", "variance", "s", "s**2*fisher", "E(kappa_1**2)", "E(X*y)"],
    ["E(kappa_2**2)", "mmse**2", "s*mmse", "s**2", "E(kappa_4)", "s**4*E(score**4)", "variance*mmse", "s*variance"],
    ["information", "snr*mmse", "snr*variance", "log(1 + snr*variance)"],
]
# Each is tight: some prior meets it, or comes as near as one likes. The mark is where it is pushed.
TIGHT = [
    ("kappa_4 >= -2*{}*kappa_2**2", -1, None),
    ("kappa_3**2 <= kappa_2*kappa_4 + 2*{}*kappa_2**3", -1, None),
    ("given(X**3)**2 <= {}*given(X**2)*given(X**4)", -1, None),
    ("kappa_2 <= {}*(1 - kappa_1**2)", -1, "abs(X) <= 1"),
    ("kappa_3**2 <= {}*16/27", -1, "abs(X) <= 1"),
    ("mmse <= {}*s", -1, None),
    ("mmse <= {}*variance*s/(variance + s)", -1, None),
    ("D(fisher, s) <= -{}*fisher**2", 1, None),
    ("E(score**4) <= 3*{}*snr**2", -1, None),
    ("D(snr*mmse, snr) >= ({} - 1)*mmse", 1, "kappa_2 <= s"),
    ("information <= {}*log(1 + snr*variance)/2", -1, None),
    ("exp(2*entropy)*fisher >= 2*pi*e*{}", 1, None),
]


def is_proved(statement, assume, effort=0):
    question = asked(statement, assume, None, None, None)
    return ProofSearch(question.theorem, 0, question.comparisons[0]).at(effort, math.inf) is not None


def generated_difference(rng):
    pool = [*AT_ONE_Y, *AVERAGES][rng.integers(6)]
    parts = rng.choice(pool, rng.integers(2, 4), replace=False)
    weights = [rng.integers(1, 4), *rng.choice([-2, -1, -1, 1, 2], len(parts) - 1)]
    return " + ".join(f"({weight})*{part}" for weight, part in zip(weights, parts, strict=True))


def generated_case(rng, bounded):
    size = rng.integers(1, 5)
    atoms = rng.choice([-1, 1, *rng.uniform(-1, 1, 2)], size) * (1 if bounded else 10 ** rng.uniform(-1, 0.7))
    blur = 0 if bounded else rng.choice([0, 0.1, 4])
    return lv.priors.NormalMixture(10 ** rng.uniform(-2, 0, size), atoms, [blur] * size), 10 ** rng.uniform(-0.4, 0.5)


def test_whatever_holds_is_true_on_generated_priors():
    rng, proved = np.random.default_rng(0), 0
    for _ in range(48):
        difference, bounded = generated_difference(rng), rng.random() < 0.3
        if is_proved(f"{difference} >= 0", "abs(X) <= 1" if bounded else None):
            proved += 1
            for prior, sigma in (generated_case(rng, bounded) for _ in range(8)):
                assert lv.certify(difference, prior, sigma, rng.normal(0, 2), digits=3).upper >= 0, (difference, prior)
    assert proved >= 10


@pytest.mark.parametrize(("template", "direction", "assume"), TIGHT)
def test_a_tight_statement_holds_and_never_does_when_pushed_over_its_edge(template, direction, assume):
    assert is_proved(template.format(1), assume)
    pushed = template.format(f"({1 + direction * sp.Rational(1, 10**6)})")
    assert not is_proved(pushed, assume)
    assert lv.decide(pushed, assume, seconds=300).outcome == "refuted"
