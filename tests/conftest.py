import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

# One multiplier scales every property test that does not set its own count.
EFFORT = int(os.environ.get("TEST_EFFORT", "1"))
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30 * EFFORT,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def command():
    """Run `lanczos-verify` in a process of its own, as a user does."""

    def run(*arguments, **options):
        line = [sys.executable, "-m", "lanczos_verify", *map(str, arguments)]
        return subprocess.run(line, **{"capture_output": True, "text": True, **options})

    return run
