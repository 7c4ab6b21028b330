"""A good view, aligned with a frame and lit like it."""

from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.prints.aligning import align
from edge_inspect.detect.prints.lighting import Light, match_light
from edge_inspect.detect.prints.placing import Place
from edge_inspect.detect.prints.view import Floats, View
from edge_inspect.kernels.planes import Cells


class Part(NamedTuple):
    """The arguments that the kernels take for a reference."""

    planes: Cells
    gain_q6: int
    offsets_q2: Cells
    top: int
    left: int


class Reference(NamedTuple):
    view: View
    flow: Floats
    fit: float
    light: Light

    @classmethod
    def of(cls, frame: View, view: View, place: Place) -> "Reference | None":
        flow, fit = align(frame, view, place)
        light = match_light(frame, view, flow)
        return cls(view, flow, fit, light) if light else None

    def part(self, rows: slice, cols: slice) -> Part:
        """What lies on these cells of the frame."""
        height, width = self.view.shape
        flow = cv2.copyMakeBorder(cv2.resize(self.flow, (width, height))[rows, cols], 1, 1, 1, 1, cv2.BORDER_REPLICATE)
        cv2.add(flow, (cols.start - 1, rows.start - 1, 0, 0), flow)
        cells = cv2.remap(self.view.cells, flow, None, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP)
        offsets = [cv2.resize(np.rint(each).astype(np.int16), (width, height)) for each in self.light.offsets_q2]
        offsets_q2 = np.stack([each[rows, cols] for each in offsets])
        return Part(planes_of(cells), self.light.gain_q6, offsets_q2, rows.start, cols.start)


def planes_of(cells: Cells) -> Cells:
    planes = np.empty((4, *cells.shape[:2]), np.uint8)
    cv2.split(cells, list(planes))
    return planes
