"""Learning how much higher each probe reads at the frame's rim, so that the rim neither alarms nor blunts the rest."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration.rig import Floats, Rig
from edge_inspect.detect.model import Model
from edge_inspect.frames import Pixels
from edge_inspect.kernels.levelling import RIM_CELLS
from edge_inspect.kernels.planes import BLANK, Cells

HIGH_SHARE = 0.96
NEGLIGIBLE_GAIN = 0.9
LEAST_GAIN = 1 / 16


def learn_rims(draft: Model, frames: Sequence[Pixels]) -> dict[str, Cells]:
    rig = Rig(draft)
    maps = rig.features.distances
    for plane in maps.values():
        rig.program.blank(plane, rig.features.rectangles, BLANK)
    seen: dict[str, list[list[Cells]]] = {name: [] for name in maps}
    for machine in rig.run(frames):
        for name, plane in maps.items():
            cells = machine.cells(plane)[0]
            sides = [side[:RIM_CELLS].copy() for side in (cells, cells[::-1], cells.T, cells.T[::-1])]
            seen[name].append([cells.ravel()[:: cells.size // 997 + 1][None].copy(), *sides])
    tables = {}
    for name, parts in seen.items():
        whole, *rims = (_highs(np.hstack(part)) for part in zip(*parts, strict=True))
        gains = np.ones((4, RIM_CELLS))
        for side, rim in enumerate(rims):
            gains[side, : len(rim)] = np.maximum(whole / rim, LEAST_GAIN)
        tables[f"{name} rim"] = np.where(gains < NEGLIGIBLE_GAIN, 256 * gains, 256).astype(np.int16)
    return tables


def _highs(lines: Cells) -> Floats:
    """For each line, a high distance among its cells that are on the cloth."""
    ordered, blanks = np.sort(lines, axis=1), np.count_nonzero(lines == BLANK, axis=1)
    places = (blanks + (lines.shape[1] - blanks - 1) * HIGH_SHARE).astype(int)
    return np.asarray(1 + np.maximum(ordered[np.arange(len(lines)), places], 0).astype(np.float32))
