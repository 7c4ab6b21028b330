"""Maps of distances, and how they score."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.prints.view import CELL_PX
from edge_inspect.kernels import channel
from edge_inspect.kernels.planes import INT16_MAX, Cells, Plane, aligned
from edge_inspect.kernels.warping import BLOCK_CELLS

BLOCK_PX = BLOCK_CELLS * CELL_PX
Places = TypeVar("Places", int, Cells)


class Map(NamedTuple):
    zone: Plane
    cells: Cells

    @classmethod
    def of(cls, zone: Plane) -> "Map":
        return cls(zone, padded(zone.rows, zone.cols))

    def reading(self, highest: tuple[int, int, int], limit: int) -> list[int]:
        """From its highest cell, and that one's row and column."""
        peak, y, x = highest
        reading = [0] * channel.READING_SIZE
        reading[channel.PEAK], reading[channel.LIMIT] = peak, limit
        reading[channel.SCORE] = min(max(peak, 0) * channel.THRESHOLD // limit, INT16_MAX)
        reading[channel.X], reading[channel.Y] = self._middle(x, y)
        return reading

    def mark(self, level: int, blocks: NDArray[np.bool_]) -> None:
        """Set the frame's blocks that hold the middle of a zone above a level."""
        y, x = np.divmod(np.flatnonzero(self.cells > level), self.zone.cols)
        x, y = self._middle(x, y)
        blocks[y // BLOCK_PX, x // BLOCK_PX] = True

    def _middle(self, x: Places, y: Places) -> tuple[Places, Places]:
        zone = self.zone
        return zone.left + x * zone.step_x + zone.width // 2, zone.top + y * zone.step_y + zone.height // 2


def grid(shape: Sequence[int], step: int) -> Plane:
    """That of `View.tone_by`, for a view's shape."""
    px = step * CELL_PX
    start = 0 if step == 1 else -px // 2  # halving keeps the first cell's middle
    return Plane(-(-shape[0] // step), -(-shape[1] // step), start, start, px, px, px, px)


def padded(rows: int, cols: int) -> Cells:
    return aligned(rows, cols, spare=8)
