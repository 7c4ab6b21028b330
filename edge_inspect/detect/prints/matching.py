"""Choosing the views that a frame is compared with."""

import functools
from collections.abc import Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.detect.prints.aligning import align
from edge_inspect.detect.prints.comparison import Comparison
from edge_inspect.detect.prints.lighting import match_light
from edge_inspect.detect.prints.maps import BLOCK_PX
from edge_inspect.detect.prints.placing import Place, Thumbnail
from edge_inspect.detect.prints.reference import Reference
from edge_inspect.detect.prints.view import CELL_PX, View
from edge_inspect.kernels import prints

MIN_LIKENESS, SURE_LIKENESS, MIN_FIT = 0.4, 0.8, 0.55
LIKENESS_SHARE, FIT_SHARE = 0.65, 0.8  # of the best view's
MAX_HUE_CHANGE = 12  # levels: about 30% in red over blue
DOUBTFUL_SCORE = 300
OPINIONS = 3  # views for a doubtful place
MAX_TRIED = 12
SURROUNDINGS = np.ones((13, 13), np.uint8)  # blocks that are compared around each one in question


class Matching:
    """One frame. Each place is compared with one view, and where that leaves a doubt, with some more.

    The last `added` views were taught as good cloth, and are always asked about a doubt.
    """

    def __init__(self, views: Sequence[Thumbnail], frame: View, comparison: Comparison, added: int = 0) -> None:
        self.frame, self.comparison = frame, comparison
        self.places: list[Place] = []
        """The likely ones, best first."""
        self.used: list[Place] = []
        """Those of the references, as they were aligned."""
        self.references: list[Reference] = []
        self.wanted = frame.known_blocks > 0
        """For each block: it is not excluded."""
        self.opinions = np.zeros(self.wanted.shape, np.uint8)
        """For each block, the views that it was compared with."""
        self.unseen = self.wanted
        """For each block: it is wanted, and has no opinion."""
        self.fits_when_small = False
        """The thumbnail is surely this design's, in its hues, whether or not the details are."""
        self._views, self._first_added = views, len(views) - added

    @functools.cached_property
    def thumbnail(self) -> Thumbnail:
        return Thumbnail(self.frame)

    @property
    def unseen_share(self) -> float:
        return int(np.count_nonzero(self.unseen)) / max(int(np.count_nonzero(self.wanted)), 1)

    def search(
        self, numbers: Iterable[int], doubtful_score: int = DOUBTFUL_SCORE, places: list[Place] | None = None
    ) -> None:
        """Judge the frame afresh, by these views. Its `places` in them are looked for, unless they are given.

        With a higher score than usual, a view is compared only where it must be.
        """
        self.comparison.begin(self.frame)
        self.used, self.references, self.opinions[:], self.unseen = [], [], 0, self.wanted
        self._placed, self._needed_fit, self._hurried = {*numbers}, MIN_FIT, doubtful_score > DOUBTFUL_SCORE
        self._tried: set[Place] = set()
        if places is None:
            places = self.thumbnail.places((number, self._views[number]) for number in self._placed)
        self.places = [p for p in places if p.likeness >= max(MIN_LIKENESS, LIKENESS_SHARE * places[0].likeness)]
        for place in self._candidates():
            self._compare(place, self.unseen)
        self.comparison.read()
        if self.comparison.peak[0] > doubtful_score:
            self._settle(doubtful_score)

    def _settle(self, score: int) -> None:
        """Ask more views about the places that score more."""
        doubtful = self.comparison.doubtful(score)
        for place in self._candidates():
            asked = doubtful & (self.opinions < OPINIONS) if place.number < self._first_added else doubtful
            if self._compare(place, asked):
                self.comparison.read()
                doubtful = self.comparison.doubtful(score)

    def _candidates(self) -> Iterator[Place]:
        """After the likely places come those beside the views in use. A bare stretch of the design has no others."""
        last = len(self._tried) + MAX_TRIED
        yield from (place for place in self.places if len(self._tried) < last or place.number >= self._first_added)
        for used in list(self.used):
            for number in {used.number - 1, used.number + 1} & self._placed:
                if place := self._views[used.number].carried(used, number, self._views[number]):
                    yield place

    def _compare(self, place: Place, blocks: NDArray[np.bool_]) -> bool:
        """Returns whether the view was of use for any of the blocks."""
        view, cell_px = self._views[place.number].view, self._views[place.number].cell_px
        footprint = place.footprint(CELL_PX * view.shape[1], CELL_PX * view.shape[0])
        known = place in self._tried or any(place.number == used.number for used in self.used)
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
        reached = footprint.grown(2 * cell_px).cells(BLOCK_PX)
        reference = Reference.of(view, flow, light, self._around(blocks, reached))
        self.references.append(reference)
        x, y = (round(CELL_PX * cv2.mean(each)[0]) for each in flow)
        self.used.append(place._replace(x=x, y=y))
        self.comparison.add(reference, self._views[place.number].blocks)
        prints.count_opinions(reference.planes_q2, reference.top, reference.left, self.opinions)
        self.unseen = self.wanted & (self.opinions == 0)
        return True

    def _around(self, blocks: NDArray[np.bool_], reached: tuple[slice, slice]) -> NDArray[np.uint8]:
        """255 at and around those of the blocks that a view reaches. Unless hurried, in one rectangle."""
        around = np.zeros(blocks.shape, np.uint8)
        around[reached] = cv2.dilate(blocks[reached] * np.uint8(255), SURROUNDINGS)
        if not self._hurried:
            cv2.rectangle(around, cv2.boundingRect(around), 255, cv2.FILLED)
        return around
