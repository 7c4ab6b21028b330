"""Two frames of the same cloth, laid over each other."""

from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from edge_inspect.frames import Floats, Pixels, grey
from edge_inspect.motion.observation import View

Part: TypeAlias = tuple[slice, slice]
"""Rows and columns."""

MAX_LIGHT_SCORE = 24_000  # light seldom makes a stronger mark


class PlacedFrame(NamedTuple):
    pixels: Pixels
    view: View

    def shift_since(self, earlier: "PlacedFrame") -> tuple[int, int]:
        """How far the cloth has moved towards x and y = 0."""
        px = round(self.view.direction.sign * (self.view.position - earlier.view.position))
        return (px, 0) if self.view.direction.along_x else (0, px)


def shared(earlier: PlacedFrame, frame: PlacedFrame) -> tuple[Part, Part]:
    """Where the same cloth lies in the earlier and in the later frame."""

    def kept(x: int, y: int) -> Part:
        height, width = frame.pixels.shape[:2]
        return slice(max(y, 0), height + min(y, 0)), slice(max(x, 0), width + min(x, 0))

    return kept(*frame.shift_since(earlier)), kept(*earlier.shift_since(frame))


def log_tone(pixels: Pixels, size: tuple[int, int]) -> Floats:
    cells = cv2.resize(grey(pixels).astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.asarray(np.log(1 + cells), np.float32)


def relit(pixels: Pixels, light: Floats) -> Pixels:
    """The frame under even light. `light` is a logarithm, at any size."""
    gain = cv2.resize(np.exp(-light), pixels.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.multiply(pixels, cv2.merge([gain] * 3) if pixels.ndim == 3 else gain, dtype=cv2.CV_8U))
