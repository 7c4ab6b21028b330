"""Choosing the views that a frame is compared with."""

from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.prints.aligning import align
from edge_inspect.detect.prints.comparison import Comparison
from edge_inspect.detect.prints.lighting import match_light
from edge_inspect.detect.prints.placing import Place, Thumbnail
from edge_inspect.detect.prints.reference import Reference
from edge_inspect.detect.prints.view import CELL_PX, View
from edge_inspect.kernels.warping import KNOWN

BLOCK_CELLS = 4
BLOCK_PX = BLOCK_CELLS * CELL_PX
MIN_LIKENESS, SURE_LIKENESS, MIN_FIT = 0.4, 0.8, 0.55
LIKENESS_SHARE, FIT_SHARE = 0.65, 0.8  # of the best view's
MAX_HUE_CHANGE = 12  # levels: about 30% in red over blue
DOUBTFUL_SCORE = 300
OPINIONS = 3  # views for a doubtful place
MAX_TRIED = 12
SURROUNDING_BLOCKS = 6  # so that the longest zone fits in the part that is compared


class Matching:
    """One frame. Each place is compared with one view, and where that leaves a doubt, with some more.

    The last `added` views were taught as good cloth, and are always asked about a doubt.
    """

    def __init__(self, views: Sequence[Thumbnail], frame: View, comparison: Comparison, added: int = 0) -> None:
        self.frame, self.thumbnail, self.comparison = frame, Thumbnail(frame), comparison
        self.places: list[Place] = []
        """The likely ones, best first."""
        self.references: list[Reference] = []
        self.wanted = frame.planes[KNOWN, ::BLOCK_CELLS, ::BLOCK_CELLS] > 0
        """For each block: it is not excluded."""
        self.opinions = np.zeros(self.wanted.shape, np.uint8)
        """For each block, the views that it was compared with."""
        self.fits_when_small = False
        """The thumbnail is surely this design's, in its hues, whether or not the details are."""
        self._views, self._first_added = views, len(views) - added

    @property
    def unseen(self) -> NDArray[np.bool_]:
        return np.asarray(self.wanted & (self.opinions == 0))

    @property
    def unseen_share(self) -> float:
        return int(np.count_nonzero(self.unseen)) / max(int(np.count_nonzero(self.wanted)), 1)

    def search(self, numbers: Iterable[int], doubtful_score: int = DOUBTFUL_SCORE) -> None:
        """Judge the frame afresh, by these views."""
        self.comparison.begin(self.frame)
        self.references, self.opinions[:], self._placed, self._needed_fit = [], 0, {*numbers}, MIN_FIT
        self._tried: set[Place] = set()
        self._used: list[Place] = []
        places = self.thumbnail.places((number, self._views[number]) for number in self._placed)
        self.places = [p for p in places if p.likeness >= max(MIN_LIKENESS, LIKENESS_SHARE * places[0].likeness)]
        unseen = self.unseen
        for place in self._candidates():
            if self._compare(place, unseen):
                unseen = self.unseen
        self.comparison.read()
        doubtful = self.comparison.above(doubtful_score, BLOCK_PX)
        for place in self._candidates():
            if self._compare(
                place, doubtful & (self.opinions < OPINIONS if place.number < self._first_added else True)
            ):
                self.comparison.read()
                doubtful = self.comparison.above(doubtful_score, BLOCK_PX)

    def _candidates(self) -> Iterator[Place]:
        """After the likely places come those beside the views in use. A bare stretch of the design has no others."""
        last = len(self._tried) + MAX_TRIED
        yield from (place for place in self.places if len(self._tried) < last or place.number >= self._first_added)
        for used in list(self._used):
            for number in {used.number - 1, used.number + 1} & self._placed:
                if place := self._views[used.number].carried(used, number, self._views[number]):
                    yield place

    def _compare(self, place: Place, blocks: NDArray[np.bool_]) -> bool:
        """Returns whether the view was of use for any of the blocks."""
        view, cell_px = self._views[place.number].view, self.thumbnail.cell_px
        footprint = place.footprint(CELL_PX * view.shape[1], CELL_PX * view.shape[0])
        known = place in self._tried or any(place.number == used.number for used in self._used)
        if known or not blocks[footprint.grown(-cell_px).cells(BLOCK_PX)].any():
            return False
        self._tried.add(place)
        flow, fit = align(self.frame, view, place)
        light = match_light(self.frame, view, flow)
        if not light or light.hue_change > MAX_HUE_CHANGE:
            return False
        self.fits_when_small |= place.likeness > SURE_LIKENESS
        if place.likeness and fit < self._needed_fit:
            return False
        if not self.references:
            self._needed_fit = max(MIN_FIT, FIT_SHARE * fit)
        rows, cols = footprint.grown(2 * cell_px).cells(BLOCK_PX)
        x, y, width, height = cv2.boundingRect(blocks[rows, cols].astype(np.uint8))
        part = _around(rows.start + y, height, view.shape[0]), _around(cols.start + x, width, view.shape[1])
        reference = Reference.of(view, flow, light, *part)
        self.references.append(reference)
        self._used.append(place)
        self.comparison.add(reference)
        _, opinions = reference.every(BLOCK_CELLS, self.opinions)
        opinions += reference.knows(BLOCK_CELLS)
        return True


def _around(first_block: int, blocks: int, cells: int) -> slice:
    """Some blocks and their surroundings, as cells within a side."""
    length = (blocks + 2 * SURROUNDING_BLOCKS) * BLOCK_CELLS
    start = max(min((first_block - SURROUNDING_BLOCKS) * BLOCK_CELLS, cells - length), 0)
    return slice(start - start % BLOCK_CELLS, min(start + length, cells))
