"""A view, warped by a flow to lie on a frame."""

import functools

import numpy as np

from edge_inspect.detect.prints.view import View
from edge_inspect.frames import Floats
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import Cells, aligned
from edge_inspect.kernels.views import COLOURS
from edge_inspect.kernels.warping import BLOCK_CELLS, FIELDS, spread, warp


def warped_q2(
    view: View,
    flow: Floats,
    gain: float = 1,
    offsets: Floats | None = None,
    part: tuple[range, range] | None = None,
    wanted: Cells | None = None,
) -> Cells:
    """The flow is in this view's cells. `part` is the rows and columns to fill, which may lie one cell outside.

    `wanted` is the kernel's.
    """
    rows, cols = part or map(range, view.shape)
    bands = _places(flow.shape[1], view.shape[0], rows.start + (BLOCK_CELLS - 1) / 2, len(rows), BLOCK_CELLS)
    columns = _places(flow.shape[2], view.shape[1], cols.start, len(cols) + -len(cols) % LANES + LANES, 1)
    x, y = map(round, flow[:, 0, 0].tolist())
    fields = np.empty((FIELDS, flow.shape[1], columns.shape[1]), np.int16)
    spread(flow, _no_offsets(flow.shape[1:]) if offsets is None else offsets, (x, y), columns, fields)
    planes_q2 = aligned(COLOURS, BLOCK_CELLS * bands.shape[1], len(cols), spare=1)
    wanted = _everything(bands.shape[1], len(cols)) if wanted is None else wanted
    warp(view.padded, fields, bands, round(1024 * gain), (rows.start + y, cols.start + x), wanted, planes_q2)
    return planes_q2[:, : len(rows)]


@functools.lru_cache(maxsize=64)
def _places(nodes: int, cells: int, first: float, length: int, step: int) -> Cells:
    """For some of a side's cells, the node before and the share (q13) of the way to the next.

    Beyond the outermost nodes, it goes straight on to one cell outside.
    """
    places = (np.minimum(first + np.arange(0, length, step), cells) + 0.5) * nodes / cells - 0.5
    before = np.floor(places).clip(0, nodes - 2)
    return np.array([before, np.rint(2**13 * (places - before))], np.int16)


@functools.lru_cache(maxsize=16)
def _everything(bands: int, cols: int) -> Cells:
    return np.pad(np.full((bands, cols), 255, np.uint8), ((0, 0), (0, LANES)))


@functools.lru_cache(maxsize=4)
def _no_offsets(nodes: tuple[int, int]) -> Floats:
    return np.zeros((COLOURS, *nodes), np.float32)
