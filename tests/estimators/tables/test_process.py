"""`estimate` as a process of its own: pipes, signals, a full disk and a terminal."""

import contextlib
import os
import signal
import sys
import time
from subprocess import PIPE, Popen

import numpy as np
import pytest

pty, resource = pytest.importorskip("pty"), pytest.importorskip("resource")

PROGRAM = [sys.executable, "-m", "lanczos_verify"]
NORMAL = ["--sigma", "1", "--method", "normal"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("in.csv", np.random.default_rng(0).normal(0, 2, 20_000), header="y", comments="")
    (tmp_path / "out.csv").write_text("old")
    return tmp_path


def assert_untouched(folder):
    assert sorted(os.listdir(folder)) == ["in.csv", "out.csv"]
    assert (folder / "out.csv").read_text() == "old"


def test_a_closed_pipe_ends_quietly_and_keeps_the_plot(folder):
    line = [*PROGRAM, "estimate", "in.csv", *NORMAL, "--quiet", "--order", "1", "--plot", "fit.svg"]
    with Popen(line, stdout=PIPE, stderr=PIPE) as process:
        assert process.stdout.readline().startswith(b"y,kappa_1")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
    assert (folder / "fit.svg").read_text().endswith("</svg>\n")


def test_a_text_table_loads_no_library_that_it_does_not_need(command):
    profiled = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    result = command("estimate", "-", *NORMAL, input='id;y\n"a,b";-3,5\nc;NA\nd;3,5\n', env=profiled)
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert loaded & {"pyarrow", "pandas", "sympy", "matplotlib", "rich"} == {"pyarrow"}


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))


def test_a_full_disk_is_noticed_behind_unbuffered_standard_output(command):
    options = {"env": {**os.environ, "PYTHONUNBUFFERED": "1"}, "preexec_fn": limit_files, "capture_output": False}
    with open("out.csv", "w") as sink:
        result = command("estimate", "in.csv", *NORMAL, "--quiet", stdout=sink, stderr=PIPE, **options)
    assert result.returncode == 2
    assert "File too large" in result.stderr


def test_a_full_disk_leaves_the_old_output(command, folder):
    result = command("estimate", "in.csv", *NORMAL, "--quiet", "--output", "out.csv", preexec_fn=limit_files)
    assert result.returncode == 2
    assert result.stderr.startswith("error: ")
    assert result.stderr.endswith("out.csv was not written: File too large; free some space or write elsewhere\n")
    assert_untouched(folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_leaves_no_draft_and_no_spool(folder, number):
    with Popen(
        [*PROGRAM, "estimate", "-", *NORMAL, "--output", "out.csv"],
        stdin=PIPE,
        env={**os.environ, "TMPDIR": str(folder)},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # Background jobs may inherit it as ignored.
    ) as process:
        while not list(folder.glob("*/input")) and process.poll() is None:
            time.sleep(0.01)
        assert len(list(folder.glob(".*.part"))) == 1
        process.send_signal(number)
        assert process.wait() == 128 + number
    assert_untouched(folder)


def test_redirection_cannot_replace_the_input(command):
    with open("in.csv") as source, open("in.csv", "a") as sink:
        result = command("estimate", "-", *NORMAL, capture_output=False, stdin=source, stdout=sink, stderr=PIPE)
    assert result.returncode == 2
    assert result.stderr == "error: the output would replace the input; give it a file of its own\n"


def test_standard_output_by_its_device_name_is_appended_to(command, folder):
    with open("out.csv", "a") as sink:
        command("estimate", "in.csv", *NORMAL, "-q", "--output", "/dev/stdout", capture_output=False, stdout=sink)
    assert (folder / "out.csv").read_text().startswith("oldy,kappa_1")


def test_a_terminal_gets_progress_bars_and_a_pipe_only_the_table():
    screen, terminal = pty.openpty()
    with open("out.csv", "w") as output:
        line, environment = [*PROGRAM, "estimate", "in.csv", *NORMAL], {**os.environ, "TERM": "xterm"}
        process = Popen(line, stdout=output, stderr=terminal, env=environment)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as reader, contextlib.suppress(OSError):
        while more := reader.read(4096):
            shown += more
    assert process.wait() == 0
    for words in (b"Fitting", b"NormalPrior fit to 20,000", b"Writing", b"100%"):
        assert words in shown
    assert np.loadtxt("out.csv", delimiter=",", skiprows=1).shape == (20_000, 12)
