"""Running the built-in ledger on several cores, for output that needs outcomes but no steps."""

import multiprocessing
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from estimators._numerics.cores import usable_cores

from .._ledger.claim import Evidence, Outcome
from .._ledger.result import FaultResult, Result
from .._ledger.run import settle
from .._ledger.worker import stop_with_parent
from ._catalogue import built_in_claims, topic_of

MOST_WORKERS = 4
"""Each worker imports SymPy afresh, and beyond this many the longest claim sets the time."""

TURN: dict[Evidence | None, int] = {"observed": -1, "argued": 1}
"""Simulations start first, so that Numba compiles while the other workers do algebra. Arguments, which a simulation
may back up, go last and find the code compiled."""


def settle_built_in() -> Iterator[Result]:
    """Yield every built-in claim's result in order. Steps are left out: their plots cannot cross processes."""
    claims = built_in_claims()
    workers = min(usable_cores(), MOST_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=stop_with_parent)
    try:
        order = sorted(claims, key=lambda id: TURN.get(claims[id].evidence, 0))
        futures = {id: pool.submit(_settle, id) for id in order}
        for id, claim in claims.items():
            outcome, reason, faults, seconds, evidence = futures[id].result()
            yield Result(claim, outcome, reason, (), faults, seconds, topic_of(claim), evidence)
    finally:
        pool.shutdown(cancel_futures=True)


def _settle(id: str) -> tuple[Outcome, str, tuple[FaultResult, ...], float, Evidence | None]:
    result = settle(built_in_claims()[id])
    # A witness may name a function that cannot be pickled, so it travels as text.
    faults = tuple(FaultResult(fault.description, fault.rejected, fault.reason) for fault in result.faults)
    return result.outcome, result.reason, faults, result.seconds, result.evidence
