"""A frame's log tone in cells, in which light is added and lint is too small to count."""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.frames import Floats, Pixels
from edge_inspect.inspection.light.overlap import Part, PlacedFrame, log_tone, shared

CELL_PX = 8
LINT_CELLS = 5  # what fills under half of such a square is a mark, and no light
SLOW_CELLS = 5  # the detector hardly sees what is even over a blur of this spread
YARN_CELLS = 2  # and one of this spread takes out the yarn's unevenness
PLAIN_SPREAD, BEAM_ERROR = 0.02, 0.25
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class UsualTone:
    """What frames of good cloth have in common, which is mostly the lamp's falloff. The oldest comes first."""

    def __init__(self, frames: Sequence[Pixels]) -> None:
        self.frames = frames

    @functools.cached_property
    def plain(self) -> bool:
        """No pattern moves through the view."""
        oldest, newest = (smoothed(tone(self.frames[i])) for i in (0, -1))
        differences = [oldest, oldest - newest] if len(self.frames) > 1 else [oldest]
        return any(np.std(detail(cells)) < PLAIN_SPREAD for cells in differences)

    @functools.cached_property
    def lamp(self) -> Floats:
        return _blurred(smoothed(tone(self.frames[0])), YARN_CELLS if self.plain else SLOW_CELLS)

    @functools.cached_property
    def slope(self) -> float:
        """How much the yarn's unevenness usually changes the tone, in a pixel."""
        return float(np.median(np.abs(np.gradient(detail(smoothed(tone(self.frames[0]))), CELL_PX))))

    @functools.cached_property
    def error(self) -> float:
        """How far `lamp` may be off. Blurring flattens a narrow beam."""
        return BEAM_ERROR * float(np.abs(detail(self.lamp)).max())


def tone(pixels: Pixels) -> Floats:
    return log_tone(pixels, (pixels.shape[1] // CELL_PX, pixels.shape[0] // CELL_PX))


def of_shared_cloth(earlier: PlacedFrame, frame: PlacedFrame, usual: UsualTone | None) -> tuple[Floats, Floats]:
    """The smoothed tones of the same cloth in both frames, without the lamp's falloff."""
    then, now = shared(earlier, frame)
    return _without_lamp(earlier.pixels, then, usual), _without_lamp(frame.pixels, now, usual)


def smoothed(cells: Floats) -> Floats:
    median = np.asarray(cv2.medianBlur(cells, LINT_CELLS), np.float32)
    return np.asarray(cv2.blur(_sloping_on(median, 1), (3, 3))[1:-1, 1:-1], np.float32)


def detail(cells: Floats) -> Floats:
    return np.asarray(cells - _blurred(cells, SLOW_CELLS), np.float32)


def beyond(cells: Floats, earlier: Floats) -> Floats:
    """How far each cell lies outside what the earlier ones would give, if they were up to half a cell out of place."""
    low, high = ((earlier + extreme(earlier, _NEIGHBOURS)) / 2 for extreme in (cv2.erode, cv2.dilate))
    return np.asarray(cells - np.clip(cells, low, high), np.float32)


def without_islands(cells: Floats) -> Floats:
    """Dark patches that do not reach the border are filled up. A shadow comes from outside, and a stain need not."""
    filled = cells.copy()
    filled[1:-1, 1:-1] = cells.max()
    while not np.array_equal(lower := np.maximum(cv2.erode(filled, _NEIGHBOURS), cells), filled):
        filled = lower
    return filled


def _without_lamp(pixels: Pixels, part: Part, usual: UsualTone | None) -> Floats:
    cells = smoothed(tone(pixels[part]))
    if usual:
        middle = [(span.start + span.stop) / 2 / CELL_PX - 0.5 for span in reversed(part)]
        cells -= cv2.getRectSubPix(usual.lamp, cells.shape[::-1], middle)
    return cells


def _blurred(cells: Floats, spread: int) -> Floats:
    margin = 3 * spread
    return np.asarray(cv2.GaussianBlur(_sloping_on(cells, margin), (0, 0), spread)[margin:-margin, margin:-margin])


def _sloping_on(cells: Floats, margin: int) -> Floats:
    return np.pad(cells, margin, "reflect", reflect_type="odd")
