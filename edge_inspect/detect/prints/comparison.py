"""One frame's distances from its nearest references, and the maps that they make."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.boxes import SATURATING_SCORE
from edge_inspect.detect.prints import flats
from edge_inspect.detect.prints.maps import Map, grid, padded
from edge_inspect.detect.prints.reference import Reference
from edge_inspect.detect.prints.view import View
from edge_inspect.detect.prints.warping import warped_q2
from edge_inspect.kernels import channel, prints
from edge_inspect.kernels.planes import BLANK, INT16_MAX
from edge_inspect.kernels.prints import PATCH_CELLS, SPOT_CELLS
from edge_inspect.kernels.warping import BLOCK_CELLS

# The maps are of spots and patches anywhere, and then those of the flat areas. Each holds a zone's squared distance
# in usual differences, as q4. These are the least that may score 1000.
MIN_LIMITS = 400, 120, *flats.MIN_LIMITS
FIRST_FLAT = len(MIN_LIMITS) - len(flats.MIN_LIMITS)
ZONE_CELLS = SPOT_CELLS, PATCH_CELLS
DIFFERENCE_BINS = 128
FLAT_Q2 = 4 * 250


class Comparison:
    """It is reused from frame to frame. `limits` has one for each map."""

    def __init__(self, shape: tuple[int, int], limits: Sequence[int], sensitivity: float = 1) -> None:
        self._flat_areas = flats.FlatAreas(shape)
        self._zones = [Map.of(grid(shape, 1).windows(side, side)) for side in ZONE_CELLS]
        self._zones_drawn = False
        self.readings = np.zeros((len(limits), channel.READING_SIZE), np.int16)
        self._limits = [min(round(limit / sensitivity), INT16_MAX) for limit in limits]
        self._nearest, self._scratch = padded(*shape), padded(32, shape[1])
        self._counts = np.zeros((prints.COLOURS, prints.TONE_CLASSES, DIFFERENCE_BINS), np.int32)

    def begin(self, frame: View) -> None:
        self._frame, self._counts[:] = frame, 0
        self._nearest.view(np.int8)[:] = prints.UNSEEN  # both of its bytes are alike, and bytes are filled fastest
        self._flat, self._patterned = np.zeros((2, *frame.known_blocks.shape), bool)

    def add(self, reference: Reference, flat_blocks: View) -> None:
        part = self._frame.planes, reference.planes_q2, reference.top, reference.left
        prints.count_differences(*part, self._counts)
        weights_q13 = ((4 << 13) // (self.usual_q2() + prints.MIN_USUAL_Q2)).astype(np.int16)
        prints.keep_nearest(*part, weights_q13, self._nearest)
        flatness_q2 = warped_q2(flat_blocks, reference.flow / BLOCK_CELLS)[0]
        self._flat |= flatness_q2 >= FLAT_Q2
        self._patterned |= (flatness_q2 > BLANK) & (flatness_q2 < FLAT_Q2)

    def read(self) -> None:
        """Bring the readings and the maps up to date."""
        self._flat_areas.read(self._frame, self._frame.known_blocks * (self._flat & ~self._patterned))
        peaks = [
            *(prints.zone_peak(self._nearest, side, self._scratch) for side in ZONE_CELLS),
            *(prints.highest(it.cells) for it in self._flat_areas.maps),
        ]
        each = zip(self._zones + self._flat_areas.maps, peaks, self._limits, strict=True)
        self.readings[:], self._zones_drawn = [it.reading(peak, limit) for it, peak, limit in each], False

    @property
    def maps(self) -> list[Map]:
        """The largest are drawn only on demand: of most frames, only the peak matters."""
        if not self._zones_drawn:
            for side, (_, cells) in zip(ZONE_CELLS, self._zones, strict=True):
                prints.zone_means(self._nearest, side, cells, self._scratch)
            self._zones_drawn = True
        return self._zones + self._flat_areas.maps

    @property
    def peak(self) -> tuple[int, int, int]:
        """The highest score, and an x and y: those of the finest map, where several saturate."""
        peaks = self.readings[:, [channel.SCORE, channel.X, channel.Y]].tolist()
        _, x, y = max(peaks, key=lambda peak: min(peak[0], SATURATING_SCORE))
        return max(peaks)[0], x, y

    def doubtful(self, score: int) -> NDArray[np.bool_]:
        """For each block, whether a zone in it scores more. A flat area must alarm: other views add little there."""
        blocks = np.zeros_like(self._flat)
        for number, (each, reading) in enumerate(zip(self.maps, self.readings.tolist(), strict=True)):
            least = score if number < FIRST_FLAT else channel.THRESHOLD - 1
            if reading[channel.SCORE] > least:
                each.mark(reading[channel.LIMIT] * least // channel.THRESHOLD, blocks)
        return blocks

    def usual_q2(self) -> NDArray[np.int64]:
        """The mean difference from the references so far, for each colour and class of tone."""
        usual_q2 = np.empty(self._counts.shape[:2], np.int64)
        prints.usual_differences(self._counts, usual_q2)
        return usual_q2
