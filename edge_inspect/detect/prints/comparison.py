"""One frame's distances from its nearest references, and the maps that they make."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.prints.reference import Part, planes_of
from edge_inspect.detect.prints.view import CELL_PX, View
from edge_inspect.kernels import channel, prints
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import INT16_MAX, Cells, Plane

ZONE_CELLS = 2, 8  # for spots and for patches
DIFFERENCE_BINS = 128
OUTLYING_RATIO = 4  # of the median difference: a flaw counts as no more, so that it cannot make itself usual
CLASS_PRIOR = 32  # a class of tone with fewer samples than this follows the others
MIN_USUAL_Q2 = 4  # rounding and compression reach this


class Comparison:
    """`limits_q4` are the mean squared distances, in usual differences, at which each zone scores 1000."""

    def __init__(self, shape: tuple[int, int], limits_q4: Sequence[float]) -> None:
        cells = Plane(*shape, width=CELL_PX, height=CELL_PX, step_x=CELL_PX, step_y=CELL_PX)
        zones = [cells.windows(side, side) for side in ZONE_CELLS]
        self.maps = [(zone, _padded(zone.rows, zone.cols)) for zone in zones]
        self.readings = np.zeros((len(zones), channel.READING_SIZE), np.int16)
        self.readings[:, channel.LIMIT] = np.ceil(limits_q4)
        self.nearest_q4, self._seen, self._scratch = _padded(*shape), _padded(*shape), _padded(1, shape[1])
        self._counts = np.zeros((prints.COLOURS, prints.TONE_CLASSES, DIFFERENCE_BINS), np.int32)

    def begin(self, frame: View) -> None:
        self._frame = planes_of(frame.cells)
        self.nearest_q4[:], self._counts[:], self.readings[:, : channel.BASE] = prints.UNSEEN, 0, 0
        for _, cells in self.maps:
            cells[:] = 0

    def add(self, part: Part) -> None:
        prints.count_differences(self._frame, *part, self._counts)
        weights_q13 = ((4 << 13) // (self.usual_q2() + MIN_USUAL_Q2)).astype(np.int16)
        prints.keep_nearest(self._frame, *part, weights_q13, self.nearest_q4)

    def read(self) -> None:
        """Bring the maps and the readings up to date."""
        (_, spots), (_, patches) = self.maps
        prints.zone_means(self.nearest_q4, self._seen, spots, patches, self._scratch)
        for (zone, cells), reading in zip(self.maps, self.readings, strict=True):
            _, peak, _, (x, y) = cv2.minMaxLoc(cells)
            reading[channel.SCORE] = min(int(peak) * channel.THRESHOLD // int(reading[channel.LIMIT]), INT16_MAX)
            reading[[channel.X, channel.Y]] = x * CELL_PX + zone.width // 2, y * CELL_PX + zone.height // 2
            reading[channel.PEAK] = peak

    @property
    def peak(self) -> tuple[int, int, int]:
        """The highest score, and its x and y."""
        score, x, y = max(self.readings[:, [channel.SCORE, channel.X, channel.Y]].tolist())
        return score, x, y

    def above(self, score: int, step: int) -> NDArray[np.bool_]:
        """For every `step`th cell, whether a zone near it scores more."""
        above = np.zeros(self.nearest_q4[::step, ::step].shape, np.uint8)
        for (_, cells), reading in zip(self.maps, self.readings.tolist(), strict=True):
            if reading[channel.SCORE] > score:
                hot = (cells > reading[channel.LIMIT] * score // channel.THRESHOLD).view(np.uint8)
                near = cv2.dilate(hot, np.ones((step, step), np.uint8), anchor=(0, 0))[::step, ::step]
                above[: near.shape[0], : near.shape[1]] |= near
        return above > 0

    def usual_q2(self) -> NDArray[np.int64]:
        """The mean difference from the references so far, for each colour and class of tone."""
        below = self._counts.sum(axis=1).cumsum(axis=1)
        medians = (2 * below < below[:, -1:]).sum(axis=1)[:, None]
        held = np.minimum(np.arange(DIFFERENCE_BINS), OUTLYING_RATIO * medians + MIN_USUAL_Q2)
        totals, samples = (self._counts * held[:, None]).sum(axis=2), self._counts.sum(axis=2) + CLASS_PRIOR
        return np.asarray((totals + CLASS_PRIOR * medians + samples // 2) // samples)


def _padded(rows: int, cols: int) -> Cells:
    return np.zeros((rows, cols + 2 * LANES), np.int16)[:, :cols]
