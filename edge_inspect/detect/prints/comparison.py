"""One frame's distances from its nearest references, and the maps that they make."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.boxes import SATURATING_SCORE
from edge_inspect.detect.prints.reference import Reference
from edge_inspect.detect.prints.view import CELL_PX, View
from edge_inspect.kernels import channel, prints, residuals
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import BLANK, INT16_MAX, Cells, Plane
from edge_inspect.kernels.quantiles import SAMPLES
from edge_inspect.kernels.residuals import SLIT_CELLS

# The maps are of spots and patches anywhere, and of warp lines, weft lines and shades in flat areas. Each holds a
# zone's squared distance in usual differences, as q4, q4, q6, q6 and q6. These are the least that may score 1000.
MIN_LIMITS = 400, 120, 250, 250, 200
SPOT_CELLS, PATCH_CELLS, LINE_SLITS, SHADE_BLOCKS = 2, 8, 4, 2
STREAKY_RATIO = 100  # a line or a shade must also stand this far above its map's median: about 7 spreads
DIFFERENCE_BINS = 128
OUTLYING_RATIO = 4  # of the median difference: a flaw counts as no more, so that it cannot make itself usual
CLASS_PRIOR = 32  # a class of tone with fewer samples than this follows the others
DARKER_NOISE_Q4 = np.array([16, 23, 33, 46, 66, 94, 135, 192])  # the logarithm magnifies it in each darker class
MIN_USUAL_Q2 = 4  # rounding and compression reach this


class Comparison:
    """It is reused from frame to frame. `limits` has one for each map."""

    def __init__(self, shape: tuple[int, int], limits: Sequence[int], sensitivity: float = 1) -> None:
        cells = Plane(*shape, width=CELL_PX, height=CELL_PX, step_x=CELL_PX, step_y=CELL_PX)
        slits = [cells.windows(*size, *size) for size in ((SLIT_CELLS, 1), (1, SLIT_CELLS), (SLIT_CELLS, SLIT_CELLS))]
        sizes = [(SPOT_CELLS,) * 2, (PATCH_CELLS,) * 2, (LINE_SLITS, 1), (1, LINE_SLITS), (SHADE_BLOCKS,) * 2]
        zones = [plane.windows(*size) for plane, size in zip([cells, cells, *slits], sizes, strict=True)]
        self.maps = [(zone, _padded(zone)) for zone in zones]
        self.readings = np.zeros((len(zones), channel.READING_SIZE), np.int16)
        self._limits, self._sensitivity = limits, sensitivity
        self._nearest, self._residual, self._spare = _padded(cells), _padded(cells), _padded(cells)
        self._slits, self._scratch = [_padded(plane) for plane in slits], _padded(Plane(1, max(shape[1], SAMPLES)))
        self._counts = np.zeros((prints.COLOURS, prints.TONE_CLASSES, DIFFERENCE_BINS), np.int32)

    def begin(self, frame: View) -> None:
        self._frame = frame.planes
        self._nearest[:], self._counts[:] = prints.UNSEEN, 0
        for cells in self._slits:
            cells[:] = residuals.UNSEEN

    def add(self, reference: Reference) -> None:
        part = reference.planes_q2, reference.top, reference.left
        prints.count_differences(self._frame, *part, self._counts)
        weights_q13 = ((4 << 13) // (self.usual_q2() + MIN_USUAL_Q2)).astype(np.int16)
        self._residual[:] = BLANK
        prints.keep_nearest(self._frame, *part, weights_q13, self._nearest, self._residual)
        down, across, blocks = self._slits
        residuals.keep_smallest(self._residual, down, across, blocks, self._spare)

    @property
    def peak(self) -> tuple[int, int, int]:
        """The highest score, and an x and y: those of the finest map, where several saturate."""
        peaks = self.readings[:, [channel.SCORE, channel.X, channel.Y]].tolist()
        _, x, y = max(peaks, key=lambda peak: min(peak[0], SATURATING_SCORE))
        return max(peaks)[0], x, y

    def above(self, score: int, block_px: int) -> NDArray[np.bool_]:
        """For each block of the frame, whether a zone in it scores more."""
        above = np.zeros([-(-side * CELL_PX // block_px) for side in self._nearest.shape], bool)
        for (zone, cells), reading in zip(self.maps, self.readings.tolist(), strict=True):
            if reading[channel.SCORE] > score:
                hot = np.flatnonzero(cells > reading[channel.LIMIT] * score // channel.THRESHOLD)
                y, x = (
                    hot // zone.cols * zone.step_y + zone.height // 2,
                    hot % zone.cols * zone.step_x + zone.width // 2,
                )
                above[y // block_px, x // block_px] = True
        return above

    def usual_q2(self) -> NDArray[np.int64]:
        """The mean difference from the references so far, for each colour and class of tone."""
        below = self._counts.sum(axis=1).cumsum(axis=1)
        medians = (2 * below < below[:, -1:]).sum(axis=1)[:, None]
        held = np.minimum(np.arange(DIFFERENCE_BINS), OUTLYING_RATIO * medians + MIN_USUAL_Q2)
        totals, samples = (self._counts * held[:, None]).sum(axis=2), self._counts.sum(axis=2) + CLASS_PRIOR
        darker = np.maximum(samples[0].argmax() - np.arange(prints.TONE_CLASSES), 0)
        priors = CLASS_PRIOR * np.maximum(medians, 1) * DARKER_NOISE_Q4[darker] >> 4
        return np.asarray((totals + priors + samples // 2) // samples)

    def read(self) -> None:
        """Bring the maps and the readings up to date."""
        spots, patches, *signed = (cells for _, cells in self.maps)
        prints.zone_means(self._nearest, self._spare, spots, patches, self._scratch)
        pairs = zip(self._slits, signed, strict=True)
        medians = [0, 0, *(residuals.squared_means(*pair, self._spare, self._scratch) for pair in pairs)]
        for (zone, cells), reading, least, median in zip(self.maps, self.readings, self._limits, medians, strict=True):
            limit = min(round(max(least, min(STREAKY_RATIO * median, 16 * least)) / self._sensitivity), INT16_MAX)
            peak, y, x = prints.highest(cells)
            reading[[channel.PEAK, channel.LIMIT]] = peak, limit
            reading[channel.SCORE] = min(peak * channel.THRESHOLD // limit, INT16_MAX)
            reading[[channel.X, channel.Y]] = x * zone.step_x + zone.width // 2, y * zone.step_y + zone.height // 2


def _padded(plane: Plane) -> Cells:
    return np.zeros((plane.rows, plane.cols + SLIT_CELLS * LANES), np.int16)[:, : plane.cols]
