"""Where a frame lies in a view: normalised correlation of their thumbnails, over every partial overlap."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.prints import flats
from edge_inspect.detect.prints.view import CELL_PX, View
from edge_inspect.detect.result import Box
from edge_inspect.frames import Floats
from edge_inspect.kernels.planes import BLANK

MIN_OVERLAP = 0.2
NOISE_ENERGY = 2  # of a thumbnail's cell on bare cloth, in levels squared
FLAT_LIKENESS = 0.65  # of two parts with no design in them: they may be the same place, but a motif is better proof
OVERLAP_POWER = 0.15  # a small overlap fits more easily by chance


class Position(NamedTuple):
    """Where a frame lies on the cloth, in widths and heights of the view. Frames of one run overlap in turn."""

    run: int
    x: float
    y: float

    def overlap(self, *others: "Position") -> float:
        """The share of a view that all of them show."""
        runs, xs, ys = zip(self, *others, strict=True)
        return max(1 + min(xs) - max(xs), 0) * max(1 + min(ys) - max(ys), 0) if len(set(runs)) == 1 else 0


class Place(NamedTuple):
    likeness: float
    """Up to 1. It is 0 for a place that follows from another."""
    number: int
    """The view's."""
    x: int
    y: int
    """Where the frame's corner lies in the view, in pixels."""

    def footprint(self, width: int, height: int) -> Box:
        """The view, in the frame's pixels."""
        return Box(-self.x, -self.y, width, height)


class Thumbnail:
    """A good view may know its `position`."""

    def __init__(self, view: View, position: Position | None = None) -> None:
        self.position, step = position, max(view.pyramid)
        cells = view.pyramid[step].detail[:, : view.pyramid[step].shape[1]]
        detail = np.where(cells > BLANK, cells, np.float32(0))
        self.view, self.cell_px, self.energy = view, step * CELL_PX, float(np.mean(detail**2))
        self._spectrum = _spectrum(detail)
        everywhere, overlaps = _overlaps(detail.shape)
        # For each shift, the energy of the part that overlaps.
        energies = _correlation(_spectrum(detail**2 + NOISE_ENERGY), everywhere)
        self._as_view = np.maximum(energies, 1) ** np.float32(-0.5)
        self._flat = FLAT_LIKENESS * NOISE_ENERGY * overlaps
        self._allowed = overlaps >= MIN_OVERLAP * detail.size

    @functools.cached_property
    def blocks(self) -> View:
        return flats.blocks_of(self.view)

    def carried(self, place: Place, number: int, other: "Thumbnail") -> Place | None:
        """Where a frame that has a place in this view lies in another, if both are of one run."""
        if not (self.position and other.position and self.position.overlap(other.position)):
            return None
        height, width = (CELL_PX * side for side in self.view.shape)
        x, y = (self.position.x - other.position.x) * width, (self.position.y - other.position.y) * height
        return Place(0, number, place.x + round(x), place.y + round(y))

    def places(self, others: Iterable[tuple[int, "Thumbnail"]]) -> list[Place]:
        """This frame's best place in each of some numbered views. The likeliest is first."""
        mirrored = np.roll(self._as_view[::-1, ::-1], 1, axis=(0, 1))
        weights = mirrored * (mirrored[0, 0] / mirrored) ** np.float32(2 * OVERLAP_POWER) * self._allowed
        rows, cols = weights.shape
        places = []
        for number, view in others:
            fits = (_correlation(view._spectrum, self._spectrum) + self._flat) * view._as_view * weights
            _, likeness, _, (x, y) = cv2.minMaxLoc(fits)
            x, y = (x + cols // 2) % cols - cols // 2, (y + rows // 2) % rows - rows // 2
            places.append(Place(likeness, number, x * self.cell_px, y * self.cell_px))
        return sorted(places, reverse=True)


def _spectrum(cells: Floats) -> Floats:
    """Padded, so that shifts do not wrap round."""
    rows, cols = cells.shape
    padded = np.zeros((cv2.getOptimalDFTSize(2 * rows), cv2.getOptimalDFTSize(2 * cols)), np.float32)
    padded[:rows, :cols] = cells
    return np.asarray(cv2.dft(padded), np.float32)


def _correlation(view: Floats, frame: Floats) -> Floats:
    product = cv2.mulSpectrums(view, frame, 0, conjB=True)
    return np.asarray(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE), np.float32)


@functools.lru_cache(maxsize=4)
def _overlaps(shape: tuple[int, int]) -> tuple[Floats, Floats]:
    """The spectrum of ones, and the cells that overlap at each shift."""
    everywhere = _spectrum(np.ones(shape, np.float32))
    return everywhere, _correlation(everywhere, everywhere)
