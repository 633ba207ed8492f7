"""The count of usable cores."""

import os

import pytest

from estimators._numerics.cores import usable_cores


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no affinity")
def test_the_count_follows_affinity(monkeypatch):
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    allowed = os.sched_getaffinity(0)
    assert usable_cores() == len(allowed)
    os.sched_setaffinity(0, [min(allowed)])
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_share_set_by_a_scheduler_wins(monkeypatch):
    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")
    assert usable_cores() == 7
