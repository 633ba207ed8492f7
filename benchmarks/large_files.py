"""`estimate` on a file with unequal standard errors, beside pyarrow alone: time and peak memory.

pyarrow reads the same file and writes it with eight more columns of floats, as `estimate` does. Each job is a process
of its own, start-up included. --rows 1e8 needs about 30 GB in the temporary folder.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from measure import duration, table

BATCH_ROWS = 1 << 20
NEW_COLUMNS = 8


def write_batches(path, batches):
    first = next(batches)
    writer_for = pa.parquet.ParquetWriter if path.suffix == ".parquet" else pa.csv.CSVWriter
    with writer_for(path, first.schema) as writer:
        writer.write_batch(first)
        for batch in batches:
            writer.write_batch(batch)


def simulated(rows):
    rng = np.random.default_rng(0)
    for start in range(0, rows, BATCH_ROWS):
        ids = np.arange(start, min(start + BATCH_ROWS, rows))
        se = rng.lognormal(0, 0.5, len(ids))
        yield pa.record_batch({"id": ids, "y": rng.normal(rng.laplace(size=len(ids)), se), "se": se})


def widened(path):
    batches = pa.parquet.ParquetFile(path).iter_batches() if path.suffix == ".parquet" else pa.csv.open_csv(path)
    for batch in batches:
        y = batch["y"].to_numpy()
        for k in range(NEW_COLUMNS):
            batch = batch.append_column(f"result_{k}", pa.array(y / (k + 3)))
        yield batch


def measured(*arguments):
    """Return the seconds, the CPU seconds and the peak memory in MB of a Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6


def compare(folder, rows, suffix, method):
    source, output = folder / f"in.{suffix}", folder / f"out.{suffix}"
    # A child's peak memory starts from its parent's, so even the file is made in a process of its own.
    measured(__file__, "--rows", rows, "--make", source)
    estimate = ["-m", "lanczos_verify", "estimate", source, "--se-column", "se", "--method", method, "-q", "-o", output]
    seconds, cpu, peak = measured(*estimate)
    output.unlink()
    alone, alone_cpu, alone_peak = measured(__file__, "--widen", source, output)
    output.unlink()
    return [
        f"{rows:,}",
        suffix,
        *(f"{duration(seconds)} ({duration(cpu)})", f"{peak:.0f} MB"),
        *(f"{duration(alone)} ({duration(alone_cpu)})", f"{alone_peak:.0f} MB"),
        f"{seconds / alone:.2f}×",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--method", choices=["average", "npmle", "normal"], default="average")
    parser.add_argument("--make", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--widen", type=Path, nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.make:
        write_batches(options.make, simulated(options.rows))
    elif options.widen:
        write_batches(options.widen[1], widened(options.widen[0]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), 20_000, options.format, options.method)  # Fills Numba's cache.
            table(
                ["Rows", "Format", "`estimate` (CPU)", "Peak", "pyarrow alone (CPU)", "Peak", "Time over pyarrow's"],
                (compare(Path(folder), rows, options.format, options.method) for rows in (6000, options.rows)),
            )


if __name__ == "__main__":
    main()
