"""How far the cloth moved between two pictures, by phase correlation of two narrow bands."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from edge_inspect.frames import Pixels, grey
from edge_inspect.phase_correlation import Floats, correlation, phases

MAX_CELLS = 280  # along the travel
LANE_PX, LANES_PER_BAND = 4, 16
SIDEWAYS_LANES = 3
LONGEST_SHIFT = 0.8  # of the view
CLEAR_SIGMAS = 7.0
CLEAR_LEAD = 1.3  # over the next best fit
CLEAR_FIT = 0.15  # of a perfect one
STANDING = 0.25  # dust and the sensor's own pattern also fit at no shift, but less well than this
PEAK_CELLS = 3
LIGHT_CELLS = 9  # slower change than this is the lamp's
CLIP_SPREADS = 2.5
TAPER_SHARE = 1 / 16


class Match(NamedTuple):
    shift_px: float
    """Positive if the cloth moved towards x or y = 0."""
    clarity: float
    """1 is just enough."""


class Spectrum:
    """The fingerprint of two narrow bands of cloth. `across` is the span that they are taken from."""

    def __init__(self, pixels: Pixels, along_x: bool, across: tuple[int, int]) -> None:
        self.length_px: int = pixels.shape[along_x]
        self._cell_px = -(-self.length_px // MAX_CELLS)
        cells = np.vstack([self._band(pixels, along_x, *span) for span in _bands(*across)]).astype(np.float32)
        cells -= cv2.blur(cells, (LIGHT_CELLS, 1))  # uneven light stays put
        limit = CLIP_SPREADS * cv2.norm(cells, cv2.NORM_L1) / cells.size
        np.clip(cells, -limit, limit, out=cells)  # so that a hand or lint has no more say than its area
        self._reach = int(LONGEST_SHIFT * cells.shape[1])
        self._cells = cells.size
        padded = np.zeros((len(cells), cv2.getOptimalDFTSize(cells.shape[1] + self._reach)), np.float32)
        padded[:, : cells.shape[1]] = cells * _taper(cells.shape[1])
        self._phases = phases(padded)

    def since(self, earlier: "Spectrum", *, was_standing: bool = False) -> Match | None:
        """None if the two have no cloth in common, or fit in several places.

        Faint cloth fits at no shift as weakly as dust does. That is believed only if the cloth `was_standing`.
        """
        if earlier._phases.shape != self._phases.shape:
            return None
        surface = correlation(earlier._phases, self._phases)
        best = np.maximum(surface[: SIDEWAYS_LANES + 1].max(axis=0), surface[-SIDEWAYS_LANES:].max(axis=0))
        fits = np.concatenate([best[-self._reach :], best[: self._reach + 1]])
        if fits.argmax() != self._reach or fits[self._reach] >= STANDING:
            return self._best(fits)
        moving = fits.copy()
        moving[self._reach - 1 : self._reach + 2] = 0
        return self._best(moving) or (self._best(fits) if was_standing else None)

    def _best(self, fits: Floats) -> Match | None:
        place = int(fits[1:-1].argmax()) + 1
        before, peak, after = fits[place - 1 : place + 2].tolist()
        fits[max(place - PEAK_CELLS, 0) : place + PEAK_CELLS + 1] = 0
        fits[self._reach - 1 : self._reach + 2] = 0
        overlap = 1 - LONGEST_SHIFT * abs(place - self._reach) / self._reach
        clarity = peak / max(CLEAR_SIGMAS / self._cells**0.5, CLEAR_LEAD * float(fits.max()), CLEAR_FIT * overlap)
        if not clarity >= 1:
            return None
        # The peak is a sinc, whose two highest samples share it by their distance.
        fraction = (after - before) / (peak + max(before, after, 0))
        return Match((place + fraction - self._reach) * self._cell_px, clarity)

    def _band(self, pixels: Pixels, along_x: bool, first: int, last: int) -> Pixels:
        cells, lanes = self.length_px // self._cell_px, (last - first) // LANE_PX
        along, across = slice(cells * self._cell_px), slice(first, first + lanes * LANE_PX)
        if along_x:
            return np.asarray(cv2.resize(grey(pixels[across, along]), (cells, lanes), interpolation=cv2.INTER_AREA))
        return np.asarray(cv2.resize(grey(pixels[along, across]), (lanes, cells), interpolation=cv2.INTER_AREA).T)


def _bands(first: int, last: int) -> list[tuple[int, int]]:
    width = min(LANE_PX * LANES_PER_BAND, (last - first) // 2)
    margin = (last - first - 2 * width) // 3
    return [(first + margin, first + margin + width), (last - margin - width, last - margin)]


@functools.lru_cache(maxsize=4)
def _taper(cells: int) -> Floats:
    """Soft ends, or the frame's edge would fit itself at no shift."""
    to_end = np.minimum(np.arange(cells), np.arange(cells)[::-1]) + 0.5
    return np.asarray(np.sin(np.minimum(to_end / (cells * TAPER_SHARE), 1) * np.pi / 2) ** 2, np.float32)
