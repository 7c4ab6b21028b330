"""How well one frame shows cloth: its focus, brightness and clipping. No model is needed.

Fine cloth can have less contrast than the sensor has noise. But threads have a direction and noise has none,
so the mean spectrum of some tiles tells them apart.
"""

import functools
from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect import frames
from edge_inspect.frames import MIN_SIDE_PX, Floats, Pixels

DARKEST_GREY = 16  # below it, one grey level is over 6% of the tone
MAX_CLIPPED_SHARE = 0.1
STEP_PX = 7  # odd, so that the samples do not fall in step with a JPEG's blocks

TILE_PX = 128  # the longer the tile, the further a thread stands out of the noise
MAX_TILES = 32
EDGE_RATIO = 3  # a tile with this many times the usual detail holds an edge or a defect
# Bands of the spectrum, as their shortest and longest periods in pixels.
FINEST, FINE, COARSE = (2, 4), (4, 8), (8, 16)
STREAKS = 4, 16  # where uneven threads show, even if each is finer than a pixel

ROUNDING_LEVELS = 0.6  # rounding and compression put this much detail into an even view
COMPRESSION_RIDGE = 0.15  # compressed noise is this much stronger in one direction than in the others
# About twice what noise reaches by chance, in units of its scatter. Few tiles give the scatter a long tail.
CHANCE_RIDGE, CHANCE_PEAK, CHANCE_TAIL = 1.2, 7, 25
NOISY_SHARE = 0.05  # of the tone. In such poor light the sensor's own rows and columns show,
NOISY_THREADS = 4  # so threads must stand out this much more
LOUDEST_NOISE_LEVELS = 6  # felt and pile have no direction, but are rougher than a usable sensor,
ROUGH_RATIO = 1.5  # and have more fine detail than finest, where noise has the same
ROUNDING_POWER = 0.01  # keeps an empty part of the spectrum from being divided by zero
BLURRED_RATIO = 0.5  # of fine to coarse detail; a sharp weave has more,
COARSE_THREADS = 0.08  # unless its threads are coarse, and then they vary the tone by over this share


class ImageProblem(Enum):
    """What is wrong, and what to do about it."""

    DARK = "too dark", "Add light or lengthen the exposure. For 10- or 12-bit image files, give --bits."
    CLIPPED = "clipped to white or black", "Change the exposure or the light until the threads show in grey."
    NOISY = "only sensor noise", "Add light or lengthen the exposure, lower the gain, and focus until the threads show."
    BLANK = "blank or out of focus", "Put cloth in the view and focus until the threads show."
    BLURRED = "blurred", "Focus until the threads show, and shorten the exposure if the cloth moves fast."


@dataclass(frozen=True, slots=True)
class Picture:
    focus: float
    """Detail above the noise, as a share of the tone. It peaks at the best focus; how high depends on the cloth."""
    brightness: float
    """The mean grey level, from 0 to 255."""
    clipped: float
    """The share of pixels that are 0 or 255."""
    problem: ImageProblem | None
    """Why calibration would refuse such a frame."""


def measure(frame: Pixels, on_cloth: NDArray[np.bool_] | None = None, max_tiles: int = MAX_TILES) -> Picture:
    """`on_cloth` is a map of any size that covers the frame. Without it, the whole frame counts."""
    frame = frames.checked(frame)
    on_cloth = on_cloth if on_cloth is not None and on_cloth.any() else np.ones((1, 1), bool)
    greys = frames.grey(np.ascontiguousarray(frame[::STEP_PX, ::STEP_PX]))
    counted = cv2.resize(on_cloth.astype(np.uint8), greys.shape[::-1], interpolation=cv2.INTER_NEAREST)
    tiles = _tiles(frame, counted, max_tiles)
    greys = greys[counted >= counted.max()]
    clipped, tone = float(np.mean((greys == 0) | (greys == 255))), float(tiles.mean()) + 1
    spectrum = Spectrum(tiles)
    if np.percentile(greys, 90) < DARKEST_GREY:
        problem: ImageProblem | None = ImageProblem.DARK
    elif clipped > MAX_CLIPPED_SHARE:
        problem = ImageProblem.CLIPPED
    else:
        problem = _lack_of_detail(spectrum, tone)
    focus = spectrum.contrast(FINEST, FINE, COARSE, above=spectrum.level(FINEST)) / tone
    return Picture(focus, float(greys.mean()), clipped, problem)


def differ_in_cloth(first: Pixels, second: Pixels) -> bool:
    """Whether two frames of one size differ by more than noise."""
    everywhere = np.ones(first[::STEP_PX, ::STEP_PX].shape[:2])
    spectrum = Spectrum(_tiles(first, everywhere) - _tiles(second, everywhere))
    grain = spectrum.level(FINE)
    rough = grain > np.sqrt(2) * LOUDEST_NOISE_LEVELS or spectrum.level(COARSE) > ROUGH_RATIO * grain
    return bool(rough or spectrum.threads() > 1)


class Spectrum:
    """The mean power of some square tiles. White noise of n grey levels has the power n² everywhere."""

    def __init__(self, tiles: Floats) -> None:
        window, self._periods = _window_and_periods(tiles.shape[1])
        tiles = (tiles - tiles.mean(axis=(1, 2), keepdims=True)) * window
        waves = (cv2.dft(tile, flags=cv2.DFT_COMPLEX_OUTPUT) for tile in tiles)
        powers = np.array([cv2.mulSpectrums(wave, wave, 0, conjB=True)[..., 0] for wave in waves], np.float32)
        details = powers.reshape(len(tiles), -1) @ np.fft.ifftshift(self._periods < COARSE[1]).ravel()
        ordinary = details <= EDGE_RATIO * np.percentile(details, 75)
        self.tiles = int(ordinary.sum())
        self._power = np.fft.fftshift(powers[ordinary].mean(axis=0))

    def level(self, band: tuple[int, int]) -> float:
        """The noise, in grey levels, that would fill the band to its median."""
        return float(np.sqrt(np.median(self._power[self._within(band)])))

    def contrast(self, *bands: tuple[int, int], above: float = 0) -> float:
        """The grey levels by which these bands vary, beyond a noise of `above` levels."""
        power = sum(np.sum(self._power[self._within(band)] - above**2) for band in bands)
        return float(np.sqrt(max(power, 0) / self._power.size))

    def threads(self) -> float:
        """How far threads stand out, where 1 is the most that noise does.

        Evenly spaced threads make a peak in the spectrum, and uneven ones a ridge that points at its middle.
        """
        side = len(self._power)
        heights = (self._power + ROUNDING_POWER) / (cv2.medianBlur(self._power, 5) + ROUNDING_POWER)
        flags = cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
        rays = cv2.warpPolar(heights, (side // 2, 4 * side), (side // 2, side // 2), side // 2, flags)
        ridges = rays[:, side // STREAKS[1] : side // STREAKS[0]].mean(axis=1)
        ridge = ridges.max() / np.median(ridges) - 1
        peak = heights[self._within(FINEST) | self._within(FINE)].max() - 1
        scatter = 1 / np.sqrt(self.tiles - 0.5)  # of a height; the half is for the median, which scatters too
        return float(
            max(
                ridge / (COMPRESSION_RIDGE + CHANCE_RIDGE * scatter),
                peak / (CHANCE_PEAK * scatter + CHANCE_TAIL * scatter**2),
            )
        )

    def _within(self, band: tuple[int, int]) -> NDArray[np.bool_]:
        return (band[0] <= self._periods) & (self._periods < band[1])


def _lack_of_detail(spectrum: Spectrum, tone: float) -> ImageProblem | None:
    fine, coarse, grain = spectrum.contrast(FINE), spectrum.contrast(COARSE), spectrum.level(FINE)
    if fine < BLURRED_RATIO * coarse and coarse < COARSE_THREADS * tone:
        return ImageProblem.BLURRED
    if spectrum.contrast(FINEST, FINE) < ROUNDING_LEVELS:
        return ImageProblem.BLANK
    noisy = grain > NOISY_SHARE * tone
    needed = NOISY_THREADS if noisy else 1
    rough = grain > max(LOUDEST_NOISE_LEVELS, ROUGH_RATIO * spectrum.level(FINEST))
    if rough or spectrum.threads() > needed:
        return None
    return ImageProblem.NOISY if noisy else ImageProblem.BLANK


def _tiles(frame: Pixels, counted: NDArray[np.generic], most: int = MAX_TILES) -> Floats:
    """Grey tiles, spread over where the most of each is counted. `counted` has a cell for every STEP_PX."""
    height, width = frame.shape[:2]
    side = TILE_PX if min(height, width) >= 1.5 * TILE_PX else min(height, width, MIN_SIDE_PX)
    corners = np.mgrid[: height - side + 1 : side // 2 + 1, : width - side + 1 : side // 2 + 1].reshape(2, -1).T
    cells = side // STEP_PX + 1
    shares = cv2.blur(counted.astype(np.float32), (cells, cells), anchor=(0, 0))[*(corners // STEP_PX).T]
    corners = np.random.default_rng(0).permutation(corners[shares >= 0.99 * shares.max()])[:most]
    return np.array([frames.grey(frame[y : y + side, x : x + side]) for y, x in corners], np.float32)


@functools.cache
def _window_and_periods(side: int) -> tuple[Floats, Floats]:
    """A sine window of unit power, and each wave's period in a spectrum whose middle is the mean."""
    edge = np.sin(np.pi * (np.arange(side) + 0.5) / side) / np.sqrt(side / 2)
    frequencies = np.fft.fftshift(np.fft.fftfreq(side))
    periods = 1 / np.maximum(np.hypot(frequencies[:, None], frequencies), 1 / side)
    return np.outer(edge, edge).astype(np.float32), periods.astype(np.float32)
