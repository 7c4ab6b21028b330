"""What the compiled path holds, and the cache that keeps it."""

import os
import re
import shutil
import subprocess
import sys

import numba
import numpy as np
from support import ROOT

from edge_inspect.kernels import steps
from edge_inspect.kernels.program import NO_COLOUR

FLOATING_POINT = re.compile(r"(?<![%.\w])(half|bfloat|float|double|fp128|x86_fp80)\b")


def llvm_of(function, *arguments):
    compiled = numba.njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True)(function)
    compiled.compile(tuple(map(numba.typeof, arguments)))
    return compiled.inspect_llvm(compiled.signatures[0])


def test_the_check_would_notice_a_float():
    assert FLOATING_POINT.search(llvm_of(lambda cells: int(cells[0] / 3), np.zeros(1, np.int16)))


def test_the_whole_path_has_no_float_and_calls_nothing_that_could_allocate(model):
    executable = model.feature_bank().program.executable()
    arguments = NO_COLOUR, NO_COLOUR, executable.steps, executable.planes, executable.constants, executable.work
    code = llvm_of(steps.run.py_func, *arguments)
    instructions = "\n".join(line for line in code.splitlines() if line.startswith("  "))
    assert "llvm.sadd.sat" in instructions
    assert not FLOATING_POINT.search(instructions)
    assert [name for name in re.findall(r"^declare .*?@([\w.]+)", code, re.M) if not name.startswith("llvm.")] == []


def test_the_cache_follows_every_source_and_heals_itself(tmp_path):
    kernels = shutil.copytree(ROOT / "edge_inspect", tmp_path / "edge_inspect") / "kernels"
    header = "from edge_inspect.kernels.jit import entry, kernel\n"
    (kernels / "outer.py").write_text(f"{header}from .inner import inner\n@entry\ndef outer(): return inner()\n")

    def run(value):
        (kernels / "inner.py").write_text(f"{header}@kernel\ndef inner(): return {value}\n")
        script = "from edge_inspect.kernels.outer import outer; print(outer(), len(outer.stats.cache_hits))"
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(
            [sys.executable, "-Bc", script], cwd=tmp_path, env=environment, text=True
        ).split()

    assert run(1) == ["1", "0"]
    assert run(1) == ["1", "1"]
    assert run(2) == ["2", "0"]
    for suffix in "nbc", "nbi":
        (path,) = (tmp_path / "cache").rglob(f"*.{suffix}")
        path.write_bytes(path.read_bytes()[:40])
        assert run(2) == ["2", "0"]
        assert run(2) == ["2", "1"]
