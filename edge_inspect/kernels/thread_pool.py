"""Cutting a program into tasks, and running them on several threads."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from edge_inspect.kernels.planes import Cells, Plane, Record
from edge_inspect.kernels.program import Executable
from edge_inspect.kernels.sharing import TASK, share
from edge_inspect.kernels.steps import FIRST_WHOLE_OP, SCRATCH, Op

SMALLEST_BAND_CELLS = 8192
FLAGS_PER_CACHE_LINE = 16


class ThreadPool:
    """Runs a machine as `Machine.run` does, with the calling thread as one of `threads`."""

    def __init__(self, executable: Executable, threads: int) -> None:
        self._program = (
            executable.steps,
            executable.planes,
            executable.constants,
            executable.work,
            _tasks(executable, threads),
        )
        scratch = Plane(*executable.planes[SCRATCH].tolist())
        self._own, *self._others = np.zeros((threads, scratch.rows, scratch.stride), np.int16)
        self._pool = ThreadPoolExecutor(threads - 1, "inspect")

    def run(self, luma: Cells, colour: Cells) -> None:
        # New for each frame, so that a helper that wakes late cannot join the next one.
        progress = np.zeros((len(self._program[-1]), FLAGS_PER_CACHE_LINE), np.int32)
        for thread, scratch in enumerate(self._others, 1):
            self._pool.submit(share, luma, colour, *self._program, progress, thread, scratch)
        share(luma, colour, *self._program, progress, 0, self._own)


def _tasks(executable: Executable, threads: int) -> Record:
    """Steps that wait for the fewest others come first, so that threads seldom wait."""
    planes = [Plane(*plane) for plane in executable.planes.tolist()]
    reads = [[planes[step[role]] for role in ("source", "other") if step[role] != SCRATCH] for step in executable.steps]
    writes = [
        [planes[step["target"]], *([planes[step["other"]]] if step["op"] == Op.CENTRE else [])]
        for step in executable.steps
    ]
    needs: list[list[int]] = []
    depths: list[int] = []
    for i in range(len(executable.steps)):
        needs.append(
            [j for j in range(i) if _overlap(writes[j], reads[i] + writes[i]) or _overlap(reads[j], writes[i])]
        )
        depths.append(1 + max((depths[j] for j in needs[i]), default=0))
    tasks: list[tuple[int, ...]] = []
    ends: dict[int, int] = {}
    turns = itertools.cycle(range(threads))
    for i in sorted(range(len(depths)), key=depths.__getitem__):
        step, target = executable.steps[i], writes[i][0]
        after = max((ends[j] for j in needs[i]), default=0)
        if step["op"] < FIRST_WHOLE_OP and target.rows * target.cols >= threads * SMALLEST_BAND_CELLS:
            bands = itertools.pairwise(np.linspace(0, step["rows"], threads + 1).astype(int))
            tasks += [(i, *band, after, thread) for thread, band in enumerate(bands)]
        else:
            tasks.append((i, 0, step["rows"], after, next(turns)))
        ends[i] = len(tasks)
    return np.array(tasks, TASK)


def _overlap(some: list[Plane], others: list[Plane]) -> bool:
    return any(a.start < b.end and b.start < a.end for a in some for b in others)
