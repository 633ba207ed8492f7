"""Seeded replicates, streamed into summaries on any executor.

A replicate is cut into shards of a fixed length. Each has its own random stream, named by the seed, the sample size,
the replicate and the shard, and their summaries are merged in order. So no result depends on who ran what, or on
which other sizes were asked for.
"""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np

import estimators as est
from estimators.arguments import Floats
from lanczos_verify.priors import Prior

T = TypeVar("T")

BATCH = 1 << 20
SHARD = 1 << 22
TASKS_AHEAD = 32
"""Tasks of each stage that may be unfinished or unread, which bounds the memory."""


@dataclass(frozen=True)
class Experiment:
    prior: Prior
    sigma: float
    method: Any
    orders: tuple[int, ...]
    seed: int

    def summarize_shard(self, size: int, replicate: int, start: int) -> est.Summary:
        stream = np.random.SeedSequence(self.seed, spawn_key=(*divmod(size, 2**32), replicate, start // SHARD))
        rng = np.random.Generator(np.random.SFC64(stream))
        stop = min(start + SHARD, size)
        batches = (self._draw(min(BATCH, stop - first), rng) for first in range(start, stop, BATCH))
        return est.summarize(batches, self.sigma, self.method, total=size)

    def estimate(self, summary: est.Summary, points: Floats) -> Floats:
        with warnings.catch_warnings(action="ignore", category=est.ModelWarning):
            cumulants: Floats = est.fit(summary, method=self.method).cumulants(points, max(self.orders))
        return cumulants.take([order - 1 for order in self.orders], axis=0)

    def _draw(self, count: int, rng: np.random.Generator) -> Floats:
        y = rng.standard_normal(count)
        y *= self.sigma
        y += self.prior.sample(count, rng)
        return y


def simulate(
    experiment: Experiment,
    grids: dict[int, Floats],
    replicates: int,
    executor: Executor,
    advance: Callable[[int], None],
    score: Callable[[int, Floats], Floats],
) -> Generator[tuple[est.Summary, Floats], None, None]:
    """Yield, for each sample size in `grids`, one summary and each replicate's score.

    `score` takes the size and an estimate shaped (orders, points), so that no estimate is kept.
    `advance` hears of the draws as they are made.
    """
    runs = [(size, replicate) for size in grids for replicate in range(replicates)]
    shards = ((size, replicate, start) for size, replicate in runs for start in range(0, size, SHARD))
    examples: dict[int, est.Summary] = {}

    def counted(parts: Iterable[est.Summary]) -> Iterator[est.Summary]:
        for part in parts:
            advance(part.count)
            yield part

    def fitting_tasks(parts: Iterator[est.Summary]) -> Iterator[tuple[est.Summary, Floats]]:
        for size, _ in runs:
            own = counted(islice(parts, len(range(0, size, SHARD))))
            summary = sum(own, next(own))
            examples.setdefault(size, summary)
            yield summary, grids[size]

    with (
        closing(_in_order(executor, experiment.summarize_shard, shards)) as parts,
        closing(_in_order(executor, experiment.estimate, fitting_tasks(parts))) as estimates,
    ):
        for size in grids:
            scores = np.array([score(size, curves) for curves in islice(estimates, replicates)])
            yield examples.pop(size), scores


def _in_order(executor: Executor, work: Callable[..., T], tasks: Iterable[tuple[Any, ...]]) -> Generator[T, None, None]:
    """Like `executor.map`, which however would submit every task at once."""
    futures: deque[Future[T]] = deque()
    try:
        for task in tasks:
            futures.append(executor.submit(work, *task))
            while futures and (len(futures) >= TASKS_AHEAD or futures[0].done()):
                yield futures.popleft().result()
        while futures:
            yield futures.popleft().result()
    finally:
        for future in futures:
            future.cancel()
