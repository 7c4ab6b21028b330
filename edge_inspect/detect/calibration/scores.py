"""What a model scores at given places of a frame, where `Inspector` gives only the highest."""

from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.calibration.run import Floats
from edge_inspect.detect.inspector import kernel_inputs
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.frames import Pixels
from edge_inspect.kernels import channel
from edge_inspect.kernels.planes import BLANK, Plane


class Scorer:
    """The model needs its thresholds. Every answer is about the frame last given to `look`."""

    def __init__(self, model: Model) -> None:
        self.model, self.bank = model, model.feature_bank()
        self.executable = self.bank.program.executable()
        self.readings = self.executable.cells(self.bank.readings)[0]
        planes = [self.bank.maps[name] for name in self.bank.channels]
        self.maps = [(plane, self.executable.cells(plane)[0]) for plane in planes]

    def look(self, frame: Pixels) -> None:
        self.executable.run(*kernel_inputs(frame, self.model))

    def scores(self, boxes: Sequence[Box]) -> Floats:
        """By box and channel, the highest among the windows that are centred in it. The threshold is 1."""
        peaks = [[cells[windows(plane, box)].max() for plane, cells in self.maps] for box in boxes]
        base, limit = self.readings[:, [channel.BASE, channel.LIMIT]].T.astype(np.float32)
        return np.asarray(np.maximum(np.reshape(peaks, (len(boxes), len(base))) - base, 0) / (limit - base))

    def inspects(self, x: int, y: int) -> bool:
        plane, cells = self.maps[0]
        return bool(cells[windows(plane, Box(x, y, 1, 1))].max() != BLANK)


def windows(plane: Plane, box: Box) -> tuple[slice, slice]:
    """The cells whose windows are centred in the box; at least the nearest one."""
    return (
        _span(box.y - plane.top - plane.height / 2, box.height, plane.step_y, plane.rows),
        _span(box.x - plane.left - plane.width / 2, box.width, plane.step_x, plane.cols),
    )


def _span(start: float, length: int, step: int, cells: int) -> slice:
    first = min(max(round(start / step), 0), cells - 1)
    return slice(first, max(round((start + length) / step), first) + 1)
