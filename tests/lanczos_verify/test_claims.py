"""Every built-in claim reaches its recorded outcome and rejects every planted fault."""

import pytest

import lanczos_verify as lv
from lanczos_verify.claims._catalogue import built_in_claims


@pytest.mark.parametrize("id", built_in_claims())
def test_claim_has_its_recorded_outcome(id):
    (result,) = lv.verify(id)
    assert result.outcome == result.claim.expected, result.reason
    assert result.faults_rejected == len(result.claim.faults) > 0
    assert result.claim.scope or result.claim.evidence in ("proved", "argued"), "say how far the evidence reaches"
