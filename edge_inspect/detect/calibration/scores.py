"""What a model scores at given places of a frame, where `Inspector` gives only the highest."""

import itertools
from collections.abc import Sequence

import numpy as np

from edge_inspect.detect.inspector import kernel_inputs
from edge_inspect.detect.model import Model
from edge_inspect.detect.result import Box
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels import channel
from edge_inspect.kernels.planes import BLANK, Plane


class Scorer:
    """The model needs its thresholds. Every answer is about the frame last given to `read`."""

    def __init__(self, model: Model) -> None:
        self.model, self.bank = model, model.feature_bank()
        self.executable = self.bank.program.executable()
        self.readings = self.executable.cells(self.bank.readings)[0]
        planes = [self.bank.maps[name] for name in self.bank.channels]
        self.maps = [(plane, self.executable.cells(plane)[0]) for plane in planes]

    def read(self, frame: Pixels) -> None:
        self.executable.run(*kernel_inputs(frame, self.model))

    def scores(self, box: Box) -> Floats:
        """For each channel, the highest among the windows that are centred in the box. The threshold is 1."""
        return np.array([self._score(number, box) for number in range(len(self.maps))], np.float32)

    def highest(self, boxes: Sequence[Box]) -> list[float]:
        """For each box, over all channels. One whose peak is lower than what was found need not be searched."""
        peaks = sorted(enumerate((self.readings[:, channel.SCORE] / channel.THRESHOLD).tolist()), key=lambda p: -p[1])
        highest = []
        for box in boxes:
            best = 0.0
            for number, peak in peaks:
                if peak > best:
                    best = max(best, self._score(number, box))
            highest.append(best)
        return highest

    def covers(self, box: Box) -> bool:
        corners = itertools.product((box.x, box.x + box.width), (box.y, box.y + box.height))
        return self.bank.rectangles is None or all(self.inspects(x, y) for x, y in corners)

    def inspects(self, x: int, y: int) -> bool:
        plane, cells = self.maps[0]
        return bool(cells[windows(plane, Box(x, y, 1, 1))].max() != BLANK)

    def _score(self, number: int, box: Box) -> float:
        (plane, cells), reading = self.maps[number], self.readings[number].tolist()
        rise = max(int(cells[windows(plane, box)].max()) - reading[channel.BASE], 0)
        return float(rise / (reading[channel.LIMIT] - reading[channel.BASE]))


def windows(plane: Plane, box: Box) -> tuple[slice, slice]:
    """The cells whose windows are centred in the box; at least the nearest one."""
    return (
        _span(box.y - plane.top - plane.height / 2, box.height, plane.step_y, plane.rows),
        _span(box.x - plane.left - plane.width / 2, box.width, plane.step_x, plane.cols),
    )


def _span(start: float, length: int, step: int, cells: int) -> slice:
    first = min(max(round(start / step), 0), cells - 1)
    return slice(first, max(round((start + length) / step), first) + 1)
