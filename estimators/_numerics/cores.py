"""How many threads or processes may run at once. Importing this module loads nothing heavy."""

import os


def usable_cores() -> int:
    """Return the number of cores that this process may run on, or NUMBA_NUM_THREADS if that is set.

    joblib and batch schedulers set that variable to give each worker its share. No result may depend on the count.
    """
    if (share := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal():
        return max(int(share), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
