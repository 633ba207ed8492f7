"""Time `lanczos-verify verify`, start-up included. Pass --report to time the full HTML report too."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import duration, seconds, table


def verify(cache, *arguments):
    command = [sys.executable, "-m", "lanczos_verify", "verify", *arguments]
    subprocess.run(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, check=True, capture_output=True)


def main():
    with tempfile.TemporaryDirectory() as cache:
        runs = {
            "`verify`, first run, with Numba compiling": [],
            "`verify`, later runs": [],
            "`verify cumulant-identity`": ["cumulant-identity"],
        }
        if "--report" in sys.argv:
            runs["`verify --report`"] = ["--report", str(Path(cache, "report.html"))]
        rows = ((name, duration(seconds(partial(verify, cache, *arguments)))) for name, arguments in runs.items())
        table(["Command", "Time"], rows)


if __name__ == "__main__":
    main()
