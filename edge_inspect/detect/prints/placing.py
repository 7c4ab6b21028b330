"""Where a frame lies in a view: normalised correlation of their thumbnails, over every partial overlap."""

import functools
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.detect.prints.view import CELL_PX, Floats, View
from edge_inspect.detect.result import Box
from edge_inspect.kernels.slopes import LOWEST

MIN_OVERLAP = 0.2
NOISE_ENERGY = 2  # of a thumbnail's cell on bare cloth, in levels squared
FLAT_LIKENESS = 0.65  # of two parts with no design in them: they may be the same place, but a motif is better proof
OVERLAP_POWER = 0.15  # a small overlap fits more easily by chance


class Place(NamedTuple):
    likeness: float
    """Up to 1."""
    number: int
    """The view's."""
    x: int
    y: int
    """Where the frame's corner lies in the view, in pixels."""

    def footprint(self, width: int, height: int) -> Box:
        """The view, in the frame's pixels."""
        return Box(-self.x, -self.y, width, height)


class Thumbnail:
    def __init__(self, view: View) -> None:
        step = max(view.details)
        detail = np.where(view.details[step] < LOWEST, 0, view.details[step]).astype(np.float32)
        self.view, self.cell_px, self.energy = view, step * CELL_PX, float(np.mean(detail**2))
        self._spectrum = _spectrum(detail)
        everywhere, overlaps = _overlaps(detail.shape)
        # For each shift, the energy of the part that overlaps.
        energies = _correlation(_spectrum(detail**2 + NOISE_ENERGY), everywhere)
        self._as_view = np.maximum(energies, 1) ** np.float32(-0.5)
        self._flat = FLAT_LIKENESS * NOISE_ENERGY * overlaps
        self._allowed = overlaps >= MIN_OVERLAP * detail.size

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
