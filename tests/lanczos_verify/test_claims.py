"""Every built-in claim reaches its recorded outcome and rejects every planted fault."""

import dataclasses

import pytest

import lanczos_verify as lv
from lanczos_verify._theory.theorem import k
from lanczos_verify.claims._catalogue import built_in_claims
from lanczos_verify.claims._lanczos_symbols import n
from lanczos_verify.claims.classical_likelihood import INFORMATION
from lanczos_verify.claims.estimator import BIAS_BOUND


@pytest.mark.parametrize("id", built_in_claims())
def test_claim_has_its_recorded_outcome(id):
    (result,) = lv.verify(id)
    assert result.outcome == result.claim.expected, result.reason
    assert result.faults_rejected == len(result.claim.faults) > 0
    assert result.claim.scope or result.claim.is_statement or result.evidence in ("proved", "argued"), (
        "say how far the evidence reaches"
    )


@pytest.mark.parametrize(
    ("id", "weaker"),
    [
        ("theorem-1-repaired", {"power": k + 3}),
        ("lanczos-noise-amplification", {"stated_gain": 2 * lv.lanczos_constant(n)}),
        ("kde-bias", {"bound": 2 * BIAS_BOUND}),
        ("cramer-rao-bound", {"bound": 1 / (2 * INFORMATION)}),
    ],
)
def test_a_weaker_bound_is_not_rejected(id, weaker):
    (result,) = lv.verify(dataclasses.replace(built_in_claims()[id], faults={"weaker": weaker}))
    assert result.faults[0].reason == "Every test passed."
