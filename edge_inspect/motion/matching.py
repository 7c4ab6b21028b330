"""How far the cloth moved between two pictures, by phase correlation of two narrow bands."""

import functools
import statistics
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.frames import Floats, Pixels, grey
from edge_inspect.phase_correlation import correlation, phases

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
# Lint on the lens fits near no shift, in a few tiles. Cloth fits in most: this well, or at this share of all.
LINT_CELLS, TILES = 10, (6, 4)
WIDESPREAD_FIT, WIDESPREAD_SHARE = 0.22, 0.5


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
        self._chance_fit = CLEAR_SIGMAS / cells.size**0.5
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
        cells = int(fits.argmax()) - self._reach
        if abs(cells) <= LINT_CELLS and not self._is_widespread(earlier, surface, cells):
            fits[self._reach - LINT_CELLS : self._reach + LINT_CELLS + 1] = 0
        if fits.argmax() != self._reach or fits[self._reach] >= STANDING:
            return self._best(fits)
        moving = fits.copy()
        moving[self._reach - 1 : self._reach + 2] = 0
        return self._best(moving) or (self._best(fits) if was_standing else None)

    def near(self, earlier: "Spectrum", shift_px: float) -> Match | None:
        """A fit at about this shift, even if others are better."""
        middle = round(shift_px / self._cell_px)
        if earlier._phases.shape != self._phases.shape or abs(middle) + PEAK_CELLS > self._reach:
            return None
        cells = middle + np.arange(-PEAK_CELLS, PEAK_CELLS + 1)
        fits = correlation(earlier._phases, self._phases)[np.ix_(_lanes(SIDEWAYS_LANES), cells)].max(axis=0)
        place = int(fits[1:-1].argmax()) + 1
        clarity = float(fits[place]) / self._chance_fit
        return Match((int(cells[place]) + _fraction(fits, place)) * self._cell_px, clarity) if clarity >= 1 else None

    @functools.cached_property
    def _signs(self) -> Floats:
        """Of the cells, with every frequency made equal."""
        return np.asarray(np.sign(cv2.idft(self._phases, flags=cv2.DFT_REAL_OUTPUT)), np.float32)

    def _is_widespread(self, earlier: "Spectrum", surface: Floats, cells: int) -> bool:
        lanes = _lanes(SIDEWAYS_LANES)
        lane = lanes[surface[lanes, cells].argmax()]
        agreement = np.roll(earlier._signs, (-lane, -cells), (0, 1)) * self._signs
        tiles = cv2.resize(agreement[:, : self.length_px // self._cell_px], TILES, interpolation=cv2.INTER_AREA)
        return bool(
            statistics.median(tiles.ravel().tolist()) >= min(WIDESPREAD_FIT, WIDESPREAD_SHARE * surface[lane, cells])
        )

    def _best(self, fits: Floats) -> Match | None:
        place = int(fits[1:-1].argmax()) + 1
        peak, fraction = float(fits[place]), _fraction(fits, place)
        fits[max(place - PEAK_CELLS, 0) : place + PEAK_CELLS + 1] = 0
        fits[self._reach - 1 : self._reach + 2] = 0
        overlap = 1 - LONGEST_SHIFT * abs(place - self._reach) / self._reach
        clarity = peak / max(self._chance_fit, CLEAR_LEAD * float(fits.max()), CLEAR_FIT * overlap)
        return Match((place + fraction - self._reach) * self._cell_px, clarity) if clarity >= 1 else None

    def _band(self, pixels: Pixels, along_x: bool, first: int, last: int) -> Pixels:
        cells, lanes = self.length_px // self._cell_px, (last - first) // LANE_PX
        along, across = slice(cells * self._cell_px), slice(first, first + lanes * LANE_PX)
        if along_x:
            return np.asarray(cv2.resize(grey(pixels[across, along]), (cells, lanes), interpolation=cv2.INTER_AREA))
        return np.asarray(cv2.resize(grey(pixels[along, across]), (lanes, cells), interpolation=cv2.INTER_AREA).T)


def _fraction(fits: Floats, place: int) -> float:
    """The peak is a sinc, whose two highest samples share it by their distance."""
    before, peak, after = fits[place - 1 : place + 2].tolist()
    return float((after - before) / (peak + max(before, after, 0))) if peak > 0 else 0


def _lanes(reach: int) -> NDArray[np.intp]:
    return np.arange(-reach, reach + 1)


def _bands(first: int, last: int) -> list[tuple[int, int]]:
    width = min(LANE_PX * LANES_PER_BAND, (last - first) // 2)
    margin = (last - first - 2 * width) // 3
    return [(first + margin, first + margin + width), (last - margin - width, last - margin)]


@functools.lru_cache(maxsize=4)
def _taper(cells: int) -> Floats:
    """Soft ends, or the frame's edge would fit itself at no shift."""
    to_end = np.minimum(np.arange(cells), np.arange(cells)[::-1]) + 0.5
    return np.asarray(np.sin(np.minimum(to_end / (cells * TAPER_SHARE), 1) * np.pi / 2) ** 2, np.float32)
