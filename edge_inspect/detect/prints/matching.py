"""Choosing the views that a frame is compared with."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.prints.comparison import Comparison
from edge_inspect.detect.prints.placing import Place, Thumbnail
from edge_inspect.detect.prints.reference import Part, Reference
from edge_inspect.detect.prints.view import CELL_PX, View, spans
from edge_inspect.kernels.jit import LANES
from edge_inspect.kernels.prints import KNOWN

BLOCK_CELLS = 4
BLOCK_PX = BLOCK_CELLS * CELL_PX
MIN_LIKENESS, SURE_LIKENESS, MIN_FIT = 0.4, 0.8, 0.55
LIKENESS_SHARE, FIT_SHARE = 0.65, 0.8  # of the best view's
MAX_HUE_CHANGE = 12  # levels: about 30% in red over blue
DOUBTFUL_SCORE = 300
OPINIONS = 3  # views for a doubtful place
MAX_TRIED = 12
MIN_PART_CELLS = 160  # a side: enough to tell the usual difference


class Matching:
    """One frame. Each place is compared with one view, and where that leaves a doubt, with some more.

    The last `added` views were taught as good cloth, and are always asked about a doubt.
    """

    def __init__(
        self,
        views: Sequence[Thumbnail],
        frame: View,
        comparison: Comparison,
        *,
        added: int = 0,
        doubtful_score: int = DOUBTFUL_SCORE,
    ) -> None:
        self.frame, self.thumbnail, self.comparison = frame, Thumbnail(frame), comparison
        self.places: list[Place] = []
        """The likely ones, best first."""
        self.references: list[Reference] = []
        self.parts: list[Part] = []
        self.wanted = frame.cells[::BLOCK_CELLS, ::BLOCK_CELLS, KNOWN] == 255
        """For each block: it is not excluded."""
        self.opinions = np.zeros(self.wanted.shape, np.uint8)
        """For each block, the views that it was compared with."""
        self._views, self._first_added, self._doubtful_score = views, len(views) - added, doubtful_score
        self._doubtful = np.zeros_like(self.wanted)
        self.fits_when_small = False
        """The thumbnail is surely this design's, in its hues, whether or not the details are."""
        self._placed: set[int] = set()
        self._tried: set[int] = set()
        comparison.begin(frame)

    @property
    def unseen(self) -> NDArray[np.bool_]:
        return np.asarray(self.wanted & (self.opinions == 0))

    @property
    def unseen_share(self) -> float:
        return int(np.count_nonzero(self.unseen)) / max(int(np.count_nonzero(self.wanted)), 1)

    def search(self, numbers: Iterable[int]) -> None:
        """Among these views too."""
        new = {*numbers} - self._placed
        self._placed |= new
        places = sorted(self.places + self.thumbnail.places((n, self._views[n]) for n in new), reverse=True)
        self.places = [p for p in places if p.likeness >= max(MIN_LIKENESS, LIKENESS_SHARE * places[0].likeness)]
        last = len(self._tried) + MAX_TRIED
        for place in self.places:
            if place.number not in self._tried and len(self._tried) < last:
                self._try(place)

    def _try(self, place: Place) -> None:
        unsettled = (self.opinions < OPINIONS) | (place.number >= self._first_added)
        open_blocks = self.wanted & ((self.opinions == 0) | (self._doubtful & unsettled))
        footprint = place.footprint(*(CELL_PX * side for side in self.frame.shape[::-1]))
        if not open_blocks[spans(footprint.grown(-self.thumbnail.cell_px), BLOCK_PX)].any():
            return
        self._tried.add(place.number)
        reference = Reference.of(self.frame, self._views[place.number].view, place)
        needed = max(MIN_FIT, FIT_SHARE * self.references[0].fit) if self.references else MIN_FIT
        if not reference or np.abs(reference.light.change[1:]).max() > MAX_HUE_CHANGE:
            return
        self.fits_when_small |= place.likeness > SURE_LIKENESS
        if reference.fit < needed:
            return
        rows, cols = spans(footprint.grown(2 * self.thumbnail.cell_px), BLOCK_PX)
        x, y, width, height = cv2.boundingRect(open_blocks[rows, cols].astype(np.uint8))
        rows, cols = (
            _cells(rows.start + y, height, self.frame.shape[0]),
            _cells(cols.start + x, width, self.frame.shape[1]),
        )
        part = reference.part(rows, cols)
        self.references.append(reference)
        self.parts.append(part)
        self.comparison.add(part)
        known = part.planes[KNOWN, 1:-1:BLOCK_CELLS, 1:-1:BLOCK_CELLS] == 255
        self.opinions[part.top // BLOCK_CELLS :, part.left // BLOCK_CELLS :][: len(known), : known.shape[1]] += known
        self._doubtful = self.comparison.above(self._doubtful_score, BLOCK_PX)


def _cells(first_block: int, blocks: int, size: int) -> slice:
    """Whole blocks around some, within a side of `size` cells."""
    length = max((blocks + 6) * BLOCK_CELLS, MIN_PART_CELLS, LANES)
    start = max(min((2 * first_block + blocks) * BLOCK_CELLS // 2 - length // 2, size - length), 0)
    return slice(start - start % BLOCK_CELLS, min(start + length, size))
