"""Shrinking the workspace. Firmware draws no boxes, so a plane's memory is free once its last step has run."""

from dataclasses import dataclass

import numpy as np

from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import Record
from edge_inspect.kernels.program import Executable
from edge_inspect.kernels.steps import REPORT, SCRATCH

WORK_ROLES = ("source", "other", "target")  # a step's fields that number planes of the workspace


@dataclass
class _Block:
    """Planes that overlap, such as a stack and its layers, and the first and last step that use them."""

    numbers: list[int]
    start: int
    size: int
    first: int
    last: int


def packed(executable: Executable) -> tuple[Record, int]:
    """The planes at new starts, and how many cells the workspace then needs."""
    planes, blocks = executable.planes.copy(), _blocks(executable)
    overrun = executable.work.size - (blocks[-1].start + blocks[-1].size)
    placed: list[_Block] = []
    for block in sorted(blocks, key=lambda block: -block.size):
        start = _lowest_gap(block, placed)
        planes["start"][block.numbers] += start - block.start
        block.start = start
        placed.append(block)
    return planes, max(block.start + block.size for block in placed) + overrun


def _blocks(executable: Executable) -> list[_Block]:
    steps = executable.steps
    uses = np.stack([steps[role] for role in WORK_ROLES], axis=1)
    blocks: list[_Block] = []
    for number in sorted(
        {SCRATCH, REPORT, *uses.ravel().tolist()}, key=lambda number: executable.planes[number]["start"]
    ):
        start, layers, rows, cols, stride = executable.planes[["start", "layers", "rows", "cols", "stride"]][
            number
        ].item()
        # A row that starts part of the way along ends with its plane's row, not a stride later.
        size = (layers * rows - 1) * stride + _padded(start, cols)
        users = [0, len(steps)] if number in (SCRATCH, REPORT) else np.nonzero(uses == number)[0].tolist()
        if blocks and start < blocks[-1].start + blocks[-1].size:
            block = blocks[-1]
            block.numbers.append(number)
            block.size = max(block.size, start + size - block.start)
            block.first, block.last = min(block.first, users[0]), max(block.last, users[-1])
        else:
            blocks.append(_Block([number], start, size, users[0], users[-1]))
    return blocks


def _padded(start: int, cols: int) -> int:
    """Kernels write whole vectors."""
    return cols + -(start + cols) % LANES


def _lowest_gap(block: _Block, placed: list[_Block]) -> int:
    start = 0
    for other in sorted(placed, key=lambda other: other.start):
        if other.first <= block.last and block.first <= other.last and other.start < start + block.size:
            start = max(start, other.start + other.size)
    return start
