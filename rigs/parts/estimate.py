"""Estimates a good frame's time on one core of a Pi, and fails if a hot kernel does not use narrow NEON lanes."""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from same_integers import checksums
from tracing import TRIPLE, Trace, cross_compile, portable_code, trace

from edge_inspect import Model
from edge_inspect.detect.inspector import kernel_inputs
from edge_inspect.kernels import steps
from edge_inspect.kernels.jit import LANES

# The processor, llvm-mca's nearest model of it, and its clock.
BOARDS = {"Pi 4": ("cortex-a72", "cortex-a57", 1.8e9), "Pi 5": ("cortex-a76", "neoverse-n1", 2.4e9)}
WINDOW, WINDOWS = 1000, 100  # how much of a frame's instructions llvm-mca is given
HOT_SHARE = 0.05
KINDS = {
    "spill": r"\b[qd]\d+, \[(sp|x29)\b",
    "memory": r"^(ld|st)\w*\t(\{ v|[qd]\d)",
    "narrow": r"\.(8h|4h|16b|8b)\b",
    "wide": r"\.(4s|2s|2d)\b",
    "lane": r"\bv\d+\.[bhsd]\[",
    "scalar": "",
}


def cycles(traced: Trace, addresses: NDArray[np.int64], share: float, model: str) -> float:
    """From evenly spaced windows of what was executed."""
    starts = np.linspace(0, len(addresses), 3 + round(share * WINDOWS), endpoint=False).astype(int)
    sample = [traced.instructions[address] for start in starts for address in addresses[start : start + WINDOW]]
    command = ["llvm-mca", f"-mtriple={TRIPLE}", f"-mcpu={model}", "-iterations=1", "-call-latency=1"]
    views = ["-instruction-info=0", "-resource-pressure=0"]
    report = subprocess.run(command + views, input="\n".join(sample), capture_output=True, text=True)
    if report.returncode:
        sys.exit(report.stderr)
    return int(re.findall(r"Total Cycles: +(\d+)", report.stdout)[0]) * len(addresses) / len(sample)


def mix(traced: Trace, addresses: NDArray[np.int64]) -> dict[str, float]:
    """The share of each kind of instruction."""
    counts: Counter[str] = Counter()
    for address, count in zip(*np.unique(addresses, return_counts=True), strict=True):
        counts[next(kind for kind, mark in KINDS.items() if re.search(mark, traced.instructions[address]))] += count
    return {kind: counts[kind] / len(addresses) for kind in KINDS}


def report(title: str, traced: Trace, ops: list[int], model: str, clock_hz: float) -> bool:
    """Whether every hot kernel is narrow."""
    parts = defaultdict(list)
    for op, addresses in zip(ops, traced.addresses, strict=True):
        parts[steps.Op(op).name.lower()].append(addresses)
    kernels = {name: np.concatenate(addresses) for name, addresses in parts.items()}
    count = sum(map(len, kernels.values()))
    times_s = {name: cycles(traced, run, len(run) / count, model) / clock_hz for name, run in kernels.items()}
    total_s, passed = sum(times_s.values()), True
    print(f"\n{title}: {count / 1e6:.1f} M instructions, an estimated {total_s * 1e3:.1f} ms or {1 / total_s:.0f} fps")
    print(f"{'':18}{'ms':>6}{'M instr':>9}", *(f"{kind:>7}" for kind in KINDS))
    for name in sorted(kernels, key=times_s.__getitem__, reverse=True):
        if times_s[name] < 0.01 * total_s:
            break
        shares = mix(traced, kernels[name])
        poor = times_s[name] > HOT_SHARE * total_s and not is_narrow(shares)
        columns = (f"{share:7.0%}" for share in shares.values())
        print(f"{name:18}{times_s[name] * 1e3:6.2f}{len(kernels[name]) / 1e6:9.2f}", *columns, "NOT NARROW" * poor)
        passed &= not poor
    return passed


def is_narrow(shares: dict[str, float]) -> bool:
    return shares["narrow"] > shares["wide"] + shares["lane"] and shares["scalar"] < 0.5


def main(folder: Path, cases: list[str]) -> bool:
    passed, objects = True, {}
    for case in cases:
        model = Model.load(folder / f"{case}.model")
        program = model.feature_bank().program
        inputs = kernel_inputs(np.load(folder / f"{case}.npz")["good"], model)
        for board, (processor, scheduling, clock_hz) in BOARDS.items():
            executable = program.executable()
            arguments = *inputs, executable.steps, executable.planes, executable.constants, executable.work
            if not objects:
                code = portable_code(arguments)
                objects = {name: cross_compile(*code, name) for name, *_ in BOARDS.values()}
            traced = trace(objects[processor], arguments, processor, folder)
            executable.work[:] = traced.work
            if checksums(program, executable) != json.loads((folder / f"{case}.json").read_text())["good"]["planes"]:
                sys.exit(f"Compiled for {processor}, the kernels give other integers.")
            title = f"{board}, {case}, {model.width}x{model.height}, {LANES} lanes"
            passed &= report(title, traced, executable.steps["op"].tolist(), scheduling, clock_hz)
    return passed


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]), sys.argv[2:]))
