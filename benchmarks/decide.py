"""`decide` on a list of statements, and on the hardest published ones.

statements.csv holds textbook results, their consequences, and the same pushed over their edge. Its truths are
model-labelled. No peer reads such statements, so there is no ratio to give.
"""

import csv
import statistics
import time
from pathlib import Path

from measure import duration, table

import lanczos_verify as lv

LOG_CONCAVE_ORDERS = range(5, 14)


def timed(statement, assume=None, seconds=30):
    start = time.perf_counter()
    outcome = lv.decide(statement, assume or None, seconds=seconds).outcome
    return outcome, time.perf_counter() - start


def listed():
    with Path(__file__).with_name("statements.csv").open() as lines:
        rows = [(row, *timed(row["statement"], row["assume"])) for row in csv.DictReader(lines)]
    for truth in ("holds", "refuted"):
        outcomes, times = zip(*((outcome, took) for row, outcome, took in rows if row["truth"] == truth), strict=True)
        wrong = len(outcomes) - outcomes.count(truth) - outcomes.count("undecided")
        yield (
            truth,
            len(outcomes),
            outcomes.count(truth),
            wrong,
            duration(statistics.median(times)),
            duration(max(times)),
        )
    for row, outcome, _ in rows:
        if outcome != row["truth"]:
            print(f"{outcome}: {row['statement']} {row['assume']}")


def hard():
    yield "D(entropy, s, 5) >= 0", "", *timed("D(entropy, s, 5) >= 0")
    for order in LOG_CONCAVE_ORDERS:
        statement = f"D(entropy, s, {order}) {'>=' if order % 2 else '<='} 0"
        outcome, took = timed(statement, "kappa_2 <= s", seconds=240)
        yield statement, "kappa_2 <= s", outcome, took
        if outcome != "holds":
            return


if __name__ == "__main__":
    lv.decide("mmse <= s")
    table(("Truth", "Statements", "Settled", "Wrong", "Median", "Slowest"), listed())
    table(("Statement", "Assuming", "Outcome", "Time"), ((*row, duration(took)) for *row, took in hard()))
