"""What comes between a camera and good cloth in a mill. The cloth runs along y."""

import math
from collections.abc import Iterator
from typing import Protocol

import cv2
import numpy as np

from edge_inspect.frames import Pixels

TUFT_PX, LINT_LEVEL = 33, 225


class Nuisance(Protocol):
    def __call__(self, frame: Pixels, position: float) -> Pixels | None:
        """Spoils the next grey frame, whose top row is at `position` on the cloth. None once it is over."""


class Tuft:
    """Bright fibres, about 14 px across."""

    def __init__(self, random: np.random.Generator) -> None:
        fibres = np.zeros((TUFT_PX, TUFT_PX), np.float32)
        cv2.polylines(fibres, list(random.normal(TUFT_PX / 2, 3.5, (8, 4, 2)).astype(np.int32)), False, (1.0,))
        self._cover = np.minimum(cv2.GaussianBlur(fibres, (0, 0), 1.2), 0.8)

    def drawn(self, frame: Pixels, x: float, y: float) -> Pixels:
        left, top = round(x - TUFT_PX / 2), round(y - TUFT_PX / 2)
        frame = frame.copy()
        part = frame[max(top, 0) : max(top + TUFT_PX, 0), max(left, 0) : max(left + TUFT_PX, 0)]
        cover = self._cover[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]]
        part[:] = part + cover * (LINT_LEVEL - part.astype(np.float32))
        return frame


class FlyingLint:
    """It comes into focus at `place`, and the air pushes it about for some frames."""

    def __init__(
        self, random: np.random.Generator, place: tuple[float, float], step: tuple[float, float], frames: int
    ) -> None:
        gusts = np.cumsum(random.normal(0, 2, (frames, 2)), axis=0)
        path = place + np.cumsum(step + gusts, axis=0) - (step + gusts[0])
        self._tuft, self._path = Tuft(random), iter(path.tolist())

    def __call__(self, frame: Pixels, position: float) -> Pixels | None:
        return next((self._tuft.drawn(frame, x, y) for x, y in self._path), None)


class RidingLint:
    """It lands at `place` in the picture, and rides on the cloth for some frames."""

    def __init__(self, random: np.random.Generator, place: tuple[float, float], frames: int) -> None:
        self._tuft, (self._x, self._y), self._frames = Tuft(random), place, frames
        self._landed_at: float | None = None

    def __call__(self, frame: Pixels, position: float) -> Pixels | None:
        self._landed_at, self._frames = position if self._landed_at is None else self._landed_at, self._frames - 1
        return self._tuft.drawn(frame, self._x, self._y + self._landed_at - position) if self._frames >= 0 else None


class Shadow:
    """Someone walks past. At an `angle` of 0, the shadow crosses the cloth from left to right."""

    def __init__(self, angle: float, step_px: float, width_px: float, depth: float, soft_px: float = 20) -> None:
        self._angle, self._step_px, self._width_px, self._depth, self._soft_px = (
            angle,
            step_px,
            width_px,
            depth,
            soft_px,
        )
        self._gone_px = 0.0

    def __call__(self, frame: Pixels, position: float) -> Pixels | None:
        (height, width), self._gone_px = frame.shape, self._gone_px + self._step_px
        y, x = np.ogrid[-height / 2 : height / 2, -width / 2 : width / 2]
        ahead = x * math.cos(self._angle) + y * math.sin(self._angle)
        ahead += ahead.max() + 3 * self._soft_px - self._gone_px
        if ahead.max() + self._width_px < -3 * self._soft_px:
            return None
        shade = (np.tanh((ahead + self._width_px) / self._soft_px) - np.tanh(ahead / self._soft_px)) / 2
        return np.asarray(frame * (1 - self._depth * shade), np.uint8)


def spoilt(frames: Iterator[tuple[Pixels, float]], starts: dict[int, Nuisance]) -> Iterator[Pixels]:
    """Frames with their positions, and the nuisance that begins in some of them."""
    present: list[Nuisance] = []
    for i, (frame, position) in enumerate(frames):
        for nuisance in [*present, *filter(None, [starts.get(i)])]:
            present = [other for other in present if other is not nuisance]
            if (changed := nuisance(frame, position)) is not None:
                frame, present = changed, [*present, nuisance]
        yield frame
