"""One frame's distances from its nearest references, and the maps that they make."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.boxes import SATURATING_SCORE
from edge_inspect.detect.prints import flats
from edge_inspect.detect.prints.maps import Map, grid, padded
from edge_inspect.detect.prints.reference import Reference
from edge_inspect.detect.prints.view import View, picture_of
from edge_inspect.kernels import channel, prints, residuals
from edge_inspect.kernels.flats import add_view, zone_map
from edge_inspect.kernels.planes import INT16_MAX
from edge_inspect.kernels.residuals import SLIT_CELLS
from edge_inspect.kernels.views import COLOURS
from edge_inspect.kernels.warping import BLOCK_CELLS

# The maps are of spots and patches, and then of faint marks: warp lines, weft lines and shades anywhere, and those of
# the flat areas. Each holds a zone's squared distance in usual differences, as q4, or q6 for the two of lines. These
# are the least that may score 1000.
MIN_LIMITS = 400, 120, 200, 200, 48, *flats.MIN_LIMITS
ZONE_CELLS = prints.SPOT_CELLS, prints.PATCH_CELLS
FIRST_FAINT = len(ZONE_CELLS)
LINE_SLITS, SHADE_BLOCKS = 4, 2
DIFFERENCE_BINS = 128
FLAT_Q2 = 20  # of a pattern: warping carries a little of it into the next block
CACHED_ROWS = 32


class Comparison:
    """It is reused from frame to frame. `limits` has one for each map."""

    def __init__(self, shape: tuple[int, int], limits: Sequence[int], sensitivity: float = 1) -> None:
        cells, blocks, self._flat_areas = grid(shape, 1), grid(shape, BLOCK_CELLS), flats.FlatAreas(shape)
        down, across = (cells.windows(*size, *size) for size in ((SLIT_CELLS, 1), (1, SLIT_CELLS)))
        zones = [cells.windows(side, side) for side in ZONE_CELLS]
        zones += down.windows(LINE_SLITS, 1), across.windows(1, LINE_SLITS), blocks.windows(SHADE_BLOCKS, SHADE_BLOCKS)
        self._slits, self._spares = ([padded(plane.rows, plane.cols) for plane in (down, across)] for _ in range(2))
        self._maps, self._all_drawn = [*map(Map.of, zones), *self._flat_areas.maps], False
        self.readings = np.zeros((len(limits), channel.READING_SIZE), np.int16)
        self._limits = [min(round(limit / sensitivity), INT16_MAX) for limit in limits]
        self._nearest, self._scratch = padded(*shape), padded(CACHED_ROWS, shape[1])
        self._shades, self._patterns = padded(blocks.rows, blocks.cols), padded(blocks.rows, blocks.cols)
        self._counts = np.zeros((COLOURS, prints.TONE_CLASSES, DIFFERENCE_BINS), np.int32)

    def begin(self, frame: View) -> None:
        self._frame, self._block_tones = frame, picture_of(frame.tone_by(BLOCK_CELLS), flats.inner_blocks(frame))
        self._counts[:], self._shades[:], self._patterns[:] = 0, 0, -1
        for slits in self._slits:
            slits[:] = residuals.UNSEEN
        self._nearest.view(np.int8)[:] = prints.UNSEEN  # both of its bytes are alike, and bytes are filled fastest

    def add(self, reference: Reference, blocks: View) -> None:
        """`blocks` are those of its view."""
        part = self._frame.planes, reference.planes_q2, reference.top, reference.left
        prints.count_differences(*part, self._counts)
        weights_q13 = ((4 << 13) // (self.usual_q2() + prints.MIN_USUAL_Q2)).astype(np.int16)
        prints.keep_nearest(*part, weights_q13, self._nearest, self._slits[0], self._slits[1], self._scratch)
        add_view(self._block_tones, reference.lay(blocks), weights_q13, self._shades, self._patterns)

    def read(self) -> None:
        """Bring the readings and the maps up to date."""
        rows, cols = self._nearest.shape
        for outermost in self._nearest[:: rows - 1], self._nearest[:, :: cols - 1]:
            np.minimum(outermost, MIN_LIMITS[0], out=outermost)  # a motif that only just shows cannot be aligned
        small = self._maps[FIRST_FAINT:]
        for slits, spare, (_, lines) in zip(self._slits, self._spares, small, strict=False):
            residuals.squared_means(slits, lines, spare, self._scratch)
        zone_map(self._shades, small[len(self._slits)].cells, self._scratch)
        self._flat_areas.read(self._frame, np.asarray(cv2.inRange(self._patterns, (0,), (FLAT_Q2,))))
        peaks = [prints.zone_peak(self._nearest, side, self._scratch) for side in ZONE_CELLS]
        peaks += [prints.highest(each.cells) for each in small]
        self.readings[:], self._all_drawn = list(map(Map.reading, self._maps, peaks, self._limits)), False

    @property
    def maps(self) -> list[Map]:
        """The largest are drawn only on demand: of most frames, only the peak matters."""
        if not self._all_drawn:
            for side, (_, cells) in zip(ZONE_CELLS, self._maps, strict=False):
                prints.zone_means(self._nearest, side, cells, self._scratch)
            self._all_drawn = True
        return self._maps

    @property
    def peak(self) -> tuple[int, int, int]:
        """The highest score, and an x and y: those of the finest map, where several saturate."""
        peaks = self.readings[:, [channel.SCORE, channel.X, channel.Y]].tolist()
        _, x, y = max(peaks, key=lambda peak: min(peak[0], SATURATING_SCORE))
        return max(peaks)[0], x, y

    def doubtful(self, score: int) -> NDArray[np.bool_]:
        """For each block, whether a zone in it scores more. A faint mark must alarm: other views add little there."""
        blocks = np.zeros(self._shades.shape, bool)
        for number, reading in enumerate(self.readings.tolist()):
            least = score if number < FIRST_FAINT else channel.THRESHOLD - 1
            if reading[channel.SCORE] > least:
                self.maps[number].mark(reading[channel.LIMIT] * least // channel.THRESHOLD, blocks)
        return blocks

    def usual_q2(self) -> NDArray[np.int64]:
        """The mean difference from the references so far, for each colour and class of tone."""
        usual_q2 = np.empty(self._counts.shape[:2], np.int64)
        prints.usual_differences(self._counts, usual_q2)
        return usual_q2
