"""The bands that a flickering lamp gives under a rolling shutter: a ripple of the rows' tone, which leaves the cloth.

Only that one ripple is taken out, so a bar in the cloth stays.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.frames import Floats, Pixels
from edge_inspect.inspection.light.overlap import PlacedFrame, log_tone, shared

Tones = NDArray[np.float64]

SAMPLES, LANES = 160, 7  # down and across the frame
CYCLES = np.arange(0.8, SAMPLES / 8, 0.02)  # in a frame's height
DRIFT_CYCLES = 0.3  # a part of the frame gives the frequency only to within this
HARMONICS = 3
MIN_RIPPLE = 0.007  # these three are spreads of the rows' log tone
STEADY_CHANGE = 0.012
RIPPLE_SHARE, PURE_SHARE = 0.75, 0.9  # of a profile's variance, in one sine
# How many frames must show one frequency, and how nearly. That of one or two wide bands is hard to tell exactly.
NARROW_PROOF, WIDE_PROOF, WIDE_CYCLES = (4, 0.07), (45, 0.3), 2
OWN_RATIO = 2  # over the ripple that good cloth has of itself, as stripes do


class Ripple(NamedTuple):
    cycles: float
    spread: float
    share: float


class Flicker:
    """A shadow's edge can look like a ripple too, but not of one frequency in frame after frame."""

    def __init__(self) -> None:
        self._cycles, self._proofs = 0.0, 0

    @property
    def present(self) -> bool:
        return self._proofs >= self._proof[0]

    @property
    def _proof(self) -> tuple[int, float]:
        return WIDE_PROOF if self._cycles < WIDE_CYCLES else NARROW_PROOF

    def forget(self) -> None:
        self._proofs = 0

    def bands(self, earlier: PlacedFrame | None, frame: PlacedFrame, good: Pixels | None) -> Floats | None:
        """The light of each row, as a logarithm. `good` is a frame without bands."""
        if not self.present and earlier and (cycles := _proven_cycles(earlier, frame, good)):
            alike = self._proofs and abs(cycles - self._cycles) <= self._proof[1]
            self._cycles, self._proofs = (self._cycles, self._proofs + 1) if alike else (cycles, 1)
        if not (self.present or (self._proofs and good is None)):  # with no good frame, nothing else can help
            return None
        ripple = _strongest(tones := row_tones(frame.pixels), self._cycles)
        if ripple.spread < MIN_RIPPLE or abs(ripple.cycles - self._cycles) > 2 * self._proof[1]:
            self.forget()
            return None
        return _fitted(tones, ripple.cycles)[:, None].astype(np.float32)


def _proven_cycles(earlier: PlacedFrame, frame: PlacedFrame, good: Pixels | None) -> float | None:
    """The same cloth has changed by a ripple, which good cloth does not have."""
    tones, change = row_tones(frame.pixels), tone_change(earlier, frame)
    changed = _strongest(change, None)
    if changed.spread < STEADY_CHANGE or changed.share < RIPPLE_SHARE:
        return None
    now = _strongest(tones, changed.cycles * len(tones) / len(change))
    own_spread = 0 if good is None else _strongest(row_tones(good), now.cycles).spread
    pure = now.share > RIPPLE_SHARE or changed.share > PURE_SHARE  # the cloth's own stripes are not in the change
    return now.cycles if pure and now.cycles >= 1 and now.spread > OWN_RATIO * own_spread else None


def looks_like_flicker(pixels: Pixels) -> bool:
    """One frame cannot tell it from bars in the cloth."""
    ripple = _strongest(row_tones(pixels), None)
    return ripple.spread >= MIN_RIPPLE and ripple.share > RIPPLE_SHARE


def is_steady(earlier: PlacedFrame, frame: PlacedFrame) -> bool:
    """Whether each row of cloth has kept its tone."""
    return float(np.std(_detrended(_sampled(tone_change(earlier, frame))))) < STEADY_CHANGE


def row_tones(pixels: Pixels) -> Tones:
    """The median of several lanes, so that a hole or a stain has no say."""
    lanes = log_tone(pixels, (LANES, len(pixels)))
    return np.asarray(np.median(lanes - lanes.mean(axis=0), axis=1), float)


def tone_change(earlier: PlacedFrame, frame: PlacedFrame) -> Tones:
    then, now = shared(earlier, frame)
    return row_tones(frame.pixels[now]) - row_tones(earlier.pixels[then])


def _strongest(tones: Tones, near_cycles: float | None) -> Ripple:
    profile = _detrended(_sampled(tones))
    energies = np.square(_waves() @ profile).sum(axis=1)
    if near_cycles:
        energies *= np.abs(CYCLES - near_cycles) <= DRIFT_CYCLES
    best = int(energies.argmax())
    return Ripple(CYCLES[best], (energies[best] / SAMPLES) ** 0.5, energies[best] / (profile @ profile or 1))


def _fitted(tones: Tones, cycles: float) -> Tones:
    phases = 2 * np.pi * cycles * np.outer(_places(len(tones)), np.arange(1, HARMONICS + 1))
    waves = np.hstack([np.sin(phases), np.cos(phases)])
    weights = np.linalg.lstsq(np.hstack([waves, _trends(len(tones))]), tones, rcond=None)[0]
    return np.asarray(waves @ weights[: 2 * HARMONICS])


def _sampled(tones: Tones) -> Tones:
    return np.asarray(cv2.resize(tones[:, None], (1, SAMPLES), interpolation=cv2.INTER_AREA), float).ravel()


def _places(count: int) -> Tones:
    return (np.arange(count) + 0.5) / count - 0.5


@functools.lru_cache(maxsize=4)
def _trends(count: int) -> Tones:
    """The lamp's own falloff, as orthonormal columns."""
    return np.asarray(np.linalg.qr(np.vander(_places(count), 3))[0], float)


def _detrended(samples: Tones) -> Tones:
    trends = _trends(SAMPLES)
    return np.asarray(samples - samples @ trends @ trends.T)


@functools.cache
def _waves() -> Tones:
    """A sine and a cosine for each of CYCLES, orthonormal: one is odd, and the other even."""
    phases = 2 * np.pi * np.outer(CYCLES, _places(SAMPLES))
    waves = _detrended(np.stack([np.sin(phases), np.cos(phases)], axis=1))
    return np.asarray(waves / np.linalg.norm(waves, axis=2, keepdims=True))
