"""Planes: where they lie in memory, which pixels their cells cover, and the range of their values."""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from edge_inspect.kernels.jit import LANES, inlined
from edge_inspect.kernels.lanes import Lanes

Cells: TypeAlias = NDArray[Any]  # int16, or the frame's uint8
Record: TypeAlias = Any  # one element of a structured array

# Tones, logs and contrasts stay within ±CELL_MAX, so that any 16 of them add up within int16.
CELL_MAX = 2047
INT16_MAX = 32767
BLANK = -32768  # a cell that saw something other than the cloth


class Plane(NamedTuple):
    """Cell (y, x) depends on the `width` by `height` pixels from (left + x * step_x, top + y * step_y)."""

    rows: int
    cols: int
    left: int = 0
    top: int = 0
    width: int = 1
    height: int = 1
    step_x: int = 1
    step_y: int = 1
    layers: int = 1  # planes of one shape, each below the last
    start: int = 0
    stride: int = 0

    @property
    def end(self) -> int:
        return self.start + (self.layers * self.rows - 1) * self.stride + self.cols

    def layer(self, first: int, count: int = 1) -> "Plane":
        return self._replace(start=self.start + first * self.rows * self.stride, layers=count)

    def each_layer(self) -> list["Plane"]:
        return [self.layer(i) for i in range(self.layers)]

    def part(self, row: int, column: int = 0) -> "Plane":
        """One row, from a column on."""
        return self._replace(start=self.start + row * self.stride + column, rows=1, cols=self.cols - column)

    def windows(self, down: int, across: int, every_y: int = 1, every_x: int = 1) -> "Plane":
        """The shape of a plane with one cell for each window of this one."""
        return self._replace(
            rows=(self.rows - down) // every_y + 1,
            cols=(self.cols - across) // every_x + 1,
            width=self.width + (across - 1) * self.step_x,
            height=self.height + (down - 1) * self.step_y,
            step_x=self.step_x * every_x,
            step_y=self.step_y * every_y,
        )

    def padded(self, cells: int) -> "Plane":
        """The shape with that many more cells on every side."""
        return self._replace(
            rows=self.rows + 2 * cells,
            cols=self.cols + 2 * cells,
            left=self.left - cells * self.step_x,
            top=self.top - cells * self.step_y,
        )

    def reaching(self, px: int) -> "Plane":
        """The same cells, as if each saw that much further on every side."""
        return self._replace(
            left=self.left - px, top=self.top - px, width=self.width + 2 * px, height=self.height + 2 * px
        )


PLANE = np.dtype([(name, np.int32) for name in Plane._fields], align=True)


def aligned(*shape: int, spare: int = 0) -> Cells:
    """Unfilled int16 planes. Each row starts a vector, and is padded to whole vectors and at least `spare` more."""
    stride = (-(-shape[-1] // LANES) + spare | 1) * LANES  # odd, or rows would fight for the same places in the cache
    size = math.prod(shape[:-1]) * stride
    memory = np.empty(size + LANES, np.int16)
    return memory[-memory.ctypes.data // 2 % LANES :][:size].reshape(*shape[:-1], stride)[..., : shape[-1]]


@inlined
def extent(plane: Record) -> tuple[int, int, int, int]:
    """What `lanes.view` needs to know."""
    return plane["start"], plane["rows"] * plane["layers"], plane["cols"], plane["stride"]


@inlined
def clamp(cells: Lanes, limit: int) -> Lanes:
    return min(max(cells, -limit), limit)


@inlined
def within(x: int, cols: int) -> int:
    """Move a row's last vector back so that it ends with the row: frames have no padding."""
    return max(min(x, cols - LANES), 0)


@inlined
def mirrored(index: int, size: int) -> int:
    """Reflect an index about the first and last cell, and hold it there if one reflection is too few."""
    return max(min(abs(index), 2 * (size - 1) - abs(index)), 0)


@inlined
def mirror_ends(row: Cells, cols: int, reach: int) -> None:
    """Fill `reach` cells on both sides of the `cols` cells that start at `row[0, reach]`."""
    for distance in range(1, reach + 1):
        row[0, reach - distance] = row[0, reach + mirrored(-distance, cols)]
        row[0, reach + cols - 1 + distance] = row[0, reach + mirrored(cols - 1 + distance, cols)]
