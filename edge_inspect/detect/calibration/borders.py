"""Learning how much higher each feature reads at the frame's border, which must neither alarm nor blunt the rest."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration.run import CalibrationRun
from edge_inspect.detect.model import Model
from edge_inspect.detect.weave.tables import Channel, Tables
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels.levelling import BORDER_CELLS
from edge_inspect.kernels.planes import BLANK, Cells

HIGH_SHARE = 0.96
NEGLIGIBLE_GAIN = 0.9
MIN_GAIN = 1 / 16


def learn_borders(draft: Model, frames: Sequence[Pixels]) -> Tables:
    run = CalibrationRun(draft)
    maps = run.bank.distances
    for plane in maps.values():
        run.bank.blank_all_but_plain_cloth(plane)
    seen: dict[Channel, list[list[Cells]]] = {name: [] for name in maps}
    for executable in run.run(frames):
        for name, plane in maps.items():
            cells = executable.cells(plane)[0]
            sides = [side[:BORDER_CELLS].copy() for side in (cells, cells[::-1], cells.T, cells.T[::-1])]
            seen[name].append([cells.ravel()[:: cells.size // 997 + 1][None].copy(), *sides])
    tables = {}
    for name, parts in seen.items():
        whole, *borders = (_highs(np.hstack(part)) for part in zip(*parts, strict=True))
        gains = np.ones((4, BORDER_CELLS))
        for side, border in enumerate(borders):
            gains[side, : len(border)] = np.maximum(whole / border, MIN_GAIN)
        tables[name] = np.where(gains < NEGLIGIBLE_GAIN, 256 * gains, 256).astype(np.int16)
    return Tables(border_gains=tables)


def _highs(lines: Cells) -> Floats:
    """For each line, a high distance among its cells that are on the cloth."""
    ordered, blanks = np.sort(lines, axis=1), np.count_nonzero(lines == BLANK, axis=1)
    places = (blanks + (lines.shape[1] - blanks - 1) * HIGH_SHARE).astype(int)
    return np.asarray(1 + np.maximum(ordered[np.arange(len(lines)), places], 0).astype(np.float32))
