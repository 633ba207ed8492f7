"""The cache of compiled loops never gives old or damaged code, and never stops a run."""

import shutil

import numba
import pytest
from numba.core import caching

from estimators._numerics.compiled import compiled
from estimators._numerics.machine_code import announcing_compile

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
