"""LLVM code that takes one frame through a model's steps.

Each op in use gets its own copy of `run_step`. Whatever all of its steps share, such as the op itself or a
plane's width, is a constant there, and the rest comes from narrow tables. LLVM then drops the other ops,
and the tables that this op never reads.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edge_inspect.firmware.layout import Layout
from edge_inspect.firmware.packing import WORK_ROLES
from edge_inspect.firmware.rendering import render
from edge_inspect.kernels.planes import Record
from edge_inspect.kernels.steps import REPORT, Op

_ROLES = (*WORK_ROLES, "table")
_FIXED_PLANES = REPORT + 1


class Field(NamedTuple):
    """One integer of a step or of its planes, with its value in each of an op's steps."""

    record: str
    offset: int
    bits: int
    values: list[int]

    @property
    def shared(self) -> bool:
        return len(set(self.values)) == 1

    @property
    def stored_bits(self) -> int:
        """The narrowest signed integer that holds every value."""
        return 8 * np.min_scalar_type(min(min(value, ~value) for value in self.values)).itemsize


def driver_code(layout: Layout, symbol: str) -> str:
    names = [Op(op).name for op in layout.steps["op"]]
    return render(
        "driver.ll",
        symbol=symbol,
        layout=layout,
        plane_bytes=(_FIXED_PLANES + len(_ROLES)) * layout.planes.itemsize,
        fixed_planes=layout.planes[:_FIXED_PLANES].tobytes(),
        routines={name: [*_fields(layout.steps[layout.steps["op"] == Op[name]], layout.planes)] for name in names},
        calls=[(name, names[:i].count(name)) for i, name in enumerate(names)],
    )


def _fields(steps: Record, planes: Record) -> Iterator[Field]:
    """A routine sees a short list of planes: the fixed ones, then one for each role."""
    numbers = [np.full(len(steps), number) for number in range(_FIXED_PLANES)] + [steps[role] for role in _ROLES]
    for place, chosen in enumerate(numbers):
        yield from _columns("planes", planes[chosen], place * planes.itemsize)
    renumbered = steps.copy()
    for place, role in enumerate(_ROLES, _FIXED_PLANES):
        renumbered[role] = place
    yield from _columns("step", renumbered, 0)


def _columns(record: str, rows: Record, start: int) -> Iterator[Field]:
    for name, (kind, offset) in rows.dtype.fields.items():
        yield Field(record, start + offset, 8 * kind.itemsize, rows[name].tolist())
