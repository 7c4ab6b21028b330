"""The default method's features, for whole tiles and for a patch around each 4 px cell."""

import functools

import numpy as np

from edge_inspect.kernels import energies as kernels
from edge_inspect.kernels.energies import CHANNELS, PER_SCALE, SCALES
from edge_inspect.kernels.jit import LANES
from edge_inspect.texture.tiles import Array, Tiles

CELL_PX = 4
PATCH_CELLS = 3
_PATCH_LAYOUT = (3, 4), (1, 2), (0, 1)  # where each scale's cells start, so that their middles agree, and their side


def tile_energies(tiles: Tiles) -> Array:
    """An int16 row of log energies for each square tile of 16 to 256 px."""
    return _energies(tiles, _tile_layout(tiles.shape[1]), 1, 1, 1).reshape(-1, CHANNELS)


def patch_energies(pictures: Tiles) -> Array:
    """The same by picture, row and column of cells, over 12 px. The pictures are mirrored at their borders."""
    rows, cols = (-(-length // CELL_PX) for length in pictures.shape[1:])
    before = (PATCH_CELLS // 2 + 1) * CELL_PX
    border = before, before + 2 * CELL_PX
    return _energies(np.pad(pictures, ((0, 0), border, border), "reflect"), _PATCH_LAYOUT, PATCH_CELLS, rows, cols)


@functools.cache
def _tile_layout(side: int) -> tuple[tuple[int, int], ...]:
    return tuple((0, -(-side >> scale) - 3) for scale in range(SCALES))


@functools.cache
def _constants(layout: tuple[tuple[int, int], ...], span: int) -> tuple[Array, Array]:
    gains_q24 = [(16 << 24) // (side * span) ** 2 for _, side in layout]
    return np.array(layout), np.repeat(gains_q24, [1 + PER_SCALE] + [PER_SCALE] * (SCALES - 1))


def _energies(pictures: Tiles, layout: tuple[tuple[int, int], ...], span: int, rows: int, cols: int) -> Array:
    count, height, width = pictures.shape
    features = np.empty((count, rows, cols, CHANNELS), np.int16)
    kernels.log_energies(
        pictures if pictures.flags.carray else pictures.copy(),
        *_constants(layout, span),
        np.empty((SCALES, height, width + kernels.SPARE_COLUMNS), np.int16),
        np.empty((kernels.OPERATOR_ROWS, LANES), np.int16),
        np.empty((kernels.SCRATCH_ROWS, width + kernels.SPARE_COLUMNS), np.int16),
        np.empty((rows + span - 1, cols + span - 1, CHANNELS), np.int32),
        features,
    )
    return features
