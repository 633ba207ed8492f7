"""The cache of compiled loops never gives old or damaged code, and never stops a run."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numba
import pytest
from hatchling.builders.wheel import WheelBuilder
from numba.core import caching

from estimators._numerics.compiled import compiled
from estimators._numerics.machine_code import announcing_compile

ROOT = Path(__file__).parents[2]
COMPILING = ["Compiling machine code; later runs reuse it."]


def scaled(x):
    return 1234.5 * x


def run_afresh():
    """Call a new dispatcher, which knows only what is on the disk, and return what the user is told."""
    said, kernel = [], compiled(scaled)
    with announcing_compile(said.append):
        assert (kernel(2.0), kernel(4)) == (2469, 4938)
    return said


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def test_only_the_first_run_compiles_and_it_says_so_once(cache):
    assert (run_afresh(), run_afresh()) == (COMPILING, [])


def flip_a_bit(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda content: content[:-100], flip_a_bit])
def test_a_damaged_entry_is_compiled_again_and_replaced(cache, damage):
    run_afresh()
    for entry in cache.glob("*/*"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert (run_afresh(), run_afresh()) == (COMPILING, [])


def test_entries_that_changed_places_are_not_run(cache):
    run_afresh()
    first, second = cache.glob("*/*")
    shutil.copy(first, second)
    assert run_afresh() == COMPILING


def test_an_entry_that_can_be_neither_read_nor_replaced(cache):
    run_afresh()
    for entry in list(cache.glob("*/*")):
        entry.unlink()
        entry.mkdir()
    assert (run_afresh(), run_afresh()) == (COMPILING, COMPILING)


def test_a_full_disk_leaves_no_entry(cache):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
    try:
        said = run_afresh()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert (said, list(cache.glob("*/*"))) == (COMPILING, [])


def test_with_nowhere_to_write_the_user_hears_the_remedy(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)
    assert "set NUMBA_CACHE_DIR" in run_afresh()[0]


CALLER = """
from estimators._numerics.compiled import compiled
from estimators._release import release

@compiled
def call():
    return release()

print(call(), "cached" if call.stats.cache_hits else "compiled")
"""
CALLEE = """
from estimators._numerics.compiled import compiled

@compiled
def release():
    return {}
"""


def test_an_upgrade_runs_the_new_code_of_a_loop_called_from_an_unchanged_file(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for package in ("estimators", "lanczos_verify"):
        shutil.copytree(ROOT / package, source / package, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    (source / "estimators/_caller.py").write_text(CALLER)

    def install(release):
        """Like pip, this leaves the files that the package itself has written."""
        (source / "estimators/_release.py").write_text(CALLEE.format(release))
        (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path / str(release)), versions=["standard"])
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
        os.utime(site / "estimators/_caller.py", (1e9, 1e9))  # As on a system that gives every file one date.

    def run():
        line, environment = [sys.executable, "-B", "-m", "estimators._caller"], {**os.environ, "NUMBA_CACHE_DIR": ""}
        return subprocess.run(line, cwd=site, env=environment, capture_output=True, text=True, check=True).stdout

    install(1)
    assert (run(), run()) == ("1 compiled\n", "1 cached\n")
    entries = set(site.rglob("*.nbc"))
    install(2)
    assert run() == "2 compiled\n"
    assert set(site.rglob("*.nbc")) == entries
