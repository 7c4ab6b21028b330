"""Cross-compiles `steps.run`, and records each instruction that it executes under emulation."""

import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import llvmlite.binding as llvm
import numba
import numpy as np
from numpy.typing import NDArray

from edge_inspect.kernels import steps

TRIPLE = "aarch64-unknown-linux-gnu"
Arrays = Sequence[NDArray]

# LLVM turns some loops into calls of these. glibc's are faster.
_LIBRARY = """
.globl memset, memcpy, memmove
memset: mov x3, x0; dup v0.16b, w1
1:  cmp x2, 16; b.lo 2f; str q0, [x3], 16; sub x2, x2, 16; b 1b
2:  cbz x2, 3f; strb w1, [x3], 1; sub x2, x2, 1; b 2b
3:  ret
memmove: cmp x0, x1; b.ls memcpy
1:  cbz x2, 2f; sub x2, x2, 1; ldrb w4, [x1, x2]; strb w4, [x0, x2]; b 1b
2:  ret
memcpy: mov x3, x0
1:  cbz x2, 2f; ldrb w4, [x1], 1; strb w4, [x3], 1; sub x2, x2, 1; b 1b
2:  ret
"""


@dataclass(frozen=True)
class Trace:
    instructions: dict[int, str]
    """By address."""
    addresses: list[NDArray[np.int64]]
    """For each step, in the order of execution."""
    work: NDArray[np.int16]


def portable_code(arguments: Arrays) -> tuple[str, str]:
    """LLVM's text and the entry's name. Needs NUMBA_OPT=0, or it is already shaped for the host."""
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    compiled = numba.njit(tuple(map(numba.typeof, arguments)), **options)(steps.run.py_func)
    (result,) = compiled.overloads.values()
    return result.library.get_llvm_str(), result.fndesc.mangled_name


def cross_compile(code: str, entry: str, processor: str) -> bytes:
    """An object file that offers `run`, optimised with numba's defaults."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    executable = llvm.Target.from_triple(TRIPLE).create_target_machine(processor, opt=3, codemodel="small")
    module = llvm.parse_assembly(code)
    module.triple, module.data_layout = TRIPLE, str(executable.target_data)
    module.get_function(entry).name = "run"
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization, tuning.slp_vectorization = True, False
    builder = llvm.create_pass_builder(executable, tuning)
    builder.getModulePassManager().run(module, builder)
    return executable.emit_object(module)


def trace(kernels: bytes, arguments: Arrays, processor: str, folder: Path) -> Trace:
    """The last argument is the workspace."""

    def tool(*command: str) -> bytes:
        return subprocess.check_output(command, cwd=folder)

    for number, array in enumerate(arguments):
        array.tofile(folder / f"array{number}")
    (folder / "kernels.o").write_bytes(kernels)
    (folder / "start.s").write_text(_caller(arguments) + _LIBRARY)
    tool("llvm-mc", f"-triple={TRIPLE}", "-filetype=obj", "start.s", "-o", "start.o")
    tool("ld.lld", "start.o", "kernels.o", "-o", "program")
    work = tool("qemu-aarch64-static", "-cpu", processor, "-d", "in_asm,exec,nochain", "-D", "log", "./program")
    listing = tool("llvm-objdump", "-d", "--no-show-raw-insn", f"--mcpu={processor}", "program").decode()
    lines = re.findall(r"^ *(\w+): +\t(.*?)(?: *//.*)?$", listing, re.M)
    instructions = {int(address, 16): re.sub(r"(?<=\s)0x\w+( <.*)?$", ".", text) for address, text in lines}
    entry = int(re.findall(r"^(\w+) <run>:", listing, re.M)[0], 16)
    return Trace(instructions, _calls((folder / "log").read_text(), entry), np.frombuffer(work, np.int16))


def _caller(arguments: Arrays) -> str:
    """A program that calls `run` with one step at a time, then prints the workspace."""
    (which,) = (number for number, array in enumerate(arguments) if array.dtype == steps.STEP)
    code, data = [".text", ".globl _start", "_start:"], [".data", "result: .space 16"]
    for step in range(len(arguments[which])):
        words = ["result", "result"]
        for number, array in enumerate(arguments):
            array, offset = (array[:1], step * array.itemsize) if number == which else (array, 0)
            words += [0, 0, array.size, array.itemsize, f"array{number} + {offset}", *array.shape, *array.strides]
        # Eight words go in registers. The rest stay where they are, as the top of the stack.
        data += [".space 65536", ".balign 16", f"call{step}: .quad {', '.join(map(str, words))}"]
        code += [
            f"ldr x9, =call{step}",
            *(f"ldp x{i}, x{i + 1}, [x9], 16" for i in (0, 2, 4, 6)),
            "mov sp, x9",
            "bl run",
        ]
    data += [f'.balign 64\narray{number}: .incbin "array{number}"\n.space 4096' for number in range(len(arguments))]
    write = f"mov x0, 1; ldr x1, =array{len(arguments) - 1}; ldr x2, ={arguments[-1].nbytes}; mov x8, 64; svc 0"
    return "\n".join([*data, *code, write, "mov x0, 0; mov x8, 93; svc 0"])


def _calls(log: str, entry: int) -> list[NDArray[np.int64]]:
    """QEMU lists each block once, and then names it whenever it runs."""
    blocks = {}
    for first, text in re.findall(r"^IN:.*\n0x(\w+):(.*(?:\n.+)*)", log, re.M):
        words = sum(map(len, re.findall(r"OBJD-T: (\w+)", text))) // 8 or len(text.splitlines())
        blocks[int(first, 16)] = int(first, 16) + 4 * np.arange(words)
    executed = np.concatenate([blocks[int(first, 16)] for first in re.findall(r"^Trace.*?\[\w+/(\w+)/", log, re.M)])
    return np.split(executed, np.flatnonzero(executed == entry))[1:]
