"""Timing and printing shared by the benchmarks."""

import time


def best_times(*jobs, repeats=5, budget=10.0):
    """Return each job's shortest time in seconds. The jobs take turns, so that they meet the same load.

    The first round warms caches, and counts only if it alone spends the budget. So run a script twice after an edit,
    since its first jobs may compile.
    """
    rounds, start = [], time.perf_counter()
    while len(rounds) <= repeats and time.perf_counter() - start < budget:
        rounds.append([seconds(job) for job in jobs])
    return [min(times) for times in zip(*(rounds[1:] or rounds), strict=True)]


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def duration(value):
    unit, scale = ("s", 1) if value >= 1 else ("ms", 1e3) if value >= 1e-3 else ("µs", 1e6)
    return f"{value * scale:.3g} {unit}" if value < 1000 else f"{value:.0f} s"


def table(header, rows):
    """Print a Markdown table, a row at a time, as docs/figures.md shows it."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
