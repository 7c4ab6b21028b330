"""What a frame is, and how large one may be."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from edge_inspect.errors import InspectError

Pixels: TypeAlias = NDArray[np.uint8]  # grey (height, width) or BGR (height, width, 3)
Floats: TypeAlias = NDArray[np.float32]

MIN_SIDE_PX = 64
MAX_SIDE_PX = 16384
MAX_PIXELS = 64_000_000
CODED_BLOCK_PX = 64  # compression spreads a change over a block of up to this size


@dataclass(frozen=True, slots=True)
class Compression:
    """Of a video whose frames are built from one another."""

    quantiser_step: float
    """In grey levels. It is 0 if the codec does not tell it, or it was not read for this frame."""


def check_not_too_large(width: int, height: int) -> None:
    if width * height >= MAX_PIXELS or max(width, height) > MAX_SIDE_PX:
        raise InspectError(
            f"the frame is {width}x{height}; it must be under {MAX_PIXELS // 10**6} megapixels "
            f"and at most {MAX_SIDE_PX} px a side. Use a lower resolution."
        )


def checked(frame: object) -> Pixels:
    """The frame as the kernels need it: contiguous uint8, grey or BGR. Alpha is dropped."""
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        kind = f"an array of {frame.dtype}" if isinstance(frame, np.ndarray) else type(frame).__name__
        raise InspectError(f"a frame must be a uint8 NumPy array, not {kind}.")
    if frame.ndim == 3 and frame.shape[2] in (1, 3, 4):
        frame = frame[..., 0] if frame.shape[2] == 1 else frame[..., :3]
    elif frame.ndim != 2:
        raise InspectError(f"a frame must be grey (height, width) or BGR (height, width, 3), not {frame.shape}.")
    # numba would compile everything again for a read-only array.
    return frame if frame.flags.carray else frame.copy()


def grey(frame: Pixels) -> Pixels:
    return frame if frame.ndim == 2 else np.asarray(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY))


def compared_rows(frame: Pixels, ignored: Sequence[Sequence[int]], step: int = CODED_BLOCK_PX) -> NDArray[np.bool_]:
    """For every `step`th row, the pixels that lie clear of some regions (x, y, width, height)."""
    compared = np.ones(frame[::step].shape[:2], bool)
    for x, y, width, height in ignored:
        top, left = (max(start - start % CODED_BLOCK_PX - CODED_BLOCK_PX // 4, 0) for start in (y, x))
        bottom, right = (end + -end % CODED_BLOCK_PX + CODED_BLOCK_PX // 4 for end in (y + height, x + width))
        compared[-(-top // step) : -(-bottom // step), left:right] = False
    return compared


def repeats(frame: Pixels, earlier: Pixels, ignored: Sequence[Sequence[int]] = ()) -> bool:
    """Whether two frames are the same, but for some regions. A sensor's noise makes frames differ.

    A frame that is all black or all white has no noise. That is left to the detector.
    """
    if frame.shape != earlier.shape:
        return False
    for step in CODED_BLOCK_PX, 1:  # a few rows nearly always tell
        mask = compared_rows(frame, ignored, step).view(np.uint8)
        if cv2.norm(frame[::step], earlier[::step], cv2.NORM_INF, mask):
            return False
    darkest, brightest, _, _ = cv2.minMaxLoc(grey(frame), mask)
    return darkest != brightest
