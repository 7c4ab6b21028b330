"""A design's flat areas, judged as plain cloth is: against their own surroundings.

The views only say where those areas are. Their threads would add to the frame's.
"""

import cv2
import numpy as np

from edge_inspect.detect.prints.maps import Map, grid, padded
from edge_inspect.detect.prints.view import View, detail_of, picture_of
from edge_inspect.frames import Pixels
from edge_inspect.kernels import flats, slants
from edge_inspect.kernels.planes import Cells
from edge_inspect.kernels.prints import TONE_CLASSES
from edge_inspect.kernels.warping import BLOCK_CELLS

# The maps are of specks, of lines along the warp and the weft, of lines that slant near each, and of shades.
MIN_LIMITS = 160, 24, 24, 32, 32, 64
FINE_CELLS = 2  # at this step the threads are gone
SHADE_BLOCKS = 4
FLAT_LEVELS = 8  # over 3x3 blocks
QUIET_SHARE = 0.6  # of the least threshold: what a view itself shows more clearly is a part of the design

_SIXTEENTHS_Q16 = np.full((1, slants.SLANTS), 2**12, np.int16)
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class FlatAreas:
    """It is reused from frame to frame."""

    def __init__(self, shape: tuple[int, int]) -> None:
        fine, blocks = grid(shape, FINE_CELLS), grid(shape, BLOCK_CELLS)
        length, breadth, every = slants.LENGTH, slants.BREADTH, slants.PHASES
        lines = (length, 2, every, 1), (2, length, 1, every), (length, breadth, every, 1), (breadth, length, 1, every)
        zones = fine.windows(2, 2), *(fine.windows(*line) for line in lines), blocks.windows(SHADE_BLOCKS, SHADE_BLOCKS)
        self.maps = [Map.of(zone) for zone in zones]
        self._fine, self._slits, self._blocks = (padded(plane.rows, plane.cols) for plane in (fine, fine, blocks))
        self._dealt = padded(every * fine.rows, fine.cols // every)

    def read(self, frame: View, flat: Pixels) -> None:
        """Bring the maps up to date, for the blocks that are not 0."""
        specks, *lines, shades = (cells for _, cells in self.maps)
        rows, cols = self._fine.shape
        finely = np.asarray(cv2.resize(flat, None, None, 2, 2, cv2.INTER_NEAREST), np.uint8)[:rows, :cols]
        _in_spreads(frame.tone_by(FINE_CELLS), finely, self._fine)
        _in_spreads(frame.tone_by(BLOCK_CELLS), flat, self._blocks)
        flats.zone_map(self._fine, specks, self._slits)
        flats.zone_map(self._blocks, shades, self._slits)
        flats.line_maps(self._fine, tuple(lines), _SIXTEENTHS_Q16, self._slits, self._dealt)


def inner_blocks(view: View) -> Pixels:
    """255 for each block that is clear of the border and of all that is unknown. A motif may lie just beyond."""
    return np.asarray(cv2.erode(view.known_blocks, _NEIGHBOURS, iterations=2, borderValue=(0,)))


def blocks_of(view: View) -> View:
    """A cell for each block. Its planes are the tone, 255 unless it is flat, and the tone's range over 3x3 blocks."""
    known = inner_blocks(view)
    ranges = cv2.morphologyEx(view.tone_by(BLOCK_CELLS), cv2.MORPH_GRADIENT, _NEIGHBOURS)
    flat = known * (ranges <= FLAT_LEVELS)
    areas, marked = FlatAreas(view.shape), np.zeros(flat.shape, bool)
    areas.read(view, flat)
    for each, limit in zip(areas.maps, MIN_LIMITS, strict=True):
        each.mark(int(QUIET_SHARE * limit), marked)
    blocks = View.of_tone(view.tone_by(BLOCK_CELLS), known)
    blocks.planes[flats.PATTERN], blocks.planes[flats.RANGE] = 255 * ((flat == 0) | marked), ranges
    return blocks


def _in_spreads(tone: Pixels, flat: Pixels, target_q6: Cells) -> None:
    picture = picture_of(tone, flat)
    flats.in_spreads(picture, detail_of(picture), target_q6, np.zeros((2, TONE_CLASSES), np.int64))
