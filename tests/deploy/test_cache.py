"""The kernel cache, as a power cut or a read-only install leaves it."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def start(tmp_path):
    """Runs a kernel in a new process, and gives whether it came from the cache."""
    (tmp_path / "tiny.py").write_text("from edge_inspect.kernels.jit import entry\n@entry\ndef tiny(): return 42\n")

    def start(**variables):
        script = "from tiny import tiny; print(tiny(), len(tiny.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        value, hits = subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=environment).split()
        assert value == b"42"
        return hits == b"1"

    return start


def test_files_of_zeros_heal(start, tmp_path):
    start()
    for suffix in "nbc", "nbi":
        (path,) = tmp_path.rglob(f"*.{suffix}")
        path.write_bytes(bytes(path.stat().st_size))
        assert (start(), start()) == (False, True)


def test_with_no_folder_to_write_it_still_runs(start, tmp_path):
    (blocked := tmp_path / "__pycache__").touch()  # a file stops root too
    assert not start(**dict.fromkeys(("NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"), str(blocked)))
    assert not list(tmp_path.rglob("*.nbi"))


def test_machine_code_with_a_hole_is_never_run(start, tmp_path):
    start()
    (path,) = tmp_path.rglob("*.nbc")
    content = path.read_bytes()
    path.write_bytes(content[:128] + bytes(512) + content[640:])
    assert (start(), start()) == (False, True)
