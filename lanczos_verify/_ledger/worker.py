"""The start of a worker process. It imports nothing slow, so that it takes effect before SymPy loads."""

import multiprocessing
import os
import signal
import threading


def stop_with_parent() -> None:
    """Make a worker end silently on Ctrl-C, and not outlive a parent that was killed."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
