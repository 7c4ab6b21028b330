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

    def peaks(self, boxes: Sequence[Box], *, touching: bool = False) -> Floats:
        """By box and channel, the highest distance among the windows that are centred in it, or touch it."""
        peaks = [[cells[windows(plane, box, touching=touching)].max() for plane, cells in self.maps] for box in boxes]
        return np.array(peaks, np.float32).reshape(len(boxes), len(self.maps))

    def scores(self, boxes: Sequence[Box], *, touching: bool = False) -> Floats:
        """The same as scores, which are 1 at the threshold."""
        base, limit = self.readings[:, channel.BASE], self.readings[:, channel.LIMIT]
        return np.asarray(np.maximum(self.peaks(boxes, touching=touching) - base, 0) / (limit - base))

    def inspects(self, x: int, y: int) -> bool:
        plane, cells = self.maps[0]
        return bool(cells[windows(plane, Box(x, y, 1, 1))].max() != BLANK)


def windows(plane: Plane, box: Box, *, touching: bool = False) -> tuple[slice, slice]:
    """The cells whose windows are centred in the box, or touch it; at least the nearest one."""
    return (
        _span(box.y - plane.top - plane.height / 2, box.height, touching * plane.height / 2, plane.step_y, plane.rows),
        _span(box.x - plane.left - plane.width / 2, box.width, touching * plane.width / 2, plane.step_x, plane.cols),
    )


def _span(start: float, length: int, reach: float, step: int, cells: int) -> slice:
    first = min(max(round((start - reach) / step), 0), cells - 1)
    return slice(first, max(round((start + length + reach) / step), first) + 1)
