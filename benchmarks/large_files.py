"""`estimate` on a large file, beside pyarrow reading and rewriting its output: time and peak memory.

pyarrow runs with its defaults, and tuned to skip the dictionary that it tries for each column of floats. Unlike
`estimate`, it does not wait for the disk. Each job is a process of its own, start-up included.
--rows 1e8 --format csv needs about 60 GB in the temporary folder.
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
NOISE = {"one σ": ["--sigma", 1], "unequal": ["--se-column", "se"]}


def write_batches(path, batches, **options):
    first = next(batches)
    writer_for = pa.parquet.ParquetWriter if path.suffix == ".parquet" else pa.csv.CSVWriter
    with writer_for(path, first.schema, **options) as writer:
        writer.write_batch(first)
        for batch in batches:
            writer.write_batch(batch)


def simulated(rows, noise):
    rng = np.random.default_rng(0)
    for start in range(0, rows, BATCH_ROWS):
        ids = np.arange(start, min(start + BATCH_ROWS, rows))
        se = rng.lognormal(0, 0.5 if noise == "unequal" else 0, len(ids))
        yield pa.record_batch({"id": ids, "y": rng.normal(rng.laplace(size=len(ids)), se), "se": se})


def rewrite(source, copy, tuned):
    if source.suffix == ".parquet":
        batches = pa.parquet.ParquetFile(source, pre_buffer=False).iter_batches(1 << 18)
        write_batches(copy, batches, use_dictionary=not tuned)
    else:
        write_batches(copy, iter(pa.csv.open_csv(source)))


def measured(*arguments):
    """Return the seconds, the CPU seconds and the peak memory in MB of a Python process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6


def compare(folder, rows, noise, suffix, method):
    source, output, copy = (folder / f"{name}.{suffix}" for name in ("in", "out", "copy"))
    # A child's peak memory starts from its parent's, so even the file is made in a process of its own.
    measured(__file__, "--rows", rows, "--noise", noise, "--make", source)
    estimate = ["-m", "lanczos_verify", "estimate", source, *NOISE[noise], "--method", method, "-q", "-o", output]
    seconds, cpu, peak = measured(*estimate)
    row = [f"{rows:,}", suffix, noise, f"{duration(seconds)} ({duration(cpu)})", f"{peak:.0f} MB"]
    for tuning in [[], ["--tuned"]] if suffix == "parquet" else [[]]:
        alone, alone_cpu, _ = measured(__file__, "--rewrite", output, copy, *tuning)
        row += [f"{duration(alone)} ({duration(alone_cpu)})", f"{seconds / alone:.2f}×"]
        copy.unlink()
    output.unlink()
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=10**7)
    parser.add_argument("--format", choices=["csv", "parquet"], default="parquet")
    parser.add_argument("--method", choices=["average", "npmle", "normal"], default="average")
    parser.add_argument("--noise", choices=NOISE, help="by default, both")
    parser.add_argument("--make", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--rewrite", type=Path, nargs=2, help=argparse.SUPPRESS)
    parser.add_argument("--tuned", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.make:
        write_batches(options.make, simulated(options.rows, options.noise))
    elif options.rewrite:
        rewrite(*options.rewrite, options.tuned)
    else:
        noises = [options.noise] if options.noise else list(NOISE)
        with tempfile.TemporaryDirectory() as folder:
            for noise in noises:
                compare(Path(folder), 50_000, noise, options.format, options.method)  # Fills Numba's cache.
            cases = [(6000, noises[-1]), *((options.rows, noise) for noise in noises)]
            header = ["Rows", "Format", "Errors", "`estimate` (CPU)", "Peak", "pyarrow (CPU)", "Ratio"]
            table(
                header + (["pyarrow, tuned (CPU)", "Ratio"] if options.format == "parquet" else []),
                (compare(Path(folder), *case, options.format, options.method) for case in cases),
            )


if __name__ == "__main__":
    main()
