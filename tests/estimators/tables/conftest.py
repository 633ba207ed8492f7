import pytest
from click.testing import CliRunner

from lanczos_verify._cli.estimate import estimate


@pytest.fixture
def estimated(tmp_path, monkeypatch):
    """Run `estimate` with its cheapest method, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        line = [*arguments, "--sigma", "1", "--method", "normal", "--quiet"]
        return CliRunner().invoke(estimate, line, standalone_mode=False, catch_exceptions=False)

    return run
