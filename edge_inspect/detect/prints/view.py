"""A frame as the print detector keeps it: logarithms of its colours, at half size and smaller."""

import functools
import math
import mmap
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from edge_inspect.detect.result import Box
from edge_inspect.frames import Floats, Pixels
from edge_inspect.kernels import slopes, views
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.planes import Cells, aligned
from edge_inspect.kernels.views import FLOOR, KNOWN, LEVELS_PER_OCTAVE, NO_HUE
from edge_inspect.kernels.warping import BLOCK_CELLS, MARGIN

CELL_PX = 2
WHITE = 253
ALIGNED_CELLS = 40_000  # at most. Cloth stretches smoothly, so a large frame is aligned at a smaller size.
THUMBNAIL_CELLS = 3000  # at most. A few degrees of skew then move its corners by about one cell.
MIN_THUMBNAIL_SIDE = 8

_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [-1 / 2, 0, 1 / 2], [-1 / 4, 1 / 2, -1 / 4]])


class View:
    """Its `planes` are the tone, red over blue, green over both, and 255 where a cell is known. It begins unknown."""

    def __init__(self, rows: int, cols: int, packed: bytes = b"") -> None:
        self.shape, self._packed = (rows, cols), packed
        self._tones: dict[int, Pixels] = {}

    @functools.cached_property
    def padded(self) -> Pixels:
        """The planes, with the margins that warping needs. A packed view is opened here."""
        shape = KNOWN + 1, self.shape[0] + 2, self.shape[1] + 2 * MARGIN
        if not self._packed:
            return np.zeros(shape, np.uint8)
        # Unlike the heap, a map gives its memory back, whichever thread made it.
        padded = np.frombuffer(mmap.mmap(-1, math.prod(shape)), np.uint8).reshape(shape)
        np.cumsum(self.steps(), 2, np.uint8, padded[:, 1:-1, MARGIN:-MARGIN])
        return padded

    @property
    def planes(self) -> Pixels:
        return self.padded[:, 1:-1, MARGIN:-MARGIN]

    def steps(self) -> Pixels:
        """From each packed cell to the next. Raises ValueError or zlib.error if they are not of this size."""
        steps = zlib.decompressobj().decompress(self._packed, (KNOWN + 1) * math.prod(self.shape))
        return np.frombuffer(steps, np.uint8).reshape(KNOWN + 1, *self.shape)

    def packed(self) -> bytes:
        """A view that has been packed must not be changed."""
        self._packed = self._packed or zlib.compress(np.diff(self.planes, prepend=np.uint8(0)).tobytes(), 1)
        return self._packed

    def shelve(self) -> None:
        """Keep only the packed planes, until they are next used."""
        self.__dict__ = vars(View(*self.shape, self.packed()))

    @classmethod
    def of(cls, frame: Pixels) -> "View":
        view, rows = cls(frame.shape[0] // CELL_PX, frame.shape[1] // CELL_PX), frame.reshape(len(frame), -1)
        views.fill(np.ascontiguousarray(rows), view.planes, aligned(4, views.COLOURS, rows.shape[1], spare=6))
        return view

    @classmethod
    def of_tone(cls, tone: Pixels, known: Pixels) -> "View":
        view = cls(*tone.shape)
        view.planes[0], view.planes[KNOWN] = tone, known
        return view

    def without(self, boxes: Sequence[Box]) -> "View":
        """With these regions, in pixels, unknown."""
        if not boxes:
            return self
        view = View(*self.shape)
        view.planes[:] = self.planes
        for box in boxes:
            view.planes[KNOWN, *box.cells(CELL_PX)] = 0
        return view

    def picture(self) -> Pixels:
        """In BGR, at the frame's size."""
        logs = (np.dstack(list(self.planes[:KNOWN])) - (0, NO_HUE, NO_HUE)) @ np.linalg.inv(_OPPONENTS).T
        return np.asarray(cv2.pyrUp(np.clip(_grey_levels(logs), 0, 255).astype(np.uint8)))

    @functools.cached_property
    def brightness(self) -> float:
        """The grey level of the brightest eighth."""
        tone = self.tone_by(max(self.pyramid))
        return float(_grey_levels(np.sort(tone, axis=None, kind="stable")[tone.size * 7 // 8]))

    @functools.cached_property
    def clipped(self) -> float:
        """The share that is white."""
        tone = self.tone_by(min(self.pyramid))
        return float(np.count_nonzero(tone >= WHITE) / tone.size)

    def tone_by(self, step: int) -> Pixels:
        """With so many cells taken as one, which is a power of two."""
        if step == 1:
            return np.asarray(self.planes[0])
        if step not in self._tones:
            self._tones[step] = np.asarray(cv2.pyrDown(self.tone_by(step // 2)))
        return self._tones[step]

    @functools.cached_property
    def pyramid(self) -> "dict[int, View]":
        """With no hues, by their steps: from the size at which it is aligned down to the thumbnail."""
        steps = [2]  # at 1, threads would mislead the aligning
        while (tone := self.tone_by(steps[-1])).size > THUMBNAIL_CELLS and min(tone.shape) >= 2 * MIN_THUMBNAIL_SIDE:
            steps = [*steps, 2 * steps[-1]] if tone.size <= ALIGNED_CELLS else [2 * steps[-1]]
        return {step: View.of_tone(self.tone_by(step), self.planes[KNOWN, ::step, ::step]) for step in steps}

    @functools.cached_property
    def known_blocks(self) -> Pixels:
        return self.planes[KNOWN, ::BLOCK_CELLS, ::BLOCK_CELLS].copy()

    @functools.cached_property
    def small(self) -> "View":
        """At half the size at which it is aligned. Any smaller, and the light would be matched too roughly."""
        bits = min(self.pyramid).bit_length()
        view = View(self.shape[0] >> bits, self.shape[1] >> bits)
        views.reduce(self.planes, bits, view.planes, aligned(1, self.shape[1], spare=2))
        return view

    @functools.cached_property
    def tone(self) -> Cells:
        return picture_of(self.planes[0], self.planes[KNOWN])

    @functools.cached_property
    def detail(self) -> Cells:
        return detail_of(self.tone)


def picture_of(tone: Pixels, known: Pixels) -> Cells:
    """As `slopes` takes it."""
    rows, cols = tone.shape
    padding = 0, 0, 0, LANES - cols % LANES, cv2.BORDER_CONSTANT
    picture = np.empty((rows, cols + padding[3]), np.int16)
    slopes.masked(cv2.copyMakeBorder(tone, *padding), cv2.copyMakeBorder(known, *padding), picture)
    return picture


def detail_of(picture: Cells) -> Cells:
    """A picture less its surroundings."""
    detail = np.empty_like(picture)
    slopes.detail(picture, detail, np.zeros((2, picture.shape[1] + 2 * slopes.LIGHT_REACH), np.int16))
    return detail


def _grey_levels(logs: Cells) -> Floats:
    return np.asarray(FLOOR * (np.exp2(logs / LEVELS_PER_OCTAVE) - 1), np.float32)
